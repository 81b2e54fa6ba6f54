//! What the CUDA drop-in library and a worker both know: which functions are forwarded, and how
//! calls and their answers are encoded. The server between them reads neither.
//!
//! This crate is a part of remgpu, and its API may change in any release. Its encoding may not.

mod library;
pub mod table;
pub mod wire;

pub use library::Library;

/// The documented variables by which a program steers NVIDIA's libraries. Some are read only when a
/// library starts, so a program that sets any gets a worker that was started with them.
pub const VARIABLES: &[&str] = &[
    "CUBLAS_EMULATE_DOUBLE_PRECISION",
    "CUBLAS_EMULATE_SINGLE_PRECISION",
    "CUBLAS_EMULATION_STRATEGY",
    "CUBLAS_WORKSPACE_CONFIG",
    "CUBLASLT_HEURISTICS_CACHE_CAPACITY",
    "CUDA_DEVICE_MAX_CONNECTIONS",
    "CUDNN_CONV_WSCAP_DBG",
    "NVIDIA_TF32_OVERRIDE",
];
