//! Generates CUDA C or OpenCL C for each routine, and for kernels that run several in one pass.
//!
//! Scalars are arguments, never source. Every product that joins a sum is an explicit `fma` and
//! contraction is off, and a thread gets the same elements whatever the strides or alignment. So
//! a result's bits depend only on the values, n, the type and the device.

pub(crate) mod array;
mod cache;
mod fused;
mod launch;
mod source;
mod triangular;
mod whole_loop;

pub(crate) use cache::{DiskCache, PRECOMPILED, Precompiled};
pub(crate) use launch::{
    GeneratedArgument, GeneratedLaunch, Geometry, Scratch, Tile, calculation_arguments, plan,
    scale_output,
};
pub(crate) use source::{Dialect, Entry, GeneratedProgram};
pub(crate) use triangular::TriangularSystem;
pub(crate) use whole_loop::plan_whole_loop;

/// Powers of two for nrm2: numbers below the first are scaled up by the second before squaring,
/// and those above the third are scaled down by the fourth. Unlike LAPACK's thresholds, these
/// leave room to add 2^47 squares.
pub(crate) const NORM_EXPONENTS_F32: [i32; 4] = [-50, 90, 40, -88];
pub(crate) const NORM_EXPONENTS_F64: [i32; 4] = [-480, 600, 480, -560];
