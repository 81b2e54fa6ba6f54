//! What a program's calls do, and what they cost.

use std::fs;

use super::support::{Running, Setup};
use crate::hosts::stub_cuda::StubHost;
use crate::support::{Proxy, output_of, remgpu};

#[test]
#[ignore = "needs `cargo build --workspace`"]
fn memory_streams_callbacks_and_graphs_behave_as_in_cuda() {
    let setup = Setup::new();
    for part in ["copies", "pinned_memory", "callbacks", "threads", "graphs"] {
        setup.run(part).said_only(&[]);
    }
    let driver = setup.run("driver");
    driver.said_only(&[]);
    assert_eq!(driver.stdout, "the kernel has 7\n");
}

#[test]
#[ignore = "needs `cargo build --workspace`"]
fn memory_works_where_the_driver_cannot_place_it() {
    let setup = Setup::new();
    setup.host.set("cuMemAddressReserve", 801);
    setup.run("steps 3").said_only(&[]);
}

#[test]
#[ignore = "needs `cargo build --workspace`"]
fn a_step_takes_one_round_trip_and_a_module_travels_once() {
    let setup = Setup::with("", &[("team", ""), ("other", "")]);
    let first = setup.run("steps 1");
    let short = setup.run("steps 1");
    let long = setup.run("steps 101");
    assert_eq!(long.round_trips("total") - short.round_trips("total"), 100);
    assert_eq!(long.stats["cudaLaunchKernel"][0], 2020);
    // The second run only has the server look the module up.
    assert_eq!(short.round_trips("cudaLaunchKernel"), 1);
    let sent = |run: &super::support::Finished| run.stats["cudaLaunchKernel"][1];
    assert!(sent(&first) > 3 << 20 && sent(&short) < 4096, "{} {}", sent(&first), sent(&short));
    assert!(sent(&setup.start("other", "steps 1").finish()) > 3 << 20);
}

#[test]
#[ignore = "needs `cargo build --workspace`"]
fn cublas_waits_only_for_new_shapes_and_refuses_at_once() {
    let setup = Setup::new();
    let first = setup.run("blas");
    first.said_only(&[]);
    assert!((1..=4).contains(&first.round_trips("cublasSaxpy_v2")));
    assert!((101..=120).contains(&first.round_trips("cublasSger_v2")));
    let second = setup.run("blas");
    assert_eq!(second.round_trips("cublasSaxpy_v2"), 0);
    // Half of these are refused.
    assert_eq!(second.round_trips("cublasSger_v2"), 100);
    assert_eq!(second.round_trips("cublasSdot_v2"), 2);
}

#[test]
#[ignore = "needs `cargo build --workspace`"]
fn a_failure_after_its_call_has_returned_is_never_a_wrong_result() {
    let setup = Setup::new();
    setup.run("blas");
    setup.host.set("cublasSaxpy_v2", 13);
    let failure = output_of(setup.command("team", &[]).arg("blas")).unwrap_err();
    assert!(failure.contains("cublasSaxpy_v2 failed on the server with status 13"), "{failure}");
    // The next call that waits is one that cuBLAS would refuse, with 7.
    assert!(failure.contains("x, 1, x, 1, a, n) is 13, not 7"), "{failure}");
}

#[test]
#[ignore = "needs `cargo build --workspace`"]
fn cudnns_engines_are_asked_about_together_and_then_remembered() {
    let setup = Setup::new();
    let first = setup.run("dnn");
    first.said_only(&[]);
    assert_eq!(first.stats["cudnnBackendGetAttribute"][0], 41);
    assert_eq!(first.round_trips("cudnnBackendGetAttribute"), 3);
    assert_eq!(first.round_trips("cudnnBackendExecute"), 1);
    let asking = |run: &super::support::Finished| {
        let functions = ["cudnnBackendGetAttribute", "cudnnBackendFinalize", "cudnnBackendExecute"];
        functions.map(|function| run.round_trips(function))
    };
    assert_eq!(asking(&setup.run("dnn")), [0; 3]);

    let mut answers = fs::read(setup.remembered_answers()).unwrap();
    answers[17] ^= 1;
    fs::write(setup.remembered_answers(), answers).unwrap();
    assert_eq!(asking(&setup.run("dnn")), asking(&first));
    assert_eq!(asking(&setup.run("dnn")), [0; 3]);
}

