//! The ways in which a configuration says who belongs to a tenant.

use super::TenantConfig;
use crate::token;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Identity {
    Anyone,
    Token(token::Hash),
    Certificate(String),
    UnixUser(u32),
}

impl Identity {
    /// Each with the key that lists it. A malformed one is `None`.
    pub fn all_of(tenant: &TenantConfig) -> impl Iterator<Item = (&'static str, Option<Self>)> {
        (tenant.tokens.iter().map(|hash| ("tokens", token::parse_hash(hash).map(Self::Token))))
            .chain(
                tenant
                    .certificates
                    .iter()
                    .map(|name| ("certificates", Some(Self::Certificate(name.clone())))),
            )
            .chain(tenant.unix_users.iter().map(|&user| ("unix_users", Some(Self::UnixUser(user)))))
    }
}
