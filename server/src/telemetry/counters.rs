//! What is counted as it happens, for the whole process.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use remgpu_proto::v1::{Failure, JobState};

use super::{Labels, tenant_on, with};
use crate::describe;

pub static COUNTERS: LazyLock<Counters> = LazyLock::new(Counters::default);

#[derive(Default)]
pub struct Counters {
    calls: Family<Labels, Counter>,
    call_durations: Times,
    errors: Family<Labels, Counter>,
    commands: Family<Labels, Counter>,
    transfer_bytes: Family<Labels, Counter>,
    device_seconds: Family<Labels, Counter<f64, AtomicU64>>,
    parkings: Family<Labels, Counter>,
    queue_waits: Times,
    jobs_ended: Family<Labels, Counter>,
    worker_deaths: Family<Labels, Counter>,
}

struct Times(Family<Labels, Histogram>);

impl Default for Times {
    /// From 10 us to 42 s.
    fn default() -> Self {
        Self(Family::new_with_constructor(|| Histogram::new(exponential_buckets(1e-5, 4.0, 12))))
    }
}

/// One tenant's series on one device, looked up once so that commands need not.
pub struct Usage {
    pub commands: Counter,
    pub uploaded_bytes: Counter,
    pub downloaded_bytes: Counter,
    pub device_seconds: Counter<f64, AtomicU64>,
    pub parkings: Counter,
    pub queue_wait: Histogram,
}

impl Counters {
    pub fn usage(&self, tenant: &str, device: u32) -> Usage {
        let labels = tenant_on(tenant, device);
        let moved = |direction| {
            self.transfer_bytes.get_or_create_owned(&with(labels.clone(), "direction", direction))
        };
        Usage {
            commands: self.commands.get_or_create_owned(&labels),
            uploaded_bytes: moved("upload"),
            downloaded_bytes: moved("download"),
            device_seconds: self.device_seconds.get_or_create_owned(&labels),
            parkings: self.parkings.get_or_create_owned(&labels),
            queue_wait: self.queue_waits.0.get_or_create_owned(&labels),
        }
    }

    pub(super) fn call_ended(&self, method: &str, code: &str, until_response: Duration) {
        let labels = with(Vec::new(), "method", method);
        self.call_durations.0.get_or_create(&labels).observe(until_response.as_secs_f64());
        self.calls.get_or_create(&with(labels, "code", code)).inc();
    }

    pub fn error(&self, failure: &Failure) {
        self.errors.get_or_create(&with(Vec::new(), "reason", failure.known_reason().name())).inc();
    }

    pub fn job_ended(&self, tenant: &str, state: JobState) {
        let state = describe::job_state(state);
        self.jobs_ended.get_or_create(&vec![("tenant", tenant.into()), ("state", state)]).inc();
    }

    pub fn worker_died(&self, device: u32, why: &Failure) {
        self.worker_deaths
            .get_or_create(&vec![
                ("device", device.to_string()),
                ("reason", why.known_reason().name().into()),
            ])
            .inc();
    }

    pub fn register(&self, registry: &mut Registry) {
        registry.register("calls", "gRPC calls that have ended", self.calls.clone());
        registry.register(
            "call_duration_seconds",
            "Time until a call's response began",
            self.call_durations.0.clone(),
        );
        registry.register("errors", "Failed calls, commands and jobs", self.errors.clone());
        registry.register("commands", "Commands taken, from any door", self.commands.clone());
        registry.register(
            "transfer_bytes",
            "Bytes that Upload and Download have moved",
            self.transfer_bytes.clone(),
        );
        registry.register("device_seconds", "Device time charged", self.device_seconds.clone());
        registry.register(
            "queue_wait_seconds",
            "Time from a command's arrival to its start",
            self.queue_waits.0.clone(),
        );
        registry.register("parkings", "Times that a context was parked", self.parkings.clone());
        registry.register("jobs_ended", "Jobs that have ended", self.jobs_ended.clone());
        registry.register(
            "worker_deaths",
            "Workers that ended before their context did",
            self.worker_deaths.clone(),
        );
    }
}
