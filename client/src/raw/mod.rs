//! The untyped layer: any command, owned handles, and bytes.
//!
//! The typed API stands on this, and so can a binding to another language. It pipelines, resumes,
//! renews leases and stripes transfers, but leaves every check of a command to the server.
//!
//! ```
//! use remgpu_client::proto::v1;
//! use remgpu_client::{Blocking, Client, raw};
//!
//! # let server = remgpu_server::Server::start(Default::default())?;
//! # let client = Client::connect(&server.address().to_string()).wait()?;
//! let gpu = raw::Context::open(&client, Default::default()).wait()?;
//! let r#type = v1::DataType::Float32.into();
//! let request = v1::AllocateRequest { r#type, shape: vec![2], ..Default::default() };
//! let buffer = gpu.allocate(request, &[3f32.to_le_bytes(), 4f32.to_le_bytes()].concat()).wait()?;
//!
//! let x = Some(v1::Vector { buffer: buffer.handle(), ..Default::default() });
//! let norm = gpu.call(v1::Nrm2Request { x, ..Default::default() }).wait()?;
//! assert_eq!(norm.value, Some(5.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Any future here may be dropped before it is done. A command that it has queued still runs, and
//! whatever that makes on the server is released.

mod buffer;
mod cache;
mod calls;
mod chunks;
mod context;
mod credit;
mod deferred;
mod handle;
mod includes;
mod memory;
mod pipeline;
mod printf;
mod program;
mod recording;
mod session;
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod shared_memory;
mod transfer;
mod wait;

pub use crate::client::pool::PoolSurvey;
pub use buffer::Buffer;
pub use calls::{node_of_job, read_job_output, retrying, survey, unary, unary_encoded};
pub use context::Context;
pub(crate) use deferred::Deferred;
pub use handle::Handle;
pub use includes::{GatheredHeaders, gather_headers};
pub(crate) use memory::size_bytes;
pub use pipeline::Started;
pub use printf::PrintfCapture;
pub use program::program_parts;
pub use session::close_all;
#[cfg(target_os = "linux")]
pub use shared_memory::SharedMemory;
pub use transfer::IfAbandoned;
pub use wait::wait;
