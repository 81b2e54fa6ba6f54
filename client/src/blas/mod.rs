//! BLAS routines, and the scalars and matrices that they take.

pub(crate) mod calculate;
mod dense;
pub(crate) mod gemm;
mod level1;
pub(crate) mod matrix;
pub(crate) mod rotation;
pub(crate) mod scalar;
