use std::io::{self, Write};

use anyhow::Result;
use remgpu_client::Blocking;
use remgpu_client::proto::v1::DrainDeviceRequest;

use crate::target::Target;

#[derive(clap::Subcommand)]
pub enum Action {
    /// End a context, by its number in `remgpu top`
    End { context: u64 },
    /// Keep new contexts and jobs off a device
    Drain {
        device: u32,
        /// End its contexts now; their jobs go back to the queue
        #[arg(long)]
        end_contexts: bool,
    },
    /// Serve a drained device again
    Undrain { device: u32 },
    /// Have the server read its tenants and certificates again
    Reload,
}

pub fn run(server: &Target, action: Action) -> Result<()> {
    let client = server.connect()?;
    let drain = |device, undo, end_contexts| {
        client.drain_device(DrainDeviceRequest { device: Some(device), undo, end_contexts }).wait()
    };
    match action {
        Action::End { context } => client.end_context(context).wait()?,
        Action::Drain { device, end_contexts } => {
            writeln!(io::stdout(), "contexts still open: {}", drain(device, false, end_contexts)?)?
        }
        Action::Undrain { device } => drop(drain(device, true, false)?),
        Action::Reload => client.reload_config().wait()?,
    }
    Ok(())
}
