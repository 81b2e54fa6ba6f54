//! Finding NVIDIA's libraries, and calling them so that any status is safe to receive.
//!
//! cudarc's functions return Rust enums, for which a status from a newer library would be undefined
//! behaviour. So they are never called. They only lend their parameters' types to calls that return
//! a plain `int`.

use std::collections::HashSet;
use std::error::Error as _;
use std::ffi::c_int;
use std::mem;
use std::path::{Path, PathBuf};

use libloading::os::unix;
use parking_lot::Mutex;

use crate::error::{Result, error};
use crate::foreign::Symbol;

/// The host's default version, and then the others, newest first.
const SUFFIXES: [&str; 4] = ["so", "so.13", "so.12", "so.11"];

/// The operator's choice of directories. A process has one copy of each library, so this is its own.
static PREFERRED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Must come before any device is opened.
pub(crate) fn prefer_libraries_in(directories: &[PathBuf]) {
    *PREFERRED.lock() = directories.into();
}

pub(crate) fn preferred_directories() -> Vec<PathBuf> {
    PREFERRED.lock().clone()
}

/// One version of a library. It is never unloaded.
#[derive(Clone, Copy)]
pub(super) struct Library(&'static unix::Library);

impl Library {
    /// Each installed version of `lib{stem}`, or why it does not load. One is loaded only when the
    /// iterator reaches it.
    pub fn installed(stem: &str) -> impl Iterator<Item = Result<Self>> {
        let names = SUFFIXES.map(|suffix| PathBuf::from(format!("lib{stem}.{suffix}")));
        let mut files = Vec::new();
        for directory in preferred_directories() {
            files
                .extend(names.iter().map(|name| directory.join(name)).filter(|file| file.exists()));
        }
        files.extend(names);
        let mut seen = HashSet::new();
        files.into_iter().filter_map(move |file| match Self::open(&file) {
            Ok((library, handle)) => seen.insert(handle).then_some(Ok(library)),
            Err(cause) => {
                let name = file.display();
                // About a file that it found, the loader names the path or what that needs.
                let is_absent = file.is_relative() && cause.starts_with(&format!("{name}:"));
                (!is_absent).then(|| Err(error!(Unsupported, "{name} does not load: {cause}")))
            }
        })
    }

    /// Also gives the loader's handle, which is the same for all the names of one file.
    pub fn open(file: &Path) -> std::result::Result<(Self, usize), String> {
        // SAFETY: the host's libraries are trusted.
        let opened = unsafe { unix::Library::new(file) };
        let cause = |failure: libloading::Error| {
            failure.source().map_or(failure.to_string(), ToString::to_string)
        };
        let handle = opened.map_err(cause)?.into_raw();
        // SAFETY: the handle has just come from `into_raw`.
        let library = unsafe { unix::Library::from_raw(handle) };
        Ok((Self(Box::leak(Box::new(library))), handle.addr()))
    }

    pub fn symbol(self, name: &str) -> Option<Symbol> {
        // SAFETY: a `Symbol` is given its true type before it is called.
        unsafe { self.0.get::<Symbol>(name.as_bytes()) }.ok().map(|symbol| *symbol)
    }
}

/// Why a library has not done a call, which the host's libraries then do.
pub(super) struct Declined(pub String);

impl From<crate::error::Error> for Declined {
    fn from(error: crate::error::Error) -> Self {
        Self(error.message)
    }
}

/// Calls a [`Library`]'s function by name, and declines unless its status is 0. Each argument must
/// have exactly its parameter's type. Needs an `unsafe` block around it.
macro_rules! call_or_decline {
    ($library:expr, $name:expr $(, $argument:expr)* $(,)?) => {{
        let name: &str = $name;
        match $library.symbol(name).map(|symbol| $crate::foreign::call_symbol!(symbol $(, $argument)*)) {
            Some(0) => Ok(()),
            Some(status) => Err($crate::cuda::library::Declined(format!("{name} gave status {status}"))),
            None => Err($crate::cuda::library::Declined(format!("the library has no {name}"))),
        }
    }};
}
pub(super) use call_or_decline;

/// The first version of `lib{stem}` that loads. Without one, it says once that the host stands in.
pub(super) fn optional(stem: &str) -> Option<Library> {
    let found = Library::installed(stem).find_map(Result::ok);
    if found.is_none() {
        tracing::warn!("lib{stem} does not load, so the host's processors do its work");
    }
    found
}

/// Whether a call was done. A failure of the card itself shows at the next wait.
pub(super) fn is_done(outcome: std::result::Result<(), Declined>) -> bool {
    let tell =
        |Declined(cause): &Declined| tracing::info!(cause, "the host's libraries take over a call");
    outcome.inspect_err(tell).is_ok()
}

/// The type of one of cudarc's functions.
pub(super) trait Binding {
    /// The C function that it stands for.
    type Foreign;
}

macro_rules! bind_up_to {
    () => {
        impl<Status> Binding for unsafe fn() -> Status {
            type Foreign = unsafe extern "C" fn() -> c_int;
        }
    };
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
