use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use crate::DevicePattern;

/// How a [`crate::Server`] runs.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Config {
    /// `HOST:PORT`. Port 0 picks a free one, as the default does on loopback.
    pub listen: String,
    /// Holds compiled kernels. Without it they are compiled at each start.
    pub state_dir: Option<PathBuf>,
    /// Serve only devices that one of these matches. Empty means all.
    pub devices: Vec<DevicePattern>,
    /// Refuse to start without a GPU to serve.
    pub require_gpu: bool,
    /// The most host memory for buffers. By default, three quarters of the host's or the cgroup's.
    pub host_memory_bytes: Option<u64>,
    /// The processes of isolated contexts.
    pub workers: WorkerConfig,
}

/// How isolated contexts are served.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct WorkerConfig {
    /// A program that calls [`crate::run_helper`], and its arguments. Without one, contexts cannot
    /// be isolated.
    pub command: Vec<OsString>,
    /// How many wait ready on each CUDA card, and on any other device once it has had one.
    pub warm: usize,
    /// The most at once, warm ones included.
    pub max: usize,
    /// Run clients' kernels even where the host cannot sandbox them.
    pub allow_unsandboxed: bool,
    /// What they may read besides the system's libraries.
    pub readable_paths: Vec<PathBuf>,
    /// The longest deadline that a launch may have.
    pub max_kernel_time: Duration,
    /// The longest deadline that a build may have.
    pub max_build_time: Duration,
}

impl Default for WorkerConfig {
    fn default() -> Self {
        Self {
            command: Vec::new(),
            warm: 1,
            max: 16,
            allow_unsandboxed: false,
            readable_paths: Vec::new(),
            max_kernel_time: Duration::from_secs(600),
            max_build_time: Duration::from_secs(120),
        }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: "127.0.0.1:0".into(),
            state_dir: None,
            devices: Vec::new(),
            require_gpu: false,
            host_memory_bytes: None,
            workers: WorkerConfig::default(),
        }
    }
}
