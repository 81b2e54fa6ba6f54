//! Waits for one job to change.
//!
//! A change to the job itself wakes its watchers at once, and nobody else's. Its place in line
//! changes whenever any job ahead of it starts, and its progress with each command, so a watcher
//! looks at those only now and then.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{Stream, stream};
use remgpu_proto::v1::{self, ErrorReason, Failure};
use tokio::sync::watch;
use tokio::time::sleep;

use super::Jobs;
use crate::fault::Result;
use crate::tenant::Tenant;

const BETWEEN_PLACES: Duration = Duration::from_secs(1);
/// A new job can be found in the store a moment before it is in line.
pub(super) const UNTIL_IN_LINE: Duration = Duration::from_millis(20);

/// Hears of what happens to a job after this was made.
pub(super) struct Subscription {
    job: watch::Receiver<v1::Job>,
    line: watch::Receiver<()>,
}

impl Jobs {
    /// `None` unless the job is active.
    pub(super) fn subscribe(&self, id: &str) -> Option<Subscription> {
        let mut state = self.state.lock();
        let active = state.active.get(id)?.clone();
        let line = state.line(&active.tenant).moved.subscribe();
        Some(Subscription { job: active.job.subscribe(), line })
    }

    /// The job now and at each change, until it has ended.
    pub fn watch(
        self: Arc<Self>,
        caller: Arc<Tenant>,
        id: String,
    ) -> impl Stream<Item = Result<v1::Job>> {
        let watch = Watch { jobs: self, caller, id, last: None, subscription: None };
        stream::try_unfold(watch, |mut watch| async move {
            Ok(watch.next().await?.map(|job| (job, watch)))
        })
    }
}

struct Watch {
    jobs: Arc<Jobs>,
    caller: Arc<Tenant>,
    id: String,
    /// What the caller has been told, and a subscription from just before that.
    last: Option<v1::Job>,
    subscription: Option<Subscription>,
}

impl Watch {
    async fn next(&mut self) -> Result<Option<v1::Job>> {
        let stopping =
            || Failure::new(ErrorReason::ShuttingDown, "the server is stopping, and keeps the job");
        loop {
            match &self.last {
                Some(last) if last.ended.is_some() => return Ok(None),
                Some(_) => {
                    let change = changed(self.subscription.take());
                    self.jobs.stopping.run_until_cancelled(change).await.ok_or_else(stopping)?;
                }
                None => {}
            }
            self.subscription = self.jobs.subscribe(&self.id);
            let job = Some(self.jobs.get(&self.caller, &self.id).await?);
            if job != self.last {
                self.last.clone_from(&job);
                return Ok(job);
            }
        }
    }
}

pub(super) async fn changed(subscription: Option<Subscription>) {
    let Some(Subscription { mut job, mut line }) = subscription else {
        return sleep(UNTIL_IN_LINE).await;
    };
    let is_running = job.borrow().state() == v1::JobState::Running;
    let moved = async {
        sleep(BETWEEN_PLACES).await;
        if is_running { Ok(()) } else { line.changed().await }
    };
    tokio::select! {
        _ = job.changed() => {}
        _ = moved => {}
    }
}
