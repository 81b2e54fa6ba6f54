//! OpenCL's calls on images.

mod copies;

use std::{mem, ptr};

use opencl3::memory::{CL_MEM_READ_WRITE, create_image};
use opencl3::memory::{get_supported_image_formats, release_mem_object};
use opencl3::types::{CL_BLOCKING, cl_image_desc, cl_image_format};

use super::raw::{Handle, Owned, Status, enqueue};
use crate::address::address;
use crate::image::{ImageFormat, ImageKind, ImageShape};
use crate::task::{ImageTask, PixelAction, Pixels, to_usize};
use copies::End;

/// A device without images has none, or refuses the question.
pub(super) fn formats(context: &Owned) -> Vec<ImageFormat> {
    let of_kind = |kind: ImageKind| {
        let supported = get_supported_image_formats(context.raw, CL_MEM_READ_WRITE, kind as u32);
        supported.unwrap_or_default().into_iter().map(move |format| ImageFormat {
            kind,
            order: format.image_channel_order,
            channel_type: format.image_channel_data_type,
        })
    };
    enum_iterator::all().flat_map(of_kind).collect()
}

/// # Safety
/// `buffer` is null or, for that kind of image, a live buffer that is large enough.
pub(super) unsafe fn create(context: &Owned, shape: ImageShape, buffer: Handle) -> Status<Owned> {
    let ImageFormat { kind, order, channel_type } = shape.format;
    let format =
        cl_image_format { image_channel_order: order, image_channel_data_type: channel_type };
    let [width, y, z] = shape.size.map(to_usize);
    let [height, depth, layers] = match kind {
        ImageKind::Line | ImageKind::LineBuffer => [0, 0, 0],
        ImageKind::LineArray => [0, 0, y],
        ImageKind::Plane => [y, 0, 0],
        ImageKind::PlaneArray => [y, 0, z],
        ImageKind::Volume => [y, z, 0],
    };
    // SAFETY: zeros are a valid description, no host pointer is given, and the result is new.
    unsafe {
        let description = cl_image_desc {
            image_type: kind as u32,
            image_width: width,
            image_height: height,
            image_depth: depth,
            image_array_size: layers,
            buffer,
            ..mem::zeroed()
        };
        let raw =
            create_image(context.raw, CL_MEM_READ_WRITE, &format, &description, ptr::null_mut())?;
        Ok(Owned::new(raw, release_mem_object))
    }
}

/// The shape of a plain one-dimensional image with such pixels.
fn line(format: ImageFormat, width: u64) -> ImageShape {
    ImageShape { format: ImageFormat { kind: ImageKind::Line, ..format }, size: [width, 1, 1] }
}

/// # Safety
/// The task has been checked. Its memory and the queue are alive, and of this context.
pub(super) unsafe fn run(
    context: &Owned,
    queue: Handle,
    memory: &[u64],
    &ImageTask { pixels, ref action }: &ImageTask,
) -> Status<Owned> {
    let own = End::of(memory, pixels);
    let region = pixels.size.map(to_usize);
    let region = region.as_ptr();
    let bytes = to_usize(pixels.bytes());
    // SAFETY: the caller's promise. The driver copies a pattern, and a write blocks while it reads.
    unsafe {
        let copy = |ends| copies::copy(context, queue, ends, pixels);
        match (action, own) {
            (PixelAction::Fill(colour), End::Image(image, at, _)) => {
                let colour = colour.as_ptr().cast();
                enqueue!(enqueue_fill_image(queue, image, colour, at.as_ptr(), region))
            }
            (PixelAction::Fill(colour), End::Buffer(buffer, at)) => {
                let pixel = one_pixel(context, queue, pixels.image.shape.format, *colour)?;
                let pattern = pixel.as_ptr().cast();
                enqueue!(enqueue_fill_buffer(queue, buffer, pattern, pixel.len(), at, bytes))
            }
            (PixelAction::Write(data), End::Image(image, at, _)) => {
                let from = data.as_ptr().cast_mut().cast();
                let origin = at.as_ptr();
                enqueue!(enqueue_write_image(queue, image, CL_BLOCKING, origin, region, 0, 0, from))
            }
            (PixelAction::Write(data), End::Buffer(buffer, at)) => {
                let from = data.as_ptr().cast();
                enqueue!(enqueue_write_buffer(queue, buffer, CL_BLOCKING, at, bytes, from))
            }
            (PixelAction::CopyToImage(to), _) => copy([own, End::of(memory, *to)]),
            (PixelAction::CopyToBuffer(to), _) => copy([own, End::of_buffer(memory, *to)]),
            (PixelAction::CopyFromBuffer(from), _) => copy([End::of_buffer(memory, *from), own]),
        }
    }
}

/// The bytes that the driver makes of a colour.
///
/// # Safety
/// The queue is alive, and of this context.
unsafe fn one_pixel(
    context: &Owned,
    queue: Handle,
    format: ImageFormat,
    colour: [u32; 4],
) -> Status<Vec<u8>> {
    let shape = line(format, 1);
    let fill = ImageTask { pixels: Pixels::all(shape), action: PixelAction::Fill(colour) };
    // SAFETY: the caller's promise, and the pixel is the whole new image.
    unsafe {
        let image = create(context, shape, ptr::null_mut())?;
        run(context, queue, &[address(image.raw)], &fill)?;
        read(queue, address(image.raw), fill.pixels)
    }
}

/// # Safety
/// The pixels are inside this live memory, which is of the queue's context.
pub(super) unsafe fn read(queue: Handle, memory: u64, pixels: Pixels) -> Status<Vec<u8>> {
    let region = pixels.size.map(to_usize);
    let mut data = vec![0u8; to_usize(pixels.bytes())];
    let to = data.as_mut_ptr().cast();
    // SAFETY: the caller's promise, and the call blocks while it fills `data`.
    unsafe {
        match End::of(&[memory], pixels) {
            End::Image(image, at, _) => {
                let [origin, region] = [at.as_ptr(), region.as_ptr()];
                enqueue!(enqueue_read_image(queue, image, CL_BLOCKING, origin, region, 0, 0, to))?
            }
            End::Buffer(buffer, at) => {
                enqueue!(enqueue_read_buffer(queue, buffer, CL_BLOCKING, at, data.len(), to))?
            }
        }
    };
    Ok(data)
}
