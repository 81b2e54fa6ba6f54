//! The `[parking]` table.

use std::time::Duration;

use serde::Deserialize;

use super::values::seconds;

/// How idle contexts give their device memory to those who need it.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ParkingConfig {
    /// Off by default.
    pub enabled: bool,
    /// How long a context must have done no work before it may be parked.
    #[serde(rename = "idle_seconds", deserialize_with = "seconds")]
    pub idle: Duration,
    /// How long a parked context's calls wait for room before they fail.
    #[serde(rename = "wait_seconds", deserialize_with = "seconds")]
    pub wait: Duration,
}

impl Default for ParkingConfig {
    fn default() -> Self {
        Self { enabled: false, idle: Duration::from_secs(60), wait: Duration::from_secs(600) }
    }
}
