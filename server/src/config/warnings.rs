//! Settings that are allowed, but are probably not what was meant. Each warning starts with its key.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use prost_types::Timestamp;
use remgpu_engine::{BackendKind, DevicePattern};
use toml::{Table, Value};

use super::{Config, QuotaConfig, TenantConfig, tls};
use crate::limits;

/// A smaller size is most likely a number whose unit was forgotten.
const SMALLEST_LIKELY_SIZE: u64 = 1 << 20;
/// The tables that a reload takes on.
const RELOADED: [&str; 4] = ["oidc", "tenant_defaults", "tenants", "tls"];

/// What a file and the environment gave for the keys that only a start reads, by their dotted names.
#[derive(Debug, Clone, Default)]
pub(crate) struct StartupKeys(BTreeMap<String, Value>);

impl StartupKeys {
    pub(super) fn of(settings: &Table) -> Self {
        let mut keys = Self::default();
        for (name, value) in settings {
            if !RELOADED.contains(&name.as_str()) {
                keys.add(name.clone(), value);
            }
        }
        keys
    }

    fn add(&mut self, key: String, value: &Value) {
        let Value::Table(table) = value else {
            self.0.insert(key, value.clone());
            return;
        };
        for (name, value) in table {
            self.add(format!("{key}.{name}"), value);
        }
    }

    /// A warning for each key that has been added, changed or removed since the server started.
    pub fn changes_since(&self, start: &Self) -> Vec<String> {
        let keys: BTreeSet<_> = self.0.keys().chain(start.0.keys()).collect();
        let changed = keys.into_iter().filter(|&key| self.0.get(key) != start.0.get(key));
        changed.map(|key| format!("{key}: it has changed, but that takes a restart")).collect()
    }
}

impl Config {
    /// All that looks wrong for a server on this host. It loads the drivers of the devices that the
    /// configuration names, but opens no device.
    pub fn warnings(&self) -> Vec<String> {
        let tenants_patterns = self.tenants.values().flat_map(|tenant| &tenant.devices);
        let named: Vec<_> = self.devices.iter().chain(tenants_patterns).copied().collect();
        let mut served = remgpu_engine::list_devices(&named);
        if !self.devices.is_empty() {
            served.retain(|&(backend, ordinal)| {
                self.devices.iter().any(|pattern| pattern.matches(backend, ordinal))
            });
        }
        let mut warnings = self.warnings_with(&served);
        for (name, tenant) in &self.tenants {
            warnings.extend(unreachable_tenant(name, tenant));
            warnings.extend(self.unbounded_tenant(name, &tenant.quota));
        }
        warnings
    }

    /// What a server logs, given each of its devices' backend and number there.
    pub(crate) fn warnings_with(&self, served: &[(BackendKind, usize)]) -> Vec<String> {
        let mut warnings = Vec::new();
        warnings.extend(tiny_size("host_memory", self.host_memory));
        warnings.extend(tiny_size("max_device_memory", self.max_device_memory));
        for (name, TenantConfig { quota, .. }) in &self.tenants {
            for (key, size) in [
                ("device_memory", quota.device_memory),
                ("pinned_memory", quota.pinned_memory),
                ("host_memory", quota.host_memory),
                ("queued_bytes", quota.queued_bytes),
                ("job_data", quota.job_data),
                ("call_bytes", quota.call_bytes),
            ] {
                warnings.extend(tiny_size(&format!("tenants.{name}.quota.{key}"), size));
            }
        }
        warnings.extend(self.tls.iter().flat_map(tls::invalid_today));
        warnings.extend(absent_devices("devices", &self.devices, served));
        for (name, tenant) in &self.tenants {
            let key = format!("tenants.{name}.devices");
            warnings.extend(absent_devices(&key, &tenant.devices, served));
            warnings.extend(expired_credentials(name, tenant));
        }
        warnings
    }

    /// Warns if nothing keeps one of several tenants from taking all of what they share.
    fn unbounded_tenant(&self, name: &str, quota: &QuotaConfig) -> Option<String> {
        // Each worker serves a context.
        let workers = [quota.workers, quota.contexts].into_iter().flatten().min();
        let shared = [
            ("workers", workers, self.workers.max),
            ("connections", quota.connections, self.max_connections),
            ("contexts", quota.contexts, limits::CONTEXTS),
        ];
        let unbounded: Vec<_> = shared
            .into_iter()
            .filter(|&(_, own, all)| all > 0 && own.is_none_or(|own| own >= all as u64))
            .map(|(key, ..)| key)
            .collect();
        (self.tenants.len() > 1 && !unbounded.is_empty()).then(|| {
            format!(
                "tenants.{name}.quota: {name} could take all of the server's {}; a lower quota of each leaves some for other tenants",
                unbounded.join(", ")
            )
        })
    }
}

fn expired_credentials(name: &str, tenant: &TenantConfig) -> impl Iterator<Item = String> {
    tenant.identities().filter_map(move |listed| {
        let time = Timestamp::from(listed.expires.filter(|&time| time <= SystemTime::now())?);
        let (person, identity) = (listed.person, listed.identity?);
        Some(format!("tenants.{name}.credentials: {identity} of {person} expired at {time}"))
    })
}

fn tiny_size(key: &str, size: Option<u64>) -> Option<String> {
    let bytes = size.filter(|bytes| (1..SMALLEST_LIKELY_SIZE).contains(bytes))?;
    Some(format!("{key}: it is only {bytes} bytes; give other sizes a unit, as in \"60 GiB\""))
}

fn absent_devices(
    key: &str,
    patterns: &[DevicePattern],
    served: &[(BackendKind, usize)],
) -> Option<String> {
    let is_served = |pattern: &DevicePattern| {
        served.iter().any(|&(backend, ordinal)| pattern.matches(backend, ordinal))
    };
    let absent: Vec<_> =
        patterns.iter().filter(|pattern| !is_served(pattern)).map(ToString::to_string).collect();
    (!absent.is_empty())
        .then(|| format!("{key}: no device that this host serves is {}", absent.join(" or ")))
}

fn unreachable_tenant(name: &str, tenant: &TenantConfig) -> Option<String> {
    tenant.identities().next().is_none().then(|| {
        format!(
            "tenants.{name}: nobody can act as {name}, which has no tokens, certificates or unix_users"
        )
    })
}
