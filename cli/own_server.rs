//! A server for one command, in a process of its own and with temporary state.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use tempfile::TempDir;

/// Tells `serve` to die with the command that started it.
pub const PARENT_FLAG: &str = "exit-with-parent";

struct OwnServer {
    process: Child,
    _state: TempDir,
}

impl Drop for OwnServer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Runs `work` on the named server or, if there is none, on a new one.
pub fn with_server<T>(named: Option<&str>, work: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    if let Some(url) = named {
        return work(url);
    }
    let state = tempfile::tempdir().context("cannot make a temporary directory")?;
    let process = Command::new(std::env::current_exe()?)
        .args(["serve", "--listen", "127.0.0.1:0", &format!("--{PARENT_FLAG}"), "--state-dir"])
        .arg(state.path())
        .env("RUST_LOG", std::env::var("RUST_LOG").as_deref().unwrap_or("warn"))
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot start a server")?;
    let (mut server, mut line) = (OwnServer { process, _state: state }, String::new());
    BufReader::new(server.process.stdout.as_mut().context("the server has no stdout")?)
        .read_line(&mut line)?;
    let address = line.trim().strip_prefix("listening on ").context("the server did not start")?;
    work(&format!("http://{address}"))
}
