//! A program is parked while it idles, and never while it works.

use std::thread;
use std::time::Duration;

use remgpu_client::ErrorReason;

use super::support::Setup;
use crate::hosts::stub_cuda::on_card;
use crate::support::{eventually, ok, rejection};

/// A program's worker counts as more than half of this card.
const CONFIG: &str = "max_device_memory = '2 GiB'\nhost_memory = '4 GiB'
    parking = { enabled = true, idle_seconds = 0.5, wait_seconds = 0.1 }";

#[test]
#[ignore = "needs `cargo build --workspace`"]
fn an_idle_program_is_parked_and_its_next_kernel_waits_for_as_long_as_it_takes() {
    let setup = Setup::with(CONFIG, &[("team", ""), ("rival", "")]);
    let program = setup.start("team", "notebook").until("idle");
    let rival = ok(setup.client("rival").context(on_card().reserve(1 << 30)));
    let info = || setup.contexts("team").remove(0);
    assert!(info().parked_bytes > 1 << 30);
    thread::scope(|scope| {
        scope.spawn(|| program.finish().said_only(&[]));
        eventually("it says why it waits", || info().waiting_for.contains("device memory"));
        // Several times `wait_seconds`.
        thread::sleep(Duration::from_secs(1));
        assert!(info().parked_bytes > 1 << 30);
        ok(rival.close());
    });
}

#[test]
#[ignore = "needs `cargo build --workspace`"]
fn a_kernel_that_runs_without_further_calls_keeps_its_program_on_the_card() {
    let setup = Setup::with(CONFIG, &[("team", ""), ("rival", "")]);
    let _program = setup.start("team", "endless");
    eventually("the kernel runs", || {
        setup.contexts("team").iter().any(|context| context.device_seconds > 0.1)
    });
    let wanted = on_card().reserve(1 << 30).wait_at_most(Duration::from_secs(2));
    assert_eq!(rejection(setup.client("rival").context(wanted)), ErrorReason::ReservationTimeout);
}
