//! `remgpu store`: checks and backs up a server's jobs and usage. It reads the server's own disk, so
//! it runs on the server's host, and the server may be running.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use remgpu_server::{Config, StoreReport, back_up_store, check_store};

use crate::output::size;
use crate::serve::default_state_dir;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Verify the database and every job's files, and fail if any is damaged
    Check(Source),
    /// Copy the store as it is now, and verify the copy
    Backup {
        /// A new state directory; to restore it, put its `store` folder in place of the server's
        destination: PathBuf,
        #[command(flatten)]
        source: Source,
    },
}

#[derive(clap::Args)]
pub struct Source {
    /// The server's configuration, for its state_dir
    #[arg(long, value_name = "FILE", env = "REMGPU_CONFIG")]
    config: Option<PathBuf>,
    /// The server's state directory [default: $XDG_STATE_HOME/remgpu]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
}

impl Source {
    /// The one that `remgpu serve` would use.
    fn state_dir(self) -> Result<PathBuf> {
        if let Some(state_dir) = self.state_dir {
            return Ok(state_dir);
        }
        let configured = Config::load(self.config.as_deref())?.state_dir;
        configured
            .or_else(default_state_dir)
            .context("there is no home directory; give --state-dir")
    }
}

pub fn run(action: Action) -> Result<()> {
    match action {
        Action::Check(source) => show(&check_store(&source.state_dir()?)?, "the store"),
        Action::Backup { destination, source } => {
            show(&back_up_store(&source.state_dir()?, &destination)?, "the copy was made, but it")
        }
    }
}

fn show(report: &StoreReport, subject: &str) -> Result<()> {
    let printed = print(report);
    // Damage decides the exit status, even if nobody reads the rest.
    ensure!(report.damage.is_empty(), "{subject} is damaged:\n{}", report.damage.join("\n"));
    Ok(printed?)
}

fn print(report: &StoreReport) -> io::Result<()> {
    let StoreReport { format, jobs, file_bytes, damage, unclaimed, .. } = report;
    let verdict = match format {
        _ if !damage.is_empty() => "damaged",
        1 => "no damage found, but this format has no checksums",
        _ => "no damage",
    };
    let mut out = io::stdout();
    writeln!(out, "format {format}, {jobs} jobs, {} in files: {verdict}", size(Some(*file_bytes)))?;
    for name in unclaimed {
        writeln!(out, "store/{name} belongs to no job in the database, and is left alone")?;
    }
    Ok(())
}
