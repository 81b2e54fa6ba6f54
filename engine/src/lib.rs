//! Devices, memory and checked operations. The engine knows nothing of the wire format.
//!
//! An [`Op`] can be built only by a function that checks its operands, and a [`Lane`] runs only
//! an `Op`. So the backends never see an unchecked address.
//!
//! This crate is a part of remgpu, and its API may change in any release.

mod address;
mod array;
mod backend;
mod capabilities;
mod channel;
mod contained;
#[allow(unsafe_code)]
mod cpu;
#[allow(unsafe_code)]
mod cuda;
mod data_type;
mod description;
mod device;
mod discovery;
mod environment;
mod error;
#[cfg(feature = "fake")]
pub mod fake;
mod foreign;
pub mod guest;
mod host_files;
mod host_libraries;
mod image;
mod kernel_access;
mod kernels;
mod lane;
mod lender;
mod memory;
mod meter;
mod op;
#[allow(unsafe_code)]
mod opencl;
mod program;
mod rates;
#[allow(unsafe_code)]
mod sandbox;
#[allow(unsafe_code)]
mod shared_memory;
mod speed;
mod task;
mod telemetry;
mod worker;

pub use array::Function;
pub use backend::{Clock, FreeMemory, STAGING_BYTES};
pub use capabilities::{Capabilities, WorkerTraits};
pub use cpu::{keep_freed_memory, return_freed_memory};
pub use cuda::find_guest_libraries;
pub use data_type::{DataType, Number};
pub use description::Language;
pub use description::{BackendKind, Description, DeviceKind, Implementation, Platform, Property};
pub use device::Device;
pub use discovery::{DevicePattern, Settings, discover, list_devices};
pub use error::{Error, Reason, Result};
pub use image::{ImageFormat, ImageKind, ImageShape, Sampler};
pub use kernel_access::KernelAccess;
pub use lane::Lane;
pub use memory::{Account, Buffer, Counters, Image, Location, Owner, Region};
pub use memory::{Parker, Promise, Vacated};
pub use meter::{Charge, Meter};
pub use op::{Argument, GemmOptions, Grid, Matrix, MatrixRoutines, Rectangle};
pub use op::{Array, ArrayRoutines, Expression, Output, Reduction, Step};
pub use op::{Element, MAX_ZERO_STRIDE_LENGTH, Op, Range, Reduce, Scalar, Vector};
pub use op::{Graph, GraphOptions, Outcome, Replay, Stop, Until};
pub use op::{PixelPlace, Rows};
pub use program::{Binary, Build, Kernel, Parameter, ParameterKind, Program, Signature, Source};
pub use program::{Goal, Header, Product};
pub use rates::Rates;
pub use task::Operator;
pub use task::dense::{Compute, Fill, Math, Modes, Side, Transform, Triangle};
pub use task::library::Factorization;
pub use telemetry::Telemetry;
pub use worker::{
    GuestLink, Launcher, LauncherSettings, ParkedWorker, Printed, Worker, run_worker,
};
