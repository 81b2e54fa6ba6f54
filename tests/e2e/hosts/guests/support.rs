//! Running the C program under `remgpu run`, against a server with the stub driver.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use remgpu_client::proto::v1;
use remgpu_client::{Client, Credentials};
use remgpu_server::hash_token;
use tempfile::TempDir;

use crate::hosts::stub_cuda::StubHost;
use crate::support::{Server, built, ok, output_of, remgpu, token_of};

/// A server, and a user's machine with the program on it.
pub struct Setup {
    pub server: Server,
    pub host: StubHost,
    home: TempDir,
}

/// A part of the program that has succeeded.
pub struct Finished {
    pub stdout: String,
    /// The lines that the library wrote, but for its table.
    pub complaints: Vec<String>,
    /// By function: its calls, bytes and round trips.
    pub stats: HashMap<String, [u64; 3]>,
}

/// A part of the program that is ended if the test leaves it running.
pub struct Running(Option<Child>);

impl Setup {
    pub fn new() -> Self {
        Self::with("", &[("team", "")])
    }

    /// Each tenant comes with the rest of its table.
    pub fn with(config: &str, tenants: &[(&str, &str)]) -> Self {
        Self::on(StubHost::new().with_cudnn(), config, tenants)
    }

    pub fn on(host: StubHost, config: &str, tenants: &[(&str, &str)]) -> Self {
        let mut config = config.to_owned();
        for (name, settings) in tenants {
            let token = hash_token(&token_of(name));
            config += &format!("\n[tenants.{name}]\ntokens = ['{token}']\n{settings}\n");
        }
        let home = tempfile::tempdir().unwrap();
        let path = |name| home.path().join(name);
        fs::write(path("remgpu.toml"), config).unwrap();
        fs::write(path("program.h"), include_str!("program.h")).unwrap();
        fs::write(path("program.c"), include_str!("program.c")).unwrap();
        let mut cc = Command::new("cc");
        cc.current_dir(&home).args(["-pthread", "-o", "program", "program.c"]);
        output_of(cc.arg(built("libremgpu_cuda.so"))).unwrap();
        let server = host.serve(&["--config", path("remgpu.toml").to_str().unwrap()]);
        Self { server, host, home }
    }

    /// `remgpu run` with these options, as a tenant. The program's arguments come next.
    pub fn command(&self, tenant: &str, options: &[&str]) -> Command {
        let mut command = remgpu();
        command.env("REMGPU_SERVER", &self.server.url).env("REMGPU_TOKEN", token_of(tenant));
        command.env("XDG_CACHE_HOME", self.home.path()).env("TMPDIR", self.home.path());
        command
            .args(["run", "--stats"])
            .args(options)
            .arg("--")
            .arg(self.home.path().join("program"));
        command
    }

    #[track_caller]
    pub fn run(&self, part: &str) -> Finished {
        self.start("team", part).finish()
    }

    pub fn start(&self, tenant: &str, part: &str) -> Running {
        Running::start(self.command(tenant, &[]).args(part.split(' ')))
    }

    pub fn client(&self, tenant: &str) -> Client {
        let credentials = Credentials::default().token(token_of(tenant));
        ok(Client::connect_with(&self.server.url, &credentials))
    }

    pub fn contexts(&self, tenant: &str) -> Vec<v1::ContextInfo> {
        ok(self.client(tenant).contexts()).contexts
    }

    pub fn remembered_answers(&self) -> std::path::PathBuf {
        let only = |folder| fs::read_dir(folder).unwrap().next().unwrap().unwrap().path();
        only(only(self.home.path().join("remgpu")))
    }
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self(Some(command.spawn().unwrap()))
    }

    pub fn pid(&self) -> u32 {
        self.0.as_ref().unwrap().id()
    }

    #[track_caller]
    pub fn until(mut self, line: &str) -> Self {
        // A byte at a time, so that nothing after the line is taken.
        let stdout = BufReader::with_capacity(1, self.0.as_mut().unwrap().stdout.as_mut().unwrap());
        if !stdout.lines().any(|printed| printed.unwrap() == line) {
            self.finish();
            panic!("it ended without {line:?}");
        }
        self
    }

    /// Lets it go on from where it waits, and expects it to succeed.
    #[track_caller]
    pub fn finish(mut self) -> Finished {
        let mut child = self.0.take().unwrap();
        let _ = child.stdin.take().unwrap().write_all(b"\n");
        let output = child.wait_with_output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{}: {stderr}", output.status);
        let row = |line: &str| {
            let [name, calls, bytes, round_trips, _] =
                line.split_whitespace().collect::<Vec<_>>()[..]
            else {
                return None;
            };
            Some((
                name.into(),
                [calls.parse().ok()?, bytes.parse().ok()?, round_trips.parse().ok()?],
            ))
        };
        let complaints = stderr.lines().filter_map(|line| line.strip_prefix("remgpu: "));
        Finished {
            stdout: String::from_utf8(output.stdout).unwrap(),
            complaints: complaints
                .filter(|line| !line.starts_with("the CUDA calls"))
                .map(Into::into)
                .collect(),
            stats: stderr.lines().filter_map(row).collect(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

impl Finished {
    pub fn round_trips(&self, function: &str) -> u64 {
        self.stats[function][2]
    }

    #[track_caller]
    pub fn said_only(&self, parts: &[&str]) {
        let is_as_expected = self.complaints.len() == parts.len()
            && self.complaints.iter().zip(parts).all(|(line, part)| line.contains(part));
        assert!(is_as_expected, "{:?}", self.complaints);
    }
}
