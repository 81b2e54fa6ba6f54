//! Metrics and traces. docs/monitoring.md lists them for operators.

mod call;
mod counters;
mod exporter;
mod traces;

pub use call::Call;
pub use counters::{COUNTERS, Usage};
pub use traces::{Span, Traces};

/// No value comes from a client, so the series are bounded by the schema and the configuration.
pub type Labels = Vec<(&'static str, String)>;

pub fn tenant_on(tenant: &str, device: u32) -> Labels {
    vec![("tenant", tenant.into()), ("device", device.to_string())]
}

pub fn with(mut labels: Labels, name: &'static str, value: impl Into<String>) -> Labels {
    labels.push((name, value.into()));
    labels
}
