//! What the CUDA and OpenCL drop-in libraries share, and how `remgpu run` starts a program with them.
//!
//! A drop-in runs inside someone else's process. It never unwinds into that, aborts it or handles
//! its signals. What it cannot do fails with its API's own error and one line on standard error.
//!
//! This crate is a part of remgpu, and its API may change in any release.

mod launch;
mod process;
mod settings;

pub use launch::Launch;
pub use process::{close_contexts_at_exit, contained, say, say_once};
pub use settings::{Devices, Settings};
