//! Rust client for remgpu: buffers, BLAS and your own kernels on a remote GPU.
//!
//! ```
//! use remgpu_client::{Client, Device};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let server = remgpu_server::Server::start(Default::default())?;
//! # let url = format!("http://{}", server.address());
//! let gpu = Client::connect(&url).await?.context(Device::Best).await?;
//! let x = gpu.upload(&[1.0f32, 2.0, 2.0]).await?;
//! let mut y = gpu.zeros::<f32>(3).await?;
//! gpu.axpy(2.0, &x, &mut y).await?; // queued: waits only if the pipeline is full
//! assert_eq!(gpu.nrm2(&y).await?, 6.0); // one round trip
//! # Ok(()) }
//! ```
//!
//! Calls that return nothing are pipelined. If one fails, the server skips what follows it in
//! that queue, a later call returns the error, and the queue then runs again. A dropped
//! connection is resumed, and each command still runs exactly once.
//!
//! The client does its networking on threads of its own. So its futures work under any
//! executor, and [`Blocking::wait`] runs them with none.

mod address;
mod admin;
#[cfg(feature = "ndarray")]
mod arrays;
mod blas;
mod blocking;
mod buffer;
mod cache;
mod calculate;
mod chunks;
mod client;
mod context;
mod credentials;
mod dense;
mod element;
mod error;
mod event;
mod gemm;
mod graph;
mod image;
mod job;
mod launch;
mod link;
mod manager;
mod map;
mod matrix;
mod memory;
mod options;
mod owned;
mod pipeline;
mod pool;
mod program;
mod published;
mod queries;
mod retry;
mod rotation;
mod scalar;
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod shared_memory;
mod transfer;
mod view;

pub use blocking::Blocking;
pub use buffer::Buffer;
pub use calculate::Calculation;
pub use client::Client;
pub use context::Context;
pub use credentials::Credentials;
pub use element::{Element, Float, Real};
pub use error::{Error, Outage, Rejection, Result};
pub use event::Event;
pub use gemm::GemmOptions;
pub use graph::{Graph, GraphBuilder, Run, RunReport};
pub use half::{bf16, f16};
pub use image::{Image, Pixels};
pub use job::JobBuilder;
pub use launch::{Argument, Launch};
pub use map::{MapMode, Mapped};
pub use matrix::{Matrix, MatrixMut, Operand};
pub use num_complex::{Complex32, Complex64};
pub use options::{ContextOptions, Device, QueueOptions};
pub use program::{Kernel, Program, Source};
pub use queries::{DeviceFilter, JobFilter, UsageQuery};
/// The generated messages and stubs. Messages gain fields and `oneof`s gain variants, so build them
/// with `..Default::default()` and match them with a `_` arm.
pub use remgpu_proto as proto;
pub use remgpu_proto::v1::{
    AtomicsMode, ComputeType, Diagonal, FillMode, Layout, MathMode, Operation, Side,
};
pub use remgpu_proto::v1::{Backend, BlasImplementation, DeviceType, ErrorReason, Location};
pub use remgpu_proto::v1::{
    ChannelOrder, ChannelType, EventStatus, JobState, KernelAccess, StopReason,
};
pub use rotation::{ModifiedRotation, Rotation};
pub use scalar::{Scalar, Slot};
#[cfg(target_os = "linux")]
pub use shared_memory::SharedMemory;
pub use view::{View, ViewMut};
