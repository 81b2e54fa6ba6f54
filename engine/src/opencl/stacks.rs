//! Large stacks for the threads on which a CPU's OpenCL driver runs kernels.
//!
//! PoCL runs a whole work-group on one thread, and keeps on its stack every work-item's private
//! variables that live across a barrier. It starts its threads with the process's default size.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use libc::pthread_attr_t;

/// 32 KiB for each of 4,096 work-items. Pages that are never touched cost no memory.
pub(crate) const STACK_BYTES: usize = 128 << 20;
/// A frame that is too large must fault, and not reach over the guard into other memory.
const GUARD_BYTES: usize = 1 << 30;

unsafe extern "C" {
    fn pthread_getattr_default_np(attributes: *mut pthread_attr_t) -> c_int;
    fn pthread_setattr_default_np(attributes: *const pthread_attr_t) -> c_int;
}

/// Threads that a library starts during `start` get large stacks. Only for a worker, since the
/// default is the whole process's.
pub(crate) fn with_large_stacks<T>(start: impl FnOnce() -> T) -> T {
    let mut usual = MaybeUninit::uninit();
    let mut large = MaybeUninit::uninit();
    // SAFETY: each set of attributes is initialised before its use, and destroyed once.
    unsafe {
        if pthread_getattr_default_np(usual.as_mut_ptr()) != 0 {
            return start();
        }
        libc::pthread_attr_init(large.as_mut_ptr());
        libc::pthread_attr_setstacksize(large.as_mut_ptr(), STACK_BYTES);
        libc::pthread_attr_setguardsize(large.as_mut_ptr(), GUARD_BYTES);
        pthread_setattr_default_np(large.as_ptr());
        libc::pthread_attr_destroy(large.as_mut_ptr());
    }
    let started = start();
    // SAFETY: as above.
    unsafe {
        pthread_setattr_default_np(usual.as_ptr());
        libc::pthread_attr_destroy(usual.as_mut_ptr());
    }
    started
}
