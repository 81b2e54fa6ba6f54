//! remgpu's gRPC server.
//!
//! A request goes one way: a service finds its context, `decode` resolves its handles and has the
//! engine check it, a queue orders it, and a lane's thread runs it. Network threads never call a
//! device.

#![forbid(unsafe_code)]

mod builds;
mod config;
mod context;
mod decode;
mod describe;
mod fault;
mod limits;
mod listen;
mod node;
mod schedule;
mod server;
mod services;
mod tenant;
mod workers;

pub use config::{Config, WorkerConfig};
pub use remgpu_engine::{DevicePattern, run_helper};
pub use server::Server;
