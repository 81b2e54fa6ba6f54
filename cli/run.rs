//! `remgpu run`: starts a program whose GPU calls go to a server.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context as _, Result};
use remgpu_dropin::Launch;

use crate::target::{self, Target};

#[derive(clap::Args)]
pub struct Args {
    /// An INDEX from `remgpu devices`, several with commas, or all [default: the GPU with the most room]
    #[arg(long)]
    device: Option<String>,
    /// What to count the use under; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = target::label)]
    label: Vec<(String, String)>,
    /// End with the calls, bytes, round trips and waiting of each CUDA function
    #[arg(long)]
    stats: bool,
    /// The program, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

/// The program takes this process's place, so its signals and its exit status need no passing on.
pub fn run(server: &Target, args: Args) -> Result<()> {
    let binary = env::current_exe()?;
    let beside = binary.parent().context("this program is in no directory")?;
    let launch = Launch {
        directories: vec![beside.into(), beside.with_file_name("lib").join("remgpu")],
        devices: args.device,
        labels: args.label,
        wants_stats: args.stats,
    };
    let (program, arguments) = args.command.split_first().context("name a program")?;
    let mut command = Command::new(program);
    command.args(arguments).envs(launch.environment()?);
    server.pass_to(&mut command)?;
    Err(command.exec()).with_context(|| format!("cannot run {}", program.display()))
}
