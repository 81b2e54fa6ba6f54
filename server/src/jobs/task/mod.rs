//! A job's own task, which takes it from its place in line, through its attempts, to its end.

mod opening;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use remgpu_proto::v1::{self, ErrorReason, Failure, JobSpec, JobState};
use tokio::time::{Instant, sleep, timeout};

use super::attempt::{self, Products};
use super::dependencies::Submitted;
use super::ending::{self, DISK_PAUSE};
use super::plan::Plan;
use super::{ActiveJob, Jobs, Stage, log, now, why_held};
use crate::context::Context;
use crate::fault::{Result, off_thread, stopping};
use crate::reservations::Hold;
use crate::store::is_damage;

/// Between looks at something that nobody announces: a quota, a worker, the disk.
const PAUSE: Duration = Duration::from_millis(250);

struct JobTask {
    jobs: Arc<Jobs>,
    active: Arc<ActiveJob>,
    id: String,
    /// The context that it has now, with its id and its hold on the card's memory.
    context: Option<(String, Arc<Context>, Hold)>,
    /// Held while its record is written. A write goes on even if its future is dropped.
    writing: Arc<tokio::sync::Mutex<()>>,
}

pub(super) async fn run(jobs: Arc<Jobs>, active: Arc<ActiveJob>, submitted: Arc<Submitted>) {
    let v1::Job { id, deadline, .. } = active.job();
    let left = deadline
        .and_then(|time| SystemTime::try_from(time).ok())
        .map_or(Duration::MAX, |time| time.duration_since(SystemTime::now()).unwrap_or_default());
    let mut task = JobTask {
        jobs: jobs.clone(),
        active: active.clone(),
        id,
        context: None,
        writing: Arc::default(),
    };
    let outcome = tokio::select! {
        biased;
        () = active.cancelled.cancelled() => Err(ending::cancelled()),
        () = sleep(left) => Err(Failure::new(ErrorReason::JobTimeout, "the job had not ended by its deadline")),
        outcome = task.run(&submitted) => outcome,
    };
    task.close_context().await;
    drop(task.writing.lock().await);
    let job = match outcome {
        Err(failure) if failure.known_reason() == ErrorReason::ShuttingDown => active.job(),
        outcome => ending::store(&jobs, &active, outcome).await,
    };
    // Whoever sees the end may delete what the job depended on.
    drop(submitted);
    jobs.retire(&active, job);
}

async fn tenant_held(jobs: &Jobs, active: &ActiveJob) {
    let mut reconfigured = jobs.reconfigured.subscribe();
    while why_held(&active.tenant).is_none() && reconfigured.changed().await.is_ok() {}
}

/// Waits until an attempt that starts now has run for its time limit, which a reload may change.
async fn overrun(jobs: &Jobs, active: &ActiveJob) -> Failure {
    let started = Instant::now();
    let mut reconfigured = jobs.reconfigured.subscribe();
    loop {
        let limit = active.time_limit().unwrap_or(Duration::MAX);
        if timeout(limit.saturating_sub(started.elapsed()), reconfigured.changed()).await.is_err() {
            let seconds = limit.as_secs_f64();
            let message = format!("the job was stopped at its time limit of {seconds} s");
            return Failure::new(ErrorReason::RunTimeExceeded, message)
                .with("limit_seconds", seconds);
        }
    }
}

impl JobTask {
    async fn run(&mut self, submitted: &Submitted) -> Result<Products> {
        let jobs = self.jobs.clone();
        let active = self.active.clone();
        if submitted.has_dependencies() {
            self.unless_stopping(submitted.ready()).await??;
            jobs.move_to(&active, Stage::Waiting);
        }
        loop {
            self.unless_stopping(active.has_turn.notified()).await?;
            tokio::select! {
                biased;
                () = tenant_held(&jobs, &active) => {}
                // A removed tenant may use no device, and that is not the job's failure.
                outcome = self.make_attempts() => if outcome.is_ok() || why_held(&active.tenant).is_none() {
                    return outcome;
                },
            }
            // It goes back in line, and runs again if its tenant returns.
            self.close_context().await;
            let job = active.job();
            let attempts = job.attempts - u32::from(job.state() == JobState::Running);
            self.requeue(Stage::Waiting, attempts).await;
        }
    }

