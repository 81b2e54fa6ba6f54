//! The memory report: what a tenant holds, by device, context and buffer.

use std::sync::Arc;

use remgpu_engine::Location;
use remgpu_proto::v1;

use crate::context::Context;
use crate::describe::memory::{counters, location, totals};
use crate::fault::Result;
use crate::limits;
use crate::node::Node;
use crate::tenant::Tenant;

/// May block.
pub fn report(
    node: &Node,
    tenant: &Tenant,
    only: Option<Arc<Context>>,
) -> Result<v1::GetMemoryReportResponse> {
    let (devices, contexts) = match only {
        Some(context) => (vec![context.device.clone()], vec![context]),
        None => (
            node.devices.iter().filter(|device| tenant.may_use(&device.engine)).cloned().collect(),
            node.contexts.all(),
        ),
    };
    let mut rows = Rows { room: limits::REPORT_ROWS, omitted: 0 };
    let mut report = Vec::new();
    for device in devices {
        let on_device = contexts.iter().filter(|context| {
            Arc::ptr_eq(&context.device, &device) && context.tenant.number == tenant.number
        });
        report.push(v1::DeviceMemory {
            device: Some(v1::Device { properties: None, cuda: None, ..device.description.clone() }),
            locations: Location::ALL
                .into_iter()
                .map(|at| totals(&device.engine, &tenant.memory, at))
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
