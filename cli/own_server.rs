//! A server for one command, in a process of its own and with temporary state.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::net::SocketAddr;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use remgpu_bench::{Endpoint, OwnServer};
use remgpu_client::Credentials;
use remgpu_server::{hash_token, new_token};
use tempfile::TempDir;

use crate::target::Target;

/// Tells `serve` to die with the command that started it.
pub const PARENT_FLAG: &str = "exit-with-parent";

struct Running {
    process: Child,
    _state: TempDir,
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// The named server or, if there is none, a new one with these further flags.
pub fn endpoint(target: &Target, flags: &[&str]) -> Result<Endpoint> {
    match target.named() {
        Some(url) => {
            Ok(Endpoint { url: url.into(), credentials: target.credentials()?, own: None })
        }
        None => start(flags, false),
    }
}

pub fn start_with_parking(served_bytes: u64) -> Result<Endpoint> {
    let settings = format!(
        "max_device_memory = {served_bytes}\nparking = {{ enabled = true, idle_seconds = 0.1 }}\n"
    );
    start_with(&settings, &["--warm-workers", "0"], false)
}

pub fn start(flags: &[&str], has_tls: bool) -> Result<Endpoint> {
    start_with("", flags, has_tls)
}

/// `settings` are the first lines of its configuration.
fn start_with(settings: &str, flags: &[&str], has_tls: bool) -> Result<Endpoint> {
    let state = tempfile::tempdir().context("cannot make a temporary directory")?;
    let tokens = [new_token()?, new_token()?];
    let path = |name| state.path().join(name);
    let [light, heavy] = tokens.each_ref().map(|token| hash_token(token));
    // A socket's path is limited, and a temporary directory's own may use it up.
    let socket = Some(path("socket")).filter(|socket| SocketAddr::from_pathname(socket).is_ok());
    let mut config = format!(
        "{settings}state_dir = '.'\n[tenants]\nlight.tokens = ['{light}']\nheavy = {{ tokens = ['{heavy}'], weight = 3 }}\n"
    );
    let mut trust = Credentials::default();
    if has_tls {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()])?;
        fs::write(path("server.pem"), made.cert.pem())
            .and(fs::write(path("server.key"), made.signing_key.serialize_pem()))?;
        config += "[tls]\ncertificate = 'server.pem'\nkey = 'server.key'\n";
        trust = trust.authority(made.cert.pem());
    }
    fs::write(path("remgpu.toml"), config)?;
    let mut command = Command::new(std::env::current_exe()?);
    // Those would be another server's settings, such as its state and its sockets.
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"REMGPU__"))
    {
        command.env_remove(name);
    }
    let process = command
        .args(["serve", "--listen", "127.0.0.1:0", &format!("--{PARENT_FLAG}"), "--config"])
        .arg(path("remgpu.toml"))
        .args(socket.iter().flat_map(|socket| ["--unix-socket".as_ref(), socket.as_os_str()]))
        .args(flags)
        .env("RUST_LOG", std::env::var("RUST_LOG").as_deref().unwrap_or("warn"))
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot start a server")?;
    let pid = process.id();
    let mut server = Running { process, _state: state };
    let mut line = String::new();
    BufReader::new(server.process.stdout.as_mut().context("the server has no stdout")?)
        .read_line(&mut line)?;
    let address = line.trim().strip_prefix("listening on ").context("the server did not start")?;
    let [credentials, heavy_tenant] = tokens.map(|token| trust.clone().token(token));
    let own = OwnServer {
        heavy_tenant,
        unix_url: socket.map(|socket| format!("unix://{}", socket.display())),
        pid,
        guard: Box::new(server),
    };
    Ok(Endpoint {
        url: format!("{}://{address}", if has_tls { "https" } else { "http" }),
        credentials,
        own: Some(own),
    })
}
