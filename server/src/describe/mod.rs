//! The engine's descriptions in the wire's terms.

pub mod device;
pub mod memory;
mod properties;

use remgpu_engine::{DataType, Implementation};
use remgpu_proto::v1;

/// What this server can do on any device.
pub const FEATURES: [&str; 5] =
    ["execute", "queues", "transfer.tickets", "memory.manager", "memory.published"];

pub const DATA_TYPES: [(v1::DataType, DataType); 14] = [
    (v1::DataType::Float32, DataType::Float32),
    (v1::DataType::Float64, DataType::Float64),
    (v1::DataType::Complex64, DataType::Complex64),
    (v1::DataType::Complex128, DataType::Complex128),
    (v1::DataType::Float16, DataType::Float16),
    (v1::DataType::Bfloat16, DataType::Bfloat16),
    (v1::DataType::Int8, DataType::Int8),
    (v1::DataType::Int16, DataType::Int16),
    (v1::DataType::Int32, DataType::Int32),
    (v1::DataType::Int64, DataType::Int64),
    (v1::DataType::Uint8, DataType::Uint8),
    (v1::DataType::Uint16, DataType::Uint16),
    (v1::DataType::Uint32, DataType::Uint32),
    (v1::DataType::Uint64, DataType::Uint64),
];

/// An implementation on the wire, and the capability of offering it.
pub fn implementation(blas: Implementation) -> (v1::BlasImplementation, &'static str) {
    match blas {
        Implementation::Auto => (v1::BlasImplementation::Auto, "blas.auto"),
        Implementation::Vendor => (v1::BlasImplementation::Vendor, "blas.vendor"),
    }
}
