use std::path::PathBuf;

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
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: "127.0.0.1:0".into(),
            state_dir: None,
            devices: Vec::new(),
            require_gpu: false,
            host_memory_bytes: None,
        }
    }
}
