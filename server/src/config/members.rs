//! Mistakes in who belongs to which tenant.

use std::collections::HashMap;

use super::identity::Listed;
use super::{Config, Identity, Mistake};
use crate::limits;

impl Config {
    pub(super) fn check_members(&self) -> Result<(), Mistake> {
        for (name, provider) in &self.oidc {
            provider.load(name)?;
            if self.tenants.is_empty() {
                let problem = "no tenant has an `oidc` rule, so anyone would be let in";
                return Err(Mistake::new(&["oidc", name], problem));
            }
        }
        let mut owners = HashMap::new();
        for (name, tenant) in &self.tenants {
            for listed in tenant.identities() {
                let wrong = |problem: String| Mistake::new(&["tenants", name, listed.key], problem);
                let identity = self.checked(&listed).map_err(wrong)?;
                let is_named = !listed.person.is_empty();
                match owners.insert(identity.clone(), name) {
                    Some(other) if other != name => {
                        return Err(wrong(format!("one of these belongs to {other} too")));
                    }
                    // The other entry would outlive this one's expiry, or hide its name.
                    Some(_) if is_named => {
                        return Err(wrong(format!("{identity} is listed twice")));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn checked(&self, listed: &Listed<'_>) -> Result<Identity, String> {
        const HASH: &str = "a hash that `remgpu token` prints, and never the token itself";
        let Listed { key, identity, person, .. } = listed;
        let has_authority = self.tls.as_ref().is_some_and(|tls| tls.client_ca.is_some());
        let is_named = *key == "credentials";
        if is_named && (person.is_empty() || !limits::is_name(person)) {
            return Err("a name has 1 to 256 bytes, and no control characters".into());
        }
        match identity {
            None if is_named => Err(format!(
                "{person} needs just one of token, certificate and unix_user; a token is {HASH}"
            )),
            None => Err(format!("each must be {HASH}")),
            Some(Identity::Certificate(_)) if !has_authority => {
                Err("these need tls.client_ca".into())
            }
            Some(Identity::Oidc(rule)) if !self.oidc.contains_key(&rule.provider) => {
                Err(format!("there is no [oidc.{}]", rule.provider))
            }
            Some(Identity::Oidc(rule)) if rule.value.trim_end_matches('*').contains('*') => {
                Err("a `*` can stand only at the end of a value".into())
            }
            Some(identity) => Ok(identity.clone()),
        }
    }
}
