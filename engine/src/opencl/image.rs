//! OpenCL's calls on two-dimensional images.

use std::{mem, ptr};

use opencl3::memory::{CL_MEM_OBJECT_IMAGE2D, CL_MEM_READ_WRITE, create_image};
use opencl3::memory::{get_supported_image_formats, release_mem_object};
use opencl3::types::{CL_BLOCKING, cl_image_desc, cl_image_format};

use super::raw::{Handle, Owned, Status, enqueue};
use crate::image::{ImageFormat, ImageShape};
use crate::task::{Pixels, to_usize};

/// A device without images has none, or refuses the question.
pub(super) fn formats(context: &Owned) -> Vec<ImageFormat> {
    let supported =
        get_supported_image_formats(context.raw, CL_MEM_READ_WRITE, CL_MEM_OBJECT_IMAGE2D);
    let own = |format: cl_image_format| ImageFormat {
        order: format.image_channel_order,
        channel_type: format.image_channel_data_type,
    };
    supported.unwrap_or_default().into_iter().map(own).collect()
}

pub(super) fn create(
    context: &Owned,
    ImageShape { format, width, height }: ImageShape,
) -> Status<Owned> {
    let format = cl_image_format {
        image_channel_order: format.order,
        image_channel_data_type: format.channel_type,
    };
    // SAFETY: zeros are a valid description, no host pointer is given, and the result is new.
    unsafe {
        let description = cl_image_desc {
            image_type: CL_MEM_OBJECT_IMAGE2D,
            image_width: to_usize(width),
            image_height: to_usize(height),
            ..mem::zeroed()
        };
        let raw =
            create_image(context.raw, CL_MEM_READ_WRITE, &format, &description, ptr::null_mut())?;
        Ok(Owned::new(raw, release_mem_object))
    }
}

fn origin_and_region(
    Pixels { origin: [x, y], size: [width, height], .. }: Pixels,
) -> [[usize; 3]; 2] {
    [[x, y, 0], [width, height, 1]].map(|triple| triple.map(to_usize))
}

/// # Safety
/// The pixels are inside a live image.
pub(super) unsafe fn clear(queue: Handle, image: Handle, pixels: Pixels) -> Status<Owned> {
    let [origin, region] = origin_and_region(pixels);
    let colour = [0u32; 4];
    // SAFETY: the caller's promise, and the driver copies the colour.
    unsafe {
        enqueue!(enqueue_fill_image(
            queue,
            image,
            colour.as_ptr().cast(),
            origin.as_ptr(),
            region.as_ptr()
        ))
    }
}

/// # Safety
/// The pixels are inside a live image, and `data` has their size.
pub(super) unsafe fn write(
    queue: Handle,
    image: Handle,
    pixels: Pixels,
    data: &[u8],
) -> Status<Owned> {
    let [origin, region] = origin_and_region(pixels);
    let from = data.as_ptr().cast_mut().cast();
    // SAFETY: the caller's promise, and the call blocks while it reads `data`.
    unsafe {
        enqueue!(enqueue_write_image(
            queue,
            image,
            CL_BLOCKING,
            origin.as_ptr(),
            region.as_ptr(),
            0,
            0,
            from
        ))
    }
}

/// # Safety
/// The pixels are inside a live image.
pub(super) unsafe fn read(queue: Handle, image: Handle, pixels: Pixels) -> Status<Vec<u8>> {
    let [origin, region] = origin_and_region(pixels);
    let mut data = vec![0u8; to_usize(pixels.bytes())];
    let to = data.as_mut_ptr().cast();
    // SAFETY: the caller's promise, and the call blocks while it fills `data`.
    unsafe {
        enqueue!(enqueue_read_image(
            queue,
            image,
            CL_BLOCKING,
            origin.as_ptr(),
            region.as_ptr(),
            0,
            0,
            to
        ))?
    };
    Ok(data)
}
