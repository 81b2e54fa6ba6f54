//! What is read off the server when it is scraped.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::time::UNIX_EPOCH;

use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use remgpu_engine::Location;

use crate::node::Node;
use crate::report;
use crate::telemetry::{COUNTERS, Labels, tenant_on, with};

const LOCATIONS: [(Location, &str); 3] =
    [(Location::Device, "device"), (Location::Pinned, "pinned"), (Location::Host, "host")];

/// All metrics. Asks the drivers, so it may block.
pub(super) fn gather(node: &Node) -> Registry {
    let mut all = Registry::default();
    let started = node.started.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    gauge(&mut all, "process_start_time_seconds", "When the server started")(Vec::new(), started);
    let registry = all.sub_registry_with_prefix("remgpu");
    COUNTERS.register(registry);
    gauge(registry, "build_info", "Always 1")(
        with(Vec::new(), "version", env!("CARGO_PKG_VERSION")),
        1,
    );
    gauge(registry, "draining", "1 once the server is stopping")(
        Vec::new(),
        node.contexts.deadline().is_some().into(),
    );
    devices(node, registry);
    tenants(node, registry);
    all
}

/// Returns a function that sets one of its series.
pub(super) fn gauge(
    registry: &mut Registry,
    name: &str,
    help: &str,
) -> impl Fn(Labels, u64) + use<> {
    let family = Family::<Labels, Gauge<u64, AtomicU64>>::default();
    registry.register(name, help, family.clone());
    move |labels, value| _ = family.get_or_create(&labels).set(value)
}

fn devices(node: &Node, registry: &mut Registry) {
    let total = gauge(registry, "device_memory_total_bytes", "The device's memory");
    let free = gauge(registry, "device_memory_free_bytes", "What its driver shows as free");
    let healthy = gauge(registry, "device_healthy", "0 once the device has been lost");
    for device in node.devices.iter() {
        let labels = with(Vec::new(), "device", device.description.index().to_string());
        total(labels.clone(), device.description.total_memory_bytes);
        healthy(labels.clone(), device.lost.get().is_none().into());
        if let Some(bytes) = report::device::free_bytes(node, device) {
            free(labels.clone(), bytes);
        }
    }
}

fn tenants(node: &Node, registry: &mut Registry) {
    let memory = gauge(registry, "memory_bytes", "Memory of buffers, caches and workers");
    let contexts = gauge(registry, "contexts", "Open contexts");
    let used = gauge(registry, "quota_used", "How much of a quota is in use");
    let limit = gauge(registry, "quota_limit", "A quota's limit, where it has one");
    let jobs = gauge(registry, "jobs", "Jobs that have not ended");
    let oldest = gauge(registry, "oldest_queued_job_seconds", "The age of the oldest queued job");
    let mut open = HashMap::<_, u64>::new();
    for context in node.contexts.all() {
        *open.entry((context.tenant.number, context.device.description.index())).or_default() += 1;
    }
    for tenant in node.access.tenants() {
        let labels = with(Vec::new(), "tenant", &tenant.name);
        let (queued, running) = node.jobs.counts(&tenant);
        jobs(with(labels.clone(), "state", "queued"), queued);
        jobs(with(labels.clone(), "state", "running"), running);
        oldest(labels.clone(), node.jobs.oldest_queued(&tenant).unwrap_or_default().as_secs());
        for meter in tenant.meters() {
            let labels = with(labels.clone(), "quota", meter.name());
            if let Some(most) = meter.limit() {
                limit(labels.clone(), most);
            }
            used(labels, meter.used());
        }
        for device in node.devices.iter() {
            let index = device.description.index();
            contexts(
                tenant_on(&tenant.name, index),
                open.get(&(tenant.number, index)).copied().unwrap_or(0),
            );
            for (location, name) in LOCATIONS {
                let held = device.engine.counters(location, Some(&tenant.memory));
                memory(
                    with(tenant_on(&tenant.name, index), "location", name),
                    held.alloc_bytes + held.worker_bytes - held.parked_bytes,
                );
            }
        }
    }
}
