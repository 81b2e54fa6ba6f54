//! Which server and device a command works on.

use std::collections::HashSet;
use std::fs;
use std::path::{self, PathBuf};
use std::process::Command;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use remgpu_client::{
    AbsentNode, Backend, BlasImplementation, Blocking, Client, Context, ContextOptions,
    Credentials, Device,
};

const DEFAULT_SERVER: &str = "http://127.0.0.1:50051";

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct Target {
    /// http://HOST:PORT, https://HOST:PORT or unix:///PATH; a list with commas, or a name with several addresses, is a pool [default: http://127.0.0.1:50051; demo and bench start their own]
    #[arg(long, global = true, env = "REMGPU_SERVER", value_name = "URL")]
    server: Option<String>,
    /// A file that holds the token [default: $REMGPU_TOKEN, or the file $REMGPU_TOKEN_FILE]
    #[arg(long, global = true, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// The authority of the server's certificate [default: $REMGPU_CA_FILE, or the system's]
    #[arg(long, global = true, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// This client's certificate, for mutual TLS [default: $REMGPU_CERT_FILE]
    #[arg(long, global = true, value_name = "FILE", requires = "key_file")]
    cert_file: Option<PathBuf>,
    /// Its key [default: $REMGPU_KEY_FILE]
    #[arg(long, global = true, value_name = "FILE", requires = "cert_file")]
    key_file: Option<PathBuf>,
}

impl Target {
    /// The server that the user has named, if any.
    pub fn named(&self) -> Option<&str> {
        self.server.as_deref().filter(|url| !url.is_empty())
    }

    pub fn credentials(&self) -> Result<Credentials> {
        let read = |path: &PathBuf| fs::read(path).with_context(|| path.display().to_string());
        let mut credentials =
            self.token_file.iter().try_fold(Credentials::default(), Credentials::token_file)?;
        if let Some(authority) = &self.ca_file {
            credentials = credentials.authority(read(authority)?);
        }
        if let Some((certificate, key)) = self.cert_file.as_ref().zip(self.key_file.as_ref()) {
            credentials = credentials.certificate(read(certificate)?, read(key)?);
        }
        Ok(credentials.or_from_env()?)
    }

    /// Gives a program these choices as the variables that stand for them.
    pub fn pass_to(&self, program: &mut Command) -> Result<()> {
        // A file that cannot be read is better reported now than at the program's first GPU call.
        drop(self.credentials()?);
        program.envs(self.named().map(|url| ("REMGPU_SERVER", url)));
        if self.token_file.is_some() {
            program.env_remove("REMGPU_TOKEN");
        }
        let files = [
            ("REMGPU_TOKEN_FILE", &self.token_file),
            ("REMGPU_CA_FILE", &self.ca_file),
            ("REMGPU_CERT_FILE", &self.cert_file),
            ("REMGPU_KEY_FILE", &self.key_file),
        ];
        for (name, given) in files {
            if let Some(file) = given {
                ensure!(
                    file.is_file(),
                    "{} must be a file, which each process can read",
                    file.display()
                );
                // The program may change its directory.
                program.env(name, path::absolute(file)?);
            }
        }
        Ok(())
    }

    /// A client that warns of each node of a pool that it has to leave out.
    pub fn connect(&self) -> Result<Client> {
        let url = self.named().unwrap_or(DEFAULT_SERVER);
        let client = Client::connect_with(url, &self.credentials()?).wait()?;
        let mentioned = Mutex::new(HashSet::new());
        let client = client.on_absent_node(move |node| {
            if mentioned.lock().is_ok_and(|mut urls| urls.insert(node.url().to_owned())) {
                eprintln!("warning: {node}");
            }
        });
        // OpenTelemetry's way of handing a trace on to a child process.
        Ok(std::env::var("TRACEPARENT").map_or(client.clone(), |parent| client.traced(&parent)))
    }
}

/// The outcome of some calls, and the nodes of the pool that they left out, of which nothing is printed.
pub fn noting_absences<T>(
    client: &Client,
    calls: impl FnOnce(&Client) -> T,
) -> (T, Vec<AbsentNode>) {
    let (report, reports) = mpsc::channel();
    let outcome = calls(&client.on_absent_node(move |node| drop(report.send(node.clone()))));
    let mut absent: Vec<_> = reports.try_iter().collect();
    absent.sort_by(|a, b| a.url().cmp(b.url()));
    absent.dedup_by(|a, b| a.url() == b.url());
    (outcome, absent)
}

#[derive(clap::Args)]
pub struct DeviceArgs {
    /// An INDEX from `remgpu devices`, or the first of cuda, opencl or cpu [default: the first GPU, else the CPU]
    #[arg(long, value_parser = parse_device)]
    device: Option<Device>,
    /// Whose code runs BLAS routines [default: auto where the device offers it]
    #[arg(long, value_name = "IMPLEMENTATION")]
    blas: Option<Implementation>,
    /// What to count the use under; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    label: Vec<(String, String)>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Implementation {
    /// The fastest that honours remgpu's contract for edge cases
    Auto,
    /// cuBLAS for every routine
    Vendor,
}

pub fn parse_device(text: &str) -> Result<Device, &'static str> {
    match text.to_lowercase().as_str() {
        "cuda" => Ok(Device::First(Backend::Cuda)),
        "opencl" => Ok(Device::First(Backend::Opencl)),
        "cpu" => Ok(Device::First(Backend::Cpu)),
        index => index.parse().map(Device::Index).map_err(|_| "give an index, cuda, opencl or cpu"),
    }
}

pub fn label(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("give KEY=VALUE")
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let parsed = text
        .trim_end_matches('s')
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    parsed.ok_or("give a number of seconds, such as 30 or 0.5")
}

pub fn size(text: &str) -> Result<u64, &'static str> {
    text.parse().map(|size: bytesize::ByteSize| size.0).map_err(|_| "give a size such as 64GiB")
}

impl DeviceArgs {
    pub fn options(&self) -> ContextOptions {
        self.options_on(self.device.unwrap_or_default())
    }

    /// For what belongs to one server, so that a pool is refused.
    pub fn on_one_node<T>(
        &self,
        server: &Target,
        work: impl FnOnce(&Context) -> Result<T>,
    ) -> Result<T> {
        with_context(&server.connect()?.only_node().wait()?, self.options(), work)
    }

    /// For work that only one backend can do.
    pub fn options_or(&self, backend: Backend) -> ContextOptions {
        self.options_on(self.device.unwrap_or(Device::First(backend)))
    }

    fn options_on(&self, device: Device) -> ContextOptions {
        let options = ContextOptions::new(device).blas(match self.blas {
            None => BlasImplementation::Unspecified,
            Some(Implementation::Auto) => BlasImplementation::Auto,
            Some(Implementation::Vendor) => BlasImplementation::Vendor,
        });
        self.label.iter().fold(options, |options, (key, value)| options.label(key, value))
    }

    pub fn with_context<T>(
        &self,
        server: &Target,
        work: impl FnOnce(&Context) -> Result<T>,
    ) -> Result<T> {
        with_context(&server.connect()?, self.options(), work)
    }
}

/// Runs `work` in a new context, and closes that however the work ends.
pub fn with_context<T>(
    client: &Client,
    options: ContextOptions,
    work: impl FnOnce(&Context) -> Result<T>,
) -> Result<T> {
    let gpu = client.context(options).wait()?;
    let outcome = work(&gpu);
    // The result stands either way, and the lease frees a context that was not closed.
    let _ = gpu.close().wait();
    outcome
}
