//! Making, writing and reading images.

use std::sync::Arc;

use super::operands::{Access, Operands};
use super::{Action, Element, Op};
use crate::data_type::DataType;
use crate::description::Description;
use crate::error::{Result, error};
use crate::image::{ImageFormat, ImageKind, ImageShape};
use crate::kernel_access::KernelAccess;
use crate::memory::{Account, Image, Location};
use crate::task::{ImageRef, ImageTask, MemoryRef, PixelAction, Pixels, Task, to_usize};

/// Some pixels of an image, as x, y and z. Without a size, those up to the far corner.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Rectangle<'a> {
    pub image: &'a Image,
    pub origin: [u64; 3],
    pub size: Option<[u64; 3]>,
}

/// As "4 by 3", for a message.
fn spelled(numbers: &[u64], separator: &str) -> String {
    numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(separator)
}

impl Operands {
    pub(super) fn hold_image(&mut self, image: &Image, access: Access) -> Result<ImageRef> {
        let allocation = self.hold("image", &image.allocation, access)?;
        Ok(ImageRef { at: MemoryRef { allocation, offset: image.start }, shape: image.shape })
    }

    /// Adds bytes of a device buffer of any type.
    pub(super) fn claim_bytes(
        &mut self,
        from: Element<'_>,
        bytes: u64,
        access: Access,
    ) -> Result<MemoryRef> {
        let data_type = from.buffer.data_type();
        self.claim("buffer", from.onwards(), bytes.div_ceil(data_type.size()), data_type, access)
    }
}

impl Rectangle<'_> {
    fn checked_size(self) -> Result<[u64; 3]> {
        let all = self.image.shape.size;
        let rest = || [0, 1, 2].map(|axis| all[axis].saturating_sub(self.origin[axis]));
        let size = self.size.unwrap_or_else(rest);
        if (0..3).all(|axis| self.origin[axis].saturating_add(size[axis]) <= all[axis]) {
            return Ok(size);
        }
        let [x, y, z] = self.origin;
        let [width, height, depth] = size;
        let [image_width, image_height, image_depth] = all;
        let axes = if [z, depth, image_depth] == [0, 1, 1] { 2 } else { 3 };
        let [wanted, whole] = [size, all].map(|extents| spelled(&extents[..axes], " by "));
        let origin = spelled(&self.origin[..axes], ", ");
        Err(error!(
            OutOfBounds,
            "{wanted} pixels from ({origin}) pass the edge of a {whole} image",
            x,
            y,
            width,
            height,
            image_width,
            image_height,
        ))
    }

    pub(super) fn held(self, operands: &mut Operands, access: Access) -> Result<Pixels> {
        let size = self.checked_size()?;
        Ok(Pixels { image: operands.hold_image(self.image, access)?, origin: self.origin, size })
    }

    /// The bytes in one row, the bytes from one row to the next, and the bytes up to the last pixel.
    /// A pitch of 0 leaves no gap between rows.
    pub fn layout(self, row_pitch: u64) -> Result<[u64; 3]> {
        let pixels = Pixels { size: self.checked_size()?, ..Pixels::all(self.image.shape) };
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
        let span = || pitch.saturating_mul(pixels.rows() - 1).saturating_add(row_bytes);
        Ok([row_bytes, pitch, if pixels.bytes() == 0 { 0 } else { span() }])
    }
}

/// Gives 1 pixel to each axis that the kind lacks, if its size was left out.
fn checked_shape(
    device: &Description,
    formats: &[ImageFormat],
    ImageShape { format, mut size }: ImageShape,
) -> Result<ImageShape> {
    if !formats.contains(&format) {
        let feature = "image format";
        return Err(error!(Unsupported, "this device does not have that {feature}", feature));
    }
    let limits = format.kind.limits();
    for extent in &mut size[limits.len()..] {
        *extent = (*extent).max(1);
    }
    let largest =
        [0, 1, 2].map(|axis| limits.get(axis).map_or(1, |name| device.number(name).unwrap_or(0)));
    if (0..3).all(|axis| (1..=largest[axis]).contains(&size[axis])) {
        return Ok(ImageShape { format, size });
    }
    let [width, height, depth] = size;
    let [max_width, max_height, max_depth] = largest;
    let axes = if [depth, max_depth] == [1, 1] { 2 } else { 3 };
    let [least, most, found] =
        [[1; 3], largest, size].map(|extents| spelled(&extents[..axes], " by "));
    Err(error!(
        InvalidValue,
        "an image has from {least} to {most} pixels, not {found}",
        width,
        height,
        max_width,
        max_height,
    ))
}

