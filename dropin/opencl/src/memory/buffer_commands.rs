//! Commands on adjacent bytes of buffers.

use std::sync::Arc;

use opencl_sys::*;
use remgpu_client::proto::v1;

use super::Memory;
use super::area::Area;
use crate::failure::{Result, require};
use crate::ffi::{Handle, HostPointer, HostRows, In, Out};
use crate::queue::{Enqueue, Port, Work};

const LONGEST_PATTERN: usize = 128;

impl Memory {
    pub(super) fn line(&self, offset: usize, bytes: usize) -> Result<Area> {
        self.check_range(offset, bytes)?;
        Ok(Area::line(&self.storage, self.offset + offset, bytes))
    }

    /// Once its device is known, gives the range for a command.
    fn range(&self, offset: usize, bytes: usize) -> impl Fn(&Port) -> Result<v1::Range> + use<> {
        let storage = self.storage.clone();
        let start = self.offset + offset;
        move |port| {
            let v1::Element { buffer, offset } = storage.element(port.place, start)?;
            Ok(v1::Range { buffer, offset, count: Some(bytes as u64) })
        }
    }
}

pub fn read(
    queue: Handle,
    buffer: Handle,
    blocking: u32,
    offset: usize,
    bytes: usize,
    to: HostPointer,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Result<()> {
    let call = Enqueue::new(queue, CL_COMMAND_READ_BUFFER, count, waits, event)?;
    let buffer = call.buffer(buffer)?;
    let area = buffer.line(offset, bytes)?;
    require(to != HostPointer::NULL, CL_INVALID_VALUE)?;
    require(buffer.flags.host_reads(), CL_INVALID_OPERATION)?;
    call.blocking(blocking).submit(area.reading(&buffer, HostRows::line(to, bytes)))
}

pub fn write(
    queue: Handle,
    buffer: Handle,
    blocking: u32,
    offset: usize,
    bytes: usize,
    from: HostPointer,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Result<()> {
    let call = Enqueue::new(queue, CL_COMMAND_WRITE_BUFFER, count, waits, event)?;
    let buffer = call.buffer(buffer)?;
    let area = buffer.line(offset, bytes)?;
    require(from != HostPointer::NULL, CL_INVALID_VALUE)?;
    require(buffer.flags.host_writes(), CL_INVALID_OPERATION)?;
    call.blocking(blocking).submit(area.writing(&buffer, HostRows::line(from, bytes)))
}

pub fn copy(
    queue: Handle,
    from: Handle,
    to: Handle,
    from_offset: usize,
    to_offset: usize,
    bytes: usize,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Result<()> {
    let call = Enqueue::new(queue, CL_COMMAND_COPY_BUFFER, count, waits, event)?;
    let from = call.buffer(from)?;
    let to = call.buffer(to)?;
    from.check_range(from_offset, bytes)?;
    to.check_range(to_offset, bytes)?;
    let distance = (from.offset + from_offset).abs_diff(to.offset + to_offset);
    require(distance >= bytes || !Arc::ptr_eq(&from.storage, &to.storage), CL_MEM_COPY_OVERLAP)?;
    let source = from.range(from_offset, bytes);
    let destination = to.range(to_offset, bytes);
    let work = Work::on_device(move |port| {
        let v1::Range { buffer, offset, .. } = destination(port)?;
        port.send(v1::CopyBufferRequest {
            source: Some(source(port)?),
            destination: Some(v1::Element { buffer, offset }),
            ..Default::default()
        })
    });
    call.submit(work.using(&from, false).using(&to, true))
}

pub fn fill(
    queue: Handle,
    buffer: Handle,
    pattern: In<u8>,
    pattern_bytes: usize,
    offset: usize,
    bytes: usize,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Result<()> {
    let call = Enqueue::new(queue, CL_COMMAND_FILL_BUFFER, count, waits, event)?;
    let buffer = call.buffer(buffer)?;
    let is_pattern = pattern_bytes.is_power_of_two() && pattern_bytes <= LONGEST_PATTERN;
    require(is_pattern && !pattern.is_null(), CL_INVALID_VALUE)?;
    require((offset | bytes).is_multiple_of(pattern_bytes), CL_INVALID_VALUE)?;
    if bytes == 0 && offset <= buffer.bytes {
        return call.submit(Work::nothing());
    }
    buffer.check_range(offset, bytes)?;
    let pattern = pattern.values(pattern_bytes);
    let range = buffer.range(offset, bytes);
    let work = Work::on_device(move |port| {
        port.send(v1::FillRequest { range: Some(range(port)?), pattern, ..Default::default() })
    });
    call.submit(work.using(&buffer, true))
}
