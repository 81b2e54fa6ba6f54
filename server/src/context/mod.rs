//! Contexts: what a client opens on one device, and everything that it owns there.

mod buffers;
mod credit;
mod event;
mod handles;
mod headroom;
mod lifetime;
mod memory;
mod opening;
mod parking;
mod presence;
mod program;
mod receipts;
mod registry;
mod transfer;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use remgpu_engine::{Account, Charge};
use remgpu_proto::v1::Failure;
use remgpu_proto::wire::PERSON_LABEL;

use crate::audit::Actor;
use crate::backlog::{Backlog, BacklogSlot};
use crate::device::ServedDevice;
use crate::fault::{OrFailure, Result, failure, internal, off_thread};
use crate::guest::Guest;
use crate::labels::Labels;
use crate::ledger::Ledger;
use crate::schedule::{Activity, Lanes, Queue, QueueConfig};
use crate::session::Session;
use crate::store::Amount;
use crate::telemetry::COUNTERS;
use crate::tenant::Tenant;
use crate::workers::Isolate;
pub use buffers::BufferEntry;
pub use event::Event;
pub use handles::Handles;
pub use opening::{ContextOptions, ContextResources};
use presence::Presence;
pub use program::Program;
pub use receipts::Receipts;
pub use registry::Registry;
pub use transfer::Transfer;

pub struct Context {
    /// Names the context in logs, where its id, a secret, must not appear.
    pub number: u64,
    pub device: Arc<ServedDevice>,
    pub tenant: Arc<Tenant>,
    pub isolate: Option<Arc<Isolate>>,
    /// The unmodified CUDA program whose calls its worker makes, if there is one.
    pub guest: OnceLock<Guest>,
    /// Its worker is charged at least this, so that it can grow to it when the quota is full.
    least_worker_bytes: AtomicU64,
    pub account: Account,
    registry: Weak<Registry>,
    pub activity: Arc<Activity>,
    pub handles: Mutex<Handles>,
    pub session: Arc<Session>,
    pub labels: Labels,
    /// The id of the job that it runs.
    pub job: Option<String>,
    /// Who opened it, unless it runs a job.
    pub opener: OnceLock<Actor>,
    pub queue_config: Arc<QueueConfig>,
    /// The longest operation that it takes. A worker can be killed, so it takes any.
    pub longest_operation: Option<Duration>,
    backlog: Backlog,
    presence: Presence,
    /// Its places under the tenant's quotas, until it has ended.
    counted: Mutex<Option<[Charge; 2]>>,
    /// How much of its device time the ledger has been told of.
    reported: Mutex<Duration>,
    /// What the ledger has not been told of.
    uploaded_bytes: AtomicU64,
    downloaded_bytes: AtomicU64,
    commands: AtomicU64,
}

impl Context {
    fn new(
        registry: &Arc<Registry>,
        number: u64,
        resources: ContextResources,
        lease: Duration,
    ) -> Self {
        let ContextResources {
            tenant,
            device,
            isolate,
            account,
            blas,
            fuses,
            labels,
            job,
            counted,
        } = resources;
        let queue_config = Arc::new(QueueConfig {
            lanes: isolate.as_ref().map_or(&device.lanes, |isolate| &isolate.lanes).clone(),
            arbiter: device.hardware.arbiter.clone(),
            rates: device.engine.description().into(),
            tenant: tenant.clone(),
            is_isolated: isolate.is_some(),
            blas,
            fuses,
            usage: COUNTERS.usage(&tenant.name, device.description.index()),
            probe_request: device.probe_request.clone(),
        });
        let activity = Arc::new(Activity::new(lease));
        let default_queue = Queue::new(queue_config.clone(), activity.clone(), false);
        Self {
            number,
            account,
            registry: Arc::downgrade(registry),
            handles: Mutex::new(Handles::new(default_queue, &tenant.handles)),
            backlog: Backlog::new(tenant.clone()),
            longest_operation: isolate.is_none().then_some(registry.longest_shared_operation),
            tenant,
            device,
            isolate,
            guest: OnceLock::new(),
            least_worker_bytes: AtomicU64::new(0),
            activity,
            session: Arc::default(),
            labels,
            job,
            queue_config,
            counted: Mutex::new(Some(counted)),
            reported: Mutex::default(),
            opener: OnceLock::new(),
            presence: Presence::default(),
            uploaded_bytes: AtomicU64::new(0),
            downloaded_bytes: AtomicU64::new(0),
            commands: AtomicU64::new(0),
        }
    }

    /// Another of its tenant's contexts on this server, by its id.
    pub fn sibling(&self, id: &str) -> Result<Arc<Self>> {
        self.registry()?.get(&self.tenant, id)
    }

    pub fn registry(&self) -> Result<Arc<Registry>> {
        self.registry.upgrade().ok_or_else(|| internal("a context outlived its server"))
    }

    pub fn lanes(&self) -> &Arc<Lanes> {
        &self.queue_config.lanes
    }

