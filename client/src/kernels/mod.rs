//! The client's own kernels: building them, launching them, and the images that they use.

pub(crate) mod image;
pub(crate) mod launch;
pub(crate) mod pixels;
pub(crate) mod program;
