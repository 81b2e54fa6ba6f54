//! Buffers, counters and the memory report.

use std::sync::Arc;

use remgpu_engine::{Buffer, Counters, Location};
use remgpu_proto::v1;

use crate::context::Context;
use crate::fault::{OrFailure, Result};
use crate::limits;
use crate::node::{Node, ServedDevice};
use crate::tenant::Tenant;

fn location(location: Location) -> i32 {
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

fn counters(counters: Counters) -> Option<v1::MemoryCounters> {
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
fn totals(device: &ServedDevice, tenant: &Tenant, at: Location) -> Result<v1::LocationMemory> {
    let (free_bytes, total_bytes) = device.engine.memory(at).or_failure()?;
    Ok(v1::LocationMemory {
        location: location(at),
        device: counters(device.engine.counters(at, None)),
        tenant: counters(device.engine.counters(at, Some(&tenant.memory))),
        free_bytes,
        total_bytes,
    })
}

/// May block.
pub fn info(context: &Context, at: Location) -> Result<v1::GetMemoryInfoResponse> {
    // An overrun of the quota is for the supervisor to act on.
    let _ = context.measure_worker();
    let v1::LocationMemory { device, tenant, free_bytes, total_bytes, .. } =
        totals(&context.device, &context.tenant, at)?;
    Ok(v1::GetMemoryInfoResponse {
        context: counters(context.account.counters(at)),
        device,
        tenant,
        free_bytes,
        total_bytes,
        step_size_bytes: context.account.step(),
        driver_allocations: Some(context.account.driver_allocations(at)),
    })
}

/// May block.
pub fn report(
    node: &Node,
    tenant: &Tenant,
    only: Option<Arc<Context>>,
) -> Result<v1::GetMemoryReportResponse> {
    let (devices, contexts) = match only {
        Some(context) => (vec![context.device.clone()], vec![context]),
        None => (
            node.devices.iter().filter(|device| tenant.may_use(device)).cloned().collect(),
            node.contexts.all(),
        ),
    };
    let (mut rows, mut report) = (Rows { room: limits::REPORT_ROWS, omitted: 0 }, Vec::new());
    for device in devices {
        let on_device = contexts.iter().filter(|context| {
            Arc::ptr_eq(&context.device, &device) && context.tenant.number == tenant.number
        });
        report.push(v1::DeviceMemory {
            device: Some(v1::Device { properties: None, cuda: None, ..device.description.clone() }),
            locations: Location::ALL
                .into_iter()
                .map(|at| totals(&device, tenant, at))
                .collect::<Result<_>>()?,
            published: tenant.describe_published(device.description.index()),
            contexts: on_device.map(|context| rows.context(context)).collect(),
        });
    }
    Ok(v1::GetMemoryReportResponse { devices: report, omitted_rows: rows.omitted as u64 })
}

struct Rows {
    room: usize,
    omitted: usize,
}

impl Rows {
    fn context(&mut self, context: &Context) -> v1::ContextMemory {
        let account = &context.account;
        let (buffers, count) = context.handles.lock().buffers.describe_some(self.room);
        let cached_at = |at| {
            let blocks = account.cached_blocks(at).into_iter();
            blocks.map(move |(size_bytes, count)| v1::CachedBlocks {
                location: location(at),
                size_bytes,
                count,
            })
        };
        let mut cached: Vec<_> = Location::ALL.into_iter().flat_map(cached_at).collect();
        let wanted = count + cached.len();
        cached.truncate(self.room - buffers.len());
        self.room -= buffers.len() + cached.len();
        self.omitted += wanted - buffers.len() - cached.len();
        v1::ContextMemory {
            number: context.number,
            counters: counters(Location::ALL.into_iter().map(|at| account.counters(at)).sum()),
            step_size_bytes: account.step(),
            buffers,
            cached,
        }
    }
}
