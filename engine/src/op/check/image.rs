//! Making, writing and reading images.

use std::sync::Arc;

use super::operands::{Access, Operands};
use super::{Action, Op};
use crate::data_type::DataType;
use crate::description::Description;
use crate::error::{Result, error};
use crate::image::{ImageFormat, ImageShape};
use crate::kernel_access::KernelAccess;
use crate::memory::{Account, Image, Location};
use crate::task::{Pixels, Task, to_usize};

/// Some pixels of an image, as x and y. Without a size, those up to the far corner.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Rectangle<'a> {
    pub image: &'a Image,
    pub origin: [u64; 2],
    pub size: Option<[u64; 2]>,
}

impl Rectangle<'_> {
    fn pixels(self) -> Result<Pixels> {
        let all = Pixels::all(self.image.shape);
        let [x, y] = self.origin;
        let [image_width, image_height] = all.size;
        let size =
            self.size.unwrap_or([image_width.saturating_sub(x), image_height.saturating_sub(y)]);
        let [width, height] = size;
        if x.saturating_add(width) > image_width || y.saturating_add(height) > image_height {
            return Err(error!(
                OutOfBounds,
                "{width} by {height} pixels from ({x}, {y}) pass the edge of a {image_width} by {image_height} image",
                x,
                y,
                width,
                height,
                image_width,
                image_height,
            ));
        }
        Ok(Pixels { origin: self.origin, size, ..all })
    }

    /// The bytes in one row, the bytes from one row to the next, and the bytes up to the last pixel.
    /// A pitch of 0 leaves no gap between rows.
    pub fn layout(self, row_pitch: u64) -> Result<[u64; 3]> {
        let pixels = self.pixels()?;
        let row_bytes = pixels.row_bytes();
        let pitch = if row_pitch == 0 { row_bytes } else { row_pitch };
        if pitch < row_bytes {
            return Err(error!(
                InvalidValue,
                "the row pitch is {row_pitch}, but a row has {row_bytes} bytes",
                row_pitch,
                row_bytes
            ));
        }
        let span = || pitch.saturating_mul(pixels.size[1] - 1).saturating_add(row_bytes);
        Ok([row_bytes, pitch, if pixels.bytes() == 0 { 0 } else { span() }])
    }
}

impl Op {
    /// Plans an image of zeros, which gets its memory when the operation runs.
    pub fn allocate_image(
        device: &Description,
        formats: &[ImageFormat],
        account: &Account,
        shape: ImageShape,
        kernel_access: KernelAccess,
    ) -> Result<(Image, Self)> {
        let ImageShape { format, width, height } = shape;
        if !formats.contains(&format) {
            let feature = "image format";
            return Err(error!(Unsupported, "this device does not have that {feature}", feature));
        }
        let limit = |name| device.number(name).unwrap_or(0);
        let max_width = limit("image2d_max_width");
        let max_height = limit("image2d_max_height");
        if !(1..=max_width).contains(&width) || !(1..=max_height).contains(&height) {
            return Err(error!(
                InvalidValue,
                "an image has from 1 by 1 to {max_width} by {max_height} pixels, not {width} by {height}",
                width,
                height,
                max_width,
                max_height,
            ));
        }
        let allocation = Arc::new(account.plan(
            Location::Device,
            Pixels::all(shape).bytes().into(),
            Some(shape),
        )?);
        let mut operands = Operands::default();
        operands.hold("image", &allocation, Access::Write)?;
        Ok((
            Image { allocation, shape, kernel_access },
            operands.into_op(Action::Allocate { data: Vec::new() }),
        ))
    }

    /// Stores rows that start `row_pitch` bytes apart in `data`. The last may lack its gap.
    pub fn write_image(to: Rectangle<'_>, row_pitch: u64, data: &[u8]) -> Result<Self> {
        let pixels = to.pixels()?;
        let [row_bytes, pitch, expected] = to.layout(row_pitch)?;
        let found = data.len() as u64;
        if !(expected..=pitch.saturating_mul(pixels.size[1])).contains(&found) {
            return Err(error!(
                LengthMismatch,
                "those pixels take {expected} bytes, but the data has {found}", expected, found
            ));
        }
        let mut operands = Operands::default();
        operands.hold("image", &to.image.allocation, Access::Write)?;
        if expected == 0 {
            return Ok(operands.into_op(Action::Nothing));
        }
        let rows: Vec<_> =
            data.chunks(to_usize(pitch)).map(|row| &row[..to_usize(row_bytes)]).collect();
        Ok(operands.into_op(Action::Run(Task::WriteImage { pixels, data: rows.concat() })))
    }

    /// Returns pixels by value, with no gap between rows.
    pub fn read_image(from: Rectangle<'_>) -> Result<Self> {
        let pixels = from.pixels()?;
        let mut operands = Operands::default();
        operands.hold("image", &from.image.allocation, Access::Read)?;
        let action = if pixels.bytes() == 0 { Action::Nothing } else { Action::ReadImage(pixels) };
        Ok(operands.into_op(action).answering(DataType::Uint8, pixels.bytes()))
    }
}
