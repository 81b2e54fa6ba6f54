//! remgpu's gRPC server.
//!
//! A request goes one way: a service finds its context, `decode` resolves its handles and has the
//! engine check it, a queue orders it, and a lane's thread runs it. Network threads never call a
//! device.

#![forbid(unsafe_code)]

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

pub use config::Config;
pub use remgpu_engine::DevicePattern;
pub use server::Server;
