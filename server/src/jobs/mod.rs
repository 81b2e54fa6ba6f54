//! Batch jobs. `plan` checks one, `submit` stores it, `line` gives it its turn, `task` sees it to its
//! end, and `attempt` runs it once in a context of its own. This file knows which jobs there are.

mod attempt;
mod ending;
mod line;
mod plan;
mod records;
mod submit;
mod task;
mod watching;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use prost_types::Timestamp;
use remgpu_engine::Charge;
use remgpu_proto::v1::{self, Failure, JobState};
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
use line::{Line, Stage};
pub use submit::submit;

/// A job whose end has not been stored.
struct ActiveJob {
    tenant: Arc<Tenant>,
    rank: Rank,
    /// As it was last stored, with what it waits for. Only this job's watchers hear of a change.
    job: watch::Sender<v1::Job>,
    has_turn: Notify,
    /// Rung when the configuration has been read again, and may lack its tenant.
    reconfigured: Notify,
    cancelled: CancellationToken,
    /// Why its cancellation could not be put on disk in any form.
    unrecorded_cancellation: Mutex<Option<Failure>>,
}

impl ActiveJob {
    fn job(&self) -> v1::Job {
        self.job.borrow().clone()
    }

    fn wake_watchers(&self) {
        self.job.send_modify(|_| {});
    }

    fn set_waiting_for(&self, why: &str) {
        self.job.send_if_modified(|job| std::mem::replace(&mut job.waiting_for, why.into()) != why);
    }
}

#[derive(Default)]
struct State {
    active: HashMap<String, Arc<ActiveJob>>,
    /// By tenant.
    lines: HashMap<u64, Line>,
    /// For every stored job, by id.
    charges: HashMap<String, Charge>,
}

impl State {
    fn line(&mut self, tenant: &Tenant) -> &mut Line {
        self.lines.entry(tenant.number).or_default()
    }

    /// Gives turns to as many of a tenant's jobs as it may run. A removed tenant may run none.
    fn admit(&mut self, tenant: &Tenant) {
        self.line(tenant).admit(tenant.setting(|settings| settings.max_running_jobs));
    }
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
    /// Locked before any job's own record.
    state: Arc<Mutex<State>>,
    /// Rung when a job leaves `State::active`.
    retired: Notify,
    /// Held by the job that is first for a worker while there is none. The others queue for it.
    first_for_worker: Arc<tokio::sync::Mutex<()>>,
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
            retired: Notify::new(),
            first_for_worker: Arc::default(),
            stopping: CancellationToken::new(),
        }
    }

    /// Takes up the stored jobs. Blocks, and needs a runtime to be current.
    pub fn recover(self: &Arc<Self>) -> Result<()> {
        let mut unended = Vec::new();
        self.store.recover(|job, is_cancelled| {
            let tenant = self.host.access.tenant(&job.tenant);
            let charge = tenant.job_data.impose(job.stored_bytes);
            self.state.lock().charges.insert(job.id.clone(), charge);
            if job.ended.is_none() {
                unended.push(self.enqueue(tenant, job, is_cancelled));
            }
        })?;
        // All are in line before any has its turn, so that priorities hold.
        self.reconfigure();
        for active in unended {
            tokio::spawn(task::run(self.clone(), active));
        }
        Ok(())
    }

    /// Puts a stored job in its tenant's line. Its caller starts its task.
    fn enqueue(&self, tenant: Arc<Tenant>, job: v1::Job, is_cancelled: bool) -> Arc<ActiveJob> {
        let submitted =
            job.submitted.and_then(|time| time.try_into().ok()).unwrap_or(SystemTime::UNIX_EPOCH);
        let id = job.id.clone();
        let active = Arc::new(ActiveJob {
            tenant,
            rank: Rank::clamped(submitted, job.priority),
            job: watch::Sender::new(v1::Job { state: JobState::Queued.into(), ..job }),
            has_turn: Notify::new(),
            reconfigured: Notify::new(),
            cancelled: CancellationToken::new(),
            unrecorded_cancellation: Mutex::default(),
        });
        if is_cancelled {
            active.cancelled.cancel();
        }
        let mut state = self.state.lock();
        state.active.insert(id, active.clone());
        state.line(&active.tenant).put(&active, Stage::Waiting);
        active
    }

    /// Follows a change to the tenants: a removed one's jobs stop, and others may start.
    pub fn reconfigure(&self) {
        for tenant in self.host.access.tenants() {
            let mut state = self.state.lock();
            state.admit(&tenant);
            for active in state.line(&tenant).with_turns() {
                active.reconfigured.notify_one();
            }
        }
        self.host.reservations.wake_all();
    }

    fn move_to(&self, active: &Arc<ActiveJob>, stage: Stage) {
        let mut state = self.state.lock();
        state.line(&active.tenant).put(active, stage);
        state.admit(&active.tenant);
    }

    /// For a job that will not run on this server again. Its watchers see it as `job`.
    fn leave_line(&self, active: &ActiveJob, job: v1::Job) {
        let mut state = self.state.lock();
        if let Some(charge) = state.charges.get_mut(&job.id) {
            charge.reduce_to(job.stored_bytes);
        }
        state.line(&active.tenant).remove(active);
        state.admit(&active.tenant);
        active.job.send_replace(job);
    }

    /// For a job whose end has been stored, or that is left for the next server.
    fn retire(&self, active: &ActiveJob, job: v1::Job) {
        let id = job.id.clone();
        self.leave_line(active, job);
        self.state.lock().active.remove(&id);
        active.wake_watchers();
        self.retired.notify_waiters();
    }

    /// How many of a tenant's jobs are queued, and how many running.
    pub fn counts(&self, tenant: &Tenant) -> (u64, u64) {
        self.state.lock().line(tenant).counts()
    }

    /// A job whose end has not been stored, with its place in line.
    fn current(&self, id: &str) -> Option<v1::Job> {
        let mut state = self.state.lock();
        let active = state.active.get(id)?.clone();
        let mut job = active.job();
        let place = state.line(&active.tenant).place(&active);
        if let Some((stage, position)) = place.filter(|_| job.state() == JobState::Queued) {
            job.queue_position = position;
            if matches!(stage, Stage::Waiting) {
                job.waiting_for = why_no_turn(&active.tenant);
            }
        }
        Some(job)
    }

    /// Once the server is stopping: waits until every job has stored where it got to.
    pub async fn settled(&self) {
        loop {
            let retired = self.retired.notified();
            if self.state.lock().active.is_empty() {
                return;
            }
            retired.await;
        }
    }
}

fn why_no_turn(tenant: &Tenant) -> String {
    match tenant.setting(|settings| Some(settings.max_running_jobs)) {
        Some(most) => format!("its turn: the tenant runs {most} jobs at a time"),
        None => "its tenant, which has been removed from the configuration".into(),
    }
}
