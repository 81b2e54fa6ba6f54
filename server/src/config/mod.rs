//! How a server runs. `example.toml` describes each key of its file.

mod check;
mod defaults;
mod file;
mod identity;
mod members;
mod oidc;
mod parking;
mod tenant;
pub(crate) mod tls;
mod values;
mod warnings;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use remgpu_engine::DevicePattern;
use serde::Deserialize;

pub(crate) use check::Mistake;
pub use identity::CredentialConfig;
pub(crate) use identity::{Identity, Listed};
pub(crate) use oidc::PublicKey;
pub use oidc::{OidcConfig, OidcRule};
pub use parking::ParkingConfig;
pub use tenant::{QuotaConfig, TenantConfig};
use values::{patterns, seconds, size};
use warnings::StartupKeys;

/// How a [`crate::Server`] runs.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// `HOST:PORT`. Port 0 picks a free one, as [`Config::default`] does on loopback.
    #[serde(default = "values::usual_address")]
    pub listen: String,
    /// The `HOST:PORT` that replies give as this server's. By default, where it listens.
    pub advertise: Option<String>,
    /// Where to listen for clients on this host as well.
    pub unix_socket: Option<PathBuf>,
    /// Holds jobs, the ledger and compiled kernels. Without it they last only while the server runs.
    pub state_dir: Option<PathBuf>,
    /// Holds compiled CUDA kernels, which servers may share. By default `kernels` in the state.
    pub kernel_cache: Option<PathBuf>,
    /// How long the ledger keeps an hour's usage. By default, for ever.
    #[serde(rename = "usage_retention_seconds", deserialize_with = "values::some_seconds")]
    pub usage_retention: Option<Duration>,
    /// Serve only devices that one of these matches. Empty means all.
    #[serde(deserialize_with = "patterns")]
    pub devices: Vec<DevicePattern>,
    /// Refuse to start without a GPU to serve.
    pub require_gpu: bool,
    /// The most host memory for buffers. By default, three quarters of the host's or the cgroup's.
    #[serde(deserialize_with = "size")]
    pub host_memory: Option<u64>,
    /// The most that is served of each device's memory. By default, all of it.
    #[serde(deserialize_with = "size")]
    pub max_device_memory: Option<u64>,
    /// Whether idle contexts give their device memory to others.
    pub parking: ParkingConfig,
    /// A shared context refuses an operation that should take longer, since nothing can stop it.
    #[serde(rename = "max_shared_seconds", deserialize_with = "seconds")]
    pub max_shared_time: Duration,
    /// The most connections that tenants may have open, all together.
    pub max_connections: usize,
    /// Serve TCP connections over TLS.
    pub tls: Option<TlsConfig>,
    /// The processes of isolated contexts.
    pub workers: WorkerConfig,
    /// Batch jobs.
    pub jobs: JobConfig,
    /// Metrics and traces.
    pub telemetry: TelemetryConfig,
    /// The issuers of OIDC tokens, by the names that tenants' rules give them.
    pub oidc: BTreeMap<String, OidcConfig>,
    /// The settings of `anonymous`. In a file, they also stand for each key that a tenant leaves out.
    pub tenant_defaults: TenantConfig,
    /// By name. With none, everyone is the one tenant `anonymous`.
    pub tenants: BTreeMap<String, TenantConfig>,
    /// Listen beyond loopback although there are no tenants.
    #[serde(skip)]
    pub allow_anonymous: bool,
    /// Take tokens from beyond loopback although there is no TLS.
    #[serde(skip)]
    pub allow_plaintext_tokens: bool,
    /// The file that a reload reads.
    #[serde(skip)]
    pub source: Option<PathBuf>,
    /// For tests of the server itself. No file, variable or flag can set it.
    #[cfg(feature = "fake")]
    #[serde(skip)]
    pub fake_device: Option<remgpu_engine::fake::FakeDevice>,
    #[serde(skip)]
    pub(crate) startup_keys: StartupKeys,
}

/// PEM files.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TlsConfig {
    /// The server's certificate, and any between it and the authority.
    pub certificate: PathBuf,
    /// Its private key.
    pub key: PathBuf,
    /// The authorities whose certificates identify clients.
    pub client_ca: Option<PathBuf>,
    /// Refuse a connection without one, even if it would bring a token.
    #[serde(default)]
    pub require_client_certificate: bool,
}

