//! Mistakes that a key's type alone does not catch.

use std::fmt::{self, Display};
use std::io;
use std::net::SocketAddr;

use super::{Config, TelemetryConfig, TenantConfig, defaults, tls};
use crate::limits::{LONGEST_SETTING, SHORTEST_LEASE};

const HEAVIEST: u32 = 10_000;

/// A problem, and the path of the key that has it.
#[derive(Debug)]
pub(crate) struct Mistake {
    pub key: Vec<String>,
    pub problem: String,
}

impl Mistake {
    pub fn new(key: &[&str], problem: impl Display) -> Self {
        Self { key: key.iter().map(|&part| part.into()).collect(), problem: problem.to_string() }
    }
}

impl Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.key.join("."), self.problem)
    }
}

impl std::error::Error for Mistake {}

fn ensure(holds: bool, key: &[&str], problem: impl Display) -> Result<(), Mistake> {
    if holds { Ok(()) } else { Err(Mistake::new(key, problem)) }
}

impl TenantConfig {
    /// `table` is where its keys are.
    fn check(&self, table: &[&str]) -> Result<(), Mistake> {
        let key = |key| [table, &[key]].concat();
        let range = format!("must be from 1 to {HEAVIEST}");
        ensure((1..=HEAVIEST).contains(&self.weight), &key("weight"), range)?;
        for (name, time) in
            [("max_lease_seconds", self.max_lease), ("max_idle_seconds", self.max_idle)]
        {
            let is_allowed =
                time.is_none_or(|time| (SHORTEST_LEASE..=LONGEST_SETTING).contains(&time));
            ensure(is_allowed, &key(name), "must be from 0.1 to ten years")?;
        }
        Ok(())
    }
}

impl Config {
    pub(crate) fn check(&self) -> Result<(), Mistake> {
        let has_port = |address: &String| {
            address
                .rsplit_once(':')
                .is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok())
        };
        ensure(has_port(&self.listen), &["listen"], "give HOST:PORT, such as \"0.0.0.0:50051\"")?;
        ensure(
            self.advertise.iter().all(has_port),
            &["advertise"],
            "give HOST:PORT, such as \"gpu-3:50051\"",
        )?;
        let TelemetryConfig { metrics_listen, otlp_endpoint } = &self.telemetry;
        ensure(
            metrics_listen.iter().all(has_port),
            &["telemetry", "metrics_listen"],
            "give HOST:PORT, such as \"0.0.0.0:9464\"",
        )?;
        let is_url = |url: &String| {
            url.parse::<http::Uri>()
                .is_ok_and(|url| matches!(url.scheme_str(), Some("http" | "https")))
        };
        ensure(
            otlp_endpoint.iter().all(is_url),
            &["telemetry", "otlp_endpoint"],
            "give a URL, such as \"http://collector:4317\"",
        )?;
        ensure(
            self.workers.environment.iter().all(|name| !name.contains(['=', '*', ' '])),
            &["workers", "environment"],
            "give only variables' whole names; their values come from the server's environment",
        )?;
        let is_served = self.max_device_memory != Some(0);
        ensure(is_served, &["max_device_memory"], "must be over 0; leave it out to serve all")?;
        ensure(self.max_connections > 0, &["max_connections"], "must be 1 or more")?;
        // A number of days, given by mistake, would delete the whole ledger.
        ensure(
            self.usage_retention
                .is_none_or(|time| time.as_secs() >= 86_400 && time <= LONGEST_SETTING),
            &["usage_retention_seconds"],
            "must be from a day (86400) to ten years",
        )?;
        ensure(self.jobs.max_attempts > 0, &["jobs", "max_attempts"], "must be 1 or more")?;
        for (key, time) in [
            (&["max_shared_seconds"][..], self.max_shared_time),
            (&["workers", "max_kernel_seconds"], self.workers.max_kernel_time),
            (&["workers", "max_build_seconds"], self.workers.max_build_time),
            (&["parking", "idle_seconds"], self.parking.idle),
            (&["parking", "wait_seconds"], self.parking.wait),
            (&["jobs", "retention_seconds"], self.jobs.retention),
            (&["jobs", "share_half_life_seconds"], self.jobs.share_half_life),
            (&["jobs", "priority_step_seconds"], self.jobs.priority_step),
        ] {
            ensure(
                !time.is_zero() && time <= LONGEST_SETTING,
                key,
                "must be over 0, and at most ten years",
            )?;
        }
        self.tls.as_ref().map(tls::load).transpose()?;
        defaults::check(&self.tenant_defaults)?;
        self.tenant_defaults.check(&[defaults::KEY])?;
        for (name, tenant) in &self.tenants {
            let is_plain = name
                .bytes()
                .all(|letter| letter.is_ascii_alphanumeric() || b"-_.".contains(&letter));
            ensure(
                is_plain && (1..64).contains(&name.len()),
                &["tenants", name],
                "a name has 1 to 63 letters, digits, '-', '_' or '.'",
            )?;
            tenant.check(&["tenants", name])?;
        }
        self.check_members()
    }

    /// What [`crate::Server::start`] would say of a numeric `listen` address.
    pub fn check_listen_address(&self) -> io::Result<()> {
        self.listen
            .parse()
            .map_or(Ok(()), |address| self.check_exposure(address))
            .map_err(io::Error::other)
    }

    /// Refuses to offer the devices, or tokens, to a network by accident.
    pub(crate) fn check_exposure(&self, address: SocketAddr) -> Result<(), String> {
        let listed = self.tenants.values().flat_map(TenantConfig::identities);
        let has_tokens = listed.filter_map(|listed| listed.identity).any(|way| way.is_bearer());
        let needs_certificate = self.tls.as_ref().is_some_and(|tls| tls.require_client_certificate);
        if address.ip().to_canonical().is_loopback() {
            Ok(())
        } else if self.tenants.is_empty() && !needs_certificate && !self.allow_anonymous {
            Err(format!(
                "anyone who reaches {address} could use the devices: configure tenants, or pass --allow-anonymous"
            ))
        } else if has_tokens && self.tls.is_none() && !self.allow_plaintext_tokens {
            Err(format!(
                "tokens sent to {address} could be read on the way: configure [tls], or pass --allow-plaintext-tokens"
            ))
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_time_that_no_clock_can_add_is_refused() {
        let mut config = Config::default();
        config.jobs.retention = Duration::MAX;
        assert_eq!(config.check().unwrap_err().key, ["jobs", "retention_seconds"]);
    }
}