#[test]
#[ignore = "needs `cargo build --workspace`"]
fn a_library_that_does_not_suit_is_refused_with_both_versions() {
    let setup = Setup::on(StubHost::with_toolkits(&[12]), "", &[("team", "")]);
    let newer = StubHost::new();
    let listed = output_of(setup.command("team", &[]).arg("dnn")).unwrap_err();
    assert!(listed.contains("uses libcudnn, but the server has no libcudnn"), "{listed}");
    fs::copy(newer.path("libcublas.so.13"), newer.path("libcublas.so.14")).unwrap();
    let mut command = setup.command("team", &[]);
    command.env("LD_LIBRARY_PATH", newer.path(""));
    let own =
        Running::start(command.args(["blas", "15"]).env("PROGRAM_LIBRARY", "libcublas.so.14"));
    own.finish().said_only(&["uses libcublas.so.14, but the server has libcublas.so.11 and"]);
}

#[test]
#[ignore = "needs `cargo build --workspace`"]
fn what_is_wrong_or_unsupported_fails_alone_with_one_line() {
    let setup = Setup::new();
    setup.run("refusals").said_only(&[
        "cudaMallocManaged is not supported",
        "-cudart shared",
        "a kernel was given pinned host memory",
    ]);
    let mut hidden = setup.command("team", &[]);
    Running::start(hidden.arg("no_device").env("CUDA_VISIBLE_DEVICES", "")).finish().said_only(&[]);
    let mut absent = setup.command("team", &["--device", "1"]);
    Running::start(absent.arg("no_device")).finish().said_only(&["has no device 1 that runs CUDA"]);
    setup.start("stranger", "no_device").finish().said_only(&["no CUDA device"]);
}

#[test]
#[ignore = "needs `cargo build --workspace`"]
fn a_program_resumes_each_time_its_connection_is_cut() {
    let setup = Setup::new();
    setup.run("steps 1");
    let proxy = Proxy::start(&setup.server.url, 3_000..20_000);
    let mut command = setup.command("team", &["--server", &proxy.url]);
    Running::start(command.args(["steps", "300"])).finish().said_only(&[]);
    assert!(proxy.cuts() >= 15, "{}", proxy.cuts());
}

#[test]
#[ignore = "needs `cargo build --workspace`"]
fn a_child_has_its_own_context_unless_its_parent_had_one() {
    Setup::new().run("forks 2").said_only(&["a forked child cannot use CUDA"]);
}

#[test]
#[ignore = "needs `cargo build --workspace`"]
fn a_pools_devices_are_told_apart_and_copy_to_each_other() {
    let [first, second] = [Setup::new(), Setup::new()];
    let pool = format!("{},{}", first.server.url, second.server.url);
    let mut command = first.command("team", &["--server", &pool, "--device", "all"]);
    Running::start(command.arg("two_devices")).finish().said_only(&[]);
}

#[test]
#[ignore = "needs `cargo build --workspace`"]
fn the_command_passes_on_a_status_and_says_where_its_library_is() {
    let home = tempfile::tempdir().unwrap();
    let run = || {
        let mut command = remgpu();
        command.env("TMPDIR", home.path()).arg("run");
        command
    };
    assert_eq!(run().args(["sh", "-c", "exit 7"]).status().unwrap().code(), Some(7));
    let missing = output_of(run().arg("true").env("REMGPU_LIBRARY_DIR", home.path())).unwrap_err();
    assert!(missing.contains("libremgpu_cuda.so") && missing.contains("cargo build"), "{missing}");
    let label = output_of(run().args(["--label", "a=b\nc=d", "true"])).unwrap_err();
    assert!(label.contains("control character"), "{label}");
    assert!(
        output_of(run().arg("no-such-program")).unwrap_err().contains("cannot run no-such-program")
    );
}
