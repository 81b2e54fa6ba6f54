//! Hosts unlike the one that runs the tests: other cards, libraries, kernels and collectors.

mod cards;
mod collector;
mod guests;
mod libraries;
mod parking;
mod shortages;
mod stub_cuda;
mod workers;

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{Server, eventually, output_of};

/// Compiles C source into a shared library.
fn compile(source: &str, library: &Path, options: &[String]) {
    let file = library.with_extension("c");
    fs::write(&file, source).unwrap();
    let mut cc = Command::new("cc");
    output_of(cc.args(["-shared", "-fPIC", "-o"]).arg(library).arg(file).args(options)).unwrap();
}

/// The log's lines that hold the text.
fn lines_with(server: &Server, text: &str) -> Vec<String> {
    let lines = server.logs().into_iter().map(|line| line.to_string());
    lines.filter(|line| line.contains(text)).collect()
}

/// The first of those, once there is one.
#[track_caller]
fn line_with(server: &Server, text: &str) -> String {
    eventually(&format!("the log says {text:?}"), || !lines_with(server, text).is_empty());
    lines_with(server, text).remove(0)
}
