//! Commands on images.

use std::sync::Arc;

use opencl_sys::*;
use remgpu_client::proto::v1::{self, pixel_origin};

use super::area::{Area, Start, rectangle};
use super::image::Shape;
use super::{Memory, Storage, formats};
use crate::failure::{Result, require};
use crate::ffi::{Handle, HostPointer, HostRows, In, Out};
use crate::queue::{Enqueue, Port, Work};

fn host_rows(
    shape: Shape,
    host: HostPointer,
    region: [usize; 3],
    pitches: [usize; 2],
) -> Result<HostRows> {
    require(host != HostPointer::NULL, CL_INVALID_VALUE)?;
    let pitches = shape.host_pitches(region, pitches).ok_or(CL_INVALID_VALUE)?;
    Ok(Shape { pitches, ..shape }.host_rows(host, region))
}

pub fn read(
    queue: Handle,
    image: Handle,
    blocking: u32,
    origin: In<usize>,
    region: In<usize>,
    row_pitch: usize,
    slice_pitch: usize,
    host: HostPointer,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Result<()> {
    let call = Enqueue::new(queue, CL_COMMAND_READ_IMAGE, count, waits, event)?;
    let (image, shape) = call.image(image)?;
    let [origin, region] = shape.pixels(origin, region)?;
    let host = host_rows(shape, host, region, [row_pitch, slice_pitch])?;
    require(image.flags.host_reads(), CL_INVALID_OPERATION)?;
    call.blocking(blocking)
        .submit(Area::pixels(&image.storage, origin, region).reading(&image, host))
}

pub fn write(
    queue: Handle,
    image: Handle,
    blocking: u32,
    origin: In<usize>,
    region: In<usize>,
    row_pitch: usize,
    slice_pitch: usize,
    host: HostPointer,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Result<()> {
    let call = Enqueue::new(queue, CL_COMMAND_WRITE_IMAGE, count, waits, event)?;
    let (image, shape) = call.image(image)?;
    let [origin, region] = shape.pixels(origin, region)?;
    let host = host_rows(shape, host, region, [row_pitch, slice_pitch])?;
    require(image.flags.host_writes(), CL_INVALID_OPERATION)?;
    call.blocking(blocking)
        .submit(Area::pixels(&image.storage, origin, region).writing(&image, host))
}

pub fn fill(
    queue: Handle,
    image: Handle,
    colour: In<u32>,
    origin: In<usize>,
    region: In<usize>,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Result<()> {
    let call = Enqueue::new(queue, CL_COMMAND_FILL_IMAGE, count, waits, event)?;
    let (image, shape) = call.image(image)?;
    let color = formats::colour(shape.format, colour.array().ok_or(CL_INVALID_VALUE)?).into();
    let [origin, region] = shape.pixels(origin, region)?;
    let region = rectangle(origin, region);
    let storage = image.storage.clone();
    let work = Work::on_device(move |port| {
        let image = storage.handle(port.place)?;
        port.send(v1::FillImageRequest { image, region, color, ..Default::default() })
    });
    call.submit(work.using(&image, true))
}

/// One end of a copy. In a buffer, the first pixel is at byte `origin[0]` of the storage.
struct End {
    storage: Arc<Storage>,
    origin: [usize; 3],
    is_image: bool,
}

impl End {
    fn new(memory: &Memory, [x, y, z]: [usize; 3]) -> Self {
        let is_image = memory.image.is_some();
        Self { storage: memory.storage.clone(), origin: [memory.offset + x, y, z], is_image }
    }

    fn place(&self, port: &Port) -> Result<Option<v1::PixelOrigin>> {
        let [x, y, z] = self.origin.map(|coordinate| coordinate as u64);
        let kind = match self.is_image {
            true => pixel_origin::Kind::Image(self.storage.handle(port.place)?),
            false => pixel_origin::Kind::Buffer(self.storage.element(port.place, self.origin[0])?),
        };
        Ok(Some(v1::PixelOrigin { kind: Some(kind), x, y, z }))
    }
}

/// An image that is made from a buffer can overlap that, too.
fn overlaps(read: &Area, written: &Area) -> bool {
    let meets = match (read.start, written.start) {
        (Start::Byte(from, _), Start::Byte(to, _)) => from.abs_diff(to) < read.size[0],
        (Start::Pixel(from, pixel_bytes), Start::Pixel(to, _)) => {
            let scale = [pixel_bytes, 1, 1];
            (0..3).all(|axis| from[axis].abs_diff(to[axis]) * scale[axis] < read.size[axis])
        }
        _ => false,
    };
    meets && Arc::ptr_eq(&read.storage, &written.storage)
}

/// Each end is an image with an origin inside it, or a buffer with an offset as x.
fn copy_pixels(
    call: Enqueue,
    ends: [(&Memory, [usize; 3]); 2],
    region: [usize; 3],
    pixel_bytes: usize,
) -> Result<()> {
    let [read, written] = ends.map(|(memory, origin)| match memory.image {
        Some(_) => Ok(Area::pixels(&memory.storage, origin, region)),
        None => memory.line(origin[0], region.iter().product::<usize>() * pixel_bytes),
    });
    require(!overlaps(&read?, &written?), CL_MEM_COPY_OVERLAP)?;
    let [from, to] = ends.map(|(memory, origin)| End::new(memory, origin));
    let work = Work::on_device(move |port| {
        port.send(v1::CopyImageRequest {
            source: from.place(port)?,
            destination: to.place(port)?,
            size: region.map(|extent| extent as u64).into(),
            ..Default::default()
        })
    });
    call.submit(work.using(ends[0].0, false).using(ends[1].0, true))
}

pub fn copy(
    queue: Handle,
    from: Handle,
    to: Handle,
    from_origin: In<usize>,
    to_origin: In<usize>,
    region: In<usize>,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Result<()> {
    let call = Enqueue::new(queue, CL_COMMAND_COPY_IMAGE, count, waits, event)?;
    let (from, source) = call.image(from)?;
    let (to, destination) = call.image(to)?;
    let format =
        |Shape { format, .. }| (format.image_channel_order, format.image_channel_data_type);
    require(format(source) == format(destination), CL_IMAGE_FORMAT_MISMATCH)?;
    let [from_origin, _] = source.pixels(from_origin, region)?;
    let [to_origin, region] = destination.pixels(to_origin, region)?;
    copy_pixels(call, [(&from, from_origin), (&to, to_origin)], region, source.pixel_bytes)
}

pub fn copy_to_buffer(
    queue: Handle,
    image: Handle,
    buffer: Handle,
    origin: In<usize>,
    region: In<usize>,
    offset: usize,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Result<()> {
    let call = Enqueue::new(queue, CL_COMMAND_COPY_IMAGE_TO_BUFFER, count, waits, event)?;
    let (image, shape) = call.image(image)?;
    let buffer = call.buffer(buffer)?;
    let [origin, region] = shape.pixels(origin, region)?;
    copy_pixels(call, [(&image, origin), (&buffer, [offset, 0, 0])], region, shape.pixel_bytes)
}

pub fn copy_from_buffer(
    queue: Handle,
    buffer: Handle,
    image: Handle,
    offset: usize,
    origin: In<usize>,
    region: In<usize>,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Result<()> {
    let call = Enqueue::new(queue, CL_COMMAND_COPY_BUFFER_TO_IMAGE, count, waits, event)?;
    let buffer = call.buffer(buffer)?;
    let (image, shape) = call.image(image)?;
    let [origin, region] = shape.pixels(origin, region)?;
    copy_pixels(call, [(&buffer, [offset, 0, 0]), (&image, origin)], region, shape.pixel_bytes)
}
