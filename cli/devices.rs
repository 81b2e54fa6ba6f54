use anyhow::Result;
use indicatif::BinaryBytes;
use remgpu_client::Blocking;

use crate::{output, target};

#[derive(clap::Args)]
pub struct Args {
    /// Print ListDevicesResponse as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(server: Option<&str>, args: Args) -> Result<()> {
    let listing = target::connect(server)?.devices().wait()?;
    if args.json {
        return output::message_as_json("ListDevicesResponse", &listing);
    }
    let size =
        |bytes: Option<u64>| bytes.map_or("-".into(), |bytes| BinaryBytes(bytes).to_string());
    let rows = listing.devices.into_iter().map(|device| {
        [
            device.index().to_string(),
            format!("{:?}", device.backend()).to_lowercase(),
            device.name,
            size(device.free_memory_bytes),
            size(Some(device.total_memory_bytes)),
            device.toolkit,
            device.capabilities.join(" "),
        ]
    });
    output::table(["INDEX", "BACKEND", "NAME", "FREE", "TOTAL", "TOOLKIT", "CAPABILITIES"], rows)
}
