//! An image and its memory.

use std::sync::Arc;

use super::Allocation;
use crate::image::ImageShape;
use crate::kernel_access::KernelAccess;

/// An image in a worker. Clones share the memory.
#[derive(Clone)]
pub struct Image {
    pub(crate) allocation: Arc<Allocation>,
    /// Bytes into the allocation, if that is a buffer's.
    pub(crate) start: u64,
    pub(crate) shape: ImageShape,
    pub(crate) kernel_access: KernelAccess,
}

impl Image {
    /// Its format and size.
    pub fn shape(&self) -> ImageShape {
        self.shape
    }

    /// What kernels may do with it.
    pub fn kernel_access(&self) -> KernelAccess {
        self.kernel_access
    }

    /// The size that it is counted as, after rounding.
    pub fn allocated_bytes(&self) -> u64 {
        self.allocation.size()
    }
}
