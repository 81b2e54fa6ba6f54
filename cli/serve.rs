use std::env;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use nix::sys::signal::{SigSet, Signal};
use remgpu_server::{Config, DevicePattern, Server};
use tracing_subscriber::EnvFilter;

pub const WORKER_COMMAND: &str = "worker";

#[derive(clap::Args)]
pub struct Args {
    /// Where to listen; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:50051")]
    listen: String,
    /// Where compiled kernels are kept [default: $XDG_STATE_HOME/remgpu]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// Serve only these: a list such as cuda:0,cuda:2,cpu [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    devices: Vec<DevicePattern>,
    /// Refuse to start without a GPU
    #[arg(long)]
    require_gpu: bool,
    /// The most host memory for buffers [default: 3/4 of the host's or the cgroup's]
    #[arg(long, value_name = "MIB")]
    host_memory_mib: Option<u32>,
    /// Workers kept ready for isolated contexts, on each device [default: 1]
    #[arg(long, value_name = "N")]
    warm_workers: Option<usize>,
    /// The most workers at once; 0 refuses isolated contexts [default: 16]
    #[arg(long, value_name = "N")]
    max_workers: Option<usize>,
    /// Run clients' kernels even where this host cannot sandbox them
    #[arg(long)]
    allow_unsandboxed_workers: bool,
    /// How long connected clients get to finish after SIGTERM
    #[arg(long, value_name = "SECONDS", default_value_t = 5)]
    grace: u32,
    /// The form of the logs on stderr; RUST_LOG sets their level
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    #[arg(long = crate::own_server::PARENT_FLAG, hide = true)]
    exit_with_parent: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

pub fn run(args: Args) -> Result<()> {
    if args.exit_with_parent {
        nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
    }
    // Blocked before any thread starts, and not handled: OpenCL drivers install handlers of their
    // own that end the process at once.
    let stop_signals = SigSet::from_iter([Signal::SIGTERM, Signal::SIGINT]);
    stop_signals.thread_block()?;

    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("info"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr);
    // A full or closed log pipe must not take a serving thread down with it.
    let logs = logs.log_internal_errors(false);
    match args.log_format {
        LogFormat::Text => logs.with_target(false).with_ansi(io::stderr().is_terminal()).init(),
        LogFormat::Json => logs.json().flatten_event(true).init(),
    }

    let mut config = Config::default();
    config.listen = args.listen;
    config.state_dir = args.state_dir.or_else(default_state_dir);
    config.devices = args.devices;
    config.require_gpu = args.require_gpu;
    config.host_memory_bytes = args.host_memory_mib.map(|mib| u64::from(mib) << 20);
    // This very file, even once an upgrade has replaced it on disk.
    config.workers.command = vec!["/proc/self/exe".into(), WORKER_COMMAND.into()];
    config.workers.warm = args.warm_workers.unwrap_or(config.workers.warm);
    config.workers.max = args.max_workers.unwrap_or(config.workers.max);
    config.workers.allow_unsandboxed = args.allow_unsandboxed_workers;
    let server = Server::start(config)?;

    writeln!(io::stdout(), "listening on {}", server.address())?;
    stop_signals.wait()?;
    server.stop(Duration::from_secs(args.grace.into()));
    Ok(())
}

fn default_state_dir() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
    Some(chosen.or_else(|| Some(env::home_dir()?.join(".local/state")))?.join("remgpu"))
}
