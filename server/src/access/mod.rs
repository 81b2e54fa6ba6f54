//! Who is calling: tokens, certificates and Unix users, and the tenants that they belong to.

pub mod certificate;
mod connections;
mod guard;
mod intake;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use remgpu_proto::v1::{ErrorReason, Failure};
use subtle::ConstantTimeEq;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use crate::config::{Config, Identity, Mistake, TenantConfig, tls};
use crate::device::Devices;
use crate::fault::Result;
use crate::schema::Method;
use crate::tenant::Tenant;
use crate::token;
pub use connections::{ConnectionState, Connections};
pub use guard::Guard;

/// What a connection says of its other end.
#[derive(Clone)]
pub struct Peer {
    pub state: Arc<ConnectionState>,
    /// Of a certificate that has been verified.
    pub certificate_names: Arc<[String]>,
    pub unix_user: Option<u32>,
}

/// An identity's right to act as a tenant.
#[derive(Clone)]
struct Credential {
    tenant: Arc<Tenant>,
    revoked: CancellationToken,
}

pub struct Access {
    devices: Devices,
    /// Every tenant there has been, so that one that comes back finds its use still counted.
    tenants: Mutex<BTreeMap<String, Arc<Tenant>>>,
    credentials: RwLock<HashMap<Identity, Credential>>,
    acceptor: RwLock<Option<TlsAcceptor>>,
}

impl Access {
    pub fn new(devices: &Devices) -> Self {
        Self {
            devices: devices.clone(),
            tenants: Mutex::default(),
            credentials: RwLock::default(),
            acceptor: RwLock::default(),
        }
    }

    /// Takes on a checked configuration's tenants and certificates, whole or not at all.
    pub fn apply(&self, config: &Config) -> std::result::Result<(), Mistake> {
        let acceptor = config.tls.as_ref().map(tls::load).transpose()?;
        let anonymous = BTreeMap::from([(
            "anonymous".into(),
            TenantConfig { admin: true, ..Default::default() },
        )]);
        let wanted = if config.tenants.is_empty() { &anonymous } else { &config.tenants };

        let mut credentials = self.credentials.write();
        let mut old = std::mem::take(&mut *credentials);
        for (name, settings) in wanted {
            let tenant = self.tenant(name);
            let anyone = config.tenants.is_empty().then_some(Identity::Anyone);
            tenant.configure(Some(settings));
            for identity in
                Identity::all_of(settings).filter_map(|(_, identity)| identity).chain(anyone)
            {
                let is_kept =
                    old.get(&identity).is_some_and(|known| Arc::ptr_eq(&known.tenant, &tenant));
                let kept = is_kept.then(|| old.remove(&identity)).flatten();
                let fresh =
                    || Credential { tenant: tenant.clone(), revoked: CancellationToken::new() };
                credentials.entry(identity).or_insert(kept.unwrap_or_else(fresh));
            }
        }
        for credential in old.values() {
            credential.revoked.cancel();
        }
        for tenant in self.tenants().iter().filter(|tenant| !wanted.contains_key(&tenant.name)) {
            tenant.configure(None);
        }
        *self.acceptor.write() = acceptor;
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

    /// Who makes a call, if its connection may be used. An admin may oversee the server on one that
    /// there is no room for, which then stays in the bounded pool of strangers.
    fn admit(
        &self,
        authorization: Option<&[u8]>,
        peer: &Peer,
        method: Option<&Method>,
    ) -> Result<Credential> {
        let credential = self
            .authenticate(authorization, peer)
            .map_err(|refusal| peer.state.login_failed(refusal))?;
        match peer.state.used_by(&credential.tenant) {
            Err(_) if credential.tenant.is_admin() && method.is_some_and(Method::is_oversight) => {}
            counted => counted?,
        }
        Ok(credential)
    }

    /// A token, if there is one, decides alone.
    fn authenticate(&self, authorization: Option<&[u8]>, peer: &Peer) -> Result<Credential> {
        let credentials = self.credentials.read();
        let refuse = |why: &str| Failure::new(ErrorReason::Unauthenticated, why);
        if let Some(anyone) = credentials.get(&Identity::Anyone) {
            return Ok(anyone.clone());
        }
        if let Some(header) = authorization {
            let given = token::bearer(header)
                .map(token::hash)
                .ok_or_else(|| refuse("the authorization header must be `Bearer TOKEN`"))?;
            let is_given = |identity: &Identity| matches!(identity, Identity::Token(known) if bool::from(known.ct_eq(&given)));
            // Every one is compared, so that the time taken says nothing.
            let found = credentials.iter().fold(None, |found, (identity, credential)| {
                is_given(identity).then_some(credential).or(found)
            });
            return found.cloned().ok_or_else(|| refuse("the token is not known to this server"));
        }
        let names = peer.certificate_names.iter().cloned().map(Identity::Certificate);
        let mut identities = names.chain(peer.unix_user.map(Identity::UnixUser));
        identities.find_map(|identity| credentials.get(&identity).cloned()).ok_or_else(|| {
            refuse("this server needs a token (REMGPU_TOKEN, or an `authorization: Bearer` header), or a certificate that it knows")
        })
    }
}
