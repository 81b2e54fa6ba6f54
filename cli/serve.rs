//! `remgpu serve`: runs a server until a signal stops it.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use nix::sys::signal::{SigSet, Signal, kill};
use nix::unistd::Pid;
use remgpu_server::{Config, DevicePattern, Server};
use tracing_subscriber::EnvFilter;

pub const WORKER_COMMAND: &str = "worker";
/// How long past its grace period a server that has lost a device may take to stop.
const LAST_CALLS: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Args {
    /// Tenants and other settings; `remgpu config example` prints one. Flags override it
    #[arg(long, value_name = "FILE", env = "REMGPU_CONFIG")]
    config: Option<PathBuf>,
    /// Where to listen; port 0 picks a free one [default: 127.0.0.1:50051]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// The address that replies give as this server's [default: where it listens]
    #[arg(long, value_name = "HOST:PORT")]
    advertise: Option<String>,
    /// Serve /metrics, /livez and /readyz here, in plain HTTP and without credentials
    #[arg(long, value_name = "ADDR")]
    metrics_listen: Option<String>,
    /// Send traces to this collector, by OTLP over gRPC
    #[arg(long, value_name = "URL")]
    otlp_endpoint: Option<String>,
    /// Listen on this Unix socket too
    #[arg(long, value_name = "PATH")]
    unix_socket: Option<PathBuf>,
    /// Listen beyond loopback although there are no tenants
    #[arg(long)]
    allow_anonymous: bool,
    /// Take tokens from beyond loopback although there is no TLS
    #[arg(long)]
    allow_plaintext_tokens: bool,
    /// Where jobs, usage and compiled kernels are kept [default: $XDG_STATE_HOME/remgpu]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// Keep compiled CUDA kernels here, apart from the state; servers may share it
    #[arg(long, value_name = "DIR")]
    kernel_cache: Option<PathBuf>,
    /// Serve only these: a list such as cuda:0,cuda:2,cpu [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    devices: Vec<DevicePattern>,
    /// Refuse to start without a GPU
    #[arg(long)]
    require_gpu: bool,
    /// The most host memory for buffers, such as 64GiB [default: 3/4 of the host's or the cgroup's]
    #[arg(long, value_name = "SIZE", value_parser = crate::target::size)]
    host_memory: Option<u64>,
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
    let signals = SigSet::from_iter([Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP]);
    signals.thread_block()?;

    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("info"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr);
    // A full or closed log pipe must not take a serving thread down with it.
    let logs = logs.log_internal_errors(false);
    match args.log_format {
        LogFormat::Text => logs.with_target(false).with_ansi(io::stderr().is_terminal()).init(),
        LogFormat::Json => logs.json().flatten_event(true).init(),
    }

    let grace = Duration::from_secs(args.grace.into());
    let reloads = args.config.is_some();
    let server = Server::start(configure(args)?)?;
    writeln!(io::stdout(), "listening on {}", server.address())?;
    let (report, loss) = mpsc::channel();
    server.when_device_is_lost(move |cause| {
        let _ = (report.send(cause), kill(Pid::this(), Signal::SIGTERM));
        // Stopping calls the driver, which may now hang.
        thread::spawn(move || {
            thread::sleep(grace + LAST_CALLS);
            std::process::abort()
        });
    });
    // With no file to read again, a hang-up means what it always did.
    while signals.wait()? == Signal::SIGHUP && reloads {
        // The server logs the outcome.
        let _ = server.reload();
    }
    server.stop(grace);
    loss.try_recv().map_or(Ok(()), |cause| Err(anyhow!(cause)))
}

fn configure(args: Args) -> Result<Config> {
    let mut config = Config::load(args.config.as_deref())?;
    config.listen = args.listen.unwrap_or(config.listen);
    config.advertise = args.advertise.or(config.advertise);
    config.telemetry.metrics_listen = args.metrics_listen.or(config.telemetry.metrics_listen);
    config.telemetry.otlp_endpoint = args.otlp_endpoint.or(config.telemetry.otlp_endpoint);
    config.unix_socket = args.unix_socket.or(config.unix_socket);
    config.allow_anonymous = args.allow_anonymous;
    config.allow_plaintext_tokens = args.allow_plaintext_tokens;
    let state_dir = args.state_dir.or(config.state_dir).or_else(default_state_dir);
    config.state_dir =
        Some(state_dir.context("there is no home directory to keep jobs in; give --state-dir")?);
    config.kernel_cache = args.kernel_cache.or(config.kernel_cache);
    if !args.devices.is_empty() {
        config.devices = args.devices;
    }
    config.require_gpu |= args.require_gpu;
    config.host_memory = args.host_memory.or(config.host_memory);
    // This very file, even once an upgrade has replaced it on disk.
    config.workers.command = vec!["/proc/self/exe".into(), WORKER_COMMAND.into()];
    config.workers.warm = args.warm_workers.unwrap_or(config.workers.warm);
    config.workers.max = args.max_workers.unwrap_or(config.workers.max);
    config.workers.allow_unsandboxed |= args.allow_unsandboxed_workers;
    Ok(config)
}

pub fn default_state_dir() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
    Some(chosen.or_else(|| Some(env::home_dir()?.join(".local/state")))?.join("remgpu"))
}
