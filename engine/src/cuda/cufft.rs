//! Fourier transforms by cuFFT, which is loaded at its first use.

use std::ffi::c_int;
use std::ptr;
use std::sync::LazyLock;

use super::driver::RawStream;
use super::library::{Declined, Library, call_or_decline, is_done, optional};
use crate::data_type::DataType;
use crate::task::library::{LibraryCall, LibraryRoutine};

static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(|| optional("cufft"));

/// A type, a length and a number of transforms.
type Shape = (DataType, u64, u64);

struct Plan {
    library: Library,
    handle: c_int,
    shape: Shape,
    workspace_bytes: usize,
}

/// One stream's last plan.
#[derive(Default)]
pub(super) struct Cufft(Option<Plan>);

impl Plan {
    /// It takes no workspace of its own, so that the tenant can be charged for one.
    fn new(library: Library, shape: Shape) -> Result<Self, Declined> {
        let (data_type, length, batches) = shape;
        // CUFFT_C2C and CUFFT_Z2Z.
        let kind: c_int = if data_type == DataType::Complex64 { 0x29 } else { 0x69 };
        let mut length = length.cast_signed();
        let distance = length;
        let packed = ptr::null_mut::<i64>();
        let mut handle: c_int = 0;
        // SAFETY: the arguments are those of cufft.h, and the pointers are to locals.
        unsafe {
            call_or_decline!(library, "cufftCreate", &raw mut handle)?;
            let mut plan = Self { library, handle, shape, workspace_bytes: 0 };
            call_or_decline!(library, "cufftSetAutoAllocation", handle, 0i32)?;
            #[rustfmt::skip]
            call_or_decline!(
                library, "cufftMakePlanMany64", handle, 1i32, &raw mut length,
                packed, 1i64, distance, packed, 1i64, distance,
                kind, batches.cast_signed(), &raw mut plan.workspace_bytes,
            )?;
            Ok(plan)
        }
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        // SAFETY: the plan was created, and its stream is idle between calls.
        let _ = unsafe { call_or_decline!(self.library, "cufftDestroy", self.handle) };
    }
}

impl Cufft {
    /// As [`crate::backend::Stream::run_library`].
    ///
    /// # Safety
    /// `memory` is the call's, and outlives the work. The card's context is current.
    pub unsafe fn run(&mut self, call: &LibraryCall, memory: &[u64], stream: &RawStream) -> bool {
        let (
            Some(library),
            LibraryRoutine::Fourier { length, is_inverse },
            &[x, result, workspace],
        ) = (*LIBRARY, call.routine, memory)
        else {
            return false;
        };
        let shape = (call.data_type, length, call.batches);
        let mut transform = || {
            let kept = self.0.take().filter(|plan| plan.shape == shape);
            let plan = self.0.insert(kept.map_or_else(|| Plan::new(library, shape), Ok)?);
            if plan.workspace_bytes as u64 > call.workspace_bytes {
                return Err(Declined(format!("cuFFT needs {} bytes", plan.workspace_bytes)));
            }
            let name =
                if call.data_type == DataType::Complex64 { "cufftExecC2C" } else { "cufftExecZ2Z" };
            let direction: c_int = if is_inverse { 1 } else { -1 };
            // SAFETY: the caller's promise, and the arguments are those of cufft.h.
            unsafe {
                call_or_decline!(library, "cufftSetStream", plan.handle, stream.raw)?;
                call_or_decline!(library, "cufftSetWorkArea", plan.handle, workspace)?;
                call_or_decline!(library, name, plan.handle, x, result, direction)
            }
        };
        is_done(transform())
    }
}
