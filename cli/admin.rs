//! `remgpu admin`: ending contexts, draining devices and reloading.

use std::io::{self, Write};

use anyhow::Result;
use remgpu_client::Blocking;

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
    match action {
        Action::End { context } => client.end_context(context).wait()?,
        Action::Drain { device, end_contexts } => {
            let open = if end_contexts {
                client.drain_device_and_end_contexts(device).wait()?
            } else {
                client.drain_device(device).wait()?
            };
            writeln!(io::stdout(), "contexts still open: {open}")?
        }
        Action::Undrain { device } => drop(client.undrain_device(device).wait()?),
        Action::Reload => {
            client.reload_config().wait()?;
            for warning in client.server_info().wait()?.config_warnings {
                eprintln!("warning: {warning}");
            }
        }
    }
    Ok(())
}
