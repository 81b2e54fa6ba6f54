//! The formats and sizes of images, and the samplers with which OpenCL kernels read them.

use enum_iterator::Sequence;
use opencl3::memory::*;
use serde::{Deserialize, Serialize};

/// Which axes an image has. The values are OpenCL's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Sequence, Serialize, Deserialize)]
#[allow(missing_docs)]
#[repr(u32)]
pub enum ImageKind {
    Plane = CL_MEM_OBJECT_IMAGE2D,
    Volume = CL_MEM_OBJECT_IMAGE3D,
    PlaneArray = CL_MEM_OBJECT_IMAGE2D_ARRAY,
    Line = CL_MEM_OBJECT_IMAGE1D,
    LineArray = CL_MEM_OBJECT_IMAGE1D_ARRAY,
    LineBuffer = CL_MEM_OBJECT_IMAGE1D_BUFFER,
}

impl ImageKind {
    /// The kind that has this number in OpenCL.
    pub fn numbered(number: u32) -> Option<Self> {
        enum_iterator::all().find(|&kind| kind as u32 == number)
    }

    /// Its type in OpenCL C.
    pub(crate) fn type_name(self) -> &'static str {
        match self {
            Self::Plane => "image2d_t",
            Self::Volume => "image3d_t",
            Self::PlaneArray => "image2d_array_t",
            Self::Line => "image1d_t",
            Self::LineArray => "image1d_array_t",
            Self::LineBuffer => "image1d_buffer_t",
        }
    }

    /// The device's properties that limit each of its axes.
    pub(crate) fn limits(self) -> &'static [&'static str] {
        match self {
            Self::Plane => &["image2d_max_width", "image2d_max_height"],
            Self::Volume => &["image3d_max_width", "image3d_max_height", "image3d_max_depth"],
            Self::PlaneArray => {
                &["image2d_max_width", "image2d_max_height", "image_max_array_size"]
            }
            Self::Line => &["image2d_max_width"],
            Self::LineArray => &["image2d_max_width", "image_max_array_size"],
            Self::LineBuffer => &["image_max_buffer_size"],
        }
    }
}

/// A kind of image, its pixels' channels and their type, by OpenCL's numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct ImageFormat {
    pub kind: ImageKind,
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
    /// Along x, y and z. An array's layers count along the axis after its images' last.
    pub size: [u64; 3],
}

/// How a kernel reads images.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Sampler {
    pub is_normalized: bool,
    /// OpenCL's number for the mode.
    pub addressing: u32,
    pub is_linear: bool,
}
