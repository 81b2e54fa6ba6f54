//! The calls of optional features, which every device reports as absent.

use opencl_sys::{CL_INVALID_MEM_OBJECT, CL_INVALID_OPERATION, CL_INVALID_VALUE};

use crate::context::Context;
use crate::device::Device;
use crate::failure::{Failure, Result};
use crate::ffi::Handle;

pub const ABSENT: &str = "remgpu's OpenCL devices do not have this optional feature";

/// Stands for a call with any arguments, since in C the caller takes them away again.
pub fn operation() -> Result<()> {
    Err(Failure::because(CL_INVALID_OPERATION, ABSENT))
}

// Those that make an object differ in how many arguments come before the one for the code.

pub fn object_from_2(_: usize, _: usize) -> Result<Handle> {
    operation().map(|()| Handle::NULL)
}

pub fn object_from_3(_: usize, _: usize, _: usize) -> Result<Handle> {
    operation().map(|()| Handle::NULL)
}

pub fn object_from_5(_: usize, _: usize, _: usize, _: usize, _: usize) -> Result<Handle> {
    operation().map(|()| Handle::NULL)
}

pub fn sub_devices(device: Handle) -> Result<()> {
    device.get::<Device>()?;
    Err(Failure::because(CL_INVALID_VALUE, ABSENT))
}

pub fn built_in_kernels(context: Handle, _: u32, _: usize, _: usize) -> Result<Handle> {
    context.get::<Context>()?;
    Err(Failure::because(CL_INVALID_VALUE, ABSENT))
}

/// Nothing is a pipe.
pub fn pipe_info() -> Result<()> {
    Err(CL_INVALID_MEM_OBJECT.into())
}
