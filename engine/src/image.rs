//! The formats and sizes of two-dimensional images, which OpenCL kernels sample.

use opencl3::memory::*;
use serde::{Deserialize, Serialize};

/// A pixel's channels and their type, by OpenCL's numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct ImageFormat {
    pub order: u32,
    pub channel_type: u32,
}

impl ImageFormat {
    /// `None` for a format that remgpu does not offer.
    pub fn pixel_bytes(self) -> Option<u64> {
        let channels = match self.order {
            CL_R | CL_A | CL_INTENSITY | CL_LUMINANCE => 1,
            CL_RG | CL_RA => 2,
            CL_RGBA | CL_BGRA | CL_ARGB => 4,
            _ => return None,
        };
        let channel_bytes = match self.channel_type {
            CL_SNORM_INT8 | CL_UNORM_INT8 | CL_SIGNED_INT8 | CL_UNSIGNED_INT8 => 1,
            CL_SNORM_INT16 | CL_UNORM_INT16 | CL_SIGNED_INT16 | CL_UNSIGNED_INT16
            | CL_HALF_FLOAT => 2,
            CL_SIGNED_INT32 | CL_UNSIGNED_INT32 | CL_FLOAT => 4,
            _ => return None,
        };
        Some(channels * channel_bytes)
    }
}

/// An image's format, and its size in pixels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct ImageShape {
    pub format: ImageFormat,
    pub width: u64,
    pub height: u64,
}
