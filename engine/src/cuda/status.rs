//! Calling the driver, and what its answers mean.

use std::ffi::{CStr, c_char, c_int};
use std::{fmt, ptr};

use cudarc::driver::sys::{self, CUresult};

use crate::error::{Result, error};
use crate::foreign::{Symbol, call_symbol};

/// What a driver function returned. It may be newer than any that [`CUresult`] lists.
#[derive(Clone, Copy)]
pub(super) struct Status(pub c_int);

impl Status {
    /// Stands for the answer of a function that this driver lacks.
    pub const MISSING: Self = Self(CUresult::CUDA_ERROR_NOT_SUPPORTED as c_int);

    pub fn is(self, known: CUresult) -> bool {
        self.0 == known as c_int
    }

    pub fn success(self) -> std::result::Result<(), Self> {
        if self.is(CUresult::CUDA_SUCCESS) { Ok(()) } else { Err(self) }
    }

    /// Almost any call can run out of memory. That leaves the card usable, so it is the caller's
    /// error and not the device's.
    pub fn checked(self, call: &str) -> Result<()> {
        let status = self;
        if status.is(CUresult::CUDA_SUCCESS) {
            Ok(())
        } else if status.is(CUresult::CUDA_ERROR_OUT_OF_MEMORY) {
            Err(error!(OutOfMemory, "too little memory is free for {call}: {status}", status))
        } else {
            Err(error!(DeviceFailure, "{call} failed with {status}", status))
        }
    }

    fn name(self) -> Option<&'static CStr> {
        let function = symbol("cuGetErrorName")?;
        let mut name: *const c_char = ptr::null();
        // SAFETY: that is its signature in cuda.h. It gives a static string, or null.
        unsafe {
            call_symbol!(function, self.0, &raw mut name);
            (!name.is_null()).then(|| CStr::from_ptr(name))
        }
    }
}

/// The driver's own name for it, or else its number.
impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => formatter.write_str(&name.to_string_lossy()),
            None => write!(formatter, "{}", self.0),
        }
    }
}

/// Only once `driver::start` has found the driver.
pub(super) fn symbol(name: &str) -> Option<Symbol> {
    // SAFETY: the driver is never unloaded, and a `Symbol` gets its true type before it is called.
    unsafe { sys::culib().get::<Symbol>(name.as_bytes()) }.ok().map(|symbol| *symbol)
}

/// Calls a driver function, and gives its [`Status`]. Needs an `unsafe` block around it.
macro_rules! cu_status {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        use $crate::cuda::status::Status;
        static FOUND: std::sync::LazyLock<Option<$crate::foreign::Symbol>> =
            std::sync::LazyLock::new(|| $crate::cuda::status::symbol(stringify!($function)));
        match *FOUND {
            Some(found) => Status($crate::cuda::library::call_as!(
                cudarc::driver::sys::$function, found $(, $argument)*
            )),
            None => Status::MISSING,
        }
    }};
}
pub(super) use cu_status;

/// Calls a driver function, and names it in any error. Needs an `unsafe` block around it.
macro_rules! cu {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::cuda::status::cu_status!($function($($argument),*)).checked(stringify!($function))
    };
}
pub(super) use cu;
