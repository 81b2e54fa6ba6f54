//! Finding NVIDIA's libraries, and calling them so that any status is safe to receive.
//!
//! cudarc's functions return Rust enums, for which a status from a newer library would be undefined
//! behaviour. So they are never called. They only lend their parameters' types to calls that return
//! a plain `int`.

use std::collections::HashSet;
use std::error::Error as _;
use std::ffi::c_int;
use std::mem;

use libloading::os::unix;

use crate::error::{Result, error};
use crate::foreign::Symbol;

/// The host's default version, and then the others, newest first.
const SUFFIXES: [&str; 4] = ["so", "so.13", "so.12", "so.11"];

/// One version of a library. It is never unloaded.
#[derive(Clone, Copy)]
pub(super) struct Library(&'static unix::Library);

impl Library {
    /// Each installed version of `lib{stem}`, or why it does not load. One is loaded only when the
    /// iterator reaches it.
    pub fn installed(stem: &str) -> impl Iterator<Item = Result<Self>> {
        let mut seen = HashSet::new();
        SUFFIXES.into_iter().filter_map(move |suffix| {
            let name = format!("lib{stem}.{suffix}");
            // SAFETY: the host's libraries are trusted.
            match unsafe { unix::Library::new(&name) } {
                Ok(library) => {
                    let handle = library.into_raw();
                    seen.insert(handle).then(|| {
                        // SAFETY: the handle has just come from `into_raw`.
                        Ok(Self(Box::leak(Box::new(unsafe { unix::Library::from_raw(handle) }))))
                    })
                }
                Err(failure) => {
                    let cause = failure.source().map_or(failure.to_string(), ToString::to_string);
                    // About a file that it found, the loader names the path or what that needs.
                    let is_absent = cause.starts_with(&format!("{name}:"));
                    (!is_absent).then(|| Err(error!(Unsupported, "{name} does not load: {cause}")))
                }
            }
        })
    }

    pub fn symbol(self, name: &str) -> Option<Symbol> {
        // SAFETY: a `Symbol` is given its true type before it is called.
        unsafe { self.0.get::<Symbol>(name.as_bytes()) }.ok().map(|symbol| *symbol)
    }
}

/// The type of one of cudarc's functions.
pub(super) trait Binding {
    /// The C function that it stands for.
    type Foreign;
}

macro_rules! bind_up_to {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<Status, $first, $($rest),*> Binding for unsafe fn($first, $($rest),*) -> Status {
            type Foreign = unsafe extern "C" fn($first, $($rest),*) -> c_int;
        }
        bind_up_to!($($rest)*);
    };
}
bind_up_to!(A B C D E F G H I J K);

/// # Safety
/// The symbol is the C function that the binding stands for.
pub(super) unsafe fn typed_as<B: Binding>(_binding: B, symbol: Symbol) -> B::Foreign {
    // SAFETY: both are pointers to that function.
    unsafe { mem::transmute_copy(&symbol) }
}

/// Calls a symbol with the parameters of one of cudarc's functions, and gives its status as an
/// `int`. Needs an `unsafe` block around it.
macro_rules! call_as {
    (@inferred $argument:expr) => { _ };
    ($binding:path, $symbol:expr $(, $argument:expr)*) => {{
        let binding: unsafe fn($($crate::cuda::library::call_as!(@inferred $argument)),*) -> _ = $binding;
        $crate::cuda::library::typed_as(binding, $symbol)($($argument),*)
    }};
}
pub(super) use call_as;
