//! Commands on rectangles of buffers.

use std::sync::Arc;

use opencl_sys::*;

use super::Memory;
use super::area::{Area, Start};
use crate::failure::{Result, require};
use crate::ffi::{Handle, HostPointer, HostRows, In, Out};
use crate::queue::{Enqueue, Work};

/// A rectangle as a call describes it, checked in itself.
#[derive(Clone, Copy)]
struct Rows {
    offset: usize,
    pitches: [usize; 2],
    size: [usize; 3],
    /// From its first byte to its last.
    span: usize,
}

impl Rows {
    /// A pitch of 0 leaves no gap.
    fn new(origin: In<usize>, region: In<usize>, pitches: [usize; 2]) -> Result<Self> {
        Ok(origin
            .array()
            .zip(region.array())
            .and_then(|(origin, size)| Self::checked(origin, size, pitches))
            .ok_or(CL_INVALID_VALUE)?)
    }

    fn checked(origin: [usize; 3], size: [usize; 3], pitches: [usize; 2]) -> Option<Self> {
        let [width, rows, slices] = Some(size).filter(|size| !size.contains(&0))?;
        let row_pitch = if pitches[0] == 0 { width } else { pitches[0] };
        let slice = row_pitch.checked_mul(rows)?;
        let slice_pitch = if pitches[1] == 0 { slice } else { pitches[1] };
        let byte = |[x, y, z]: [usize; 3]| {
            y.checked_mul(row_pitch)?.checked_add(z.checked_mul(slice_pitch)?)?.checked_add(x)
        };
        let offset = byte(origin)?;
        let span = byte([width, rows - 1, slices - 1])?;
        let pitches = [row_pitch, slice_pitch];
        (row_pitch >= width && slice_pitch >= slice).then_some(Self { offset, pitches, size, span })
    }

    fn of(self, buffer: &Memory) -> Result<Area> {
        buffer.check_range(self.offset, self.span)?;
        let start = Start::Byte(buffer.offset + self.offset, self.pitches);
        Ok(Area { storage: buffer.storage.clone(), start, size: self.size })
    }

    fn at(self, host: HostPointer) -> Result<HostRows> {
        require(host != HostPointer::NULL, CL_INVALID_VALUE)?;
        Ok(HostRows { start: host.plus(self.offset), pitches: self.pitches, size: self.size })
    }

    /// Where each row starts in the whole of its buffer, lowest first.
    fn starts(self, buffer: &Memory) -> impl Iterator<Item = usize> {
        let [_, rows, slices] = self.size;
        let first = buffer.offset + self.offset;
        (0..rows * slices)
            .map(move |row| first + row % rows * self.pitches[0] + row / rows * self.pitches[1])
    }
}

pub fn read(
    queue: Handle,
    buffer: Handle,
    blocking: u32,
    origin: In<usize>,
    host_origin: In<usize>,
    region: In<usize>,
    row_pitch: usize,
    slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: HostPointer,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Result<()> {
    let call = Enqueue::new(queue, CL_COMMAND_READ_BUFFER_RECT, count, waits, event)?;
    let buffer = call.buffer(buffer)?;
    let area = Rows::new(origin, region, [row_pitch, slice_pitch])?.of(&buffer)?;
    let host = Rows::new(host_origin, region, [host_row_pitch, host_slice_pitch])?.at(host)?;
    require(buffer.flags.host_reads(), CL_INVALID_OPERATION)?;
    call.blocking(blocking).submit(area.reading(&buffer, host))
}

pub fn write(
    queue: Handle,
    buffer: Handle,
    blocking: u32,
    origin: In<usize>,
    host_origin: In<usize>,
    region: In<usize>,
    row_pitch: usize,
    slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: HostPointer,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Result<()> {
    let call = Enqueue::new(queue, CL_COMMAND_WRITE_BUFFER_RECT, count, waits, event)?;
    let buffer = call.buffer(buffer)?;
    let area = Rows::new(origin, region, [row_pitch, slice_pitch])?.of(&buffer)?;
    let host = Rows::new(host_origin, region, [host_row_pitch, host_slice_pitch])?.at(host)?;
    require(buffer.flags.host_writes(), CL_INVALID_OPERATION)?;
    call.blocking(blocking).submit(area.writing(&buffer, host))
}

pub fn copy(
    queue: Handle,
    from: Handle,
    to: Handle,
    from_origin: In<usize>,
    to_origin: In<usize>,
    region: In<usize>,
    from_row_pitch: usize,
    from_slice_pitch: usize,
    to_row_pitch: usize,
    to_slice_pitch: usize,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Result<()> {
    let call = Enqueue::new(queue, CL_COMMAND_COPY_BUFFER_RECT, count, waits, event)?;
    let from = call.buffer(from)?;
    let to = call.buffer(to)?;
    let read = Rows::new(from_origin, region, [from_row_pitch, from_slice_pitch])?;
    let written = Rows::new(to_origin, region, [to_row_pitch, to_slice_pitch])?;
    let source = read.of(&from)?;
    let destination = written.of(&to)?;
    let shares_a_pitch = (0..2).any(|axis| read.pitches[axis] == written.pitches[axis]);
    require(shares_a_pitch || !Arc::ptr_eq(&from, &to), CL_INVALID_VALUE)?;
    if Arc::ptr_eq(&from.storage, &to.storage) {
        let width = read.size[0];
        let mut later = written.starts(&to).peekable();
        let overlaps = read.starts(&from).any(|start| {
            while later.next_if(|other| other + width <= start).is_some() {}
            later.peek().is_some_and(|&other| other < start + width)
        });
        require(!overlaps, CL_MEM_COPY_OVERLAP)?;
    }
    let work = Work::on_device(move |port| source.copy_to(port, &destination));
    call.submit(work.using(&from, false).using(&to, true))
}
