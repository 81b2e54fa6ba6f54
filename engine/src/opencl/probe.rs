//! Tells a context that has stopped working from a device that is only full.
//!
//! An error's code cannot: NVIDIA's driver gives `CL_OUT_OF_RESOURCES` or -9999 for both. So each
//! context comes with a queue and a buffer of its own, and trying those needs nothing new.

use std::ptr;

use opencl3::command_queue::{create_command_queue, finish, release_command_queue};
use opencl3::memory::{CL_MEM_READ_WRITE, create_buffer, release_mem_object};
use opencl3::types::CL_BLOCKING;

use super::raw::{Handle, Owned, Status, enqueue};

const BYTES: usize = size_of::<u64>();

pub(super) struct Probe {
    queue: Owned,
    buffer: Owned,
    /// Each run stores its own number, so that an earlier run's cannot pass for it.
    runs: u64,
}

impl Probe {
    /// Runs once, since drivers commit memory at its first use.
    ///
    /// # Safety
    /// The device is the context's.
    pub unsafe fn new(context: &Owned, device: Handle) -> Status<Self> {
        // SAFETY: the caller's promise, and the result is a new queue.
        let queue = unsafe {
            Owned::new(create_command_queue(context.raw, device, 0)?, release_command_queue)
        };
        // SAFETY: no host pointer is given, and the result is a new buffer.
        let buffer = unsafe {
            let raw = create_buffer(context.raw, CL_MEM_READ_WRITE, BYTES, ptr::null_mut())?;
            Owned::new(raw, release_mem_object)
        };
        let mut probe = Self { queue, buffer, runs: 0 };
        probe.run()?;
        Ok(probe)
    }

    /// Stores a number, and says whether the same one came back.
    pub fn run(&mut self) -> Status<bool> {
        self.runs += 1;
        let queue = self.queue.raw;
        let buffer = self.buffer.raw;
        let mut found = 0u64;
        let from = (&raw const self.runs).cast();
        let to = (&raw mut found).cast();
        // SAFETY: the buffer and both numbers have `BYTES` bytes, and the calls block.
        unsafe {
            enqueue!(enqueue_write_buffer(queue, buffer, CL_BLOCKING, 0, BYTES, from))?;
            enqueue!(enqueue_read_buffer(queue, buffer, CL_BLOCKING, 0, BYTES, to))?;
        }
        finish(queue)?;
        Ok(found == self.runs)
    }
}
