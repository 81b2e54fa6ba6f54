//! An installable OpenCL client driver whose devices are a remgpu server's.
//!
//! Each OpenCL call is a plain function here that returns a `Result`. `ffi` holds all that touches
//! C: it makes entry points of those functions, and reads and writes through their pointers. The
//! driver checks every argument itself, so that a mistake has its code at once, and the server's
//! checks then pass.

// OpenCL fixes the parameters.
#![allow(clippy::too_many_arguments)]

mod context;
mod device;
mod event;
mod failure;
#[allow(unsafe_code)]
mod ffi;
mod kernel;
mod memory;
mod object;
mod platform;
mod program;
mod queue;
mod sampler;
mod server;
mod unsupported;
