//! A job from its place in line to its stored end.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use prost::Message;
use remgpu_proto::v1::{self, ErrorReason, Failure, JobSpec, JobState};

use super::plan::Plan;
use super::submit::RECORD_BYTES;
use super::{ActiveJob, Jobs, attempt, now};
use crate::context::{Context, ContextOptions};
use crate::fault::{Result, off_thread, stopping};
use crate::limits;
use crate::reservations::Claim;
use crate::store::Writer;
use crate::telemetry::COUNTERS;

/// Between looks at something that nobody announces: a quota, a worker, the disk.
const PAUSE: Duration = Duration::from_millis(250);
const DISK_PAUSE: Duration = Duration::from_secs(2);

struct JobTask {
    jobs: Arc<Jobs>,
    active: Arc<ActiveJob>,
    /// The id of the context that it has now.
    context: Option<(String, Arc<Context>)>,
}

pub(super) async fn run(jobs: Arc<Jobs>, active: Arc<ActiveJob>) {
    let deadline = active.job.lock().deadline.and_then(|time| SystemTime::try_from(time).ok());
    let left = deadline
        .map_or(Duration::MAX, |time| time.duration_since(SystemTime::now()).unwrap_or_default());
    let mut task = JobTask { jobs: jobs.clone(), active: active.clone(), context: None };
    let outcome = tokio::select! {
        biased;
        () = active.cancelled.cancelled() => Err(Failure::new(ErrorReason::JobCancelled, "the job was cancelled")),
        () = tokio::time::sleep(left) => Err(Failure::new(ErrorReason::JobTimeout, "the job had not ended by its deadline")),
        outcome = task.run() => outcome,
    };
    task.close_context().await;
    let job = task.end(outcome).await;
    jobs.retire(&active, &job);
}

impl JobTask {
    async fn run(&mut self) -> Result<attempt::Products> {
        use ErrorReason::*;
        let jobs = self.jobs.clone();
        let active = self.active.clone();
        let stop = &jobs.stopping;
        stop.run_until_cancelled(active.has_turn.notified()).await.ok_or_else(stopping)?;
        let store = jobs.store.clone();
        let id = active.job.lock().id.clone();
        let spec = off_thread(move || Ok(store.spec(&id)?)).await?;
        let plan = Plan::of(&spec)?;
        loop {
            let attempts = active.job.lock().attempts;
            let most = jobs.config.max_attempts;
            if attempts >= most {
                let message = format!(
                    "the job was started {attempts} times, and a crash of the server, its worker or its device ended each"
                );
                return Err(Failure::new(TooManyAttempts, message).with("attempts", attempts));
            }
            let context =
                stop.run_until_cancelled(self.open(&spec, &plan)).await.ok_or_else(stopping)??;
            let started = self.store(|job| {
                job.attempts = attempts + 1;
                job.device = context.device.description.index;
                job.started = now();
                job.waiting_for.clear();
                job.set_state(JobState::Running);
            });
            let outcome = match started.await {
                Ok(()) => attempt::run(&jobs.store, &context, &spec, &plan).await,
                Err(failure) => Err(failure),
            };
            self.close_context().await;
            let Err(failure) = &outcome else { return outcome };
            let (attempts, pause) = match failure.known_reason() {
                WorkerCrashed => (attempts + 1, PAUSE),
                DeviceFailure if context.device.is_lost().await => (attempts + 1, PAUSE),
                // None of these is the job's doing.
                ShuttingDown | DeviceDraining => (attempts, PAUSE),
                StorageFull => (attempts, DISK_PAUSE),
                _ => return outcome,
            };
            let requeue = |job: &mut v1::Job| {
                (job.attempts, job.state, job.device, job.started) =
                    (attempts, JobState::Queued.into(), None, None)
            };
            // If this is not stored, only a restart before the next attempt would count one too many.
            let _ = self.store(requeue).await;
            requeue(&mut active.job.lock());
            self.wait_for(&failure.message);
            stop.run_until_cancelled(tokio::time::sleep(pause)).await.ok_or_else(stopping)?;
        }
    }

