//! The engine's descriptions in the wire's terms.

use remgpu_engine::{BackendKind, Buffer, Counters, DataType, Description, Implementation};
use remgpu_proto::v1;

/// What this server can do on any device.
pub const FEATURES: [&str; 3] = ["execute", "queues", "transfer.tickets"];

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

pub fn backend(kind: BackendKind) -> v1::Backend {
    match kind {
        BackendKind::Cuda => v1::Backend::Cuda,
        BackendKind::Cpu => v1::Backend::Cpu,
    }
}

/// An implementation on the wire, and the capability of offering it.
pub fn implementation(blas: Implementation) -> (v1::BlasImplementation, &'static str) {
    match blas {
        Implementation::Auto => (v1::BlasImplementation::Auto, "blas.auto"),
        Implementation::Vendor => (v1::BlasImplementation::Vendor, "blas.vendor"),
    }
}

pub fn device(index: u32, description: &Description) -> v1::Device {
    let capabilities = (description.supports_double.then_some("float64").into_iter())
        .chain(["blas.level1"])
        .chain(description.implementations.iter().map(|&blas| implementation(blas).1));
    v1::Device {
        index: Some(index),
        backend: backend(description.backend).into(),
        name: description.name.clone(),
        platform: description.platform.clone(),
        toolkit: description.toolkit.clone(),
        compute_capability: (description.compute_capability)
            .map_or_else(String::new, |(major, minor)| format!("{major}.{minor}")),
        uuid: description
            .uuid
            .map_or_else(String::new, |id| uuid::Uuid::from_bytes(id).to_string()),
        total_memory_bytes: description.total_memory,
        free_memory_bytes: None,
        supports_double: Some(description.supports_double),
        capabilities: capabilities.map(String::from).collect(),
    }
}

pub fn buffer(handle: u64, buffer: &Buffer) -> v1::Buffer {
    let data_type = DATA_TYPES.iter().find(|(_, own)| *own == buffer.data_type());
    v1::Buffer {
        handle,
        r#type: data_type.map_or(0, |&(wire, _)| wire.into()),
        shape: buffer.shape().into(),
        size_bytes: Some(buffer.size_bytes()),
    }
}

pub fn counters(counters: Counters) -> v1::MemoryCounters {
    v1::MemoryCounters {
        alloc_bytes: Some(counters.alloc_bytes),
        alloc_buffers: Some(counters.alloc_buffers),
        lock_bytes: Some(counters.lock_bytes),
        lock_buffers: Some(counters.lock_buffers),
    }
}
