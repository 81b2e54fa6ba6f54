use std::env;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use remgpu_server::{Config, Server};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

#[derive(clap::Args)]
pub struct Args {
    /// Where to listen; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:50051")]
    listen: String,
    /// Where compiled kernels are kept [default: $XDG_STATE_HOME/remgpu]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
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
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    }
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
    let server = Server::start(config)?;

    tokio::runtime::Builder::new_current_thread().enable_io().build()?.block_on(async {
        let (mut terminate, mut interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        writeln!(io::stdout(), "listening on {}", server.address())?;
        tokio::select! {
            _ = terminate.recv() => io::Result::Ok(()),
            _ = interrupt.recv() => Ok(()),
        }
    })?;
    server.stop(Duration::from_secs(args.grace.into()));
    Ok(())
}

fn default_state_dir() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
    Some(chosen.or_else(|| Some(env::home_dir()?.join(".local/state")))?.join("remgpu"))
}
