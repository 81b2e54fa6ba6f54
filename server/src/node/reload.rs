//! Reading the configuration again while the server runs.

use std::sync::atomic::Ordering;
use std::{fs, io};

use remgpu_proto::v1::{ErrorReason, Failure};
use sha2::{Digest, Sha256};

use super::Node;
use crate::audit::Actor;
use crate::config::Config;
use crate::device::Devices;
use crate::fault::Result;

impl Node {
    /// Reads the tenants and certificates again. A mistake changes nothing. Blocks. `cause` is for the
    /// audit log.
    pub fn reload(&self, by: &Actor, cause: &str) -> Result<()> {
        let mut current = self.config.lock();
        let reloaded = self.try_reload(&mut current);
        match &reloaded {
            Ok(()) => tracing::info!("reloaded the tenants and certificates"),
            Err(error) => tracing::error!("the old settings stay: {error}"),
        }
        let is_stale = reloaded.is_err() && current.source.is_some();
        self.has_failed_reload.store(is_stale, Ordering::Relaxed);
        drop(current);
        let reloaded =
            reloaded.map_err(|error| Failure::new(ErrorReason::InvalidConfig, error.to_string()));
        self.audit.record(by, "config.reload", cause, &reloaded);
        self.audit.flush();
        reloaded
    }

    fn try_reload(&self, current: &mut Config) -> io::Result<()> {
        let Some(file) = &current.source else {
            return Err(io::Error::other("the server has no configuration file"));
        };
        let Config { tenants, tenant_defaults, oidc, tls, startup_keys, .. } =
            Config::load(Some(file))?;
        if tenants.is_empty() && !current.tenants.is_empty() {
            return Err(io::Error::other(
                "the file has no tenants, which would let anyone in; that takes a restart",
            ));
        }
        if tls.is_some() != current.tls.is_some() {
            return Err(io::Error::other("turning TLS on or off takes a restart"));
        }
        let next = Config { tenants, tenant_defaults, oidc, tls, ..current.clone() };
        next.check_exposure(self.address).map_err(io::Error::other)?;
        self.access.apply(&next).map_err(io::Error::other)?;
        if let Ok(launcher) = self.workers.check_offered() {
            launcher.hide(&next.private_paths());
        }
        self.jobs.reconfigure();
        let mut warnings = startup_keys.changes_since(&current.startup_keys);
        warnings.extend(doubts(&next, &self.devices));
        log_warnings(&warnings);
        *self.config_warnings.lock() = warnings;
        *current = next;
        Ok(())
    }
}

/// Warnings about a configuration, for a server that has these devices.
pub(super) fn doubts(config: &Config, devices: &Devices) -> Vec<String> {
    let descriptions = devices.iter().map(|device| device.engine.description());
    let served: Vec<_> =
        descriptions.map(|device| (device.backend, device.backend_ordinal)).collect();
    config.warnings_with(&served)
}

pub(super) fn log_warnings(warnings: &[String]) {
    for warning in warnings {
        tracing::warn!("{warning}");
    }
}

/// Changes with the configuration's file, or with a certificate or a key set that it names.
pub(super) fn fingerprint(config: &Config) -> Vec<u8> {
    let tls = config
        .tls
        .iter()
        .flat_map(|tls| [&tls.certificate, &tls.key].into_iter().chain(&tls.client_ca));
    let named = tls.chain(config.oidc.values().map(|provider| &provider.keys));
    let files = config.source.iter().chain(named.filter(|_| config.source.is_some()));
    files.flat_map(|path| Sha256::digest(fs::read(path).unwrap_or_default())).collect()
}
