use std::fmt::Debug;
use std::thread;
use std::time::Duration;

use remgpu_client::{Backend, Blocking, Device, Error, ErrorReason, Location};

use crate::support::{Teams, eventually, ok, options, rejection, shared_options};

const MIB: usize = 1 << 20;

/// The quota's name, its limit, the use and the request.
#[track_caller]
fn refusal<T: Debug>(call: impl Future<Output = remgpu_client::Result<T>>) -> (String, [usize; 3]) {
    let Err(Error::Rejected(refusal)) = call.wait() else { panic!("it was not refused") };
    assert_eq!(refusal.reason(), ErrorReason::QuotaExceeded, "{refusal:?}");
    (
        refusal.detail("quota").unwrap().into(),
        ["limit", "used", "requested"].map(|name| refusal.detail(name).unwrap().parse().unwrap()),
    )
}

#[test]
fn memory_is_counted_across_contexts_and_caches_give_way() {
    let teams = Teams::start(
        "[tenants.ann]\nquota = { device_memory = '10 MiB', pinned_memory = '2 MiB', host_memory = 0 }\n[tenants.bob]",
    );
    let [first, second] = ["ann"; 2].map(|name| teams.context(name));
    let held = ok(first.zeros::<u8>(6 * MIB));
    assert_eq!(
        refusal(second.zeros::<u8>(5 * MIB)),
        ("device_memory".into(), [10 * MIB, 6 * MIB, 5 * MIB])
    );
    assert_eq!(
        refusal(second.zeros_in::<u8>(Location::Pinned, &[3 * MIB])),
        ("pinned_memory".into(), [2 * MIB, 0, 3 * MIB])
    );
    assert_eq!(refusal(second.zeros_in::<u8>(Location::Host, &[1])).0, "host_memory");
    ok(teams.context("bob").zeros::<u8>(20 * MIB));

    drop(held);
    ok(first.synchronize());
    assert_eq!(teams.used("ann", "device_memory"), 6 << 20);
    let held = ok(second.zeros::<u8>(5 * MIB));
    ok(second.publish(&held, "kept", Duration::from_secs(600)));
    ok(second.close());
    assert_eq!(refusal(first.zeros::<u8>(7 * MIB)).1[1], 5 * MIB);
    ok(first.delete_published("kept"));
    assert_eq!(teams.used("ann", "device_memory"), 0);
}

#[test]
fn racing_contexts_get_exactly_the_quota() {
    let teams = Teams::start("[tenants.ann]\nquota = { device_memory = '100 MiB', contexts = 8 }");
    let grab = || {
        let gpu = teams.client("ann").context(options()).wait().ok()?;
        Some((std::iter::from_fn(|| gpu.zeros::<u8>(MIB).wait().ok()).collect::<Vec<_>>(), gpu))
    };
    let held: Vec<_> = thread::scope(|scope| {
        [(); 12]
            .map(|()| scope.spawn(grab))
            .into_iter()
            .filter_map(|thread| thread.join().unwrap())
            .collect()
    });
    assert_eq!((held.len(), held.iter().map(|(buffers, _)| buffers.len()).sum()), (8, 100));
    assert_eq!(refusal(teams.client("ann").context(options())), ("contexts".into(), [8, 8, 1]));
    drop(held);
    eventually("all is given back", || {
        ["device_memory", "contexts", "handles"].map(|quota| teams.used("ann", quota)) == [0; 3]
    });
}

#[test]
fn handles_of_every_kind_count() {
    let teams = Teams::start("[tenants.ann]\nquota.handles = 3");
    let gpu = teams.context("ann");
    let (_buffer, _queue, event) = (ok(gpu.zeros::<u8>(1)), ok(gpu.queue()), ok(gpu.event()));
    assert_eq!(refusal(gpu.queue()), ("handles".into(), [3, 3, 1]));
    drop(event);
    ok(gpu.queue());
}

#[test]
fn a_stream_is_slowed_to_its_queue_quota_and_refused_only_what_could_never_fit() {
    let teams =
        Teams::start("[tenants.ann]\nquota = { queued_commands = 4, queued_bytes = '64 KiB' }");
    let gpu = teams.context("ann");
    let (one, mut sum, mut large) =
        (ok(gpu.upload(&[1.0f64])), ok(gpu.zeros::<f64>(1)), ok(gpu.zeros::<u8>(MIB)));
    (0..2000).for_each(|_| ok(gpu.axpy(1.0, &one, &mut sum)));
    assert_eq!(ok(gpu.asum(&sum)), 2000.0);
    ok(gpu.write(&mut large, &vec![1; MIB]));
    assert_eq!(refusal(gpu.synchronize()).0, "queued_bytes");
    assert_eq!(ok(gpu.asum(&sum)), 2000.0);
}

#[test]
fn devices_and_kernels_are_by_permission() {
    let teams = Teams::start(
        "[tenants.ann]\ndevices = ['cpu']\nkernels = false\n[tenants.bob]\ndevices = ['cuda:99']",
    );
    let [ann, bob] = ["ann", "bob"].map(|name| teams.client(name));
    assert_eq!(
        ok(ann.devices()).devices.iter().map(|device| device.backend()).collect::<Vec<_>>(),
        [Backend::Cpu]
    );
    assert_eq!(rejection(bob.context(Device::Best)), ErrorReason::PermissionDenied);
    assert_eq!(rejection(bob.context(Device::First(Backend::Cpu))), ErrorReason::PermissionDenied);
    let gpu = ok(ann.context(remgpu_client::ContextOptions::new(Device::Best).isolated()));
    assert_eq!(rejection(gpu.build("kernel void f() {}")), ErrorReason::PermissionDenied);
}

#[test]
fn a_workers_own_memory_counts() {
    let teams = Teams::start("[tenants.ann]\nquota.device_memory = 1024\n[tenants.bob]");
    assert_eq!(
        refusal(teams.client("ann").context(shared_options().isolated())).0,
        "device_memory"
    );
    let gpu = ok(teams.client("bob").context(shared_options().isolated()));
    assert!(teams.used("bob", "device_memory") > 1024);
    ok(gpu.close());
    assert_eq!(teams.used("bob", "device_memory"), 0);
}

#[test]
fn a_released_queue_finishes_its_work_and_gives_its_handle_back() {
    let teams = Teams::start("[tenants.ann]");
    let gpu = teams.context("ann");
    let (mut x, queue) = (ok(gpu.upload(&[1.0])), ok(gpu.queue()));
    (0..10).for_each(|_| ok(queue.scal(2.0, &mut x)));
    drop(queue);
    crate::support::eventually("its work is done", || ok(gpu.download(&x)) == [1024.0]);
    assert_eq!(teams.used("ann", "handles"), 1);
}