    /// Waits for a device with the memory, and for room on it.
    async fn open(&mut self, spec: &JobSpec, plan: &Plan) -> Result<Arc<Context>> {
        use ErrorReason::*;
        loop {
            match self.try_open(spec, plan).await {
                Err(failure)
                    if matches!(
                        failure.known_reason(),
                        QuotaExceeded
                            | LimitExceeded
                            | DeviceDraining
                            | WorkerUnavailable
                            | StorageFull
                    ) =>
                {
                    self.wait_for(&failure.message)
                }
                outcome => return outcome,
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    async fn try_open(&mut self, spec: &JobSpec, plan: &Plan) -> Result<Arc<Context>> {
        let jobs = &self.jobs;
        let ActiveJob { tenant, rank, job, .. } = &*self.active;
        let store = jobs.store.clone();
        let output_bytes = plan.output_bytes();
        off_thread(move || Ok(store.check_room_for_outputs(output_bytes)?)).await?;
        let mut devices = plan.devices(&jobs.host, tenant, spec)?;
        if devices.iter().any(|device| device.check_not_draining().is_ok()) {
            devices.retain(|device| device.check_not_draining().is_ok());
        }
        let claim =
            Claim { tenant: tenant.clone(), devices, bytes: plan.reserve_bytes, rank: *rank };
        let (device, reserved) = jobs
            .host
            .reservations
            .wait(&claim, |why| {
                self.wait_for(&why.to_string());
                Ok(())
            })
            .await?;
        let options = ContextOptions { job: Some(job.lock().id.clone()), ..plan.options.clone() };
        let opened = jobs.host.contexts.open(
            options.acquire(&jobs.host.workers, tenant, &device, Some(reserved)).await?,
            limits::LONGEST_LEASE,
        )?;
        Ok(self.context.insert(opened).1.clone())
    }

    fn wait_for(&self, why: &str) {
        if std::mem::replace(&mut self.active.job.lock().waiting_for, why.into()) != why {
            self.jobs.changed.send_replace(());
        }
    }

    async fn close_context(&mut self) {
        if let Some((id, context)) = self.context.take() {
            // An error means that something else has ended it.
            let _ = self.jobs.host.contexts.end(&id, ErrorReason::ContextClosed).await;
            self.active.job.lock().device_seconds += context.activity.device_time().as_secs_f64();
        }
    }

    /// Makes a change, which nobody sees until it is on disk.
    async fn store(&self, change: impl FnOnce(&mut v1::Job)) -> Result<()> {
        let mut job = self.active.job.lock().clone();
        let store = self.jobs.store.clone();
        change(&mut job);
        // Even if this future is dropped, the write must come before the next one.
        let turn = self.active.writing.clone().lock_owned().await;
        *self.active.job.lock() = off_thread(move || {
            let _turn = turn;
            Ok(store.update(&job).map(|()| job)?)
        })
        .await?;
        self.jobs.changed.send_replace(());
        Ok(())
    }

    async fn end(&self, outcome: Result<attempt::Products>) -> v1::Job {
        let (state, failure, results, file) = match outcome {
            Ok((results, file)) => (JobState::Succeeded, None, results, file),
            Err(failure) if failure.known_reason() == ErrorReason::ShuttingDown => {
                return self.active.job.lock().clone();
            }
            Err(failure) if failure.known_reason() == ErrorReason::JobCancelled => {
                (JobState::Cancelled, None, Vec::new(), None)
            }
            Err(failure) => (JobState::Failed, Some(failure), Vec::new(), None),
        };
        let finish = |job: &mut v1::Job| {
            job.state = state.into();
            job.ended = now();
            job.failure = failure.clone();
            job.results = results.clone();
            job.waiting_for.clear();
            job.outputs.retain(|_| state == JobState::Succeeded);
            let kept = RECORD_BYTES
                + job.encoded_len() as u64
                + job.outputs.iter().map(|output| output.size_bytes).sum::<u64>();
            job.stored_bytes = job.stored_bytes.min(kept);
        };
        // Kept first: once the end is stored, the outputs must be there, whatever happens next.
        file.into_iter().for_each(Writer::keep);
        while let Err(failure) = self.store(finish).await {
            tracing::warn!(
                job = self.active.job.lock().id,
                "a job's end was not stored: {}",
                failure.message
            );
            if self
                .jobs
                .stopping
                .run_until_cancelled(tokio::time::sleep(DISK_PAUSE))
                .await
                .is_none()
            {
                break;
            }
        }
        let job = self.active.job.lock().clone();
        COUNTERS.job_ended(&job.tenant, state);
        if let Some(failure) = &failure {
            COUNTERS.error(failure);
        }
        tracing::info!(job = job.id, tenant = job.tenant, state = ?job.state(), "job ended");
        job
    }
}
