//! An OpenCL loader that fails on demand. `failing_opencl.c` says how to ask.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::{output_of, remgpu};

/// Compiles the loader in `home`, and returns a `remgpu` command that uses it.
pub fn remgpu_with_failing_opencl(home: &Path) -> Command {
    let source = home.join("loader.c");
    let library = home.join("loader.so");
    fs::write(&source, include_str!("../failing_opencl.c")).unwrap();
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-o"]).args([&library, &source]);
    output_of(compiler.args(["-Wl,--no-as-needed", "-l:libOpenCL.so.1"])).unwrap();

    let mut command = remgpu();
    command.env("OPENCL_DYLIB_PATH", library);
    command
}
