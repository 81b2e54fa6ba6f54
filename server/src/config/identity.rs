//! The ways in which a configuration says who belongs to a tenant.

use std::fmt;
use std::time::SystemTime;

use serde::Deserialize;

use super::{OidcRule, TenantConfig, values};
use crate::token;

/// One person's or program's way in. It has one of `token`, `certificate` and `unix_user`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CredentialConfig {
    /// Whose it is, in usage and in the audit log. Several may have one name.
    pub name: String,
    /// The hash that [`crate::hash_token`] gives.
    pub token: Option<String>,
    /// A name of a client certificate.
    pub certificate: Option<String>,
    /// A user id on the Unix socket.
    pub unix_user: Option<u32>,
    /// The first moment at which it is refused.
    #[serde(default, deserialize_with = "values::time")]
    pub expires: Option<SystemTime>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Identity {
    Anyone,
    Token(token::Hash),
    Certificate(String),
    UnixUser(u32),
    Oidc(OidcRule),
}

/// An entry of one of a tenant's lists.
pub(crate) struct Listed<'a> {
    pub key: &'static str,
    /// `None` for one that is malformed.
    pub identity: Option<Identity>,
    /// Empty unless it is a named credential.
    pub person: &'a str,
    pub expires: Option<SystemTime>,
}

impl TenantConfig {
    pub(crate) fn identities(&self) -> impl Iterator<Item = Listed<'_>> {
        let tokens = self.tokens.iter().map(|hash| ("tokens", Identity::of_hash(hash)));
        let certificates = self.certificates.iter().cloned().map(Identity::Certificate);
        let users = self.unix_users.iter().copied().map(Identity::UnixUser);
        let rules = self.oidc.iter().cloned().map(Identity::Oidc);
        let unnamed = tokens
            .chain(certificates.map(|identity| ("certificates", Some(identity))))
            .chain(users.map(|identity| ("unix_users", Some(identity))))
            .chain(rules.map(|identity| ("oidc", Some(identity))))
            .map(|(key, identity)| Listed { key, identity, person: "", expires: None });
        unnamed.chain(self.credentials.iter().map(|credential| Listed {
            key: "credentials",
            identity: credential.identity(),
            person: &credential.name,
            expires: credential.expires,
        }))
    }
}

impl CredentialConfig {
    fn identity(&self) -> Option<Identity> {
        match (&self.token, &self.certificate, self.unix_user) {
            (Some(hash), None, None) => Identity::of_hash(hash),
            (None, Some(name), None) => Some(Identity::Certificate(name.clone())),
            (None, None, Some(user)) => Some(Identity::UnixUser(user)),
            _ => None,
        }
    }
}

impl Identity {
    fn of_hash(hash: &str) -> Option<Self> {
        token::parse_hash(hash).map(Self::Token)
    }

    /// Whether whoever reads it on its way can use it.
    pub fn is_bearer(&self) -> bool {
        matches!(self, Self::Token(_) | Self::Oidc(_))
    }
}

/// Enough to find it in the configuration, and no secret.
impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Anyone => Ok(()),
            Self::Token(hash) => write!(f, "token sha256:{}", hex::encode(&hash[..4])),
            Self::Certificate(name) => write!(f, "certificate {name}"),
            Self::UnixUser(user) => write!(f, "unix user {user}"),
            Self::Oidc(OidcRule { provider, claim, value }) => {
                write!(f, "oidc {provider} {claim}={value}")
            }
        }
    }
}
