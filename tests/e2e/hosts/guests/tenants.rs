//! A program is a tenant like any other: quotas, shares, and faults that end it alone.

use std::fs;

use super::support::{Running, Setup};
use crate::support::{eventually, ok};

const GIB: u64 = 1 << 30;

fn device_memory(setup: &Setup) -> u64 {
    let own = ok(setup.client("team").tenants()).tenants.remove(0);
    own.quotas.into_iter().find(|quota| quota.name == "device_memory").unwrap().used
}

#[test]
#[ignore = "needs `cargo build --workspace`"]
fn a_full_quota_refuses_at_once_and_leaves_room_for_the_worker_to_grow() {
    let setup = Setup::with("", &[("team", "quota.device_memory = '1536 MiB'")]);
    let mut command = setup.command("team", &["--label", "run=a b"]);
    let program = Running::start(command.arg("quota").arg((GIB * 3 / 2).to_string())).until("full");
    let maps = fs::read_to_string(format!("/proc/{}/maps", program.pid())).unwrap();
    assert!(maps.contains("libremgpu_cuda.so") && !maps.contains("/libcuda.so"), "{maps}");
    let context = setup.contexts("team").remove(0);
    assert_eq!(context.labels["run"], "a b");

    // The worker was taken to hold 1 GiB, and a quarter of the rest was kept for it.
    let used = device_memory(&setup);
    assert_eq!(used, GIB * 3 / 2);
    let grown = used - (10 << 20);
    setup
        .host
        .set("worker_bytes", grown.cast_signed())
        .set("worker_pid", setup.server.nth_worker(0).into());
    // Workers are measured once a second, and one that is over its quota is ended.
    std::thread::sleep(std::time::Duration::from_millis(1500));
    program.finish().said_only(&[]);
    assert_eq!(device_memory(&setup), 0);
}

#[test]
#[ignore = "needs `cargo build --workspace`"]
fn a_faulting_or_endless_kernel_ends_its_program_alone() {
    let setup = Setup::with("workers.max_kernel_seconds = 2", &[("team", ""), ("other", "")]);
    let training = setup.start("other", "train").until("running");
    let faulted = setup.run("fault 700");
    faulted
        .said_only(&["a kernel faulted, which has ended its context: CUDA_ERROR_ILLEGAL_ADDRESS"]);
    assert!(faulted.stdout.contains("the kernel has 1\n"));
    setup.run("endless 702").said_only(&["made no progress for 2 s"]);
    eventually("its memory is back", || device_memory(&setup) == 0);
    assert!(crate::support::is_running(training.pid().cast_signed()));
    setup.start("other", "steps 3").finish().said_only(&[]);
}

#[test]
#[ignore = "needs `cargo build --workspace`"]
fn a_killed_programs_memory_returns_although_its_kernel_never_ends() {
    let setup = Setup::new();
    let program = setup.start("team", "endless");
    eventually("the kernel runs", || {
        setup.contexts("team").iter().any(|context| context.device_seconds > 0.5)
    });
    drop(program);
    eventually("its lease has lapsed", || device_memory(&setup) == 0);
}

#[test]
#[ignore = "needs `cargo build --workspace`"]
fn a_lost_worker_or_node_is_an_error_and_one_line() {
    let setup = Setup::new();
    let program = setup.start("team", "lost").until("running");
    setup.server.kill_newest_worker();
    eventually("the context has ended", || setup.contexts("team").is_empty());
    program.finish().said_only(&["the context's worker has died"]);

    let program = setup.start("team", "lost").until("running");
    drop(setup.server);
    program.finish().said_only(&["nothing has got through"]);
}

#[test]
#[ignore = "needs `cargo build --workspace`"]
fn a_tenant_without_the_right_to_run_kernels_is_refused() {
    let setup = Setup::with("", &[("team", "kernels = false")]);
    let refusal = crate::support::output_of(setup.command("team", &[]).arg("steps")).unwrap_err();
    assert!(
        refusal.contains("remgpu: ") && refusal.contains("may not run its own kernels"),
        "{refusal}"
    );
}

#[test]
#[ignore = "needs `cargo build --workspace`"]
fn two_programs_share_the_device_by_their_weights() {
    let setup = Setup::with("", &[("heavy", "weight = 3"), ("light", "weight = 1")]);
    let _programs = ["heavy", "light"].map(|tenant| setup.start(tenant, "train").until("running"));
    let seconds = || ["heavy", "light"].map(|tenant| setup.contexts(tenant)[0].device_seconds);
    let before = seconds();
    eventually("both have run for a while", || seconds()[1] > before[1] + 1.0);
    let after = seconds();
    let ratio = (after[0] - before[0]) / (after[1] - before[1]);
    // The benchmark has the bound. A busy test machine lets a program miss some of its turns.
    assert!((1.5..4.0).contains(&ratio), "{ratio}");
}
