//! The engine's descriptions in the wire's terms.

pub mod device;
pub mod kernel;
pub mod memory;
mod properties;

use remgpu_engine::{DataType, Implementation, KernelAccess, Language};
use remgpu_proto::v1;

/// What this server can do on any device.
pub const FEATURES: [&str; 12] = [
    "execute",
    "queues",
    "transfer.tickets",
    "memory.manager",
    "memory.published",
    "events",
    "reservations",
    "jobs",
    "jobs.queue",
    "graphs",
    "memory.shared",
    "arrays",
];

pub const DATA_TYPES: [(v1::DataType, DataType); 15] = [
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
    (v1::DataType::Bool, DataType::Bool),
];

/// An implementation on the wire, and the capability of offering it.
pub fn implementation(blas: Implementation) -> (v1::BlasImplementation, &'static str) {
    match blas {
        Implementation::Auto => (v1::BlasImplementation::Auto, "blas.auto"),
        Implementation::Vendor => (v1::BlasImplementation::Vendor, "blas.vendor"),
    }
}

/// A language on the wire, and the capability of building it.
pub fn language(language: Language) -> (v1::Language, &'static str) {
    match language {
        Language::OpenClC => (v1::Language::OpenclC, "kernels.opencl"),
        Language::CudaCpp => (v1::Language::Cuda, "kernels.cuda"),
        Language::Ptx => (v1::Language::Ptx, "kernels.ptx"),
    }
}

/// A job's state, as metrics and messages spell it.
pub fn job_state(state: v1::JobState) -> String {
    state.as_str_name().trim_start_matches("JOB_STATE_").to_lowercase()
}

fn data_type(data_type: DataType) -> i32 {
    DATA_TYPES.iter().find(|(_, own)| *own == data_type).map_or(0, |&(wire, _)| wire.into())
}

fn access(access: KernelAccess) -> i32 {
    i32::from(match access {
        KernelAccess::ReadWrite => v1::KernelAccess::ReadWrite,
        KernelAccess::ReadOnly => v1::KernelAccess::ReadOnly,
        KernelAccess::WriteOnly => v1::KernelAccess::WriteOnly,
    })
}
