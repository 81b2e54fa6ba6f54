//! Devices and platforms, as they are at this moment.

use remgpu_engine::Location;
use remgpu_proto::v1;

use crate::describe::device::telemetry;
use crate::device::ServedDevice;
use crate::node::Node;

/// With its free memory and telemetry. May block.
pub fn current(node: &Node, device: &ServedDevice) -> v1::Device {
    let free = free_bytes(node, device);
    v1::Device {
        free_memory_bytes: free,
        available_memory_bytes: free
            .map(|free| free.saturating_sub(device.engine.promised_bytes())),
        telemetry: device.engine.telemetry().map(telemetry),
        draining: device.check_not_draining().is_err() || node.contexts.deadline().is_some(),
        node: Some(node.identity.clone()),
        ..device.description.clone()
    }
}

pub fn platforms(node: &Node) -> Vec<v1::Platform> {
    let mut platforms = Vec::<v1::Platform>::new();
    for device in node.devices.iter() {
        let remgpu_engine::Platform { name, vendor, version, profile, extensions } =
            device.engine.description().platform.clone();
        let backend = device.description.backend;
        let index = device.description.index();
        match platforms.iter_mut().find(|known| {
            (&known.name, &known.version, known.backend) == (&name, &version, backend)
        }) {
            Some(known) => known.devices.push(index),
            None => platforms.push(v1::Platform {
                name,
                backend,
                vendor,
                version,
                profile,
                extensions,
                devices: vec![index],
            }),
        }
    }
    platforms
}

pub fn summary(node: &Node, devices: &[v1::Device]) -> String {
    let v1::Node { name, address, .. } = &node.identity;
    let mut lines = vec![format!("remgpu {} on {name} ({address})", env!("CARGO_PKG_VERSION"))];
    for device in devices {
        let v1::Device { name, platform, toolkit, compute_capability: capability, .. } = device;
        let now = device.telemetry.unwrap_or_default();
        let facts = [
            Some(format!("{} MiB", device.total_memory_bytes >> 20)),
            device.free_memory_bytes.map(|free| format!("{} MiB free", free >> 20)),
            device
                .properties
                .as_ref()
                .and_then(|all| all.max_compute_units)
                .map(|units| format!("{units} compute units")),
            (!capability.is_empty()).then(|| format!("compute capability {capability}")),
            (!device.supports_double()).then(|| "no float64".into()),
            now.utilization_percent.map(|load| format!("{load}% busy")),
            now.temperature_celsius.map(|degrees| format!("{degrees} C")),
            now.power_watts.map(|watts| format!("{watts:.0} W")),
            now.ecc_enabled.map(|is_on| format!("ECC {}", if is_on { "on" } else { "off" })),
            (device.hardware != device.index)
                .then(|| format!("the same hardware as [{}]", device.hardware())),
        ];
        lines.push(format!("[{}] {name}\n    {platform}: {toolkit}", device.index()));
        lines.push(format!("    {}", facts.into_iter().flatten().collect::<Vec<_>>().join(", ")));
    }
    lines.join("\n")
}

/// OpenCL cannot tell a card's free memory, but CUDA on the same card can. May block.
pub fn free_bytes(node: &Node, device: &ServedDevice) -> Option<u64> {
    let mut twins = node.devices.iter().filter(|other| other.is_same_hardware(device));
    twins.find_map(|twin| twin.engine.memory(Location::Device).ok()?.0)
}
