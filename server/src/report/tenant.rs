//! Tenants and their contexts.

use std::sync::atomic::Ordering;

use remgpu_engine::{Counters, Location};
use remgpu_proto::v1;

use crate::context::Context;
use crate::node::Node;
use crate::tenant::Tenant;

pub fn tenant(node: &Node, tenant: &Tenant) -> v1::Tenant {
    let (queued_jobs, running_jobs) = node.jobs.counts(tenant);
    v1::Tenant {
        name: tenant.name.clone(),
        admin: tenant.is_admin(),
        weight: tenant.weight(),
        may_run_kernels: tenant.check_may_run_kernels().is_ok(),
        devices: node
            .devices
            .iter()
            .filter(|device| tenant.may_use(&device.engine))
            .map(|device| device.description.index())
            .collect(),
        quotas: tenant
            .meters()
            .map(|meter| v1::Quota {
                name: meter.name().into(),
                limit: meter.limit(),
                used: meter.used(),
            })
            .into(),
        device_seconds: *tenant.device_seconds.lock(),
        queued_jobs,
        running_jobs,
        removed: !tenant.is_configured(),
        suspension_reason: tenant.suspension(),
        credentials: node.access.credentials_of(tenant),
    }
}

pub fn context(context: &Context) -> v1::ContextInfo {
    let Counters { alloc_bytes, reserved_bytes, worker_bytes, parked_bytes, .. } =
        context.account.counters(Location::Device);
    v1::ContextInfo {
        number: context.number,
        tenant: context.tenant.name.clone(),
        device: context.device.description.index,
        isolated: context.isolate.is_some(),
        labels: context.labels.clone(),
        job: context.job.clone().unwrap_or_default(),
        age_seconds: context.activity.clock() as f64 / 1e9,
        idle_seconds: context.activity.idle_for().as_secs_f64(),
        device_seconds: context.activity.device_time().as_secs_f64(),
        device_bytes: alloc_bytes.max(reserved_bytes) + worker_bytes,
        fused_commands: context.activity.launches_saved.load(Ordering::Relaxed),
        unused_seconds: context.activity.unused_for().as_secs_f64(),
        parked_bytes,
        waiting_for: context.waiting_for(),
    }
}
