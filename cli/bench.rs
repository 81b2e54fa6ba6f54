use std::io::{self, Write};
use std::process::Command;

use anyhow::Result;
use remgpu_bench::{Plan, Row};

use crate::own_server;
use crate::target::{DeviceArgs, Target};

const FRESH_FLAG: &str = "first-local-result";

#[derive(clap::Args)]
pub struct Args {
    /// Run only the rows whose names contain this
    #[arg(default_value = "", hide_default_value = true)]
    filter: String,
    /// Print one JSON document at the end; rows still go to stderr as they are measured
    #[arg(long)]
    json: bool,
    /// The size of a large vector [default: 1GiB, or 256MiB on a CPU]
    #[arg(long, value_name = "SIZE", value_parser = vector_size)]
    vector_size: Option<usize>,
    #[command(flatten)]
    device: DeviceArgs,
    #[arg(long = FRESH_FLAG, hide = true)]
    fresh_card: Option<String>,
}

fn vector_size(text: &str) -> Result<usize, &'static str> {
    let bytes = crate::target::size(text).ok().and_then(|size| usize::try_from(size).ok());
    let is_fit = |bytes: &usize| (1..8 << 30).contains(bytes) && bytes.is_multiple_of(1 << 20);
    bytes.filter(is_fit).ok_or("give a whole number of MiB below 8 GiB, such as 64MiB")
}

pub fn run(server: &Target, args: Args) -> Result<()> {
    if let Some(uuid) = args.fresh_card {
        return Ok(writeln!(io::stdout(), "{}", remgpu_bench::first_local_result(&uuid)?)?);
    }
    let show = |row: &Row| {
        let out: &mut dyn Write = if args.json { &mut io::stderr() } else { &mut io::stdout() };
        let _ = writeln!(out, "{}", line(row));
    };
    let plan = Plan {
        endpoint: own_server::endpoint(server, &[])?,
        start_with_tls: || own_server::start(&["--warm-workers", "0"], true),
        start_with_parking: own_server::start_with_parking,
        options: args.device.options(),
        filter: args.filter.trim_end_matches('*').into(),
        vector_bytes: args.vector_size,
        fresh_process,
    };
    let report = remgpu_bench::run(&plan, &show)?;
    let summary = if args.json {
        serde_json::to_string_pretty(&report)?
    } else {
        format!("on {}", report.device)
    };
    Ok(writeln!(io::stdout(), "{summary}")?)
}

fn fresh_process() -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["bench", &format!("--{FRESH_FLAG}")]);
    Ok(command)
}

fn line(Row { name, unit, value, spread, baselines }: &Row) -> String {
    let range = spread.map(|[low, high]| format!("{low:.2} to {high:.2}")).unwrap_or_default();
    let ratios: String = baselines
        .iter()
        .map(|(name, baseline)| format!("  {:6.3}x {name} ({baseline:.2})", value / baseline))
        .collect();
    format!("{name:26} {value:9.2} {unit:7} {range:20}{ratios}")
}
