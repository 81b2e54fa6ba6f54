//! The credentials in force, and which of them a call has shown.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use prost_types::Timestamp;
use remgpu_proto::v1::{self, ErrorReason, Failure};
use subtle::ConstantTimeEq;
use tokio_util::sync::CancellationToken;

use super::Peer;
use super::oidc::{Bearer, Providers};
use crate::audit::Actor;
use crate::config::{Identity, Listed};
use crate::fault::Result;
use crate::tenant::Tenant;
use crate::token;

/// An identity's right to act as a tenant.
#[derive(Clone)]
pub(super) struct Credential {
    pub tenant: Arc<Tenant>,
    pub revoked: CancellationToken,
    /// When a call ends because its own OIDC token has expired.
    pub call_ends: Option<SystemTime>,
    person: String,
    expires: Option<SystemTime>,
    last_used: Arc<Mutex<Option<SystemTime>>>,
}

#[derive(Default)]
pub(super) struct Credentials {
    all: HashMap<Identity, Credential>,
    providers: Providers,
}

fn refuse(why: impl Into<String>) -> Failure {
    Failure::new(ErrorReason::Unauthenticated, why)
}

impl Credential {
    fn has_expired(&self) -> bool {
        self.expires.is_some_and(|time| time <= SystemTime::now())
    }
}

impl Credentials {
    pub fn new(providers: Providers) -> Self {
        Self { all: HashMap::new(), providers }
    }

    /// Calls that were made with it go on, if it is among the `old` ones for the same tenant.
    pub fn add(&mut self, tenant: &Arc<Tenant>, listed: Listed<'_>, old: &mut Self) {
        let Some(identity) = listed.identity.filter(|new| !self.all.contains_key(new)) else {
            return;
        };
        let is_kept = old.all.get(&identity).is_some_and(|known| {
            Arc::ptr_eq(&known.tenant, tenant) && !known.revoked.is_cancelled()
        });
        let kept = is_kept.then(|| old.all.remove(&identity)).flatten();
        let (revoked, last_used) =
            kept.map(|kept| (kept.revoked, kept.last_used)).unwrap_or_default();
        let credential = Credential {
            tenant: tenant.clone(),
            revoked,
            call_ends: None,
            person: listed.person.into(),
            expires: listed.expires,
            last_used,
        };
        self.all.insert(identity, credential);
    }

    pub fn revoke_all(self) {
        self.all.values().for_each(|credential| credential.revoked.cancel());
    }

    pub fn revoke_expired(&self) {
        let expired = self.all.values().filter(|credential| credential.has_expired());
        expired.for_each(|credential| credential.revoked.cancel());
    }

    pub fn describe(&self, tenant: &Tenant) -> Vec<v1::Credential> {
        let is_own = |(identity, credential): &(&Identity, &Credential)| {
            credential.tenant.number == tenant.number && **identity != Identity::Anyone
        };
        let describe = |(identity, credential): (&Identity, &Credential)| v1::Credential {
            person: credential.person.clone(),
            description: identity.to_string(),
            expires: credential.expires.map(Into::into),
            last_used: credential.last_used.lock().map(Into::into),
        };
        let mut own: Vec<_> = self.all.iter().filter(is_own).map(describe).collect();
        own.sort_by(|a, b| (&a.person, &a.description).cmp(&(&b.person, &b.description)));
        own
    }

    /// Fills in what is learnt of the caller, even if it is then refused. A token, if there is one,
    /// decides alone.
    pub fn authenticate(
        &self,
        authorization: Option<&[u8]>,
        peer: &Peer,
        caller: &mut Actor,
    ) -> Result<Credential> {
        let mut call_ends = None;
        let (identity, credential) =
            match (self.all.get_key_value(&Identity::Anyone), authorization) {
                (Some(anyone), _) => anyone,
                (None, None) => self.of_connection(peer, caller)?,
                (None, Some(header)) => {
                    let token = token::bearer(header)
                        .ok_or_else(|| refuse("the authorization header must be `Bearer TOKEN`"))?;
                    match self.of_token(token, caller) {
                        Ok(found) => found,
                        Err(unknown) => {
                            let bearer =
                                self.providers.verify(token).ok_or(unknown)?.map_err(refuse)?;
                            caller.person.clone_from(&bearer.person);
                            call_ends = bearer.expires;
                            self.of_bearer(&bearer)?
                        }
                    }
                }
            };
        caller.credential = identity.to_string();
        if !credential.person.is_empty() {
            caller.person.clone_from(&credential.person);
        }
        if let Some(time) = credential.expires.filter(|_| credential.has_expired()) {
            let (person, time) = (&credential.person, Timestamp::from(time));
            return Err(refuse(format!("this credential of {person} expired at {time}")));
        }
        caller.tenant.clone_from(&credential.tenant.name);
        *credential.last_used.lock() = Some(SystemTime::now());
        Ok(Credential { call_ends, ..credential.clone() })
    }

    fn of_token(&self, token: &[u8], caller: &mut Actor) -> Result<(&Identity, &Credential)> {
        let given = token::hash(token);
        caller.credential = Identity::Token(given).to_string();
        let is_given = |identity: &Identity| match identity {
            Identity::Token(known) => known.ct_eq(&given).into(),
            _ => false,
        };
        // Every one is compared, so that the time taken says nothing.
        let found =
            self.all.iter().fold(None, |found, entry| is_given(entry.0).then_some(entry).or(found));
        found.ok_or_else(|| refuse("the token is not known to this server"))
    }

    fn of_connection(&self, peer: &Peer, caller: &mut Actor) -> Result<(&Identity, &Credential)> {
        let names = peer.certificate_names.iter().cloned().map(Identity::Certificate);
        let mut identities = names.chain(peer.unix_user.map(Identity::UnixUser)).peekable();
        caller.credential = identities.peek().map(ToString::to_string).unwrap_or_default();
        identities.find_map(|identity| self.all.get_key_value(&identity)).ok_or_else(|| {
            refuse("this server needs a token (REMGPU_TOKEN, or an `authorization: Bearer` header), or a certificate that it knows")
        })
    }

    /// The rule that fits most closely. If two tenants' do, it is not known whom to charge.
    fn of_bearer(&self, bearer: &Bearer<'_>) -> Result<(&Identity, &Credential)> {
        let closeness = |identity: &Identity| match identity {
            Identity::Oidc(rule) => bearer.closeness(rule),
            _ => None,
        };
        let best = self.all.keys().filter_map(closeness).max();
        let closest: Vec<_> =
            self.all.iter().filter(|entry| best.is_some() && closeness(entry.0) == best).collect();
        let tenants: BTreeSet<_> = closest.iter().map(|entry| &*entry.1.tenant.name).collect();
        let person = &bearer.person;
        match closest.first() {
            None => Err(refuse(format!("the token is valid, but {person} belongs to no tenant"))),
            Some(&found) if tenants.len() == 1 => Ok(found),
            Some(_) => Err(refuse(format!(
                "{person} belongs equally to the tenants {}; an admin can add a closer rule",
                Vec::from_iter(tenants).join(" and ")
            ))),
        }
    }
}
