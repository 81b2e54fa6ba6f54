//! The driver's calls that take another process off its cards. They came with CUDA 12.8.

use std::ffi::c_int;

use super::status::{Status, symbol};
use crate::backend::Checkpointer;
use crate::error::Result;
use crate::foreign::call_symbol;

const LOCK: &str = "cuCheckpointProcessLock";
/// Locking waits for work that the process has started. One that has any is not idle after all.
const LOCK_MILLISECONDS: u32 = 1000;

/// The optional arguments of each call take 64 bytes, whose default is zeros.
#[derive(Default)]
#[repr(C, align(8))]
struct Arguments([u32; 16]);

struct Checkpoints;

pub(super) fn checkpointer() -> Option<&'static dyn Checkpointer> {
    symbol(LOCK).map(|_| &Checkpoints as _)
}

fn call(name: &str, pid: u32, mut arguments: Arguments) -> Result<()> {
    let pid: c_int = pid.cast_signed();
    // SAFETY: each of these calls takes a process id and a pointer to such arguments.
    let status =
        symbol(name).map(|function| unsafe { call_symbol!(function, pid, &raw mut arguments) });
    status.map_or(Status::MISSING, Status).checked(name)
}

impl Checkpointer for Checkpoints {
    fn pause(&self, pid: u32) -> Result<()> {
        let mut arguments = Arguments::default();
        arguments.0[0] = LOCK_MILLISECONDS;
        call(LOCK, pid, arguments)
    }

    fn save(&self, pid: u32) -> Result<()> {
        call("cuCheckpointProcessCheckpoint", pid, Arguments::default())
    }

    fn restore(&self, pid: u32) -> Result<()> {
        call("cuCheckpointProcessRestore", pid, Arguments::default())
    }

    fn resume(&self, pid: u32) -> Result<()> {
        call("cuCheckpointProcessUnlock", pid, Arguments::default())
    }
}
