//! What a drop-in library is told through its process's environment.

use std::collections::BTreeMap;
use std::env;
use std::str::FromStr;

use remgpu_client::{Backend, Blocking, Client};

pub(crate) const SERVER: &str = "REMGPU_SERVER";
pub(crate) const DEVICE: &str = "REMGPU_DEVICE";
/// One `KEY=VALUE` on each line.
pub(crate) const LABELS: &str = "REMGPU_LABELS";
pub(crate) const STATS: &str = "REMGPU_STATS";
pub(crate) const DEFAULT_SERVER: &str = "http://127.0.0.1:50051";

/// Which of a server's or a pool's devices a program sees.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Devices {
    /// The user has not said.
    #[default]
    Usual,
    /// Each that suits the library.
    All,
    /// The best of one backend.
    First(Backend),
    /// Those with these indices, in this order.
    Listed(Vec<u32>),
}

impl FromStr for Devices {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let index = |part: &str| part.trim().parse().ok();
        match text.trim().to_lowercase().as_str() {
            "" => Ok(Self::Usual),
            "all" => Ok(Self::All),
            "cuda" => Ok(Self::First(Backend::Cuda)),
            "opencl" => Ok(Self::First(Backend::Opencl)),
            list => list.split(',').map(index).collect::<Option<_>>().map(Self::Listed).ok_or_else(
                || format!("a device is an index, several with commas, cuda, opencl or all, not {text:?}"),
            ),
        }
    }
}

/// The choices that `remgpu run` passes on, or that a user has exported.
#[derive(Debug, Clone)]
pub struct Settings {
    /// `REMGPU_SERVER`.
    pub server: String,
    /// `REMGPU_DEVICE`.
    pub devices: Devices,
    /// `REMGPU_LABELS`.
    pub labels: BTreeMap<String, String>,
    /// `REMGPU_STATS`: whether to end with a table of calls.
    pub wants_stats: bool,
}

fn variable(name: &str) -> String {
    env::var_os(name).unwrap_or_default().to_string_lossy().into()
}

impl Settings {
    /// Fails with a message that names the variable.
    pub fn from_env() -> Result<Self, String> {
        let label = |line: &str| match line.split_once('=') {
            Some((key, value)) => Ok((key.into(), value.into())),
            None => Err(format!("{LABELS} has a KEY=VALUE on each line, not {line:?}")),
        };
        Ok(Self {
            server: Some(variable(SERVER))
                .filter(|url| !url.is_empty())
                .unwrap_or(DEFAULT_SERVER.into()),
            devices: variable(DEVICE).parse().map_err(|cause| format!("{DEVICE}: {cause}"))?,
            labels: variable(LABELS).lines().map(label).collect::<Result<_, _>>()?,
            wants_stats: !variable(STATS).is_empty(),
        })
    }

    /// Connects with the credentials of the environment. Blocks.
    pub fn connect(&self) -> remgpu_client::Result<Client> {
        crate::close_contexts_at_exit();
        let client = Client::connect(&self.server).wait()?;
        Ok(client.on_absent_node(|node| crate::say_once(node)))
    }
}
