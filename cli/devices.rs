//! `remgpu devices`: the devices and platforms of a server or a pool.

use std::io::{self, Write};

use anyhow::Result;
use remgpu_client::proto::v1;
use remgpu_client::{Backend, Blocking, DeviceFilter, DeviceType};
use serde_json::Value;

use crate::output::{self, size, word};
use crate::target::Target;

#[derive(clap::Args)]
pub struct Args {
    /// Print ListDevicesResponse, or ListPlatformsResponse, as JSON
    #[arg(long)]
    json: bool,
    /// Only devices of the platform with this name
    #[arg(long, value_name = "NAME")]
    platform: Option<String>,
    /// Only devices of this backend
    #[arg(long, value_parser = ["cuda", "opencl", "cpu"])]
    backend: Option<String>,
    /// Only devices of this type
    #[arg(long = "type", value_name = "TYPE", value_parser = ["gpu", "cpu", "accelerator"])]
    device_type: Option<String>,
    /// Print every property of each device
    #[arg(long, conflicts_with = "json")]
    properties: bool,
    /// List the platforms instead
    #[arg(long, conflicts_with_all = ["platform", "backend", "device_type", "properties"])]
    platforms: bool,
    /// Print a short account of the server and its devices instead
    #[arg(long, conflicts_with_all = ["platform", "backend", "device_type", "properties", "platforms", "json"])]
    summary: bool,
}

pub fn run(server: &Target, args: Args) -> Result<()> {
    let client = server.connect()?;
    if args.summary {
        return Ok(writeln!(io::stdout(), "{}", client.summary().wait()?)?);
    }
    if args.platforms {
        let listing = client.platforms().wait()?;
        return if args.json {
            output::message_as_json("ListPlatformsResponse", &listing)
        } else {
            platforms(listing.platforms)
        };
    }
    let filter = DeviceFilter::default()
        .platform(args.platform.unwrap_or_default())
        .backend(
            output::named("BACKEND", &args.backend.unwrap_or_default(), Backend::from_str_name)
                .unwrap_or_default(),
        )
        .device_type(
            output::named(
                "DEVICE_TYPE",
                &args.device_type.unwrap_or_default(),
                DeviceType::from_str_name,
            )
            .unwrap_or_default(),
        );
    let listing = client.devices_matching(filter).wait()?;
    match (args.json, args.properties) {
        (true, _) => output::message_as_json("ListDevicesResponse", &listing),
        (_, true) => properties(&listing),
        _ => devices(listing),
    }
}

fn devices(listing: v1::ListDevicesResponse) -> Result<()> {
    if listing.node.is_none() {
        return pool(listing.devices);
    }
    let rows = listing.devices.into_iter().map(|device| {
        [
            device.index().to_string(),
            word(device.backend()),
            word(device.r#type()),
            device.hardware().to_string(),
            device.name,
            size(device.free_memory_bytes),
            size(Some(device.total_memory_bytes)),
            device.capabilities.join(" "),
        ]
    });
    output::table(
        ["INDEX", "BACKEND", "TYPE", "HARDWARE", "NAME", "FREE", "TOTAL", "CAPABILITIES"],
        rows,
    )
}

fn pool(devices: Vec<v1::Device>) -> Result<()> {
    let rows = devices.into_iter().map(|device| {
        [
            device.node.clone().unwrap_or_default().address,
            device.index().to_string(),
            word(device.backend()),
            device.name,
            size(device.available_memory_bytes),
            size(Some(device.total_memory_bytes)),
            if device.draining { "draining" } else { "serving" }.into(),
        ]
    });
    output::table(["NODE", "INDEX", "BACKEND", "NAME", "AVAILABLE", "TOTAL", "STATE"], rows)
}

fn platforms(platforms: Vec<v1::Platform>) -> Result<()> {
    let rows = platforms.into_iter().map(|platform| {
        let devices: Vec<_> = platform.devices.iter().map(u32::to_string).collect();
        [
            word(platform.backend()),
            platform.name,
            platform.vendor,
            devices.join(" "),
            platform.version,
        ]
    });
    output::table(["BACKEND", "NAME", "VENDOR", "DEVICES", "VERSION"], rows)
}

fn properties(listing: &v1::ListDevicesResponse) -> Result<()> {
    fn text(value: &Value) -> String {
        match value {
            Value::String(text) => text.clone(),
            Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(" "),
            // JSON leaves out the flags that are off.
            Value::Object(flags) => flags.keys().cloned().collect::<Vec<_>>().join(" "),
            other => other.to_string(),
        }
    }
    let mut rows = Vec::new();
    for device in &listing.devices {
        // In a pool, an index alone names no device.
        let name = match (&listing.node, &device.node) {
            (None, Some(node)) => format!("{}/{}", node.address, device.index()),
            _ => device.index().to_string(),
        };
        let fields = serde_json::to_value(output::reflect("Device", device)?)?;
        let all = ["properties", "cuda", "telemetry"]
            .into_iter()
            .filter_map(|group| fields[group].as_object());
        rows.extend(
            all.flatten().map(|(property, value)| [name.clone(), property.clone(), text(value)]),
        );
    }
    output::table(["DEVICE", "PROPERTY", "VALUE"], rows.into_iter())
}
