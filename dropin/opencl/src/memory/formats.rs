//! The formats of images.

use opencl_sys::*;
use remgpu_client::Blocking;
use remgpu_client::proto::v1;

use super::Flags;
use crate::context::Context;
use crate::failure::{Result, require};
use crate::ffi::{Handle, Out};
use crate::server::Link;

pub(super) fn is_kind(kind: u32) -> bool {
    (CL_MEM_OBJECT_IMAGE2D..=CL_MEM_OBJECT_IMAGE1D_BUFFER).contains(&kind)
}

fn of_device(link: &Link, kind: u32) -> Result<Vec<v1::ImageFormat>> {
    let mut known = link.formats.lock();
    if let Some(formats) = known.get(&kind) {
        return Ok(formats.clone());
    }
    let request = v1::ListImageFormatsRequest { kind: kind.cast_signed(), ..Default::default() };
    let formats = link.gpu.call(request).wait()?.formats;
    Ok(known.entry(kind).or_insert(formats).clone())
}

/// Those that all the context's devices have, as an image may move to any of them.
fn supported(context: &Context, kind: u32) -> Result<Vec<[u32; 2]>> {
    let mut formats = of_device(&context.links[0], kind)?;
    for link in &context.links[1..] {
        let others = of_device(link, kind)?;
        formats.retain(|format| others.contains(format));
    }
    Ok(formats.iter().map(|format| [format.order, format.r#type].map(i32::cast_unsigned)).collect())
}

/// Fails for a format that the context does not have.
pub(super) fn pixel_bytes(context: &Context, kind: u32, format: cl_image_format) -> Result<usize> {
    let cl_image_format { image_channel_order: order, image_channel_data_type: channel } = format;
    let is_known = (CL_R..=CL_ABGR).contains(&order)
        && (CL_SNORM_INT8..=CL_UNORM_INT_101010_2).contains(&channel);
    require(is_known, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
    require(supported(context, kind)?.contains(&[order, channel]), CL_IMAGE_FORMAT_NOT_SUPPORTED)?;
    let channels = match order {
        CL_RG | CL_RA => 2,
        CL_RGBA | CL_BGRA | CL_ARGB => 4,
        _ => 1,
    };
    Ok(match channel {
        CL_SNORM_INT8 | CL_UNORM_INT8 | CL_SIGNED_INT8 | CL_UNSIGNED_INT8 => channels,
        CL_SIGNED_INT32 | CL_UNSIGNED_INT32 | CL_FLOAT => 4 * channels,
        _ => 2 * channels,
    })
}

/// Reads a fill's colour, whose type follows from the format.
pub(super) fn colour(format: cl_image_format, bits: [u32; 4]) -> [f64; 4] {
    bits.map(|bits| match format.image_channel_data_type {
        CL_SIGNED_INT8 | CL_SIGNED_INT16 | CL_SIGNED_INT32 => bits.cast_signed().into(),
        CL_UNSIGNED_INT8 | CL_UNSIGNED_INT16 | CL_UNSIGNED_INT32 => bits.into(),
        _ => f32::from_bits(bits).into(),
    })
}

pub fn list(
    context: Handle,
    flags: u64,
    kind: u32,
    room: u32,
    formats: Out<[u32; 2]>,
    count: Out<u32>,
) -> Result<()> {
    let context = context.get::<Context>()?;
    Flags::new(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
    require(is_kind(kind), CL_INVALID_VALUE)?;
    let is_absent = flags & CL_MEM_KERNEL_READ_AND_WRITE != 0;
    formats.set_list(room, count, &if is_absent { Vec::new() } else { supported(&context, kind)? })
}
