//! `remgpu admin`: stopping tenants, ending contexts, draining devices and reloading.

mod listings;

use anyhow::{Result, ensure};
use remgpu_client::{Blocking, Client, Drain, Suspension};

use crate::output;
use crate::target::{Target, noting_absences};

#[derive(clap::Subcommand)]
pub enum Action {
    /// End a context, by its number in `remgpu top`; each node of a pool has its own numbers
    End { context: u64 },
    /// End a tenant's contexts, hold its jobs and refuse new ones, also after a restart
    Suspend {
        tenant: String,
        /// What its calls are told
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        /// Let its open contexts go on
        #[arg(long)]
        keep_contexts: bool,
        /// Free its published buffers too
        #[arg(long)]
        delete_published: bool,
    },
    /// Let a suspended tenant work again
    Resume { tenant: String },
    /// Keep new contexts and jobs off a device
    Drain {
        device: u32,
        /// End its contexts now; their jobs go back to the queue
        #[arg(long)]
        end_contexts: bool,
        /// Keep it drained after a restart
        #[arg(long)]
        persist: bool,
    },
    /// Serve a drained device again
    Undrain { device: u32 },
    /// Have the server read its tenants and certificates again
    Reload,
    /// List credentials, with their expiry and last use
    Credentials,
    /// Show who did what, and from where
    Audit(listings::AuditArgs),
}

pub fn run(server: &Target, action: Action) -> Result<()> {
    let client = server.connect()?;
    match action {
        Action::End { context } => Ok(client.end_context(context).wait()?),
        Action::Suspend { tenant, reason, keep_contexts, delete_published } => {
            let suspension = Suspension::from(&*tenant)
                .reason(reason.unwrap_or_default())
                .keep_contexts(keep_contexts)
                .delete_published(delete_published);
            on_each_node(&client, |node, name| {
                let ended = node.suspend_tenant(suspension.clone()).wait()?;
                say(name, &format!("{tenant} is suspended; contexts ended: {ended}"))
            })
        }
        Action::Resume { tenant } => on_each_node(&client, |node, name| {
            let was_suspended = node.resume_tenant(&tenant).wait()?;
            let outcome = if was_suspended { "may work again" } else { "was not suspended" };
            say(name, &format!("{tenant} {outcome}"))
        }),
        Action::Drain { device, end_contexts, persist } => on_each_node(&client, |node, name| {
            let drain = Drain::device(device).end_contexts(end_contexts).persist(persist);
            say(name, &format!("contexts still open: {}", node.drain(drain).wait()?))
        }),
        Action::Undrain { device } => {
            on_each_node(&client, |node, _| Ok(node.undrain_device(device).wait().map(drop)?))
        }
        Action::Reload => on_each_node(&client, |node, name| {
            node.reload_config().wait()?;
            for warning in node.server_info().wait()?.config_warnings {
                eprintln!("warning: {}", about(name, &warning));
            }
            Ok(())
        }),
        Action::Credentials => listings::credentials(&client),
        Action::Audit(args) => listings::audit(&client, args),
    }
}

/// Acts on every node that answers, and then fails if any was away or refused. `act` gets the node's
/// name only in a pool.
fn on_each_node(
    client: &Client,
    mut act: impl FnMut(&Client, Option<&str>) -> Result<()>,
) -> Result<()> {
    let (nodes, absent) = noting_absences(client, |client| client.nodes().wait());
    let nodes = nodes?;
    if let ([only], []) = (&nodes[..], &absent[..]) {
        return act(only, None);
    }
    let mut failures: Vec<_> = absent.iter().map(ToString::to_string).collect();
    for node in &nodes {
        if let Err(error) = act(node, Some(&node.url())) {
            failures.push(format!("{}: {error:#}", node.url()));
        }
    }
    let (failed, all) = (failures.len(), nodes.len() + absent.len());
    ensure!(failed == 0, "it failed on {failed} of {all} nodes:\n  {}", failures.join("\n  "));
    Ok(())
}

fn about(node: Option<&str>, text: &str) -> String {
    node.map_or_else(|| text.into(), |node| format!("{node}: {text}"))
}

/// The other nodes must be reached even if nobody reads this.
fn say(node: Option<&str>, text: &str) -> Result<()> {
    Ok(output::mention(about(node, text))?)
}
