//! Who is calling: tokens, certificates and Unix users, and the tenants that they belong to.

pub mod certificate;
mod connections;
mod credentials;
mod guard;
mod intake;
mod oidc;
mod signatures;

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use remgpu_proto::v1;
use tokio_rustls::TlsAcceptor;

use crate::audit::{Actor, Audit};
use crate::config::{Config, Identity, Listed, Mistake, TenantConfig, tls};
use crate::device::Devices;
use crate::fault::Result;
use crate::schema::Method;
use crate::tenant::Tenant;
pub use connections::{ConnectionState, Connections};
use credentials::{Credential, Credentials};
pub use guard::Guard;
use oidc::Providers;

/// What a connection says of its other end.
#[derive(Clone)]
pub struct Peer {
    pub state: Arc<ConnectionState>,
    pub address: Arc<str>,
    /// Of a certificate that has been verified.
    pub certificate_names: Arc<[String]>,
    pub unix_user: Option<u32>,
}

pub struct Access {
    devices: Devices,
    audit: Arc<Audit>,
    /// Every tenant there has been, so that one that comes back finds its use still counted.
    tenants: Mutex<BTreeMap<String, Arc<Tenant>>>,
    credentials: RwLock<Credentials>,
    acceptor: RwLock<Option<TlsAcceptor>>,
    /// Of the certificates in use, by their keys in the configuration.
    certificate_expiries: Mutex<Vec<(&'static str, i64)>>,
}

impl Access {
    pub fn new(devices: &Devices, audit: Arc<Audit>) -> Self {
        Self {
            devices: devices.clone(),
            audit,
            certificate_expiries: Mutex::default(),
            tenants: Mutex::default(),
            credentials: RwLock::default(),
            acceptor: RwLock::default(),
        }
    }

    /// Takes on a checked configuration's tenants and certificates, whole or not at all.
    pub fn apply(&self, config: &Config) -> std::result::Result<(), Mistake> {
        let acceptor = config.tls.as_ref().map(tls::load).transpose()?;
        let providers = Providers::load(config)?;
        let expiries = config.tls.as_ref().map(tls::expiries).unwrap_or_default();
        let anonymous = BTreeMap::from([(
            "anonymous".into(),
            TenantConfig { admin: true, ..config.tenant_defaults.clone() },
        )]);
        let wanted = if config.tenants.is_empty() { &anonymous } else { &config.tenants };

        let mut credentials = self.credentials.write();
        let mut old = std::mem::replace(&mut *credentials, Credentials::new(providers));
        for (name, settings) in wanted {
            let tenant = self.tenant(name);
            tenant.configure(Some(settings));
            let anyone =
                Listed { key: "", identity: Some(Identity::Anyone), person: "", expires: None };
            for listed in settings.identities().chain(config.tenants.is_empty().then_some(anyone)) {
                credentials.add(&tenant, listed, &mut old);
            }
        }
        old.revoke_all();
        for tenant in self.tenants().iter().filter(|tenant| !wanted.contains_key(&tenant.name)) {
            tenant.configure(None);
        }
        *self.acceptor.write() = acceptor;
        *self.certificate_expiries.lock() = expiries;
        Ok(())
    }

    /// One that is not configured can hold stored jobs, but do nothing.
    pub fn tenant(&self, name: &str) -> Arc<Tenant> {
        let mut tenants = self.tenants.lock();
        let number = tenants.len() as u64;
        tenants
            .entry(name.into())
            .or_insert_with(|| {
                Arc::new(Tenant::new(
                    name,
                    number,
                    self.devices.iter().map(|device| &device.engine),
                ))
            })
            .clone()
    }

    pub fn tenants(&self) -> Vec<Arc<Tenant>> {
        self.tenants.lock().values().cloned().collect()
    }

    pub fn acceptor(&self) -> Option<TlsAcceptor> {
        self.acceptor.read().clone()
    }

    pub fn certificate_expiries(&self) -> Vec<(&'static str, i64)> {
        self.certificate_expiries.lock().clone()
    }

    pub fn credentials_of(&self, tenant: &Tenant) -> Vec<v1::Credential> {
        self.credentials.read().describe(tenant)
    }

    /// Ends the calls that were begun with credentials that have since expired.
    pub fn revoke_expired(&self) {
        self.credentials.read().revoke_expired();
    }

    /// Who makes a call, if its connection may be used. An admin may oversee the server on one that
    /// there is no room for, which then stays in the bounded pool of strangers.
    fn admit(
        &self,
        authorization: Option<&[u8]>,
        peer: &Peer,
        method: Option<&Method>,
    ) -> Result<(Credential, Actor)> {
        let mut caller = Actor { address: peer.address.to_string(), ..Actor::default() };
        let found = self.credentials.read().authenticate(authorization, peer, &mut caller);
        if found.is_err() {
            let target = method.map_or("", |method| &method.name);
            self.audit.record(&caller, "credential.refuse", target, &found);
        }
        let credential = found.map_err(|refusal| peer.state.login_failed(refusal))?;
        match peer.state.used_by(&credential.tenant) {
            Err(_) if credential.tenant.is_admin() && method.is_some_and(Method::is_oversight) => {}
            counted => counted?,
        }
        if method.is_some_and(Method::starts_work) {
            credential.tenant.check_not_suspended()?;
        }
        Ok((credential, caller))
    }
}
