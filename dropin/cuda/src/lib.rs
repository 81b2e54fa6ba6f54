//! The library that `remgpu run` preloads. It stands in for the CUDA runtime, the driver, NVML,
//! cuBLAS, cuDNN and their kin, and has a worker on a server make the real calls.
//!
//! | module | job |
//! |---|---|
//! | `api` | the exported functions, which only translate their arguments |
//! | `forward`, `cudnn` | libraries' calls: any row of the table, and cuDNN's backend API |
//! | `kernels`, `memory`, `streams` | the runtime's and the driver's state, which is kept here |
//! | `process`, `device` | which devices there are, and one device's line to its worker |
//!
//! A call waits for the server only if its result cannot be known here: docs/cuda.md has the rules.

// Its callers are C programs, and NVIDIA's headers say what they must pass.
#![allow(unsafe_code, non_snake_case)]

mod api;
mod cudnn;
mod device;
mod forward;
mod host;
mod kernels;
mod memory;
mod objects;
mod process;
mod stats;
mod status;
mod streams;
