use std::path::PathBuf;

/// How a [`crate::Server`] runs.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Config {
    /// `HOST:PORT`. Port 0 picks a free one, as the default does on loopback.
    pub listen: String,
    /// Holds compiled kernels. Without it they are compiled at each start.
    pub state_dir: Option<PathBuf>,
}

impl Default for Config {
    fn default() -> Self {
        Self { listen: "127.0.0.1:0".into(), state_dir: None }
    }
}
