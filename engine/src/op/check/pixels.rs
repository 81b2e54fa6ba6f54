//! Filling images, and copying their pixels.

use std::sync::Arc;

use opencl3::memory::*;

use super::image::on_pixels;
use super::operands::{Access, Operands};
use super::{Element, Op, Rectangle};
use crate::data_type::DataType;
use crate::error::{Result, error};
use crate::image::ImageFormat;
use crate::memory::Image;
use crate::task::PixelAction;

/// One end of a copy of pixels.
#[derive(Clone, Copy)]
pub enum PixelPlace<'a> {
    /// With its first pixel.
    Image(&'a Image, [u64; 3]),
    /// From this element on, with no gaps.
    Buffer(Element<'a>),
}

/// The type in which a kernel would write a colour.
fn colour_type(format: ImageFormat) -> DataType {
    match format.channel_type {
        CL_SIGNED_INT8 | CL_SIGNED_INT16 | CL_SIGNED_INT32 => DataType::Int32,
        CL_UNSIGNED_INT8 | CL_UNSIGNED_INT16 | CL_UNSIGNED_INT32 => DataType::Uint32,
        _ => DataType::Float32,
    }
}

fn refuse_overlap(overlaps: bool) -> Result<()> {
    match overlaps {
        true => Err(error!(Overlap, "the source and the destination share pixels")),
        false => Ok(()),
    }
}

impl Op {
    /// Sets pixels to red, green, blue and alpha.
    pub fn fill_image(to: Rectangle<'_>, colour: &[f64]) -> Result<Self> {
        let found = colour.len();
        if found != 4 {
            return Err(error!(LengthMismatch, "a colour has 4 numbers, not {found}", found));
        }
        let bits = colour_type(to.image.shape.format).encode(colour)?;
        let mut operands = Operands::default();
        let pixels = to.held(&mut operands, Access::Write)?;
        Ok(on_pixels(operands, pixels, PixelAction::Fill(bytemuck::pod_read_unaligned(&bits))))
    }

    /// Copies `size` pixels. At most one end is a buffer.
    pub fn copy_pixels(from: PixelPlace<'_>, to: PixelPlace<'_>, size: [u64; 3]) -> Result<Self> {
        use PixelPlace::{Buffer, Image};
        let rectangle = |image, origin| Rectangle { image, origin, size: Some(size) };
        match (from, to) {
            (Image(from, source), Image(to, destination)) => {
                between_images(rectangle(from, source), rectangle(to, destination))
            }
            (Image(image, origin), Buffer(to)) => {
                with_buffer(rectangle(image, origin), to, Access::Write)
            }
            (Buffer(from), Image(image, origin)) => {
                with_buffer(rectangle(image, origin), from, Access::Read)
            }
            (Buffer(_), Buffer(_)) => {
                Err(error!(InvalidValue, "the source or the destination must be an image"))
            }
        }
    }
}

fn between_images(from: Rectangle<'_>, to: Rectangle<'_>) -> Result<Op> {
    let [source, destination] = [from, to].map(|end| end.image.shape.format);
    if (source.order, source.channel_type) != (destination.order, destination.channel_type) {
        return Err(error!(TypeMismatch, "the two images' pixels have different formats"));
    }
    let mut operands = Operands::default();
    let source = from.held(&mut operands, Access::Read)?;
    let destination = to.held(&mut operands, Access::Write)?;
    let meets = |axis: usize| from.origin[axis].abs_diff(to.origin[axis]) < source.size[axis];
    let overlaps = match source.in_buffer().zip(destination.in_buffer()) {
        Some((read, written)) => read.offset.abs_diff(written.offset) < source.bytes(),
        None => (0..3).all(meets),
    };
    refuse_overlap(overlaps && Arc::ptr_eq(&from.image.allocation, &to.image.allocation))?;
    Ok(on_pixels(operands, source, PixelAction::CopyToImage(destination)))
}

/// `access` is the buffer's.
fn with_buffer(rectangle: Rectangle<'_>, element: Element<'_>, access: Access) -> Result<Op> {
    let mut operands = Operands::on_device();
    let image_access = if access == Access::Read { Access::Write } else { Access::Read };
    let pixels = rectangle.held(&mut operands, image_access)?;
    let at = operands.claim_bytes(element, pixels.bytes(), access)?;
    let own = pixels.in_buffer().filter(|own| own.allocation == at.allocation);
    refuse_overlap(own.is_some_and(|own| own.offset.abs_diff(at.offset) < pixels.bytes()))?;
    let action = match access {
        Access::Read => PixelAction::CopyFromBuffer(at),
        Access::Write => PixelAction::CopyToBuffer(at),
    };
    Ok(on_pixels(operands, pixels, action))
}
