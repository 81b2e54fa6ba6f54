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
//! executor, and [`Blocking::wait`] runs them with none. A forked child cannot use what it
//! inherits, and connects again.
//!
//! [`array`](mod@array) has arrays of any number of dimensions, with operators.
//! [`raw`] is the same client without types, for bindings and for commands that have no method.

pub mod array;
mod blas;
mod blocking;
mod client;
mod context;
mod error;
mod job;
mod kernels;
mod memory;
mod net;
pub mod raw;

pub use array::Array;
pub use blas::calculate::Calculation;
pub use blas::gemm::GemmOptions;
pub use blas::matrix::{Matrix, MatrixMut, Operand};
pub use blas::rotation::{ModifiedRotation, Rotation};
pub use blas::scalar::{Scalar, Slot};
pub use blocking::Blocking;
pub use client::Client;
pub use client::control::{AuditQuery, Drain, Suspension};
pub use client::pool::AbsentNode;
pub use client::queries::{DeviceFilter, JobFilter, UsageQuery};
pub use context::Context;
pub use context::event::Event;
pub use context::graph::{Graph, GraphBuilder, Run, RunReport};
pub use context::options::{ContextOptions, Device, QueueOptions};
pub use error::{Error, Outage, Rejection, Result};
pub use half::{bf16, f16};
pub use job::{JobBuilder, JobSelector};
pub use kernels::image::{Image, Pixels};
pub use kernels::launch::{Argument, Launch};
pub use kernels::pixels::Sampler;
pub use kernels::program::{Kernel, Program, Source};
pub use memory::buffer::Buffer;
pub use memory::element::{Element, Float, Real};
pub use memory::map::{MapMode, Mapped};
#[cfg(target_os = "linux")]
pub use memory::shared_memory::SharedMemory;
pub use memory::view::{View, ViewMut};
pub use net::credentials::Credentials;
pub use num_complex::{Complex32, Complex64};
pub use raw::PrintfCapture;
/// The generated messages and stubs. Messages gain fields and `oneof`s gain variants, so build them
/// with `..Default::default()` and match them with a `_` arm.
pub use remgpu_proto as proto;
pub use remgpu_proto::v1::{AddressingMode, BuildProduct, ImageKind};
pub use remgpu_proto::v1::{
    AtomicsMode, ComputeType, Diagonal, FillMode, Layout, MathMode, Operation, Side,
};
pub use remgpu_proto::v1::{Backend, BlasImplementation, DeviceType, ErrorReason, Location};
pub use remgpu_proto::v1::{
    ChannelOrder, ChannelType, EventStatus, JobState, KernelAccess, StopReason,
};
