//! Headers, objects, libraries and binaries.

use remgpu_client::{Blocking, BuildProduct, Context, ErrorReason, Program, Source, args};

use super::{isolated, isolated_opencl, source};
use crate::support::{ok, rejection};

#[track_caller]
fn result_of(gpu: &Context, program: &Program) -> i32 {
    let mut found = ok(gpu.zeros::<i32>(1));
    ok(gpu.launch(&ok(program.kernel("k")), 1, args![&mut found]));
    ok(gpu.download(&found))[0]
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn headers_are_sent_and_a_binary_loads_in_another_context() {
    let gpu = isolated();
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("a.h"), "#define A 40").unwrap();
    let text =
        source("#include <a.h>\n#include \"in/b.h\"\nKERNEL k(GLOBAL int* x) { *x = A + B; }");
    let given = Source::from(&*text).header("in/b.h", "#define B 2");
    let given = given.option(format!("-I{}", directory.path().display()));
    assert_eq!(rejection(gpu.build(given.clone())), ErrorReason::BuildFailed);
    let program = ok(gpu.build(given.clone().with_local_headers()));
    assert_eq!(result_of(&gpu, &program), 42);
    assert_eq!(result_of(&gpu, &ok(gpu.build(given.header("a.h", "#define A 1")))), 3);

    let other = isolated();
    let binary = ok(program.binary());
    assert_eq!(result_of(&other, &ok(other.build(Source::binary(&binary[..])))), 42);
    for damaged in [&binary[..binary.len() - 1], &binary[1..]] {
        assert_eq!(rejection(other.build(Source::binary(damaged))), ErrorReason::InvalidValue);
    }
    for name in ["/tmp/a.h", "../a.h", "in//a.h", ""] {
        let stray = Source::from(&*text).header(name, "");
        assert_eq!(rejection(gpu.build(stray)), ErrorReason::InvalidValue, "{name}");
    }
}

#[test]
#[ignore = "needs OpenCL"]
fn objects_and_libraries_are_linked() {
    let gpu = isolated_opencl();
    let object = |text| ok(gpu.build(Source::opencl(text).product(BuildProduct::Object)));
    let caller = object("int twice(int); kernel void k(global int* x) { *x = twice(21); }");
    let callee = object("int twice(int n) { return 2 * n; }");
    let library = ok(gpu.build(Source::link(&[&callee]).product(BuildProduct::Library)));
    let whole = ok(gpu.build(Source::link(&[&caller, &library])));
    assert_eq!(result_of(&gpu, &whole), 42);

    assert_eq!(ok(gpu.build("void unused() {}")).info().kernels, [""; 0]);
    assert_eq!(rejection(caller.kernel("k")), ErrorReason::UnknownName);
    assert_eq!(rejection(gpu.build(Source::link(&[&whole]))), ErrorReason::InvalidValue);
    let unresolved = gpu.build(Source::link(&[&caller])).wait().unwrap_err();
    assert_eq!(unresolved.reason(), Some(ErrorReason::BuildFailed), "{unresolved}");
}

#[test]
#[ignore = "needs OpenCL"]
fn a_program_past_its_limit_is_refused() {
    let huge = Source::opencl("kernel void k() {}").header("a.h", " ".repeat(32 << 20));
    assert_eq!(rejection(isolated_opencl().build(huge)), ErrorReason::LimitExceeded);
}
