//! The method of `CudaService` that is not a command.

use std::sync::Arc;

use remgpu_engine::{Device, Location, Parker};
use remgpu_proto::v1;
use tonic::{Request, Response};

use super::{Answer, caller};
use crate::fault::{OrFailure, Result, off_thread};
use crate::node::Node;
use crate::tenant::Tenant;

pub(super) async fn get_tenant_memory(
    node: Arc<Node>,
    request: Request<v1::GetTenantMemoryRequest>,
) -> Answer<v1::GetTenantMemoryResponse> {
    let (tenant, request) = caller(request)?;
    let device = node.devices.select(&tenant, request.device)?;
    Ok(Response::new(off_thread(move || tenant_memory(&device.engine, &tenant)).await?))
}

fn tenant_memory(device: &Device, tenant: &Tenant) -> Result<v1::GetTenantMemoryResponse> {
    let (free, total) = device.memory(Location::Device).or_failure()?;
    let all = device.counters(Location::Device, None);
    let own = device.counters(Location::Device, Some(&tenant.memory));
    let quota = tenant.memory.meter(Location::Device);
    let limit = quota.limit().unwrap_or(u64::MAX);
    // Caches and idle contexts give way to an allocation, so what they hold counts as free.
    let parkable = device.parker().map_or(0, Parker::parkable_bytes);
    let on_device =
        total.min(free.unwrap_or(total) + (all.alloc_bytes - all.lock_bytes) + parkable);
    let charged = quota.used().saturating_sub(own.alloc_bytes - own.lock_bytes);
    Ok(v1::GetTenantMemoryResponse {
        total_bytes: total.min(limit),
        free_bytes: on_device
            .saturating_sub(device.promised_bytes())
            .min(limit.saturating_sub(charged)),
        used_bytes: own.lock_bytes + own.worker_bytes,
    })
}
