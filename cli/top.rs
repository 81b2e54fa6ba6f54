//! `remgpu top`: the devices, tenants and contexts of each node, as they are now.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, IsTerminal, Write};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use remgpu_client::proto::v1;
use remgpu_client::{Blocking, Client};

use crate::output::{self, labels, size};
use crate::target::{self, Target, noting_absences};

const FIRST_SAMPLE: Duration = Duration::from_millis(250);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(clap::Args)]
pub struct Args {
    /// Print once and exit, as when the output is not a terminal
    #[arg(long)]
    once: bool,
    /// Seconds between updates
    #[arg(long, value_name = "S", default_value = "2", value_parser = target::seconds)]
    interval: Duration,
}

/// One node at one moment.
struct Sample {
    taken: Instant,
    devices: Vec<v1::Device>,
    tenants: Vec<v1::Tenant>,
    contexts: v1::ListContextsResponse,
}

/// Each node's sample, or why it has none, by its URL.
type Samples = BTreeMap<String, remgpu_client::Result<Sample>>;

fn sample(node: &Client) -> remgpu_client::Result<Sample> {
    Ok(Sample {
        devices: node.devices().wait()?.devices,
        tenants: node.tenants().wait()?.tenants,
        contexts: node.contexts().wait()?,
        taken: Instant::now(),
    })
}

/// Asks for the nodes each time, as a pool's may die and come back.
fn sample_all(client: &Client) -> remgpu_client::Result<Samples> {
    let (nodes, absent) = noting_absences(client, |client| client.nodes().wait());
    let mut samples: Samples = nodes?.iter().map(|node| (node.url(), sample(node))).collect();
    samples.extend(absent.iter().map(|node| (node.url().into(), Err(node.error().clone()))));
    Ok(samples)
}

pub fn run(server: &Target, args: Args) -> Result<()> {
    let client = server.connect()?;
    let is_live = !args.once && io::stdout().is_terminal();
    let mut earlier = sample_all(&client)?;
    let mut pause = FIRST_SAMPLE;
    loop {
        thread::sleep(pause);
        let latest = sample_all(&client)?;
        write!(io::stdout(), "{}", if is_live { CLEAR_SCREEN } else { "" })?;
        let is_pool = latest.len() > 1;
        for (url, now) in &latest {
            match now {
                Err(error) if is_pool => writeln!(io::stdout(), "\n== {url} is left out: {error}")?,
                Err(error) => return Err(error.clone().into()),
                Ok(now) => {
                    if is_pool {
                        writeln!(io::stdout(), "\n== {url}")?;
                    }
                    // A node that has only just come has no load to show yet.
                    let before = earlier.get(url).and_then(|before| before.as_ref().ok());
                    print_devices(&now.devices)?;
                    print_tenants(before.unwrap_or(now), now)?;
                    print_contexts(before.unwrap_or(now), now)?;
                }
            }
        }
        if !is_live {
            return Ok(());
        }
        earlier = latest;
        pause = args.interval.max(FIRST_SAMPLE);
    }
}

/// Device time as a part of the time between two samples.
fn load(seconds: f64, before: &Sample, now: &Sample) -> String {
    let elapsed = now.taken - before.taken;
    if elapsed.is_zero() {
        return "-".into();
    }
    format!("{:.0}%", 100.0 * seconds.max(0.0) / elapsed.as_secs_f64())
}

fn print_devices(devices: &[v1::Device]) -> Result<()> {
    let row = |device: &v1::Device| {
        let busy = device
            .telemetry
            .and_then(|now| now.utilization_percent)
            .map_or("-".into(), |percent| format!("{percent}%"));
        let state = if device.draining { "draining" } else { "serving" };
        let name = format!("{} ({})", device.name, output::word(device.backend()));
        [
            device.index().to_string(),
            name,
            busy,
            size(device.free_memory_bytes),
            size(Some(device.total_memory_bytes)),
            state.into(),
        ]
    };
    output::table(["DEVICE", "NAME", "BUSY", "FREE", "TOTAL", "STATE"], devices.iter().map(row))
}

fn print_tenants(before: &Sample, now: &Sample) -> Result<()> {
    let row = |tenant: &v1::Tenant| {
        let quota = |name: &str, show: fn(u64) -> String| {
            let found =
                tenant.quotas.iter().find(|quota| quota.name == name).cloned().unwrap_or_default();
            found.limit.map_or_else(
                || show(found.used),
                |limit| format!("{} of {}", show(found.used), show(limit)),
            )
        };
        let earlier =
            before.tenants.iter().find(|earlier| earlier.name == tenant.name).unwrap_or(tenant);
        [
            match (tenant.removed, &tenant.suspension_reason) {
                (true, _) => format!("{} (removed)", tenant.name),
                (false, Some(_)) => format!("{} (suspended)", tenant.name),
                (false, None) => tenant.name.clone(),
            },
            tenant.weight.to_string(),
            load(tenant.device_seconds - earlier.device_seconds, before, now),
            format!("{:.1} s", tenant.device_seconds),
            quota("device_memory", |bytes| size(Some(bytes))),
            quota("contexts", |count| count.to_string()),
            format!("{} running, {} queued", tenant.running_jobs, tenant.queued_jobs),
            quota("job_data", |bytes| size(Some(bytes))),
        ]
    };
    writeln!(io::stdout())?;
    output::table(
        ["TENANT", "WEIGHT", "LOAD", "DEVICE TIME", "MEMORY", "CONTEXTS", "JOBS", "JOB DATA"],
        now.tenants.iter().map(row),
    )
}

fn state(context: &v1::ContextInfo) -> String {
    let unused = Duration::try_from_secs_f64(context.unused_seconds).unwrap_or_default();
    match (&*context.waiting_for, context.parked_bytes) {
        ("", 0) if unused < Duration::from_secs(1) => "in use".into(),
        ("", 0) => format!("idle {:#}", indicatif::HumanDuration(unused)),
        ("", _) => "parked".into(),
        (why, _) => format!("parked, waits for {why}"),
    }
}

fn print_contexts(before: &Sample, now: &Sample) -> Result<()> {
    let earlier: HashMap<_, _> = before
        .contexts
        .contexts
        .iter()
        .map(|context| (context.number, context.device_seconds))
        .collect();
    let recent = |context: &v1::ContextInfo| {
        context.device_seconds - earlier.get(&context.number).unwrap_or(&0.0)
    };
    let mut busiest: Vec<_> = now.contexts.contexts.iter().collect();
    busiest.sort_by(|a, b| recent(b).total_cmp(&recent(a)));
    let row = |context: &v1::ContextInfo| {
        [
            context.number.to_string(),
            context.tenant.clone(),
            context.device().to_string(),
            if context.isolated { "isolated" } else { "shared" }.into(),
            load(recent(context), before, now),
            format!("{:.1} s", context.device_seconds),
            size(Some(context.device_bytes)),
            state(context),
            if context.job.is_empty() { "-".into() } else { context.job.clone() },
            labels(&context.labels),
        ]
    };
    writeln!(io::stdout())?;
    output::table(
        [
            "CONTEXT",
            "TENANT",
            "DEVICE",
            "KIND",
            "LOAD",
            "DEVICE TIME",
            "MEMORY",
            "STATE",
            "JOB",
            "LABELS",
        ],
        busiest.into_iter().map(row),
    )?;
    if now.contexts.omitted > 0 {
        writeln!(io::stdout(), "and {} more", now.contexts.omitted)?;
    }
    Ok(())
}
