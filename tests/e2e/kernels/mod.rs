//! Clients' own kernels, on CUDA if that is under test and otherwise on OpenCL. One source serves
//! both, through the macros of a prelude.

mod arguments;
mod builds;
mod command_line;
mod containment;
mod cuda;
mod images;
mod launches;
mod linking;
mod printf;
mod sandbox;

use remgpu_client::{Backend, Client, Context, ContextOptions, Device, Kernel};

use crate::support::{backend, blas, ok, shared_url};

const CUDA: &str = "
#define KERNEL __global__ void
#define GLOBAL
#define ID(axis) ((long)(axis == 0 ? blockIdx.x * blockDim.x + threadIdx.x : axis == 1 ? \
    blockIdx.y * blockDim.y + threadIdx.y : blockIdx.z * blockDim.z + threadIdx.z))
#define LOCAL_ID threadIdx.x
#define LOCAL_SIZE blockDim.x
#define SYNC __syncthreads()
#define LOCAL_PARAMETER
#define LOCAL_DECLARATION extern __shared__ float scratch[];
#define OFFSET_PARAMETER , ulonglong3 offset
#define OFFSET_ID(axis) (ID(axis) + (axis == 0 ? offset.x : axis == 1 ? offset.y : offset.z))
";

const OPENCL: &str = "
#define KERNEL kernel void
#define GLOBAL global
#define ID(axis) get_global_id(axis)
#define LOCAL_ID get_local_id(0)
#define LOCAL_SIZE get_local_size(0)
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
#define LOCAL_PARAMETER , local float* scratch
#define LOCAL_DECLARATION
#define OFFSET_PARAMETER
#define OFFSET_ID ID
";

const SAXPY: &str =
    "KERNEL saxpy(float a, GLOBAL const float* x, GLOBAL float* y) { y[ID(0)] += a * x[ID(0)]; }";

/// Long but finite: a few nanoseconds a step.
const SPIN: &str = "KERNEL spin(GLOBAL float* x, long steps) {
    float value = x[0];
    for (long step = 0; step < steps; step++) value = value * 0.999f + 1.0f;
    x[0] = value;
}";

pub fn is_cuda() -> bool {
    backend() == Backend::Cuda
}

pub fn options() -> ContextOptions {
    let backend = if is_cuda() { Backend::Cuda } else { Backend::Opencl };
    ContextOptions::new(Device::First(backend)).blas(blas())
}

fn isolated_at(url: &str) -> Context {
    ok(ok(Client::connect(url)).context(options().isolated()))
}

/// On OpenCL, whichever backend is under test.
fn isolated_opencl() -> Context {
    let options = ContextOptions::new(Device::First(Backend::Opencl)).isolated();
    ok(ok(Client::connect(shared_url())).context(options))
}

fn isolated() -> Context {
    isolated_at(shared_url())
}

pub fn source(text: &str) -> String {
    format!("{}{text}", if is_cuda() { CUDA } else { OPENCL })
}

#[track_caller]
fn kernel(gpu: &Context, text: &str) -> Kernel {
    let program = ok(gpu.build(&*source(text)));
    ok(program.kernel(&program.info().kernels[0]))
}
