//! Batch jobs. `plan` checks one, `submit` stores it, `line` gives it its turn, `task` sees it to its
//! end, and `attempt` runs it once in a context of its own. This file knows which jobs there are.

mod accept;
mod attempt;
mod buffers;
mod dependencies;
mod ending;
mod line;
mod log;
mod plan;
mod records;
mod recovery;
mod select;
mod sources;
mod submit;
mod sweep;
mod task;
mod watching;

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use prost_types::Timestamp;
use remgpu_engine::Charge;
use remgpu_proto::v1::{self, Failure, JobState};
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use crate::access::Access;
use crate::config::JobConfig;
use crate::context::{Context, Registry};
use crate::device::Devices;
use crate::reservations::{Rank, Reservations};
use crate::store::Store;
use crate::tenant::Tenant;
use crate::workers::Workers;
use dependencies::Needed;
use ending::Ends;
use line::{Line, Stage};
pub use sources::find_output;
pub use submit::submit;

/// A job whose end has not been stored.
struct ActiveJob {
    tenant: Arc<Tenant>,
    rank: Rank,
    /// As it was last stored, with what it waits for. Only this job's watchers hear of a change.
    job: watch::Sender<v1::Job>,
    has_turn: Notify,
    /// The context of the attempt under way, and how many of its commands are done.
    context: Mutex<Weak<Context>>,
    commands_done: AtomicU64,
    cancelled: CancellationToken,
    /// Why its cancellation could not be put on disk in any form.
    unrecorded_cancellation: Mutex<Option<Failure>>,
}

impl ActiveJob {
    fn job(&self) -> v1::Job {
        let mut job = self.job.borrow().clone();
        if let Some(progress) = &mut job.progress {
            progress.commands_done = self.commands_done.load(Ordering::Relaxed);
        }
        job
    }

    /// The longest that an attempt may run: its own limit, or its tenant's if that is less.
    fn time_limit(&self) -> Option<Duration> {
        let own = self.job.borrow().options.as_ref().and_then(|options| options.max_run_seconds);
        let own = own.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        own.into_iter().chain(self.tenant.setting(|settings| settings.max_job_time)).min()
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

    /// Gives turns to as many of a tenant's jobs as it may run.
    fn admit(&mut self, tenant: &Tenant) {
        let most = match why_held(tenant) {
            Some(_) => 0,
            None => tenant.setting(|settings| settings.max_running_jobs),
        };
        self.line(tenant).admit(most);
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
    needed: Arc<Needed>,
    ends: Ends,
    /// Marked when a tenant's settings may have changed.
    reconfigured: watch::Sender<()>,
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
            needed: Arc::default(),
            ends: Ends::default(),
            reconfigured: watch::Sender::default(),
            retired: Notify::new(),
            first_for_worker: Arc::default(),
            stopping: CancellationToken::new(),
        }
    }

    /// Puts a stored job in its tenant's line. Its caller starts its task.
    fn enqueue(&self, tenant: Arc<Tenant>, job: v1::Job, is_cancelled: bool) -> Arc<ActiveJob> {
        let submitted =
            job.submitted.and_then(|time| time.try_into().ok()).unwrap_or(SystemTime::UNIX_EPOCH);
        let id = job.id.clone();
        let is_blocked = !dependencies::of(&job).is_empty();
        let active = Arc::new(ActiveJob {
            tenant,
            rank: Rank::with_step(submitted, job.priority, self.config.priority_step),
            job: watch::Sender::new(v1::Job {
                state: JobState::Queued.into(),
                progress: None,
                ..job
            }),
            has_turn: Notify::new(),
            context: Mutex::default(),
            commands_done: AtomicU64::new(0),
            cancelled: CancellationToken::new(),
            unrecorded_cancellation: Mutex::default(),
        });
        if is_cancelled {
            active.cancelled.cancel();
        }
        let mut state = self.state.lock();
        state.active.insert(id, active.clone());
        state
            .line(&active.tenant)
            .put(&active, if is_blocked { Stage::Blocked } else { Stage::Waiting });
        active
    }

    /// Follows a change to the tenants: a removed one's jobs stop, and others may start.
    pub fn reconfigure(&self) {
        for tenant in self.host.access.tenants() {
            self.state.lock().admit(&tenant);
        }
        self.reconfigured.send_replace(());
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

    /// The age of a tenant's oldest queued job, but for those that wait for other jobs.
    pub fn oldest_queued(&self, tenant: &Tenant) -> Option<Duration> {
        let mut state = self.state.lock();
        let submitted = |active: &Arc<ActiveJob>| active.job.borrow().submitted?.try_into().ok();
        let oldest: SystemTime = state.line(tenant).queued().filter_map(submitted).min()?;
        Some(oldest.elapsed().unwrap_or_default())
    }

    /// A job whose end has not been stored, with its place in line.
    fn current(&self, id: &str) -> Option<v1::Job> {
        let mut state = self.state.lock();
        let active = state.active.get(id)?.clone();
        let mut job = active.job();
        let place = state.line(&active.tenant).place(&active);
        if let Some((stage, position)) = place.filter(|_| job.state() == JobState::Queued) {
            job.queue_position = position;
            match stage {
                Stage::Blocked => job.waiting_for = dependencies::describe(&job),
                Stage::Waiting => job.waiting_for = why_no_turn(&active.tenant),
                Stage::Admitted | Stage::Running => {}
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

/// Why none of a tenant's jobs may run, if that is so. Those that do run go back to the queue.
fn why_held(tenant: &Tenant) -> Option<String> {
    let removed = "its tenant, which has been removed from the configuration";
    let suspended = || tenant.is_suspended().then(|| "its tenant, which is suspended".into());
    (!tenant.is_configured()).then(|| removed.into()).or_else(suspended)
}

fn why_no_turn(tenant: &Tenant) -> String {
    let most = tenant.setting(|settings| settings.max_running_jobs);
    why_held(tenant).unwrap_or_else(|| format!("its turn: the tenant runs {most} jobs at a time"))
}

/// Without what only its own tenant may see, which no listing has either.
fn summary(job: v1::Job) -> v1::Job {
    v1::Job { results: Vec::new(), printf_output: None, ..job }
}
