//! Batch jobs. `plan` checks one, `submit` stores it, `task` sees it to its end, and `attempt` runs
//! it once in a context of its own. This file knows which jobs there are, and whose turn it is.

mod attempt;
mod plan;
mod records;
mod submit;
mod task;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use prost_types::Timestamp;
use remgpu_engine::Charge;
use remgpu_proto::v1::{self, JobState};
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use crate::access::Access;
use crate::config::JobConfig;
use crate::context::Registry;
use crate::device::Devices;
use crate::fault::Result;
use crate::reservations::{Rank, Reservations};
use crate::store::Store;
use crate::tenant::Tenant;
use crate::workers::Workers;
pub use submit::submit;

/// A job that has not ended.
struct ActiveJob {
    tenant: Arc<Tenant>,
    rank: Rank,
    /// As it was last stored, with what it waits for.
    job: Mutex<v1::Job>,
    /// Held while its record is written.
    writing: Arc<tokio::sync::Mutex<()>>,
    has_turn: Notify,
    cancelled: CancellationToken,
}

/// One tenant's jobs that have not ended.
#[derive(Default)]
struct Line {
    waiting: BTreeMap<Rank, Arc<ActiveJob>>,
    /// These run, or wait for memory or a context.
    admitted: BTreeMap<Rank, Arc<ActiveJob>>,
}

#[derive(Default)]
struct State {
    active: HashMap<String, Arc<ActiveJob>>,
    /// By tenant.
    lines: HashMap<u64, Line>,
    /// For every stored job, by id.
    charges: HashMap<String, Charge>,
}

/// The parts of the server that jobs share with clients' contexts.
pub struct Host {
    pub devices: Devices,
    pub access: Arc<Access>,
    pub contexts: Arc<Registry>,
    pub reservations: Arc<Reservations>,
    pub workers: Arc<Workers>,
}

pub struct Jobs {
    config: JobConfig,
    host: Host,
    pub store: Arc<Store>,
    state: Arc<Mutex<State>>,
    changed: watch::Sender<()>,
    /// No job starts after this, and watches end.
    pub stopping: CancellationToken,
}

fn now() -> Option<Timestamp> {
    Some(SystemTime::now().into())
}

impl Jobs {
    pub fn new(config: JobConfig, store: Arc<Store>, host: Host) -> Self {
        Self {
            config,
            host,
            store,
            state: Arc::default(),
            changed: watch::Sender::new(()),
            stopping: CancellationToken::new(),
        }
    }

    /// Takes up the stored jobs. Blocks, and needs a runtime to be current.
    pub fn recover(self: &Arc<Self>) -> Result<()> {
        let mut unended = Vec::new();
        self.store.recover(|job| {
            let tenant = self.host.access.tenant(&job.tenant);
            self.state
                .lock()
                .charges
                .insert(job.id.clone(), tenant.job_data.impose(job.stored_bytes));
            unended.extend(job.ended.is_none().then_some((tenant, job)));
        })?;
        // All are in line before any has its turn, so that priorities hold.
        unended.into_iter().try_for_each(|(tenant, job)| self.enqueue(tenant, job))?;
        for tenant in self.host.access.tenants() {
            self.admit(&tenant);
        }
        Ok(())
    }

    fn enqueue(self: &Arc<Self>, tenant: Arc<Tenant>, job: v1::Job) -> Result<()> {
        let submitted =
            job.submitted.and_then(|time| time.try_into().ok()).unwrap_or(SystemTime::UNIX_EPOCH);
        let id = job.id.clone();
        let rank = Rank::new(submitted, job.priority)?;
        let job = Mutex::new(v1::Job { state: JobState::Queued.into(), ..job });
        let active = Arc::new(ActiveJob {
            tenant,
            rank,
            job,
            writing: Arc::default(),
            has_turn: Notify::new(),
            cancelled: CancellationToken::new(),
        });
        let mut state = self.state.lock();
        state.active.insert(id, active.clone());
        state.lines.entry(active.tenant.number).or_default().waiting.insert(rank, active.clone());
        tokio::spawn(task::run(self.clone(), active));
        Ok(())
    }

    /// Gives turns to as many of a tenant's jobs as it may run.
    pub fn admit(&self, tenant: &Tenant) {
        let most = tenant.setting(|settings| settings.max_running_jobs);
        let mut state = self.state.lock();
        let line = state.lines.entry(tenant.number).or_default();
        while line.admitted.len() < most
            && let Some((rank, active)) = line.waiting.pop_first()
        {
            active.has_turn.notify_one();
            line.admitted.insert(rank, active);
        }
        self.changed.send_replace(());
    }

    /// For a job whose end has been stored, or that is left for the next server.
    fn retire(&self, active: &ActiveJob, job: &v1::Job) {
        let mut state = self.state.lock();
        state.active.remove(&job.id);
        if let Some(charge) = state.charges.get_mut(&job.id) {
            charge.reduce_to(job.stored_bytes);
        }
        let line = state.lines.entry(active.tenant.number).or_default();
        line.waiting.remove(&active.rank);
        line.admitted.remove(&active.rank);
        drop(state);
        self.admit(&active.tenant);
    }

    /// How many of a tenant's jobs are queued, and how many running.
    pub fn counts(&self, tenant: &Tenant) -> (u64, u64) {
        let state = self.state.lock();
        let Some(line) = state.lines.get(&tenant.number) else { return (0, 0) };
        let running = line
            .admitted
            .values()
            .filter(|active| active.job.lock().state() == JobState::Running)
            .count();
        ((line.waiting.len() + line.admitted.len() - running) as u64, running as u64)
    }

    /// A job that has not ended, with its place in line.
    fn current(&self, id: &str) -> Option<v1::Job> {
        let state = self.state.lock();
        let active = state.active.get(id)?;
        let mut job = active.job.lock().clone();
        let line = state.lines.get(&active.tenant.number)?;
        if job.state() == JobState::Queued {
            let is_queued = |other: &&Arc<ActiveJob>| other.job.lock().state() == JobState::Queued;
            let admitted = line.admitted.iter().filter(|&(rank, _)| {
                *rank < active.rank || !line.admitted.contains_key(&active.rank)
            });
            job.queue_position =
                1 + admitted.map(|(_, other)| other).filter(is_queued).count() as u64;
            if line.waiting.contains_key(&active.rank) {
                job.queue_position += line.waiting.range(..active.rank).count() as u64;
                let most = active.tenant.setting(|settings| settings.max_running_jobs);
                job.waiting_for = format!("its turn: the tenant runs {most} jobs at a time");
            }
        }
        Some(job)
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// Once the server is stopping: waits until every job has stored where it got to.
    pub async fn settled(&self) {
        let mut changes = self.changes();
        while !self.state.lock().active.is_empty() && changes.changed().await.is_ok() {}
    }
}
