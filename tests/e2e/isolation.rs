//! Isolated contexts, apart from their kernels.

use std::collections::BTreeMap;
use std::time::Duration;

use remgpu_client::{Blocking, Client, Context, ErrorReason, Location};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use crate::support::{
    Server, eventually, is_running, ok, random_bytes, rejection, shared_options, shared_url,
};

async fn open(url: &str) -> remgpu_client::Result<Context> {
    Client::connect(url).await?.context(shared_options().isolated()).await
}

fn pair() -> [Context; 2] {
    [ok(open(shared_url())), ok(ok(Client::connect(shared_url())).context(shared_options()))]
}

#[test]
fn data_crosses_between_a_worker_and_everything_else() {
    let ([inside, outside], other) = (pair(), ok(open(shared_url())));
    let data = random_bytes((3 << 20) + 5, 1);
    let (first, mut pinned) =
        (ok(inside.upload(&data)), ok(inside.zeros_in(Location::Pinned, &[data.len()])));
    let [mut second, mut third, mut fourth, mut fifth] =
        [&inside, &outside, &other, &inside].map(|gpu| ok(gpu.zeros::<u8>(data.len())));
    ok(inside.copy_buffer(&first, &mut pinned));
    ok(inside.copy_buffer(&pinned, &mut second));
    ok(outside.copy_from(&inside, &second, &mut third));
    ok(other.copy_from(&outside, &third, &mut fourth));
    ok(inside.copy_from(&other, &fourth, &mut fifth));
    assert!(ok(inside.download(&fifth)) == data);
    assert_eq!(ok(outside.device_address(&third)), None);
}

#[test]
fn published_buffers_are_copied_in_and_out() {
    let ([inside, outside], other) = (pair(), ok(open(shared_url())));
    let mut original = ok(inside.upload(&vec![2.0f32; 1 << 19]));
    assert!(ok(inside.publish(&original, "from a worker", Duration::from_secs(60))));
    ok(inside.scal(2.0, &mut original));
    assert_eq!(rejection(inside.synchronize()), ErrorReason::ReadOnly);
    ok(inside.close());
    for gpu in [outside, other] {
        let mut attached = ok(gpu.attach::<f32>("from a worker"));
        assert_eq!(ok(gpu.asum(&attached)), 1_048_576.0);
        ok(gpu.fill(&mut attached, 0.0));
        assert_eq!(rejection(gpu.synchronize()), ErrorReason::ReadOnly);
    }
}

#[test]
fn a_shared_context_builds_nothing() {
    assert_eq!(rejection(pair()[1].build("kernel void f() {}")), ErrorReason::NotIsolated);
}

#[test]
fn workers_are_capped_replaced_and_never_reused() {
    let server = Server::start_with(&["--max-workers", "2"]);
    let [first, second] = [(); 2].map(|()| {
        let mut opened = None;
        // A warm worker that is still starting counts too.
        eventually("there is room", || opened.insert(open(&server.url).wait()).is_ok());
        opened.unwrap().unwrap()
    });
    assert_eq!(rejection(open(&server.url)), ErrorReason::LimitExceeded);
    let x = ok(second.upload(&[1.0f32]));
    server.nth_worker(1);
    server.kill_newest_worker();
    assert_eq!(rejection(second.asum(&x)), ErrorReason::WorkerCrashed);
    ok(first.close());
    let third = ok(open(&server.url));
    assert_eq!(ok(third.asum(&ok(third.upload(&[3.0f32])))), 3.0);
    assert_eq!([0, 1, 2].map(|index| is_running(server.nth_worker(index))), [false, false, true]);
}

/// Servers that this thread starts inherit a kernel that seems to lack Landlock.
#[tokio::test]
async fn without_a_sandbox_isolation_needs_the_operators_word() {
    let start = |arguments: &'static [&'static str]| {
        let without_landlock = move || {
            let (rules, refuse) = (
                BTreeMap::from([(libc::SYS_landlock_create_ruleset, vec![])]),
                SeccompAction::Errno(libc::ENOSYS.cast_unsigned()),
            );
            let filter = SeccompFilter::new(
                rules,
                SeccompAction::Allow,
                refuse,
                std::env::consts::ARCH.try_into().unwrap(),
            );
            seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
            Server::start_with(arguments)
        };
        std::thread::spawn(without_landlock).join().unwrap()
    };
    let health = async |server: &Server, service: &str| {
        let channel = tonic::transport::Channel::from_shared(server.url.clone())
            .unwrap()
            .connect()
            .await
            .unwrap();
        HealthClient::new(channel)
            .check(HealthCheckRequest { service: service.into() })
            .await
            .unwrap()
            .into_inner()
            .status()
    };
    let server = start(&[]);
    let refusal = open(&server.url).await.unwrap_err();
    assert!(
        refusal.reason() == Some(ErrorReason::Unsupported)
            && refusal.to_string().contains("Landlock"),
        "{refusal}"
    );
    let shared = ok(ok(Client::connect(&server.url)).context(shared_options()));
    assert!(!shared.device().capabilities.contains(&"isolated".into()));
    assert_eq!(
        [health(&server, "").await, health(&server, "remgpu.v1.KernelService").await],
        [ServingStatus::Serving, ServingStatus::NotServing]
    );

    let server = start(&["--allow-unsandboxed-workers"]);
    ok(open(&server.url));
    assert_eq!(health(&server, "remgpu.v1.KernelService").await, ServingStatus::Serving);
}