    async fn make_attempts(&mut self) -> Result<Products> {
        use ErrorReason::*;
        let jobs = self.jobs.clone();
        let store = jobs.store.clone();
        let id = self.id.clone();
        let spec = off_thread(move || Ok(store.spec(&id)?)).await?;
        let plan = Plan::of(&spec, &self.active.job().options.unwrap_or_default())?;
        loop {
            let attempts = self.active.job.borrow().attempts;
            if attempts >= jobs.config.max_attempts {
                let message = format!(
                    "the job was started {attempts} times, and a crash of the server, its worker or its device ended each"
                );
                return Err(Failure::new(TooManyAttempts, message).with("attempts", attempts));
            }
            let opened = jobs.stopping.run_until_cancelled(self.open(&spec, &plan)).await;
            let context = opened.ok_or_else(stopping)??;
            let started = self.start(&context, spec.commands.len()).await;
            let has_started = started.is_ok();
            let outcome = match started {
                Ok(()) => self.attempt(&context, &spec, &plan).await,
                Err(failure) => Some(Err(failure)),
            };
            self.close_context().await;
            let Some(outcome) = outcome else {
                tracing::info!(job = self.id, tenant = self.active.tenant.name, "job pre-empted");
                self.amend(|job| job.preemptions += 1);
                self.requeue(Stage::Admitted, attempts).await;
                continue;
            };
            let Err(failure) = &outcome else { return outcome };
            let is_last = attempts + 1 == jobs.config.max_attempts;
            let (attempts, pause) = match failure.known_reason() {
                _ if !has_started => (attempts, DISK_PAUSE),
                WorkerCrashed => (attempts + 1, PAUSE),
                DeviceFailure if context.device.is_lost().await => (attempts + 1, PAUSE),
                // A disk may answer the next time, or the server have a descriptor to spare.
                StorageFailure if !is_damage(failure) && !is_last => (attempts + 1, DISK_PAUSE),
                // None of these is the job's doing.
                ShuttingDown | DeviceDraining => (attempts, PAUSE),
                StorageFull => (attempts, DISK_PAUSE),
                _ => return outcome,
            };
            self.requeue(Stage::Admitted, attempts).await;
            self.active.set_waiting_for(&failure.message);
            self.unless_stopping(sleep(pause)).await?;
        }
    }

    /// `None` if it has to give way to another tenant.
    async fn attempt(
        &self,
        context: &Arc<Context>,
        spec: &JobSpec,
        plan: &Plan,
    ) -> Option<Result<Products>> {
        let (.., hold) = self.context.as_ref()?;
        let done = &self.active.commands_done;
        tokio::select! {
            biased;
            outcome = attempt::run(&self.jobs, context, spec, plan, done) => Some(outcome),
            failure = overrun(&self.jobs, &self.active) => Some(Err(failure)),
            () = hold.recalled() => None,
        }
    }

    /// Watchers get this with the change of state that follows.
    fn amend(&self, change: impl FnOnce(&mut v1::Job)) {
        self.active.job.send_if_modified(|job| {
            change(job);
            false
        });
    }

    async fn unless_stopping<T>(&self, wait: impl Future<Output = T>) -> Result<T> {
        self.jobs.stopping.run_until_cancelled(wait).await.ok_or_else(stopping)
    }

    async fn close_context(&mut self) {
        if let Some((id, context, _hold)) = self.context.take() {
            // An error means that something else has ended it.
            let _ = self.jobs.host.contexts.end(&id, ErrorReason::ContextClosed).await;
            self.amend(|job| {
                job.device_seconds += context.activity.device_time().as_secs_f64();
                job.printf_output = log::tail(&context);
            });
        }
    }

    /// Counts an attempt, which nobody sees until it is on disk.
    async fn start(&self, context: &Context, commands: usize) -> Result<()> {
        self.active.commands_done.store(0, Ordering::Relaxed);
        let mut job = self.active.job();
        job.attempts += 1;
        job.device = context.device.description.index;
        job.started = now();
        job.progress = Some(v1::JobProgress { commands_done: 0, commands: commands as u64 });
        job.waiting_for.clear();
        job.set_state(JobState::Running);
        self.write(job.clone()).await?;
        self.active.job.send_replace(job);
        self.jobs.move_to(&self.active, Stage::Running);
        Ok(())
    }

    async fn requeue(&self, stage: Stage, attempts: u32) {
        let mut job = v1::Job {
            attempts,
            device: None,
            started: None,
            progress: None,
            printf_output: None,
            ..self.active.job()
        };
        job.waiting_for.clear();
        job.set_state(JobState::Queued);
        // If this is not stored, only a restart before the next attempt would count one too many.
        let _ = self.write(job.clone()).await;
        self.jobs.move_to(&self.active, stage);
        self.active.job.send_replace(job);
    }

    async fn write(&self, job: v1::Job) -> Result<()> {
        let store = self.jobs.store.clone();
        let writing = self.writing.clone().lock_owned().await;
        off_thread(move || {
            let _writing = writing;
            Ok(store.update(&job)?)
        })
        .await
    }
}
