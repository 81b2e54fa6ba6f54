use std::fs;

use remgpu_client::{
    Backend, Blocking, Client, ContextOptions, Device, DeviceFilter, DeviceType, Error,
    ErrorReason, args,
};

use super::{isolated_at, source};
use crate::support::{Server, ok};

const SECRET: &str = "swordfish_42";

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn a_program_cannot_include_the_servers_files() {
    let home = Server::new_home();
    fs::write(home.path().join("remgpu.toml"), "").unwrap();
    let server = Server::start_in(home, &["--config", "remgpu.toml"]);
    let gpu = isolated_at(&server.url);
    for planted in [server.path("planted.h"), server.path("state/planted.h")] {
        // Were it read, the error would quote it.
        fs::write(&planted, format!("#error {SECRET}\n")).unwrap();
        let Err(Error::Rejected(refusal)) =
            gpu.build(&*source(&format!("#include {planted:?}\n"))).wait()
        else {
            panic!("it built")
        };
        assert_eq!(refusal.reason(), ErrorReason::BuildFailed);
        let said = format!("{refusal:?}");
        assert!(said.contains("planted.h") && !said.contains(SECRET), "{said}");
    }
}

/// On a CPU a kernel is native code, so it can try the sandbox itself.
#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs PoCL"]
fn a_running_kernel_has_no_files_sockets_or_signals() {
    const CALL: &str = r#"
        kernel void call(global long* result, long number, global char* path, long first) {
            long answer, argument = path ? (long)path : first;
            __asm__ volatile("syscall" : "=a"(answer) : "a"(number), "D"(argument), "S"(number == 41 ? 1L : 0L), "d"(0L) : "rcx", "r11", "memory");
            *result = answer;
        }"#;
    let server = Server::start();
    let client = ok(Client::connect(&server.url));
    let found = ok(client.devices_matching(
        DeviceFilter::default().backend(Backend::Opencl).device_type(DeviceType::Cpu),
    ));
    let gpu =
        ok(client.context(ContextOptions::new(Device::Index(found.devices[0].index())).isolated()));
    let kernel = ok(ok(gpu.build(CALL)).kernel("call"));
    let call = |number: i64, path: &[u8], first: i64| {
        let mut result = ok(gpu.zeros::<i64>(1));
        ok(gpu.launch(&kernel, 1, args![&mut result, number, &ok(gpu.upload(path)), first]));
        ok(gpu.download(&result))[0]
    };
    let open = |path: &str| call(libc::SYS_open, format!("{path}\0").as_bytes(), 0);
    let [denied, absent] = [libc::EACCES, libc::ENOSYS].map(|code| -i64::from(code));

    fs::write(server.path("key"), SECRET).unwrap();
    assert!(open("/proc/cpuinfo") >= 0);
    assert_eq!(open(server.path("key").to_str().unwrap()), denied);
    assert_eq!(open(&format!("/proc/{}/environ", server.pid())), denied);
    assert_eq!(call(libc::SYS_socket, b"", libc::AF_INET.into()), absent);
    assert_eq!(call(libc::SYS_kill, b"", server.pid().into()), absent);
    assert_eq!(call(libc::SYS_setsid, b"", 0), absent);

    let about =
        |name| fs::read_to_string(format!("/proc/{}/{name}", server.nth_worker(0))).unwrap();
    assert!(
        about("status").contains("CapEff:\t0000000000000000")
            && !about("environ").contains("CARGO")
    );
}
