//! Command queues. Each has a queue on the server, which runs what it is sent in order.
//!
//! Commands wait here for their events, so the server never waits for the program. `line` decides
//! when each is sent, and learns when it has ended.

mod checkpoint;
mod command;
mod line;
pub mod markers;
mod port;

use std::sync::Arc;

use opencl_sys::*;
use remgpu_client::Blocking;
use remgpu_client::proto::v1;

pub use command::{Arrival, Enqueue, Pace, Work};
use line::Line;
pub use port::Port;

use crate::context::Context;
use crate::device::Device;
use crate::failure::{Result, require};
use crate::ffi::{Answer, Handle, In, Out};
use crate::object::{self, Kind, Object, Shared};

pub struct Queue {
    pub context: Shared<Context>,
    /// Its device's, in the context.
    pub place: usize,
    pub line: Arc<Line>,
    flags: u64,
    properties: Vec<u64>,
}

impl Kind for Queue {
    const INVALID: i32 = CL_INVALID_COMMAND_QUEUE;
}

impl Queue {
    pub fn device(&self) -> &Shared<Device> {
        &self.context.devices[self.place]
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.line.close();
    }
}

fn new(context: Handle, device: Handle, flags: u64, properties: Vec<u64>) -> Result<Handle> {
    let context = context.get::<Context>()?;
    let place = context.place_of(device)?;
    let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;
    let known = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE | on_device;
    require(flags & !known == 0, CL_INVALID_VALUE)?;
    require(flags & on_device == 0, CL_INVALID_QUEUE_PROPERTIES)?;
    let profiling = flags & CL_QUEUE_PROFILING_ENABLE != 0;
    let request = v1::CreateQueueRequest { profiling, ..Default::default() };
    let gpu = context.links[place].gpu.new_queue(request).wait()?;
    let migration = (context.devices.len() > 1).then(|| context.migration.clone());
    let line = Line::new(Port::new(gpu, place, migration), flags, context.on_error.clone());
    Ok(Object::new(Queue { context, place, line, flags, properties }).hand_out())
}

pub fn create(context: Handle, device: Handle, flags: u64) -> Result<Handle> {
    new(context, device, flags, Vec::new())
}

pub fn create_with_properties(
    context: Handle,
    device: Handle,
    properties: In<u64>,
) -> Result<Handle> {
    let properties = properties.properties();
    let mut flags = 0;
    let mut has_size = false;
    for &[name, value] in properties.as_chunks().0 {
        match u32::try_from(name) {
            Ok(CL_QUEUE_PROPERTIES) => flags = value,
            Ok(CL_QUEUE_SIZE) => has_size = true,
            _ => return Err(CL_INVALID_VALUE.into()),
        }
    }
    require(!has_size || flags & CL_QUEUE_ON_DEVICE != 0, CL_INVALID_VALUE)?;
    new(context, device, flags, properties)
}

pub fn release(queue: Handle) -> Result<()> {
    flush(queue)?;
    object::release::<Queue>(queue)
}

pub fn info(queue: Handle, name: u32, room: usize, value: Out<u8>, size: Out<usize>) -> Result<()> {
    let queue = queue.get::<Queue>()?;
    Answer::new(room, value, size).give(match name {
        CL_QUEUE_CONTEXT => queue.context.handle().into(),
        CL_QUEUE_DEVICE => queue.device().handle().into(),
        CL_QUEUE_REFERENCE_COUNT => queue.references().into(),
        CL_QUEUE_PROPERTIES => queue.flags.into(),
        CL_QUEUE_PROPERTIES_ARRAY => queue.properties.iter().copied().collect(),
        CL_QUEUE_DEVICE_DEFAULT => Handle::NULL.into(),
        CL_QUEUE_SIZE => return Err(CL_INVALID_COMMAND_QUEUE.into()),
        _ => return Err(CL_INVALID_VALUE.into()),
    })
}

/// Commands are sent without it. It has their events end without waiting for later commands.
pub fn flush(queue: Handle) -> Result<()> {
    queue.get::<Queue>()?.line.confirm(None);
    Ok(())
}

pub fn finish(queue: Handle) -> Result<()> {
    let marker = Enqueue::new(queue, CL_COMMAND_MARKER, 0, In::NOTHING, Out::NOWHERE)?;
    marker.blocking(CL_TRUE).submit(Work::nothing())
}
