//! Buffers and the counters of memory.

use std::sync::Arc;

use remgpu_engine::{Buffer, Counters, Device, Location, Owner};
use remgpu_proto::v1;

use crate::fault::{OrFailure, Result};

pub fn location(location: Location) -> i32 {
    i32::from(match location {
        Location::Device => v1::Location::Device,
        Location::Pinned => v1::Location::Pinned,
        Location::Host => v1::Location::Host,
    })
}

/// All but what a context's table knows.
pub fn buffer(buffer: &Buffer) -> v1::Buffer {
    v1::Buffer {
        r#type: super::data_type(buffer.data_type()),
        access: super::access(buffer.kernel_access),
        offset_bytes: buffer.offset_bytes(),
        shape: buffer.shape().into(),
        size_bytes: Some(buffer.size_bytes()),
        location: location(buffer.location()),
        allocated_bytes: buffer.allocated_bytes(),
        read_only: buffer.is_read_only(),
        ..Default::default()
    }
}

pub fn counters(counters: Counters) -> Option<v1::MemoryCounters> {
    Some(v1::MemoryCounters {
        alloc_bytes: Some(counters.alloc_bytes),
        alloc_buffers: Some(counters.alloc_buffers),
        lock_bytes: Some(counters.lock_bytes),
        lock_buffers: Some(counters.lock_buffers),
        worker_bytes: counters.worker_bytes,
        reserved_bytes: counters.reserved_bytes,
    })
}

/// May block.
pub fn totals(device: &Device, owner: &Arc<Owner>, at: Location) -> Result<v1::LocationMemory> {
    let (free_bytes, total_bytes) = device.memory(at).or_failure()?;
    Ok(v1::LocationMemory {
        location: location(at),
        device: counters(device.counters(at, None)),
        tenant: counters(device.counters(at, Some(owner))),
        free_bytes,
        total_bytes,
    })
}