/// How isolated contexts are served.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct WorkerConfig {
    /// A program that calls [`crate::run_worker`], and its arguments. Without one, contexts cannot
    /// be isolated.
    #[serde(skip)]
    pub command: Vec<OsString>,
    /// How many wait ready on each CUDA card, and on any other device once it has had one.
    pub warm: usize,
    /// The most at once, warm ones included.
    pub max: usize,
    /// Run clients' kernels even where the host cannot sandbox them.
    pub allow_unsandboxed: bool,
    /// What they may read besides the system's libraries.
    pub readable_paths: Vec<PathBuf>,
    /// Directories with NVIDIA's libraries, which come before the system's and those of its wheels.
    pub cuda_library_paths: Vec<PathBuf>,
    /// The names of the server's variables that they inherit, besides the known drivers' own.
    pub environment: Vec<String>,
    /// The longest deadline that a launch may have.
    #[serde(rename = "max_kernel_seconds", deserialize_with = "seconds")]
    pub max_kernel_time: Duration,
    /// The longest deadline that a build may have.
    #[serde(rename = "max_build_seconds", deserialize_with = "seconds")]
    pub max_build_time: Duration,
}

/// How jobs are queued and kept.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct JobConfig {
    /// How long a job and its outputs are kept once it has ended.
    #[serde(rename = "retention_seconds", deserialize_with = "seconds")]
    pub retention: Duration,
    /// How often a job is started before crashes are taken to be its own fault.
    pub max_attempts: u32,
    /// After this long, a tenant's use of a card counts half in the queue.
    #[serde(rename = "share_half_life_seconds", deserialize_with = "seconds")]
    pub share_half_life: Duration,
    /// How much earlier a job counts as submitted, for each step of its priority.
    #[serde(rename = "priority_step_seconds", deserialize_with = "seconds")]
    pub priority_step: Duration,
    /// How long a tenant under its share waits before others' jobs give way. By default they never do.
    #[serde(rename = "preempt_after_seconds", deserialize_with = "values::some_seconds")]
    pub preempt_after: Option<Duration>,
}

/// Both are off by default.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TelemetryConfig {
    /// `HOST:PORT` for `/metrics`, `/livez` and `/readyz`, in plain HTTP and without credentials.
    pub metrics_listen: Option<String>,
    /// The URL of a collector that takes traces by OTLP over gRPC.
    pub otlp_endpoint: Option<String>,
}

impl Config {
    /// A file with a comment on every key.
    pub const EXAMPLE: &str = include_str!("example.toml");

    /// What workers must not read: the state, the cache, and whatever lies beside the file or the key.
    pub(crate) fn private_paths(&self) -> Vec<PathBuf> {
        let files = self.source.iter().chain(self.tls.iter().map(|tls| &tls.key));
        let both =
            files.flat_map(|file| [std::path::absolute(file), file.canonicalize()]).flatten();
        let folders = both.filter_map(|file| Some(file.parent()?.into()));
        folders.chain(self.state_dir.clone()).chain(self.kernel_cache.clone()).collect()
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: "127.0.0.1:0".into(),
            advertise: None,
            unix_socket: None,
            state_dir: None,
            kernel_cache: None,
            usage_retention: None,
            devices: Vec::new(),
            require_gpu: false,
            host_memory: None,
            max_device_memory: None,
            parking: ParkingConfig::default(),
            max_shared_time: Duration::from_secs(30),
            max_connections: 16_384,
            tls: None,
            workers: WorkerConfig::default(),
            jobs: JobConfig::default(),
            telemetry: TelemetryConfig::default(),
            oidc: BTreeMap::new(),
            tenant_defaults: TenantConfig::default(),
            tenants: BTreeMap::new(),
            allow_anonymous: false,
            allow_plaintext_tokens: false,
            source: None,
            #[cfg(feature = "fake")]
            fake_device: None,
            startup_keys: StartupKeys::default(),
        }
    }
}

impl Default for WorkerConfig {
    fn default() -> Self {
        Self {
            command: Vec::new(),
            warm: 1,
            max: 16,
            allow_unsandboxed: false,
            readable_paths: Vec::new(),
            cuda_library_paths: Vec::new(),
            environment: Vec::new(),
            max_kernel_time: Duration::from_secs(600),
            max_build_time: Duration::from_secs(120),
        }
    }
}

impl Default for JobConfig {
    fn default() -> Self {
        Self {
            retention: Duration::from_secs(7 * 24 * 3600),
            max_attempts: 3,
            share_half_life: Duration::from_secs(7 * 24 * 3600),
            priority_step: Duration::from_secs(3600),
            preempt_after: None,
        }
    }
}
