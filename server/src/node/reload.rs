//! Reading the configuration again while the server runs.

use std::{fs, io};

use sha2::{Digest, Sha256};

use super::Node;
use crate::config::Config;
use crate::device::Devices;

impl Node {
    /// Reads the tenants and certificates again. A mistake changes nothing. Blocks.
    pub fn reload(&self) -> io::Result<()> {
        let reloaded = self.try_reload();
        match &reloaded {
            Ok(()) => tracing::info!("reloaded the tenants and certificates"),
            Err(error) => tracing::error!("the old settings stay: {error}"),
        }
        reloaded
    }

    fn try_reload(&self) -> io::Result<()> {
        let mut current = self.config.lock();
        let Some(file) = &current.source else {
            return Err(io::Error::other("the server has no configuration file"));
        };
        let Config { tenants, tls, startup_keys, .. } = Config::load(Some(file))?;
        if tenants.is_empty() && !current.tenants.is_empty() {
            return Err(io::Error::other(
                "the file has no tenants, which would let anyone in; that takes a restart",
            ));
        }
        if tls.is_some() != current.tls.is_some() {
            return Err(io::Error::other("turning TLS on or off takes a restart"));
        }
        let next = Config { tenants, tls, ..current.clone() };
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

/// Changes with the configuration's file, or with a certificate that it names.
pub(super) fn fingerprint(config: &Config) -> Vec<u8> {
    let tls = config
        .tls
        .iter()
        .flat_map(|tls| [&tls.certificate, &tls.key].into_iter().chain(&tls.client_ca));
    let files = config.source.iter().chain(tls.filter(|_| config.source.is_some()));
    files.flat_map(|path| Sha256::digest(fs::read(path).unwrap_or_default())).collect()
}
