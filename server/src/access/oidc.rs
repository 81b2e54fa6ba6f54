//! Verifies OIDC tokens against the keys in the configuration. The server fetches nothing.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Validation, dangerous};
use serde_json::{Map, Value};

use super::signatures;
use crate::config::{Config, Mistake, OidcConfig, OidcRule, PublicKey};
use crate::limits;

/// How far an issuer's clock may be from the server's.
const LEEWAY: Duration = Duration::from_secs(30);

type Claims = Map<String, Value>;

struct Provider {
    name: String,
    config: OidcConfig,
    keys: Vec<PublicKey>,
}

#[derive(Default)]
pub(super) struct Providers(Vec<Provider>);

/// What a token that has been verified says.
pub(super) struct Bearer<'a> {
    provider: &'a str,
    claims: Claims,
    pub person: String,
    /// When the server stops accepting it, unless no clock can tell that time.
    pub expires: Option<SystemTime>,
}

impl Providers {
    pub fn load(config: &Config) -> Result<Self, Mistake> {
        let load = |(name, config): (&String, &OidcConfig)| {
            signatures::use_ring();
            Ok(Provider { name: name.clone(), config: config.clone(), keys: config.load(name)? })
        };
        config.oidc.iter().map(load).collect::<Result<_, _>>().map(Self)
    }

    /// `None` for what is no OIDC token, and for any token if there are no providers.
    pub fn verify(&self, token: &[u8]) -> Option<Result<Bearer<'_>, String>> {
        if self.0.is_empty() {
            return None;
        }
        // This only chooses whose keys to try.
        let unverified = dangerous::insecure_decode::<Claims>(token).ok()?;
        let issuer = unverified.claims.get("iss").and_then(Value::as_str);
        let mut outcome = Err("the token's issuer is not one that this server knows".into());
        for provider in self.0.iter().filter(|known| Some(&*known.config.issuer) == issuer) {
            outcome = outcome.or_else(|_| provider.verify(token, &unverified.header));
        }
        Some(outcome)
    }
}

impl Provider {
    fn verify(&self, token: &[u8], header: &jsonwebtoken::Header) -> Result<Bearer<'_>, String> {
        let OidcConfig { issuer, audience, .. } = &self.config;
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        validation.set_issuer(&[issuer]);
        validation.set_audience(&[audience]);
        validation.validate_nbf = true;
        validation.leeway = LEEWAY.as_secs();
        let may_have_signed = |key: &&PublicKey| {
            key.id.as_ref().zip(header.kid.as_ref()).is_none_or(|(own, named)| own == named)
                && key.algorithm.is_none_or(|own| own == header.alg)
                && key.key.family().algorithms().contains(&header.alg)
        };
        for PublicKey { key, .. } in self.keys.iter().filter(may_have_signed) {
            let error = match jsonwebtoken::decode::<Claims>(token, key, &validation) {
                Ok(verified) => return self.bearer(verified.claims),
                Err(error) => error,
            };
            return Err(match error.kind() {
                ErrorKind::InvalidSignature => continue,
                ErrorKind::ExpiredSignature => "the token has expired".into(),
                ErrorKind::ImmatureSignature => "the token is not valid yet".into(),
                ErrorKind::InvalidAudience => format!("the token's audience must be {audience}"),
                ErrorKind::MissingRequiredClaim(claim) => format!("the token has no {claim} claim"),
                _ => "the token is malformed".into(),
            });
        }
        Err("the token was not signed by a key that this server has for its issuer".into())
    }

    fn bearer(&self, mut claims: Claims) -> Result<Bearer<'_>, String> {
        // Some issuers let their users type any address.
        let verdict = claims.get("email_verified");
        if verdict.is_some_and(|verdict| *verdict != true && *verdict != "true") {
            claims.remove("email");
        }
        let claim = &self.config.name_claim;
        let person = claims.get(claim).and_then(Value::as_str);
        let person = person.filter(|name| !name.is_empty() && limits::is_name(name));
        let person = person.ok_or_else(|| format!("the token has no usable {claim} claim"))?.into();
        let seconds = claims.get("exp").and_then(Value::as_f64);
        // The library compares whole seconds, and so takes a token until the next one begins.
        let expires = seconds
            .and_then(|seconds| Duration::try_from_secs_f64(seconds.round() + 1.0).ok())
            .and_then(|since| UNIX_EPOCH.checked_add(since.checked_add(LEEWAY)?));
        Ok(Bearer { provider: &self.name, claims, person, expires })
    }
}

impl Bearer<'_> {
    /// How closely a rule fits it, if it does.
    pub fn closeness(&self, rule: &OidcRule) -> Option<usize> {
        let claim = self.claims.get(&rule.claim).filter(|_| rule.provider == self.provider)?;
        let values = claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice);
        values.iter().filter_map(|value| rule.closeness(value.as_str()?)).max()
    }
}
