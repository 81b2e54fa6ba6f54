//! The way in and out of every exported function.

use std::cell::Cell;
use std::ffi::c_int;

use remgpu_cuda_calls::{Library, table};

use crate::status::{Result, Status};
use crate::streams::HAS_OWN_DEFAULT;
use crate::{forward, process, stats};

/// What the programs that meet them should hear, by a part of the functions' names.
const ADVICE: [(&str, &str); 10] = [
    ("Managed", "managed memory cannot be shared with another machine"),
    ("MemPrefetch", "managed memory cannot be shared with another machine"),
    ("MemAdvise", "managed memory cannot be shared with another machine"),
    ("HostGetDevicePointer", "a remote device cannot reach host memory"),
    ("Ipc", "device memory cannot be shared with another process"),
    ("Profiler", "profilers cannot see a remote device"),
    (
        "GetExportTable",
        "it is NVIDIA's private interface, which a statically linked CUDA runtime needs, as do NCCL, CuPy and profilers. Build with `nvcc -cudart shared`",
    ),
    (
        "cuMemAddressReserve",
        "memory cannot be mapped by hand; turn PyTorch's expandable_segments off",
    ),
    (
        "cuMemGetAllocationGranularity",
        "memory cannot be mapped by hand; turn PyTorch's expandable_segments off",
    ),
    ("cuMemCreate", "memory cannot be mapped by hand; turn PyTorch's expandable_segments off"),
];

thread_local! {
    /// For `cudaGetLastError`.
    pub static LAST_ERROR: Cell<c_int> = const { Cell::new(0) };
}

/// What a body gives when nothing has gone wrong on this side.
pub trait Reply {
    fn status(self) -> c_int;
}

impl Reply for () {
    fn status(self) -> c_int {
        0
    }
}

/// The library's own status.
impl Reply for c_int {
    fn status(self) -> c_int {
        self
    }
}

pub fn enter<R: Reply>(function: &'static str, body: impl FnOnce() -> Result<R>) -> c_int {
    let mut body = Some(body);
    run(function, &mut || body.take().map_or(Ok(0), |body| body().map(R::status)))
}

/// Not generic, so that it is compiled once.
fn run(function: &'static str, body: &mut dyn FnMut() -> Result<c_int>) -> c_int {
    if process::has_inherited_contexts() && !function.starts_with("nvml") {
        let refusal = Status::NOT_INITIALIZED
            .because("a forked child cannot use CUDA once its parent has; start it with `spawn`");
        return failure(function, refusal);
    }
    let outcome = remgpu_dropin::contained(function, || {
        let outcome = body();
        stats::count(function);
        outcome
    });
    outcome.unwrap_or(Err(Status::UNKNOWN)).unwrap_or_else(|status| failure(function, status))
}

pub fn forwarded(row: usize, words: &[u64]) -> c_int {
    let signature = &table::signatures()[row];
    run(&signature.name, &mut || forward::forward(signature, words))
}

pub fn unserved(function: &'static str) -> c_int {
    run(function, &mut || Err(unsupported(function)))
}

pub fn unsupported(function: &str) -> Status {
    let advice = ADVICE.iter().find(|(part, _)| function.contains(part));
    let advice = advice.map_or(String::new(), |(_, advice)| format!(": {advice}"));
    Status::NOT_SUPPORTED.because(format_args!("{function} is not supported{advice}"))
}

pub fn with_own_default_stream(call: impl FnOnce() -> c_int) -> c_int {
    let before = HAS_OWN_DEFAULT.replace(true);
    let status = call();
    HAS_OWN_DEFAULT.set(before);
    status
}

/// The status in the terms of the function's own library.
fn failure(function: &str, status: Status) -> c_int {
    let ends_something =
        ["estroy", "Free", "Unload", "Release"].iter().any(|part| function.contains(part));
    if status == Status::UNLOADING && ends_something {
        return 0;
    }
    if function.starts_with("nvml") {
        return super::nvml::status(status);
    }
    if function.trim_start_matches('_').starts_with("cuda") {
        if status != Status::NOT_READY {
            LAST_ERROR.set(status.0);
        }
        return status.0;
    }
    match (Library::of_function(function), status) {
        (Library::Driver, Status::INVALID_PITCH | Status::INVALID_DIRECTION) => {
            Status::INVALID_VALUE.0
        }
        (Library::Driver, _) => status.0,
        (library, Status::INVALID_VALUE | Status::INVALID_HANDLE | Status::INVALID_PITCH) => {
            library.invalid_value()
        }
        (library, Status::NOT_SUPPORTED) => library.not_supported(),
        (library, _) => library.execution_failed(),
    }
}