/// OpenCL makes a part of a buffer only at certain offsets. `what` starts the message.
pub(super) fn check_alignment(device: &Description, what: &str, offset_bytes: u64) -> Result<()> {
    let alignment = device.number("mem_base_addr_align").unwrap_or(8) / 8;
    if offset_bytes.is_multiple_of(alignment.max(1)) {
        return Ok(());
    }
    Err(error!(
        InvalidValue,
        "{what} starts {offset_bytes} bytes into its allocation, but OpenCL needs a multiple of {alignment} here",
        offset_bytes,
        alignment,
    ))
}

pub(super) fn on_pixels(operands: Operands, pixels: Pixels, action: PixelAction) -> Op {
    if pixels.bytes() == 0 {
        return operands.into_op(Action::Nothing);
    }
    operands.into_op(Action::Run(Task::Image(Box::new(ImageTask { pixels, action }))))
}

impl Op {
    /// Plans an image. It lies in `buffer` if it is of that kind. Any other is of zeros, and gets
    /// its memory when the operation runs.
    pub fn allocate_image(
        device: &Description,
        formats: &[ImageFormat],
        account: &Account,
        shape: ImageShape,
        buffer: Option<Element<'_>>,
        kernel_access: KernelAccess,
    ) -> Result<(Image, Self)> {
        let shape = checked_shape(device, formats, shape)?;
        let bytes = Pixels::all(shape).bytes();
        let mut operands = Operands::on_device();
        let (allocation, start, action) = match (shape.format.kind, buffer) {
            (ImageKind::LineBuffer, Some(from)) => {
                let start = operands.claim_bytes(from, bytes, Access::Read)?.offset;
                check_alignment(device, "the image", start)?;
                (from.buffer.allocation.clone(), start, Action::Nothing)
            }
            (ImageKind::LineBuffer, None) | (_, Some(_)) => {
                let field = "buffer";
                return Err(error!(
                    InvalidValue,
                    "an IMAGE1D_BUFFER image needs a {field}, and no other kind takes one", field
                ));
            }
            (_, None) => {
                let planned =
                    Arc::new(account.plan(Location::Device, bytes.into(), Some(shape))?);
                operands.hold("image", &planned, Access::Write)?;
                (planned, 0, Action::Allocate { data: Vec::new(), bytes })
            }
        };
        Ok((Image { allocation, start, shape, kernel_access }, operands.into_op(action)))
    }

    /// Stores rows that start `row_pitch` bytes apart in `data`. The last may lack its gap.
    pub fn write_image(to: Rectangle<'_>, row_pitch: u64, data: &[u8]) -> Result<Self> {
        let mut operands = Operands::default();
        let pixels = to.held(&mut operands, Access::Write)?;
        let [row_bytes, pitch, expected] = to.layout(row_pitch)?;
        let found = data.len() as u64;
        if !(expected..=pitch.saturating_mul(pixels.rows())).contains(&found) {
            return Err(error!(
                LengthMismatch,
                "those pixels take {expected} bytes, but the data has {found}", expected, found
            ));
        }
        let rows: Vec<_> =
            data.chunks(to_usize(pitch.max(1))).map(|row| &row[..to_usize(row_bytes)]).collect();
        Ok(on_pixels(operands, pixels, PixelAction::Write(rows.concat())))
    }

    /// Returns pixels by value, with no gap between rows.
    pub fn read_image(from: Rectangle<'_>) -> Result<Self> {
        let mut operands = Operands::default();
        let pixels = from.held(&mut operands, Access::Read)?;
        let action = if pixels.bytes() == 0 { Action::Nothing } else { Action::ReadImage(pixels) };
        Ok(operands.into_op(action).answering(DataType::Uint8, pixels.bytes()))
    }
}
