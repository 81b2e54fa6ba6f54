//! The issuers whose OIDC tokens the server accepts, and their public keys.

use std::fs;
use std::path::PathBuf;

use jsonwebtoken::jwk::{AlgorithmParameters, Jwk, PublicKeyUse};
use jsonwebtoken::{Algorithm, DecodingKey};
use serde::Deserialize;

use super::Mistake;

/// An issuer of OIDC tokens.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct OidcConfig {
    /// What a token's `iss` must be.
    pub issuer: String,
    /// What a token's `aud` must hold.
    pub audience: String,
    /// A JSON Web Key Set: a copy of what the issuer serves at its `jwks_uri`.
    pub keys: PathBuf,
    /// The claim that names the person, in usage and in the audit log.
    #[serde(default = "subject")]
    pub name_claim: String,
}

/// Which of an issuer's tokens belong to a tenant.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct OidcRule {
    /// A key of [`super::Config::oidc`].
    pub provider: String,
    /// A claim that is a string or a list of strings.
    #[serde(default = "subject")]
    pub claim: String,
    /// What the claim must be or hold. A `*` at its end stands for any text.
    pub value: String,
}

fn subject() -> String {
    "sub".into()
}

impl OidcRule {
    /// How closely it fits a claim's value, if it does. An exact subject beats any other exact claim,
    /// which beats any value with a `*`.
    pub(crate) fn closeness(&self, value: &str) -> Option<usize> {
        match self.value.strip_suffix('*') {
            Some(start) => value.starts_with(start).then_some(start.len()),
            None => (value == self.value).then(|| usize::MAX - usize::from(self.claim != "sub")),
        }
    }
}

pub(crate) struct PublicKey {
    pub id: Option<String>,
    /// The only one that it may be used with, if it names one.
    pub algorithm: Option<Algorithm>,
    pub key: DecodingKey,
}

impl PublicKey {
    /// `None` for a shared secret, and for a key that is not for signatures or of a kind not known here.
    fn of(key: serde_json::Value) -> Option<Self> {
        let jwk: Jwk = serde_json::from_value(key).ok()?;
        let is_secret = matches!(jwk.algorithm, AlgorithmParameters::OctetKey(_));
        let usage = jwk.common.public_key_use.as_ref();
        if is_secret || usage.is_some_and(|usage| *usage != PublicKeyUse::Signature) {
            return None;
        }
        let algorithm = jwk.common.key_algorithm.map(|named| named.to_string().parse());
        Some(Self {
            key: DecodingKey::from_jwk(&jwk).ok()?,
            algorithm: algorithm.transpose().ok()?,
            id: jwk.common.key_id,
        })
    }
}

impl OidcConfig {
    /// Checks the provider of this name, and reads its keys.
    pub(crate) fn load(&self, name: &str) -> Result<Vec<PublicKey>, Mistake> {
        #[derive(Deserialize)]
        struct KeySet {
            keys: Vec<serde_json::Value>,
        }
        for (key, value) in [("issuer", &self.issuer), ("audience", &self.audience)] {
            if value.is_empty() {
                return Err(Mistake::new(&["oidc", name, key], "must not be empty"));
            }
        }
        let wrong = |problem: &dyn std::fmt::Display| {
            Mistake::new(&["oidc", name, "keys"], format!("{}: {problem}", self.keys.display()))
        };
        let text = fs::read_to_string(&self.keys).map_err(|error| wrong(&error))?;
        // The parser's message may quote the file, which could be a token or a private key.
        let set: KeySet =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
                let line = error.line();
                wrong(&format!(r#"line {line}: it must be a key set in JSON, {{"keys": [...]}}"#))
            })?;
        let keys: Vec<_> = set.keys.into_iter().filter_map(PublicKey::of).collect();
        if keys.is_empty() {
            return Err(wrong(&"it holds no public RSA, EC or Ed25519 key for signatures"));
        }
        Ok(keys)
    }
}
