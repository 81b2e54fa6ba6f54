//! `remgpu kernel`, and the examples that use kernels.

use std::fs::File;
use std::io::BufReader;
use std::process::Command;

use super::{SAXPY, SPIN, is_cuda, source};
use crate::support::{Shell, built, shared_url};

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn kernel_runs_on_files() {
    let (shell, file) = (Shell::new(), if is_cuda() { "k.cu" } else { "k.cl" });
    let count = "KERNEL count(GLOBAL int* to, int2 from) { to[ID(1) * 2 + ID(0)] = from.x * ID(0) + from.y * ID(1) + EXTRA; }";
    shell
        .file(
            file,
            source(&format!("#ifndef EXTRA\n#define EXTRA 0\n#endif\n{SAXPY}{SPIN}{count}")),
        )
        .file("x.txt", "1 2 3");
    shell.ok("blas copy x.txt --dtype float32 --out x.npy --device cpu");
    shell.ok("blas copy x.txt --out doubles.npy --device cpu");
    let run = |rest: &str| format!("kernel {file} {rest}");

    assert_eq!(shell.ok(&run("saxpy --global 3 float32:-2.5 in:x.npy inout:x.npy:y.npy")), "");
    assert_eq!(shell.ok("blas copy y.npy --device cpu"), "-1.5 -3 -4.5");
    assert_eq!(
        shell.ok(&run(
            "count --global 2,2 --local 1,2 --option -DEXTRA=100 out:int32:2x2:- int32:1,10"
        )),
        "100 101 110 111"
    );

    for (rest, cause) in [
        ("saxpy --global 3 float32:1 in:x.npy", "takes 3 arguments, not 2"),
        ("saxpy --global 3 float32:1 in:doubles.npy in:x.npy", "is a float64 buffer"),
        ("saxpy --global 3 --local 2 float32:1 in:x.npy in:x.npy", "not a multiple"),
        ("saxpy --global 3 2.5", "float32:2.5"),
        ("saxpy --global 3 int8:300", "fits in int8"),
        ("saxpy --global 3 float32:1 in:x.txt in:x.npy", "not a .npy file"),
        ("saxpy --global 3 float32:1 in:x.npy inout:x.npy:nowhere/y.npy", "no folder"),
        ("daxpy --global 3", "it has "),
        ("spin --global 1 --timeout 0.3 inout:x.npy:late.npy int64:15000000000", "KERNEL_TIMEOUT"),
    ] {
        shell.fails(&run(rest), cause);
    }
    assert!(!shell.path("late.npy").exists());
    shell
        .file(file, source("KERNEL broken() { undeclared_thing; }"))
        .fails(&run("broken --global 1"), "undeclared_thing");
    let steps = "*x = sin(*x) + x[(int)*x];".repeat(2000);
    shell
        .file(file, source(&format!("KERNEL slow(GLOBAL float* x) {{ {steps} }}")))
        .fails(&run("slow --global 1 --build-timeout 0.001"), "BUILD_TIMEOUT");
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn kernel_shows_printf_and_names_the_file_in_errors() {
    let shell = Shell::new();
    let file = if is_cuda() { "say.cu" } else { "say.cl" };
    let say = r#"KERNEL say(GLOBAL int* none, int flag) { printf("%d %d\n", none == 0, flag); }"#;
    shell.file(file, source(say));
    assert_eq!(shell.ok(&format!("kernel {file} say --global 2 null true")), "1 1 1 1");
    let place = if is_cuda() { "say.cu(2)" } else { "say.cl:2:" };
    let broken =
        format!("{} void say() {{\nnonsense; }}", if is_cuda() { "__global__" } else { "kernel" });
    shell.file(file, broken).fails(&format!("kernel {file} say --global 1"), place);
}

fn example(name: &str) -> Command {
    let mut command = Command::new(built(&format!("examples/{name}")));
    command.env("REMGPU_SERVER", shared_url());
    command
}

#[test]
#[ignore = "needs OpenCL, and `cargo build --examples`"]
fn the_filter_example_outlines_a_disc() {
    let shell = Shell::new();
    assert!(example("edges").arg(shell.path("out.png")).status().unwrap().success());
    let mut reader = png::Decoder::new(BufReader::new(File::open(shell.path("out.png")).unwrap()))
        .read_info()
        .unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut pixels).unwrap();
    let red_at = |x: usize| pixels[(240 * 640 + x) * 4];
    assert_eq!([10, 170, 320].map(red_at), [0, 255, 0]);
}

#[test]
#[ignore = "needs an NVIDIA card, and `cargo build --examples`"]
fn nvidia_runs_the_softmax_example() {
    assert!(example("softmax").status().unwrap().success());
}
