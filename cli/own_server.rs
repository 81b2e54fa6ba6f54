//! A server for one command, in a process of its own and with temporary state.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use remgpu_client::Credentials;
use remgpu_server::{hash_token, new_token};
use tempfile::TempDir;

use crate::target::Target;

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

/// Where a command's work goes.
pub struct Venue {
    pub url: String,
    pub credentials: Credentials,
    /// A server of its own also has a tenant with three times the weight.
    pub heavy_tenant: Option<Credentials>,
}

/// Runs `work` on the named server or, if there is none, on a new one with these further flags.
pub fn with_server<T>(
    target: &Target,
    flags: &[&str],
    work: impl FnOnce(Venue) -> Result<T>,
) -> Result<T> {
    if let Some(url) = target.named() {
        return work(Venue {
            url: url.into(),
            credentials: target.credentials()?,
            heavy_tenant: None,
        });
    }
    let state = tempfile::tempdir().context("cannot make a temporary directory")?;
    let (tokens, config) = ([new_token()?, new_token()?], state.path().join("remgpu.toml"));
    let [light, heavy] = tokens.each_ref().map(|token| hash_token(token));
    fs::write(
        &config,
        format!(
            "state_dir = '.'\n[tenants]\nlight.tokens = ['{light}']\nheavy = {{ tokens = ['{heavy}'], weight = 3 }}"
        ),
    )?;
    let process = Command::new(std::env::current_exe()?)
        .args(["serve", "--listen", "127.0.0.1:0", &format!("--{PARENT_FLAG}"), "--config"])
        .arg(config)
        .args(flags)
        .env("RUST_LOG", std::env::var("RUST_LOG").as_deref().unwrap_or("warn"))
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot start a server")?;
    let (mut server, mut line) = (OwnServer { process, _state: state }, String::new());
    BufReader::new(server.process.stdout.as_mut().context("the server has no stdout")?)
        .read_line(&mut line)?;
    let address = line.trim().strip_prefix("listening on ").context("the server did not start")?;
    let [credentials, heavy] = tokens.map(|token| Credentials::default().token(token));
    work(Venue { url: format!("http://{address}"), credentials, heavy_tenant: Some(heavy) })
}
