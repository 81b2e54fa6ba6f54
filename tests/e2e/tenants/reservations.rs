//! On the CPU device, whose memory a test can make small.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use remgpu_client::{Blocking, ContextOptions, Device, ErrorReason};

use crate::support::{Teams, eventually, ok, rejection};

const SMALL: &str = "devices = ['cpu']\nhost_memory = '100 MiB'\n[tenants.ann]\n[tenants.bob]\n[tenants.cat]\nquota.device_memory = '10 MiB'";

fn reserving(mib: u64) -> ContextOptions {
    ContextOptions::new(Device::Best).reserve(mib << 20)
}

#[test]
fn reserved_memory_is_there_for_its_context_alone() {
    use ErrorReason::*;
    let teams = Teams::start(SMALL);
    let [ann, bob, cat] = ["ann", "bob", "cat"].map(|name| teams.client(name));
    let (holder, other) =
        (ok(ann.context(reserving(70).isolated())), ok(bob.context(Device::Best)));
    assert_eq!(rejection(other.zeros::<u8>(31 << 20)), OutOfMemory);
    let _rest = ok(other.zeros::<u8>(30 << 20));
    drop(ok(holder.zeros::<u8>(50 << 20)));
    assert_eq!(rejection(other.zeros::<u8>(1 << 20)), OutOfMemory);
    let _all = ok(holder.zeros::<u8>(70 << 20));

    assert_eq!(
        rejection(bob.context(reserving(1).wait_at_most(Duration::ZERO))),
        ReservationTimeout
    );
    assert_eq!(rejection(bob.context(reserving(101))), OutOfMemory);
    assert_eq!(rejection(cat.context(reserving(11))), QuotaExceeded);
    assert_eq!(rejection(bob.context(reserving(1).priority(11))), InvalidValue);
    ok(holder.close());
    ok(other.zeros::<u8>(70 << 20));
}

#[test]
fn turns_go_by_priority_and_the_small_do_not_pass_the_large() {
    let teams = Teams::start(SMALL);
    let (holder, all_of_cats) = (
        ok(teams.client("ann").context(reserving(60))),
        ok(teams.client("cat").context(reserving(10))),
    );
    let (opened, order) = mpsc::channel();
    thread::scope(|scope| {
        // Cat is first in line, but waits for its own quota and so holds nobody up.
        let waiting = [
            ("cat", "over quota", 5, 9),
            ("bob", "large", 85, 0),
            ("bob", "small", 10, 0),
            ("bob", "urgent", 85, 3),
        ];
        for (tenant, name, mib, priority) in waiting {
            let (client, opened, before) =
                (teams.client(tenant), opened.clone(), teams.used(tenant, "contexts"));
            scope.spawn(move || {
                let gpu = ok(client.context(reserving(mib).priority(priority)));
                opened.send(name).unwrap();
                ok(gpu.close());
            });
            eventually("it waits", || teams.used(tenant, "contexts") > before);
        }
        ok(holder.close());
        assert_eq!(order.iter().take(3).collect::<Vec<_>>(), ["urgent", "large", "small"]);
        ok(all_of_cats.clone().close());
    });
}

#[test]
fn a_reservation_that_waits_costs_others_no_allocation_and_no_cache() {
    let teams = Teams::start(SMALL);
    let gpu = ok(teams.client("bob").context(Device::Best));
    let _half = ok(gpu.zeros::<u8>(50 << 20));
    thread::scope(|scope| {
        let patient = reserving(60).wait_at_most(Duration::from_millis(500));
        let waiting = scope.spawn(|| rejection(teams.client("ann").context(patient)));
        for count in (1..200).take_while(|_| !waiting.is_finished()) {
            drop(ok(gpu.zeros::<u8>(count << 10)));
            thread::sleep(Duration::from_millis(2));
            assert_eq!(ok(gpu.memory_info()).context.unwrap().alloc_buffers(), 1 + count as u64);
        }
        assert_eq!(waiting.join().unwrap(), ErrorReason::ReservationTimeout);
    });
}

#[test]
fn every_waiter_hears_of_a_freed_buffer_and_of_a_drain() {
    let teams = Teams::start(&format!("{SMALL}\n[tenants.ops]\nadmin = true"));
    let gpu = ok(teams.client("bob").context(Device::Best));
    let most = ok(gpu.zeros::<u8>(90 << 20));
    let open = || teams.client("ann").context(reserving(40)).wait();
    thread::scope(|scope| {
        let waiters = [(); 5].map(|()| scope.spawn(open));
        eventually("all wait", || teams.used("ann", "contexts") == 5);
        drop(most);
        ok(gpu.synchronize());
        eventually("two fit", || waiters.iter().filter(|waiter| waiter.is_finished()).count() == 2);
        ok(teams.client("ops").drain_device(0));
        let outcomes = waiters.map(|waiter| waiter.join().unwrap());
        let refusals: Vec<_> =
            outcomes.iter().filter_map(|outcome| outcome.as_ref().err()?.reason()).collect();
        assert_eq!(refusals, [ErrorReason::DeviceDraining; 3]);
    });
}
