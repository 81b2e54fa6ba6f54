//! Jobs that wait for other jobs.
//!
//! A job can depend only on what was stored before it, so there are no cycles. What it depends on
//! cannot be deleted until it has ended, so a restart finds out again from the store alone.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};

use futures_util::TryStreamExt;
use futures_util::stream::FuturesUnordered;
use parking_lot::Mutex;
use remgpu_engine::Charge;
use remgpu_proto::v1::{self, ErrorReason, Failure, JobState, stored_input};
use tokio::sync::watch;
use tokio::time::sleep;

use super::Jobs;
use super::watching::UNTIL_IN_LINE;
use crate::describe;
use crate::fault::{Result, internal, off_thread};
use crate::store::submission_id;
use crate::tenant::Tenant;

/// By the id of a job or a sweep: whether it may fail.
type Dependencies = BTreeMap<String, bool>;

pub(super) fn named_in(options: &v1::JobOptions) -> Dependencies {
    let named = options.after.iter().map(|after| (&after.id, after.may_fail));
    let read = options.stored_inputs.iter().filter_map(|source| match &source.from {
        Some(stored_input::From::Output(output)) => Some((&output.id, false)),
        _ => None,
    });
    let mut all = Dependencies::new();
    for (id, may_fail) in named.chain(read) {
        *all.entry(id.clone()).or_insert(true) &= may_fail;
    }
    all
}

pub(super) fn of(job: &v1::Job) -> Dependencies {
    job.options.as_ref().map(named_in).unwrap_or_default()
}

pub(super) fn describe(job: &v1::Job) -> String {
    format!("the end of {}", Vec::from_iter(of(job).into_keys()).join(", "))
}

/// Keeps a job, or all of a sweep, from being deleted.
pub(super) type Pin = Arc<()>;

/// The pins, by id. Its lock is held while a job is deleted, so every call may block.
#[derive(Default)]
pub(super) struct Needed(Mutex<HashMap<String, Weak<()>>>);

impl Needed {
    pub fn pin(&self, id: &str) -> Pin {
        let mut pins = self.0.lock();
        let pin = pins.get(id).and_then(Weak::upgrade).unwrap_or_default();
        pins.insert(id.into(), Arc::downgrade(&pin));
        pin
    }

    /// Calls `delete` for those of these jobs that are not pinned, and returns them. No pin is
    /// given out meanwhile.
    pub fn delete_unpinned(
        &self,
        mut ids: Vec<String>,
        delete: impl FnOnce(&[String]) -> Result<()>,
    ) -> Result<Vec<String>> {
        let pins = self.0.lock();
        let is_pinned = |id: &str| pins.get(id).is_some_and(|pin| pin.strong_count() > 0);
        ids.retain(|id| !is_pinned(id) && !is_pinned(submission_id(id)));
        delete(&ids).map(|()| ids)
    }

    pub fn forget_unpinned(&self) {
        self.0.lock().retain(|_, pin| pin.strong_count() > 0);
    }
}

/// What the jobs of one submission share, until the last of them has ended.
pub(super) struct Submitted {
    /// How its dependencies have turned out, if it has any.
    verdict: Option<watch::Receiver<Option<Result<()>>>>,
    _pins: Vec<Pin>,
    /// For a sweep's spec and inputs.
    _charge: Charge,
}

impl Submitted {
    /// `job` is any of its jobs.
    pub fn new(jobs: &Arc<Jobs>, tenant: &Tenant, job: &v1::Job, pins: Vec<Pin>) -> Arc<Self> {
        let wanted = of(job);
        // One task watches for them all, so that a large sweep is woken only once.
        let verdict = (!wanted.is_empty()).then(|| {
            let (announce, verdict) = watch::channel(None);
            let settled = settle(jobs.clone(), tenant.name.clone(), wanted);
            tokio::spawn(async move {
                tokio::select! {
                    () = announce.closed() => {}
                    outcome = settled => drop(announce.send(Some(outcome))),
                }
            });
            verdict
        });
        let shared_bytes = job.sweep.as_ref().map_or(0, |sweep| sweep.shared_bytes);
        Arc::new(Self { verdict, _pins: pins, _charge: tenant.job_data.impose(shared_bytes) })
    }

    pub fn has_dependencies(&self) -> bool {
        self.verdict.is_some()
    }

    /// Waits until all that it depends on has ended well enough, or one has not.
    pub async fn ready(&self) -> Result<()> {
        let Some(mut verdict) = self.verdict.clone() else { return Ok(()) };
        let outcome = verdict.wait_for(Option::is_some).await.ok().and_then(|found| found.clone());
        outcome.unwrap_or_else(|| Err(internal("a job's dependencies were not watched")))
    }
}

async fn settle(jobs: Arc<Jobs>, tenant: String, wanted: Dependencies) -> Result<()> {
    let ends = FuturesUnordered::new();
    for (id, may_fail) in wanted {
        let store = jobs.store.clone();
        let tenant = tenant.clone();
        let named = id.clone();
        let members = off_thread(move || Ok(store.states(&tenant, &named)?)).await?;
        if members.is_empty() {
            return Err(failed(&id, "is no longer in the store"));
        }
        let open =
            members.into_iter().filter(|&(_, state)| state != i32::from(JobState::Succeeded));
        for (id, _) in open {
            ends.push(check_end(&jobs, id, may_fail));
        }
    }
    ends.try_collect().await
}

async fn check_end(jobs: &Jobs, id: String, may_fail: bool) -> Result<()> {
    match end_of(jobs, &id).await? {
        state if may_fail || state == JobState::Succeeded => Ok(()),
        state => Err(failed(&id, &format!("has ended as {}", describe::job_state(state)))),
    }
}

async fn end_of(jobs: &Jobs, id: &str) -> Result<JobState> {
    loop {
        let active = jobs.state.lock().active.get(id).map(|active| active.job.subscribe());
        if let Some(mut job) = active
            && let Ok(state) = job.wait_for(|job| job.ended.is_some()).await.map(|job| job.state())
        {
            return Ok(state);
        }
        match jobs.stored(id).await?.ok_or_else(|| failed(id, "is no longer in the store"))? {
            job if job.ended.is_some() => return Ok(job.state()),
            _ => sleep(UNTIL_IN_LINE).await,
        }
    }
}

fn failed(id: &str, how: &str) -> Failure {
    let message = format!("it depends on job {id}, which {how}");
    Failure::new(ErrorReason::DependencyFailed, message).with("job", id)
}
