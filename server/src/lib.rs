//! remgpu's gRPC server.
//!
//! A request goes one way: the guard finds its tenant, a service its context, `decode` resolves its handles and has the
//! engine check it, a queue orders it, and a lane's thread runs it. Network threads never call a
//! device.

#![forbid(unsafe_code)]

mod access;
mod audit;
mod backlog;
mod bandwidth;
mod config;
mod context;
mod decode;
mod describe;
mod device;
mod fault;
mod guest;
mod jobs;
mod labels;
mod ledger;
mod limits;
mod listen;
mod monitor;
mod node;
mod report;
mod reservations;
mod schedule;
mod schema;
mod server;
mod services;
mod session;
mod store;
mod telemetry;
mod tenant;
mod token;
mod workers;

pub use config::{
    Config, CredentialConfig, JobConfig, OidcConfig, OidcRule, ParkingConfig, QuotaConfig,
    TelemetryConfig, TenantConfig, TlsConfig, WorkerConfig,
};
pub use remgpu_engine::{DevicePattern, run_worker};
pub use server::Server;
pub use store::{StoreReport, back_up_store, check_store};
pub use token::{hash_token, new_token};
