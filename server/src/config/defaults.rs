//! `[tenant_defaults]`: what a tenant has for each key that it leaves out.

use toml::{Table, Value};

use super::{Mistake, TenantConfig};

pub(super) const KEY: &str = "tenant_defaults";

/// Gives each tenant the defaults that it lacks.
pub(super) fn apply(settings: &mut Table) {
    let Some(Value::Table(defaults)) = settings.get(KEY).cloned() else { return };
    let Some(Value::Table(tenants)) = settings.get_mut("tenants") else { return };
    for (_, tenant) in tenants.iter_mut() {
        fill_in(tenant, &defaults);
    }
}

fn fill_in(own: &mut Value, defaults: &Table) {
    let Value::Table(own) = own else { return };
    for (key, default) in defaults {
        let value = own.entry(key.clone()).or_insert_with(|| default.clone());
        if let Value::Table(inner) = default {
            fill_in(value, inner);
        }
    }
}

/// Who a tenant is, and whether it rules the others, must be said of each.
pub(super) fn check(defaults: &TenantConfig) -> Result<(), Mistake> {
    let own_key = defaults.identities().map(|listed| listed.key).next();
    match own_key.or(defaults.admin.then_some("admin")) {
        Some(key) => Err(Mistake::new(&[KEY, key], "it has no default; give it in each tenant")),
        None => Ok(()),
    }
}
