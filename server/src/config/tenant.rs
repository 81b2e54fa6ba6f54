//! A tenant's table, and its quotas.

use std::time::Duration;

use remgpu_engine::DevicePattern;
use serde::Deserialize;

use super::values::{self, patterns, size};
use super::{CredentialConfig, OidcRule};

/// Who belongs to a tenant, and what it may do.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TenantConfig {
    /// The hashes that [`crate::hash_token`] gives.
    pub tokens: Vec<String>,
    /// Common names, or DNS, URI or e-mail names, of client certificates.
    pub certificates: Vec<String>,
    /// User ids that need nothing more on the Unix socket.
    pub unix_users: Vec<u32>,
    /// Credentials that say whose they are, and may expire.
    pub credentials: Vec<CredentialConfig>,
    /// Which OIDC tokens are its members'.
    pub oidc: Vec<OidcRule>,
    /// A context that asks for a longer lease gets this one.
    #[serde(rename = "max_lease_seconds", deserialize_with = "values::some_seconds")]
    pub max_lease: Option<Duration>,
    /// A context that does no work for this long is ended, even if its client is still there.
    #[serde(rename = "max_idle_seconds", deserialize_with = "values::some_seconds")]
    pub max_idle: Option<Duration>,
    /// It sees and ends anyone's contexts and jobs, drains devices and reloads.
    pub admin: bool,
    /// Its share of a busy device, against other tenants' weights.
    pub weight: u32,
    /// Those that it may use. Empty means all.
    #[serde(deserialize_with = "patterns")]
    pub devices: Vec<DevicePattern>,
    /// Whether it may run its own kernels.
    pub kernels: bool,
    /// How many of its jobs run at once.
    pub max_running_jobs: usize,
    /// The longest that an attempt of one of its jobs may run.
    #[serde(rename = "max_job_seconds", deserialize_with = "values::some_seconds")]
    pub max_job_time: Option<Duration>,
    /// Whether a priority above 0 puts its jobs and reservations ahead of other tenants'.
    pub priority_passes_others: bool,
    /// Its limits on this server.
    pub quota: QuotaConfig,
}

/// `None` is no limit. Sizes are in bytes.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct QuotaConfig {
    #[serde(deserialize_with = "size")]
    pub device_memory: Option<u64>,
    #[serde(deserialize_with = "size")]
    pub pinned_memory: Option<u64>,
    #[serde(deserialize_with = "size")]
    pub host_memory: Option<u64>,
    pub contexts: Option<u64>,
    pub handles: Option<u64>,
    pub queued_commands: Option<u64>,
    #[serde(deserialize_with = "size")]
    pub queued_bytes: Option<u64>,
    #[serde(deserialize_with = "size")]
    pub job_data: Option<u64>,
    pub connections: Option<u64>,
    /// Unlike the others, `None` is 4 GiB.
    #[serde(deserialize_with = "size")]
    pub call_bytes: Option<u64>,
    pub workers: Option<u64>,
}

impl Default for TenantConfig {
    fn default() -> Self {
        Self {
            tokens: Vec::default(),
            certificates: Vec::default(),
            unix_users: Vec::default(),
            credentials: Vec::default(),
            oidc: Vec::default(),
            max_lease: None,
            max_idle: None,
            admin: false,
            weight: 1,
            devices: Vec::default(),
            kernels: true,
            max_running_jobs: 4,
            max_job_time: None,
            priority_passes_others: false,
            quota: QuotaConfig::default(),
        }
    }
}
