//! Work on images.

use serde::{Deserialize, Serialize};

use super::MemoryRef;
use crate::image::{ImageKind, ImageShape};

/// An image among a task's allocations.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct ImageRef {
    /// The offset is 0 unless the image's pixels are a buffer's bytes.
    pub at: MemoryRef,
    pub shape: ImageShape,
}

/// Some pixels of an image.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Pixels {
    pub image: ImageRef,
    pub origin: [u64; 3],
    pub size: [u64; 3],
}

impl Pixels {
    /// Of an image that is a task's first allocation.
    pub fn all(shape: ImageShape) -> Self {
        let image = ImageRef { at: MemoryRef { allocation: 0, offset: 0 }, shape };
        Self { image, origin: [0; 3], size: shape.size }
    }

    /// Where they start, if they are a buffer's bytes.
    pub fn in_buffer(&self) -> Option<MemoryRef> {
        let format = self.image.shape.format;
        let start = self.image.at.plus(self.origin[0] * format.pixel_bytes()?);
        (format.kind == ImageKind::LineBuffer).then_some(start)
    }

    pub fn row_bytes(&self) -> u64 {
        self.size[0] * self.image.shape.format.pixel_bytes().unwrap_or(0)
    }

    pub fn rows(&self) -> u64 {
        self.size[1] * self.size[2]
    }

    pub fn bytes(&self) -> u64 {
        self.row_bytes() * self.rows()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ImageTask {
    pub pixels: Pixels,
    pub action: PixelAction,
}

/// What becomes of the pixels. Outside an image, their rows have no gap between them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum PixelAction {
    /// With the bits of four floats or integers.
    Fill([u32; 4]),
    Write(#[serde(with = "serde_bytes")] Vec<u8>),
    CopyToImage(Pixels),
    CopyToBuffer(MemoryRef),
    CopyFromBuffer(MemoryRef),
}

impl ImageTask {
    pub fn clear(shape: ImageShape) -> Self {
        Self { pixels: Pixels::all(shape), action: PixelAction::Fill([0; 4]) }
    }
}
