//! The answers to queries about a running server. They read its state, and change nothing.

pub mod device;
pub mod memory;
pub mod tenant;

use remgpu_proto::v1;
use remgpu_proto::wire::{MAX_INLINE_BYTES, MAX_MESSAGE_BYTES};

use crate::config::WorkerConfig;
use crate::limits;

pub fn limits(workers: &WorkerConfig) -> v1::Limits {
    v1::Limits {
        max_message_bytes: MAX_MESSAGE_BYTES as u64,
        max_inline_bytes: MAX_INLINE_BYTES as u64,
        max_contexts: limits::CONTEXTS as u64,
        max_buffers_per_context: limits::BUFFERS_PER_CONTEXT as u64,
        max_queues_per_context: limits::QUEUES_PER_CONTEXT as u64,
        max_lease_seconds: limits::LONGEST_LEASE.as_secs(),
        max_zero_stride_length: remgpu_engine::MAX_ZERO_STRIDE_LENGTH,
        max_graph_commands: limits::COMMANDS_PER_GRAPH as u64,
        max_workers: workers.max as u64,
        max_source_bytes: limits::SOURCE_BYTES as u64,
        max_kernel_seconds: workers.max_kernel_time.as_secs_f64(),
        max_build_seconds: workers.max_build_time.as_secs_f64(),
    }
}
