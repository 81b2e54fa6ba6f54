//! Gauges of what an operator must look after: expiries, reloads, the disk, workers, holds and parking.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use prometheus_client::registry::Registry;
use remgpu_engine::Location;

use super::gauges::gauge;
use crate::node::Node;
use crate::telemetry::{tenant_on, with};

pub(super) fn gather(node: &Node, registry: &mut Registry) {
    let has_reloaded = !node.has_failed_reload.load(Ordering::Relaxed);
    let help = "0 while the server runs on older settings than its files have";
    gauge(registry, "config_last_reload_successful", help)(Vec::new(), has_reloaded.into());

    if let Some((free, total)) = node.jobs.store.disk_space() {
        gauge(registry, "disk_free_bytes", "Room on the store's file system")(Vec::new(), free);
        gauge(registry, "disk_total_bytes", "The store's file system's size")(Vec::new(), total);
    }

    let workers = gauge(registry, "workers", "Workers' processes");
    let (warm, all) = node.workers.counts();
    workers(with(Vec::new(), "state", "warm"), warm as u64);
    workers(with(Vec::new(), "state", "in_use"), all.saturating_sub(warm) as u64);
    let most = node.workers.config.max as u64;
    gauge(registry, "workers_limit", "The most workers at once")(Vec::new(), most);

    let drained = gauge(registry, "device_drained", "1 while an admin has drained the device");
    for device in node.devices.iter() {
        let labels = with(Vec::new(), "device", device.description.index().to_string());
        drained(labels, device.hardware.is_draining.load(Ordering::SeqCst).into());
    }
    let suspended = gauge(registry, "tenant_suspended", "1 while the tenant is suspended");
    for tenant in node.access.tenants() {
        suspended(with(Vec::new(), "tenant", &tenant.name), tenant.is_suspended().into());
    }
    expiries(node, registry);
    parking(node, registry);
}

fn parking(node: &Node, registry: &mut Registry) {
    let parked = gauge(registry, "parked_bytes", "Device memory that is parked in the host's");
    let help = "Parked contexts that have work, and cannot return yet";
    let waiting = gauge(registry, "parked_contexts_waiting", help);
    let mut held_up = node.contexts.all();
    held_up.retain(|context| !context.waiting_for().is_empty());
    for device in node.devices.iter() {
        let index = device.description.index();
        let count = held_up.iter().filter(|context| Arc::ptr_eq(&context.device, device)).count();
        waiting(with(Vec::new(), "device", index.to_string()), count as u64);
        for tenant in node.access.tenants() {
            let held = device.engine.counters(Location::Device, Some(&tenant.memory));
            parked(tenant_on(&tenant.name, index), held.parked_bytes);
        }
    }
}

fn expiries(node: &Node, registry: &mut Registry) {
    let help = "When a certificate, or the last of a person's credentials, expires";
    let expiry = gauge(registry, "expiry_timestamp_seconds", help);
    for (key, second) in node.access.certificate_expiries() {
        expiry(with(Vec::new(), "kind", key), second.try_into().unwrap_or(0));
    }
    for tenant in node.access.tenants() {
        // A person who has been given a newer credential needs no reminder of the old one.
        let mut latest = BTreeMap::<String, i64>::new();
        for credential in node.access.credentials_of(&tenant) {
            let second = credential.expires.map_or(i64::MAX, |time| time.seconds);
            let known = latest.entry(credential.person).or_default();
            *known = second.max(*known);
        }
        for (person, second) in latest.into_iter().filter(|&(_, second)| second < i64::MAX) {
            let labels = with(with(Vec::new(), "kind", "credential"), "tenant", &tenant.name);
            expiry(with(labels, "person", person), second.cast_unsigned());
        }
    }
}