    pub fn new_queue(&self, is_profiled: bool) -> Arc<Queue> {
        Queue::new(self.queue_config.clone(), self.activity.clone(), is_profiled)
    }

    /// Charges it for what its worker holds besides buffers, if the quota has room. May block.
    pub fn measure_worker(&self) -> Result<()> {
        let Some(isolate) = &self.isolate else { return Ok(()) };
        // Nor does a worker that is leaving its device, or coming back, show what it holds.
        let buffers = || self.account.settled_bytes().filter(|_| !self.is_away());
        // A buffer that comes or goes meanwhile must not pass for the worker's own.
        match (buffers(), isolate.worker.bytes_held(), buffers()) {
            (Some(before), Some(held), after)
                if Some(before) == after && isolate.worker.fate().is_none() =>
            {
                let least = self.least_worker_bytes.load(Ordering::Relaxed);
                self.account.set_worker_bytes(held.saturating_sub(before).max(least)).or_failure()
            }
            _ => Ok(()),
        }
    }

    /// Tells the ledger what it has used since the last time.
    fn report_usage(&self, ledger: &Ledger) {
        let mut reported = self.reported.lock();
        let before = std::mem::replace(&mut *reported, self.activity.device_time());
        let amount = Amount {
            device_seconds: (*reported - before).as_secs_f64(),
            memory_byte_seconds: self.account.take_byte_seconds(),
            uploaded_bytes: self.uploaded_bytes.swap(0, Ordering::Relaxed),
            downloaded_bytes: self.downloaded_bytes.swap(0, Ordering::Relaxed),
        };
        self.queue_config.usage.device_seconds.inc_by(amount.device_seconds);
        ledger.add(&self.tenant, self.device.description.index(), &self.labels, amount);
    }

    pub fn try_make_room(&self, bytes: u32) -> Option<BacklogSlot> {
        self.backlog.try_enter(bytes)
    }

    /// Waits until the backlog has room for a command of this size.
    pub async fn make_room(&self, bytes: u32) -> Result<BacklogSlot> {
        let slot = self.backlog.enter(bytes).await;
        self.activity.check_open().and(slot)
    }

    /// As `make_room`, but is refused if the tenant's quota has no room.
    pub async fn make_room_or_refuse(&self, bytes: u32) -> Result<BacklogSlot> {
        let slot = self.backlog.enter_or_refuse(bytes).await;
        self.activity.check_open().and(slot)
    }

    pub fn count_command(&self) {
        self.commands.fetch_add(1, Ordering::Relaxed);
        self.queue_config.usage.commands.inc();
    }

    pub fn count_upload(&self, bytes: u64) {
        self.uploaded_bytes.fetch_add(bytes, Ordering::Relaxed);
    }

    pub fn count_download(&self, bytes: u64) {
        self.downloaded_bytes.fetch_add(bytes, Ordering::Relaxed);
    }

    /// Whom the audit log names for its commands.
    pub fn actor(&self) -> Actor {
        self.opener.get().cloned().unwrap_or_else(|| Actor {
            tenant: self.tenant.name.clone(),
            person: self.labels.get(PERSON_LABEL).cloned().unwrap_or_default(),
            credential: format!("job {}", self.job.as_deref().unwrap_or_default()),
            address: String::new(),
        })
    }

    pub fn end_transfer(&self, ticket: u64) -> Result<()> {
        self.activity.check_open()?;
        let transfer = self.handles.lock().transfers.remove(ticket)?;
        transfer.end()
    }

    fn report_death(&self, isolate: &Isolate, why: &Failure) {
        isolate.death_report.call_once(|| {
            COUNTERS.worker_died(self.device.description.index(), why);
            tracing::warn!(context = self.number, reason = why.reason, "{}", why.message);
        });
    }

    /// Fails queued work with `why`, waits for running work or ends its worker, and frees everything.
    async fn end(self: Arc<Self>, why: Failure) {
        let reason = why.reason.clone();
        self.activity.end(why.clone());
        self.backlog.close();
        self.session.wake();
        let (memory, transfers) = self.handles.lock().take_all();
        for transfer in transfers.iter() {
            transfer.abort(why.clone());
        }
        if let Some(isolate) = &self.isolate {
            // A client that hears of a fault may close the context before the worker is gone.
            if let Some(fate) = isolate.worker.fate() {
                self.report_death(isolate, &failure(fate));
            }
            isolate.worker.kill();
            isolate.gone().await;
        }
        self.activity.stopped().await;

        let context = self.clone();
        let freed = off_thread(move || {
            drop(memory);
            context.account.close();
            context.forget_parked_worker();
            Ok(())
        });
        let freed = freed.await;
        self.counted.lock().take();
        if let Some(registry) = self.registry.upgrade() {
            registry.retire(&self);
        }
        if freed.is_ok() {
            let commands = self.commands.load(Ordering::Relaxed);
            tracing::info!(context = self.number, reason, commands, "context ended");
        }
    }
}
