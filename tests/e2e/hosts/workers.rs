//! Workers with other drivers, on older kernels, and on a host that is short of descriptors.

use std::fs;

use remgpu_client::{Backend, Blocking, Client, ContextOptions, Device, ErrorReason, args};
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

use super::{compile, line_with};
use crate::support::{Server, ok, remgpu};

fn isolated(backend: Backend) -> ContextOptions {
    ContextOptions::new(Device::First(backend)).isolated()
}

#[test]
fn a_worker_inherits_the_drivers_variables_and_the_operators() {
    let mut command = remgpu();
    command.env("RUSTICL_ENABLE", "radeonsi").env("ROCR_VISIBLE_DEVICES", "2");
    command.env("NEW_DRIVER_MODE", "fast").env("DATABASE_PASSWORD", "swordfish");
    command.env("REMGPU__WORKERS__ENVIRONMENT", "['NEW_DRIVER_MODE', 'NOT_SET']");
    let server = Server::start_as(command, Server::new_home(), &["--devices", "cpu"]);
    let _context = ok(ok(Client::connect(&server.url)).context(isolated(Backend::Cpu)));

    let environment =
        fs::read_to_string(format!("/proc/{}/environ", server.nth_worker(0))).unwrap();
    let variables: Vec<_> = environment.split('\0').collect();
    for wanted in ["RUSTICL_ENABLE=radeonsi", "ROCR_VISIBLE_DEVICES=2", "NEW_DRIVER_MODE=fast"] {
        assert!(variables.contains(&wanted), "{variables:?}");
    }
    assert!(!environment.contains("swordfish") && !environment.contains("NOT_SET"));
}

#[test]
fn a_worker_that_finds_no_descriptors_is_refused_and_the_next_one_starts() {
    let server = Server::start_with(&["--devices", "cpu", "--warm-workers", "0"]);
    let client = ok(Client::connect(&server.url));
    let bystander = ok(client.context(Device::First(Backend::Cpu)));
    let x = ok(bystander.upload(&[3.0f32, -4.0]));
    assert_eq!(ok(bystander.asum(&x)), 7.0);

    // A worker's channels take more than these.
    let few = Some(server.descriptors() as u64 + 8);
    let limit = Rlimit { current: few, ..getrlimit(Resource::Nofile) };
    let pid = Pid::from_raw(server.pid().cast_signed());
    let usual = prlimit(pid, Resource::Nofile, limit).unwrap();
    let refusal = client.context(isolated(Backend::Cpu)).wait().unwrap_err();
    assert_eq!(refusal.reason(), Some(ErrorReason::WorkerUnavailable));
    assert!(refusal.to_string().contains("open files"), "{refusal}");
    assert_eq!(ok(bystander.asum(&x)), 7.0);

    prlimit(pid, Resource::Nofile, usual).unwrap();
    ok(client.context(isolated(Backend::Cpu)));
}

/// On PoCL a kernel is native code, so it can make the call that a driver's thread would.
#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs PoCL"]
fn pinning_a_thread_by_its_id_succeeds_and_moves_nobody() {
    const PIN: &str = r#"
        kernel void pin(global long* result, long thread, global long* mask) {
            long answer;
            __asm__ volatile("syscall" : "=a"(answer) : "a"(203L), "D"(thread), "S"(8L), "d"(mask) : "rcx", "r11", "memory");
            *result = answer;
        }"#;
    let server = Server::start_with(&["--devices", "opencl"]);
    let gpu = ok(ok(Client::connect(&server.url)).context(isolated(Backend::Opencl)));
    let kernel = ok(ok(gpu.build(PIN)).kernel("pin"));
    let first_core = ok(gpu.upload(&[1i64]));
    for thread in [server.nth_worker(0).into(), i64::from(server.pid())] {
        let cores = || {
            let status = fs::read_to_string(format!("/proc/{thread}/status")).unwrap();
            status.lines().find(|line| line.starts_with("Cpus_allowed:")).unwrap().to_owned()
        };
        let before = cores();
        let mut result = ok(gpu.upload(&[-1i64]));
        ok(gpu.launch(&kernel, 1, args![&mut result, thread, &first_core]));
        assert_eq!(ok(gpu.download(&result)), [0]);
        assert_eq!(cores(), before);
    }
}

#[test]
#[ignore = "needs PoCL and a C compiler"]
fn under_the_first_landlock_pocl_is_isolated_only_at_the_operators_word() {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("first_landlock.so");
    compile(include_str!("first_landlock.c"), &library, &[]);
    let start = |arguments: &[&str]| {
        let mut command = remgpu();
        command.env("LD_PRELOAD", &library).env("REMGPU__WORKERS__ENVIRONMENT", "['LD_PRELOAD']");
        let arguments = [&["--devices", "opencl,cpu"], arguments].concat();
        Server::start_as(command, Server::new_home(), &arguments)
    };

    let server = start(&[]);
    line_with(&server, "Linux 5.19");
    let client = ok(Client::connect(&server.url));
    let refusal = client.context(isolated(Backend::Opencl)).wait().unwrap_err();
    assert_eq!(refusal.reason(), Some(ErrorReason::Unsupported));
    assert!(refusal.to_string().contains("Linux 5.19"), "{refusal}");
    let cpu = ok(client.context(isolated(Backend::Cpu)));
    assert_eq!(ok(cpu.asum(&ok(cpu.upload(&[3.0f32, -4.0])))), 7.0);

    let server = start(&["--allow-unsandboxed-workers"]);
    let gpu = ok(ok(Client::connect(&server.url)).context(isolated(Backend::Opencl)));
    let kernel = ok(ok(gpu.build("kernel void f(global int* x) { *x = 7; }")).kernel("f"));
    let mut x = ok(gpu.zeros::<i32>(1));
    ok(gpu.launch(&kernel, 1, args![&mut x]));
    assert_eq!(ok(gpu.download(&x)), [7]);
}
