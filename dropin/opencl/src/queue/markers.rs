//! Commands that only order others.

use opencl_sys::*;

use super::{Enqueue, Queue, Work};
use crate::event;
use crate::failure::{Result, require};
use crate::ffi::{Handle, In, Out};

pub fn marker(queue: Handle, count: u32, waits: In<Handle>, event: Out<Handle>) -> Result<()> {
    Enqueue::new(queue, CL_COMMAND_MARKER, count, waits, event)?.submit(Work::nothing())
}

pub fn barrier(queue: Handle, count: u32, waits: In<Handle>, event: Out<Handle>) -> Result<()> {
    Enqueue::new(queue, CL_COMMAND_BARRIER, count, waits, event)?.submit(Work::nothing())
}

pub fn plain_marker(queue: Handle, event: Out<Handle>) -> Result<()> {
    queue.get::<Queue>()?;
    require(!event.is_null(), CL_INVALID_VALUE)?;
    marker(queue, 0, In::NOTHING, event)
}

pub fn plain_barrier(queue: Handle) -> Result<()> {
    barrier(queue, 0, In::NOTHING, Out::NOWHERE)
}

pub fn wait_for_events(queue: Handle, count: u32, waits: In<Handle>) -> Result<()> {
    let context = queue.get::<Queue>()?.context.clone();
    require(count > 0, CL_INVALID_VALUE)?;
    event::all_of(&waits.list(count, CL_INVALID_VALUE)?, Some(&context))?;
    barrier(queue, count, waits, Out::NOWHERE)
}
