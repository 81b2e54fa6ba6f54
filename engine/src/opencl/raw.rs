//! Errors and ownership for OpenCL's handles.

use std::ffi::c_void;

use opencl3::error_codes::{
    CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES, error_text,
};
use opencl3::types::cl_int;

use crate::error::{Error, Result, error};

pub(super) type Handle = *mut c_void;
pub(super) type Status<T> = std::result::Result<T, cl_int>;

pub(super) trait Checked<T> {
    fn checked(self, call: &str) -> Result<T>;
}

impl<T> Checked<T> for Status<T> {
    fn checked(self, call: &str) -> Result<T> {
        self.map_err(|code| {
            let status = error_text(code);
            match code {
                CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY => shortage(call, code),
                _ => error!(DeviceFailure, "{call} failed with {status} ({code})", status),
            }
        })
    }
}

/// The error for a call that lacked memory or some other resource.
pub(super) fn shortage(call: &str, code: cl_int) -> Error {
    let status = error_text(code);
    error!(OutOfMemory, "the driver has no room: {call} failed with {status} ({code})", status)
}

/// Whether a full device and a broken one may both give this code. Drivers' own codes, such as
/// NVIDIA's -9999 and 999, lie outside the range of OpenCL's.
pub(super) fn is_ambiguous(code: cl_int) -> bool {
    code == CL_OUT_OF_RESOURCES || !(-999..0).contains(&code)
}

/// A handle that is released on drop.
pub(super) struct Owned {
    pub raw: Handle,
    release: unsafe fn(Handle) -> Status<()>,
}

// SAFETY: any thread may use any OpenCL object.
unsafe impl Send for Owned {}
// SAFETY: every call is thread-safe except clSetKernelArg, and a kernel is one stream's own or is
// locked from its arguments to its launch.
unsafe impl Sync for Owned {}

impl Owned {
    /// # Safety
    /// The caller owns a reference to `raw`, and `release` is for its kind of object.
    pub unsafe fn new(raw: Handle, release: unsafe fn(Handle) -> Status<()>) -> Self {
        Self { raw, release }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: `new`'s caller promised this. Pending work holds references of its own.
        if let Err(error) = unsafe { (self.release)(self.raw) }.checked("a release") {
            tracing::error!(%error, "an OpenCL object was not released");
        }
    }
}

/// Calls a `clEnqueue` function with no wait list, and owns the event that it returns. Needs an
/// `unsafe` block around it.
macro_rules! enqueue {
    ($function:ident($($argument:expr),* $(,)?)) => {
        opencl3::command_queue::$function($($argument,)* 0, std::ptr::null())
            .map(|event| $crate::opencl::raw::Owned::new(event, opencl3::event::release_event))
    };
}
pub(super) use enqueue;
