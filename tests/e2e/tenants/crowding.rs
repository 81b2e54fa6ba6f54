//! A tenant that takes all that it may of the server's workers, connections or message memory.

use std::thread;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use remgpu_client::proto::v1::{self, job_service_client::JobServiceClient};
use remgpu_client::{Blocking, Client, ErrorReason};
use serde_json::json;
use tokio::runtime::Builder;
use tokio::sync::oneshot;
use tonic::transport::Endpoint;

use crate::support::{Raw, Teams, eventually, ok, options, output_of, rejection, remgpu};
use crate::support::{shared_options, token_of};

#[test]
fn a_quota_of_workers_leaves_some_for_others() {
    let teams = Teams::start(
        "[workers]\nmax = 3\nwarm = 0\n[tenants.ann]\nquota.workers = 2\n[tenants.bob]",
    );
    let isolated = |client: &Client| client.context(shared_options().isolated()).wait();
    let ann = teams.client("ann");
    let [first, _second] = [(); 2].map(|()| isolated(&ann).unwrap());
    let refusal = isolated(&ann).unwrap_err();
    assert_eq!(refusal.reason(), Some(ErrorReason::QuotaExceeded));
    assert!(refusal.to_string().contains("workers quota is 2"), "{refusal}");

    let _shared = ok(ann.context(shared_options()));
    let _bobs = isolated(&teams.client("bob")).unwrap();
    assert_eq!(teams.used("ann", "workers"), 2);
    ok(first.close());
    isolated(&ann).unwrap();
}

#[test]
fn an_admin_oversees_a_server_that_has_no_connection_left() {
    let teams = Teams::start(
        "max_connections = 2\n[tenants.ann]\n[tenants.bob]\n[tenants.ops]\nadmin = true",
    );
    let held = [(); 2].map(|()| teams.context("ann"));
    assert_eq!(rejection(teams.client("bob").tenants()), ErrorReason::LimitExceeded);

    let as_admin = |line: &str| {
        let mut command = remgpu();
        command.args(line.split(' ')).env("REMGPU_SERVER", &teams.server.url);
        output_of(command.env("REMGPU_TOKEN", token_of("ops"))).unwrap()
    };
    assert!(as_admin("top").contains("\nann "));
    as_admin("job list");
    as_admin("admin end 1");
    assert_eq!(rejection(held[0].synchronize()), ErrorReason::ContextEnded);
    // Its own work counts like anyone's.
    assert_eq!(rejection(teams.client("ops").context(options())), ErrorReason::LimitExceeded);
}

fn with_little_room() -> Teams {
    let user = rustix::process::getuid().as_raw();
    Teams::start(&format!(
        "unix_socket = 'socket'\n[tenants.ann]\nunix_users = [{user}]\nquota.call_bytes = '8 MiB'"
    ))
}

/// Fills `call_bytes` with a job whose input never comes, until the result is dropped.
fn fill_call_bytes(teams: &Teams) -> oneshot::Sender<()> {
    let mut spec: v1::JobSpec =
        Raw::message(json!({"inputs": [{"handle": 1, "type": "DATA_TYPE_UINT8", "shape": [9]}]}));
    let synchronize =
        v1::Command { kind: Some(v1::SynchronizeRequest::default().into()), ..Default::default() };
    // Each is charged 512 bytes, besides its own few.
    spec.commands = vec![synchronize; 16_200];
    let first = v1::SubmitJobRequest { spec: Some(spec), ..Default::default() };
    let socket = format!("unix://{}", teams.server.path("socket").display());
    let (stop, stopped) = oneshot::channel();
    let submit = async {
        let channel = Endpoint::from_shared(socket).unwrap().connect().await.unwrap();
        let mut jobs = JobServiceClient::new(channel);
        tokio::select! {
            outcome = jobs.submit_job(stream::iter([first]).chain(stream::pending())) => panic!("{outcome:?}"),
            _ = stopped => {}
        }
    };
    thread::spawn(|| Builder::new_current_thread().enable_all().build().unwrap().block_on(submit));
    eventually("the quota is full", || teams.used("ann", "call_bytes") > (8 << 20) - (64 << 10));
    stop
}

#[test]
fn streams_wait_for_room_in_call_bytes() {
    let teams = with_little_room();
    // One has a stream, and the other's first message will be the large one.
    let [attached, fresh, uploading] = [(); 3].map(|()| teams.context("ann"));
    ok(attached.synchronize());
    let filler = fill_call_bytes(&teams);
    thread::scope(|scope| {
        for (gpu, len) in [(&attached, 16 << 10), (&fresh, 16 << 10), (&uploading, 1 << 20)] {
            scope.spawn(move || {
                let x = ok(gpu.upload(&vec![1.0f32; len]));
                assert_eq!(ok(gpu.asum(&x)), len as f32);
            });
        }
        thread::sleep(Duration::from_millis(300));
        drop(filler);
    });
    eventually("nothing is charged", || teams.used("ann", "call_bytes") == 0);
}

#[test]
fn a_stream_outlasts_a_call_that_never_gives_its_room_back() {
    let teams = with_little_room();
    let gpu = teams.context("ann");
    ok(gpu.synchronize());
    let _filler = fill_call_bytes(&teams);
    let x = ok(gpu.upload(&vec![1.0f32; 16 << 10]));
    assert_eq!(ok(gpu.asum(&x)), 16_384.0);
}

#[tokio::test]
async fn a_stream_that_finds_no_room_to_attach_may_come_again() {
    let teams = with_little_room();
    let socket = format!("unix://{}", teams.server.path("socket").display());
    let channel = Endpoint::from_shared(socket).unwrap().connect().await.unwrap();
    let raw = Raw::open_on(channel, None, false).await;
    let buffer = raw.allocate(json!({"type": "DATA_TYPE_UINT8", "shape": [64 << 10]})).await;
    let attach_and_write = |epoch| {
        let write = v1::WriteRequest { buffer, data: vec![1; 64 << 10], ..Default::default() };
        let kind = Some(write.into());
        stream::iter([v1::ExecuteRequest {
            attach: Some(v1::Attach { context: raw.id.clone(), epoch }),
            commands: vec![v1::Command { sequence: 1, kind, ..Default::default() }],
            ..Default::default()
        }])
    };

    let filler = fill_call_bytes(&teams);
    let status = raw.contexts().execute(attach_and_write(1)).await.unwrap_err();
    // With no reason attached, clients take it for a broken connection and resume.
    assert_eq!((status.code(), status.details()), (tonic::Code::Unavailable, &[][..]));
    drop(filler);
    let mut responses = raw.contexts().execute(attach_and_write(2)).await.unwrap().into_inner();
    assert_eq!(responses.message().await.unwrap().unwrap().accepted_sequence, 1);
}
