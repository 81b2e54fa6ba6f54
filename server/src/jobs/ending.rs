//! Stores how a job has ended. Nobody sees an end that a crash could undo.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use prost::Message;
use remgpu_proto::v1::{self, ErrorReason, Failure, JobState};
use tokio::sync::oneshot;

use super::accept::RECORD_BYTES;
use super::attempt::Products;
use super::{ActiveJob, Jobs, now};
use crate::fault::{Result, internal, off_thread};
use crate::store::{End, Store};
use crate::telemetry::COUNTERS;

/// Between tries at a disk that is full or failing.
pub(super) const DISK_PAUSE: Duration = Duration::from_secs(2);
/// Nobody waits for a cancellation that has been noted, and there may be thousands.
const LONGEST_DISK_PAUSE: Duration = Duration::from_secs(60);

const ENDS_PER_WRITE: usize = 256;

pub(super) fn cancelled() -> Failure {
    Failure::new(ErrorReason::JobCancelled, "the job was cancelled")
}

/// Ends that wait to be stored. Those that come together share a transaction, so that cancelling a
/// sweep takes one thread and a few writes.
#[derive(Default)]
pub(super) struct Ends {
    waiting: Mutex<VecDeque<(End, oneshot::Sender<Result<()>>)>>,
    writing: tokio::sync::Mutex<()>,
}

impl Ends {
    /// Its caller must wait for it, since it may be writing for others.
    async fn store(&self, store: &Arc<Store>, end: End) -> Result<()> {
        let (report, outcome) = oneshot::channel();
        self.waiting.lock().push_back((end, report));
        let writing = self.writing.lock().await;
        let (ends, reports): (Vec<_>, Vec<_>) = {
            let mut waiting = self.waiting.lock();
            let count = waiting.len().min(ENDS_PER_WRITE);
            waiting.drain(..count).unzip()
        };
        if !ends.is_empty() {
            let store = store.clone();
            let written = off_thread(move || Ok(store.end(&ends)?)).await;
            for report in reports {
                let _ = report.send(written.clone());
            }
        }
        drop(writing);
        outcome.await.unwrap_or_else(|_| Err(internal("a job's end was lost")))
    }
}

fn end_of(mut job: v1::Job, outcome: Result<Products>) -> End {
    let mut outputs = None;
    match outcome {
        Ok((results, file)) => {
            job.set_state(JobState::Succeeded);
            job.results = results;
            outputs = file.map(Arc::new);
        }
        Err(failure) if failure.known_reason() == ErrorReason::JobCancelled => {
            job.set_state(JobState::Cancelled);
            job.outputs.clear();
        }
        Err(failure) => {
            job.set_state(JobState::Failed);
            job.failure = Some(failure);
            job.outputs.clear();
        }
    }
    job.ended = now();
    job.waiting_for.clear();
    let output_bytes: u64 = job.outputs.iter().map(|output| output.size_bytes).sum();
    let kept = RECORD_BYTES + job.encoded_len() as u64 + output_bytes;
    job.stored_bytes = job.stored_bytes.min(kept);
    End { job, outputs }
}

/// Tries until the end is stored or the server stops, and returns the job as it then is.
pub(super) async fn store(jobs: &Jobs, active: &ActiveJob, outcome: Result<Products>) -> v1::Job {
    let mut end = end_of(active.job(), outcome);
    let mut pause = DISK_PAUSE;
    let mut is_noted = false;
    while let Err(failure) = jobs.ends.store(&jobs.store, end.clone()).await {
        tracing::warn!(job = end.job.id, "a job's end was not stored: {}", failure.message);
        let is_cancelled = end.job.state() == JobState::Cancelled;
        if !is_cancelled {
            active.set_waiting_for(&failure.message);
        } else if is_noted {
            pause = LONGEST_DISK_PAUSE.min(2 * pause);
        } else {
            is_noted = note_cancellation(jobs, active, &end.job).await;
        }
        tokio::select! {
            biased;
            () = jobs.stopping.cancelled() => {
                // A write that reported a failure may yet have reached the disk.
                if let Some(outputs) = &end.outputs {
                    outputs.leave();
                }
                return active.job();
            }
            // Nobody has seen the other end, so it is not too late.
            () = active.cancelled.cancelled(), if !is_cancelled => {
                end = end_of(active.job(), Err(cancelled()));
            }
            () = tokio::time::sleep(pause) => {}
        }
    }
    let End { job, .. } = end;
    COUNTERS.job_ended(&job.tenant, job.state());
    if let Some(failure) = &job.failure {
        COUNTERS.error(failure);
    }
    tracing::info!(job = job.id, tenant = job.tenant, state = ?job.state(), "job ended");
    job
}

/// Gives `CancelJob` its answer without the database. Returns whether that answer is a success.
async fn note_cancellation(jobs: &Jobs, active: &ActiveJob, job: &v1::Job) -> bool {
    let store = jobs.store.clone();
    let id = job.id.clone();
    let Err(mut failure) = off_thread(move || Ok(store.note_cancellation(&id)?)).await else {
        jobs.leave_line(active, job.clone());
        return true;
    };
    failure.message += "; the job has stopped, but could run again if the server restarts before \
                        it can store that";
    active.set_waiting_for(&failure.message);
    *active.unrecorded_cancellation.lock() = Some(failure);
    jobs.leave_line(active, active.job());
    false
}
