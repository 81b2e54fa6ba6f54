//! Build options as users write them, and what the compiler says.

use remgpu_client::{Backend, Blocking, Client, ContextOptions, Device, Source, args};

use super::{is_cuda, isolated, isolated_opencl, source};
use crate::support::{ok, shared_url};

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn an_option_may_hold_spaces_and_an_entry_several_options() {
    let gpu = isolated();
    let x = ok(gpu.zeros::<u32>(1));
    let text = source("KERNEL put(GLOBAL T* x) { *x = A + B; }");
    for (options, expected) in [
        (&["-DT=unsigned int", "-DA=1 -DB=2"][..], 3),
        (&["-DT=unsigned int -D A=9 - 2", "-D", "B=(4 -sizeof(char))", ""], 10),
    ] {
        let program =
            ok(gpu.build(options.iter().copied().fold(Source::from(&*text), Source::option)));
        ok(gpu.launch(&ok(program.kernel("put")), 1, args![&x]));
        assert_eq!(ok(gpu.download(&x)), [expected], "{options:?}");
    }
}

#[test]
#[ignore = "needs PoCL"]
fn a_definition_that_is_quoted_for_pocl_still_builds() {
    let text = "kernel void k(global T* x) {}";
    let program = ok(isolated_opencl().build(Source::opencl(text).option("-DT=\"unsigned int\"")));
    assert_eq!(ok(program.kernel("k")).info().parameters[0].type_name, "uint*");
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn warnings_and_errors_name_the_users_file_and_line() {
    let gpu = isolated();
    let start = if is_cuda() { "__global__" } else { "kernel" };
    let with = |line: &str| {
        Source::from(&*format!("{start} void k() {{\n{line}\n}}")).option("-DT=long int")
    };
    let second_line = |name: &str| format!("{name}{}", if is_cuda() { "(2)" } else { ":2:" });

    let name = "my \"best\" kernels";
    for _ in ["compiled", "cached"] {
        let program = ok(gpu.build(with("#warning look here").name(name)));
        let log = &program.info().log;
        assert!(log.contains("look here") && log.contains(&second_line(name)), "{log}");
    }
    let error = gpu.build(with("undeclared;")).wait().unwrap_err().to_string();
    let unnamed = if is_cuda() { "program.cu" } else { "program.cl" };
    assert!(error.contains(&second_line(unnamed)) && !error.contains("/tmp"), "{error}");
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn a_device_without_kernels_names_one_that_has_them() {
    let client = ok(Client::connect(shared_url()));
    let cpu = ok(client.context(ContextOptions::new(Device::First(Backend::Cpu)).isolated()));
    let devices = ok(client.devices()).devices;
    let opencl = devices.iter().find(|device| device.backend() == Backend::Opencl).unwrap();
    let error = cpu.build(Source::opencl("kernel void k() {}")).wait().unwrap_err().to_string();
    assert!(error.contains(&format!("device {}", opencl.index())), "{error}");
}
