//! Unmodified CUDA programs: `program.c` under `remgpu run`, through a real server and a sandboxed
//! worker to the stub driver. tests/cuda has what needs a GPU.

mod batches;
mod calls;
mod parking;
mod support;
mod tenants;
