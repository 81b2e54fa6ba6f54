//! Small C libraries that stand between a server and the system, and fail on demand. Each one's
//! source says how to ask.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{output_of, remgpu};

/// Compiles a shared library in `home`, and returns its path.
pub fn compile_library(home: &Path, text: &str, linker_flags: &[&str]) -> PathBuf {
    let source = home.join("shim.c");
    let library = home.join("shim.so");
    fs::write(&source, text).unwrap();
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-o"]).args([&library, &source]);
    output_of(compiler.args(linker_flags)).unwrap();
    library
}

/// A `remgpu` command whose OpenCL loader is `failing_opencl.c`.
pub fn remgpu_with_failing_opencl(home: &Path) -> Command {
    let real_loader = ["-Wl,--no-as-needed", "-l:libOpenCL.so.1"];
    let library = compile_library(home, include_str!("../failing_opencl.c"), &real_loader);
    let mut command = remgpu();
    command.env("OPENCL_DYLIB_PATH", library);
    command
}
