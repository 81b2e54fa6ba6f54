//! Maps. One is a read into the host's memory, and its end is a write of that.

use opencl_sys::*;

use super::Memory;
use super::area::Area;
use super::storage::host_memory;
use crate::failure::{Result, require};
use crate::ffi::{Handle, HostPointer, HostRows, In, Out};
use crate::object::Shared;
use crate::queue::{Enqueue, Work};

pub(super) struct Mapping {
    area: Area,
    host: HostRows,
    may_write: bool,
}

impl Memory {
    /// Where its first byte is mapped. That stays the same for its whole life.
    fn mapped_at(&self) -> Result<HostPointer> {
        if let Some(parent) = &self.parent {
            return Ok(parent.mapped_at()?.plus(self.offset));
        }
        if self.host != HostPointer::NULL {
            return Ok(self.host);
        }
        let shadow = match self.shadow.get() {
            Some(shadow) => shadow,
            None => host_memory(self.bytes).map(|new| self.shadow.get_or_init(|| new))?,
        };
        Ok(HostPointer::of(shadow))
    }
}

fn map(
    call: Enqueue,
    memory: &Shared<Memory>,
    flags: u64,
    area: Area,
    host: HostRows,
) -> Result<HostPointer> {
    let is_discarding = flags == CL_MAP_WRITE_INVALIDATE_REGION;
    require(is_discarding || flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0, CL_INVALID_VALUE)?;
    require(flags & CL_MAP_READ == 0 || memory.flags.host_reads(), CL_INVALID_OPERATION)?;
    require(flags & !CL_MAP_READ == 0 || memory.flags.host_writes(), CL_INVALID_OPERATION)?;
    call.submit(if is_discarding { Work::nothing() } else { area.clone().reading(memory, host) })?;
    memory.maps.lock().push(Mapping { area, host, may_write: flags != CL_MAP_READ });
    Ok(host.start)
}

pub fn buffer(
    queue: Handle,
    buffer: Handle,
    blocking: u32,
    flags: u64,
    offset: usize,
    bytes: usize,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Result<HostPointer> {
    let call = Enqueue::new(queue, CL_COMMAND_MAP_BUFFER, count, waits, event)?;
    let buffer = call.buffer(buffer)?;
    let area = buffer.line(offset, bytes)?;
    let host = HostRows::line(buffer.mapped_at()?.plus(offset), bytes);
    map(call.blocking(blocking), &buffer, flags, area, host)
}

pub fn image(
    queue: Handle,
    image: Handle,
    blocking: u32,
    flags: u64,
    origin: In<usize>,
    region: In<usize>,
    row_pitch: Out<usize>,
    slice_pitch: Out<usize>,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Result<HostPointer> {
    let call = Enqueue::new(queue, CL_COMMAND_MAP_IMAGE, count, waits, event)?;
    let (image, shape) = call.image(image)?;
    let [origin @ [x, y, z], region] = shape.pixels(origin, region)?;
    let [row, slice] = shape.reported_pitches();
    require(!row_pitch.is_null() && (slice == 0 || !slice_pitch.is_null()), CL_INVALID_VALUE)?;
    row_pitch.set(row);
    slice_pitch.set(slice);
    let offset = x * shape.pixel_bytes + y * shape.pitches[0] + z * shape.pitches[1];
    let host = shape.host_rows(image.mapped_at()?.plus(offset), region);
    map(call.blocking(blocking), &image, flags, Area::pixels(&image.storage, origin, region), host)
}

pub fn unmap(
    queue: Handle,
    memory: Handle,
    pointer: HostPointer,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Result<()> {
    let call = Enqueue::new(queue, CL_COMMAND_UNMAP_MEM_OBJECT, count, waits, event)?;
    let memory = call.memory(memory)?;
    let mut maps = memory.maps.lock();
    let place = maps.iter().position(|mapping| mapping.host.start == pointer);
    let Mapping { area, host, may_write } = maps.remove(place.ok_or(CL_INVALID_VALUE)?);
    drop(maps);
    call.submit(if may_write { area.writing(&memory, host) } else { Work::nothing() })
}
