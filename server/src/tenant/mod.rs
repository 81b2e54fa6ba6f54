//! A tenant: what it may do, its quotas, and what it owns beyond its contexts.

mod builds;
mod call_bytes;
mod images;
mod published;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::{Mutex, RwLock};
use remgpu_engine::{Account, Device, Location, Meter, Owner};
use remgpu_proto::v1::{ErrorReason, Failure};
use tokio::sync::Notify;

use crate::config::TenantConfig;
use crate::fault::Result;
use crate::limits;
use builds::BuildCache;
pub use builds::Built;
pub use call_bytes::{CallBytes, CallCharge};
pub use images::{Digest, ImageCache};
pub use published::Name;

/// Rung when any tenant has freed a buffer or given up a reservation.
pub static MEMORY_FREED: Notify = Notify::const_new();

pub struct Tenant {
    pub name: String,
    /// Names it to the scheduler.
    pub number: u64,
    /// `None` while the configuration lacks it.
    settings: RwLock<Option<TenantConfig>>,
    weight: AtomicU32,
    /// The reason that its admin gave, while it is suspended.
    suspension: RwLock<Option<String>>,
    pub memory: Arc<Owner>,
    pub contexts: Arc<Meter>,
    pub handles: Arc<Meter>,
    pub queued_commands: Arc<Meter>,
    pub queued_bytes: Arc<Meter>,
    pub job_data: Arc<Meter>,
    pub connections: Arc<Meter>,
    pub call_bytes: Arc<CallBytes>,
    pub workers: Arc<Meter>,
    /// These two have limits that no configuration changes.
    pub graph_bytes: Arc<Meter>,
    pub shared_buffers: Arc<Meter>,
    /// Wakes the streams that wait for room under the two `queued` quotas.
    pub has_room: Notify,
    /// By device: where published buffers are charged. These cache nothing.
    pub accounts: Vec<Account>,
    published: Mutex<published::Names>,
    pub builds: BuildCache,
    pub images: ImageCache,
    /// What the ledger has been told of since the server started.
    pub device_seconds: Mutex<f64>,
}

pub fn denied(message: impl Into<String>) -> Failure {
    Failure::new(ErrorReason::PermissionDenied, message)
}

impl Tenant {
    pub fn new<'a>(name: &str, number: u64, devices: impl Iterator<Item = &'a Device>) -> Self {
        let memory = Arc::new(Owner::new(|| MEMORY_FREED.notify_waiters()));
        let accounts: Vec<_> = devices.map(|device| device.account(&memory)).collect();
        accounts.iter().for_each(Account::close);
        let [contexts, handles, queued_commands, queued_bytes, job_data] =
            ["contexts", "handles", "queued_commands", "queued_bytes", "job_data"].map(Meter::new);
        let [connections, workers, graph_bytes, shared_buffers] =
            ["connections", "workers", "graph_bytes", "shared_buffers"].map(Meter::new);
        graph_bytes.set_limit(Some(limits::GRAPH_BYTES_PER_TENANT));
        shared_buffers.set_limit(Some(limits::SHARED_BUFFERS_PER_TENANT));
        Self {
            name: name.into(),
            number,
            settings: RwLock::default(),
            weight: AtomicU32::default(),
            suspension: RwLock::default(),
            memory,
            contexts,
            handles,
            queued_commands,
            queued_bytes,
            job_data,
            connections,
            call_bytes: CallBytes::new(),
            workers,
            graph_bytes,
            shared_buffers,
            has_room: Notify::default(),
            accounts,
            published: Mutex::default(),
            images: ImageCache::default(),
            builds: BuildCache::default(),
            device_seconds: Mutex::default(),
        }
    }

    pub fn configure(&self, settings: Option<&TenantConfig>) {
        if let Some(TenantConfig { quota, weight, .. }) = settings {
            let limits = [
                quota.device_memory,
                quota.pinned_memory,
                quota.host_memory,
                quota.contexts,
                quota.handles,
                quota.queued_commands,
                quota.queued_bytes,
                quota.job_data,
                quota.connections,
                quota.call_bytes.or(Some(limits::USUAL_CALL_BYTES)),
                quota.workers,
            ];
            for (meter, limit) in self.meters().into_iter().zip(limits) {
                meter.set_limit(limit);
            }
            self.weight.store(*weight, Ordering::Relaxed);
        }
        *self.settings.write() = settings.cloned();
        self.has_room.notify_waiters();
        self.call_bytes.has_room.notify_waiters();
    }

    /// In the order of the configuration's keys.
    pub fn meters(&self) -> [&Arc<Meter>; 11] {
        let [device, pinned, host] = Location::ALL.map(|location| self.memory.meter(location));
        [
            device,
            pinned,
            host,
            &self.contexts,
            &self.handles,
            &self.queued_commands,
            &self.queued_bytes,
            &self.job_data,
            &self.connections,
            &self.call_bytes.meter,
            &self.workers,
        ]
    }

    /// One of its settings, or the zero value if it is not configured.
    pub fn setting<T: Default>(&self, read: impl FnOnce(&TenantConfig) -> T) -> T {
        self.settings.read().as_ref().map(read).unwrap_or_default()
    }

    pub fn is_configured(&self) -> bool {
        self.settings.read().is_some()
    }

    /// Whether it is configured, or has been removed and left jobs or contexts behind.
    pub fn is_listed(&self) -> bool {
        self.is_configured() || self.job_data.used() > 0 || self.contexts.used() > 0
    }

    pub fn suspension(&self) -> Option<String> {
        self.suspension.read().clone()
    }

    pub fn is_suspended(&self) -> bool {
        self.suspension.read().is_some()
    }

    pub fn set_suspension(&self, reason: Option<String>) {
        *self.suspension.write() = reason;
    }

    pub fn check_not_suspended(&self) -> Result<()> {
        let Some(reason) = self.suspension() else { return Ok(()) };
        let colon = if reason.is_empty() { "" } else { ": " };
        let message = format!("an admin has suspended tenant {}{colon}{reason}", self.name);
        Err(Failure::new(ErrorReason::TenantSuspended, message))
    }

    pub fn weight(&self) -> u32 {
        self.weight.load(Ordering::Relaxed)
    }

    pub fn is_admin(&self) -> bool {
        self.setting(|settings| settings.admin)
    }

    /// Whether it may list and end what that tenant has.
    pub fn oversees(&self, tenant: &str) -> bool {
        self.name == tenant || self.is_admin()
    }

    /// Whose things a listing shows, given the name that was asked for. `None` is everyone's.
    pub fn scope(&self, asked: &str) -> Result<Option<String>> {
        match asked {
            "" => Ok((!self.is_admin()).then(|| self.name.clone())),
            asked if self.oversees(asked) => Ok(Some(asked.into())),
            _ => Err(denied("only an admin can ask about another tenant")),
        }
    }

    pub fn may_use(&self, device: &Device) -> bool {
        let device = device.description();
        self.setting(|settings| {
            settings.devices.is_empty()
                || settings
                    .devices
                    .iter()
                    .any(|pattern| pattern.matches(device.backend, device.backend_ordinal))
        })
    }

    pub fn check_admin(&self) -> Result<()> {
        self.is_admin()
            .then_some(())
            .ok_or_else(|| denied(format!("tenant {} is not an admin", self.name)))
    }

    pub fn check_may_run_kernels(&self) -> Result<()> {
        self.setting(|settings| settings.kernels)
            .then_some(())
            .ok_or_else(|| denied(format!("tenant {} may not run its own kernels", self.name)))
    }
}
