//! A job's own task, which takes it from its place in line, through its attempts, to its end.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use remgpu_proto::v1::{self, ErrorReason, Failure, JobSpec, JobState};
use tokio::sync::OwnedMutexGuard;
use tokio::time::{sleep, timeout};

use super::attempt::{self, Products};
use super::ending::{self, DISK_PAUSE};
use super::plan::Plan;
use super::{ActiveJob, Jobs, Stage, now};
use crate::context::{Context, ContextOptions};
use crate::fault::{Result, off_thread, stopping};
use crate::limits;
use crate::reservations::Claim;
use crate::store::is_damage;

/// Between looks at something that nobody announces: a quota, a worker, the disk.
const PAUSE: Duration = Duration::from_millis(250);

struct JobTask {
    jobs: Arc<Jobs>,
    active: Arc<ActiveJob>,
    id: String,
    /// The context that it has now, with its id.
    context: Option<(String, Arc<Context>)>,
    /// Held while its record is written. A write goes on even if its future is dropped.
    writing: Arc<tokio::sync::Mutex<()>>,
}

pub(super) async fn run(jobs: Arc<Jobs>, active: Arc<ActiveJob>) {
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
        outcome = task.run() => outcome,
    };
    task.close_context().await;
    drop(task.writing.lock().await);
    let job = match outcome {
        Err(failure) if failure.known_reason() == ErrorReason::ShuttingDown => active.job(),
        outcome => ending::store(&jobs, &active, outcome).await,
    };
    jobs.retire(&active, job);
}

async fn tenant_removed(active: &ActiveJob) {
    while active.tenant.is_configured() {
        active.reconfigured.notified().await;
    }
}

impl JobTask {
    async fn run(&mut self) -> Result<Products> {
        let active = self.active.clone();
        loop {
            self.unless_stopping(active.has_turn.notified()).await?;
            tokio::select! {
                biased;
                () = tenant_removed(&active) => {}
                // A removed tenant may use no device, and that is not the job's failure.
                outcome = self.make_attempts() => if outcome.is_ok() || active.tenant.is_configured() {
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
        let plan = Plan::of(&spec)?;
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
            let started = self.start(&context).await;
            let has_started = started.is_ok();
            let outcome = match started {
                Ok(()) => attempt::run(&jobs.store, &context, &spec, &plan).await,
                Err(failure) => Err(failure),
            };
            self.close_context().await;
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

    async fn unless_stopping(&self, wait: impl Future<Output = ()>) -> Result<()> {
        self.jobs.stopping.run_until_cancelled(wait).await.ok_or_else(stopping)
    }

    /// Waits for a device with the memory, and for room on it.
    async fn open(&mut self, spec: &JobSpec, plan: &Plan) -> Result<Arc<Context>> {
        use ErrorReason::*;
        let jobs = self.jobs.clone();
        // Without a queue for workers, a tenant's next job would take each one that its last frees.
        let queue = &jobs.first_for_worker;
        let mut first_place = None;
        let mut is_short_of_workers = plan.options.is_isolated && queue.try_lock().is_err();
        if is_short_of_workers {
            self.active.set_waiting_for("earlier jobs are waiting for a worker");
        }
        loop {
            if is_short_of_workers && first_place.is_none() {
                first_place = Some(queue.clone().lock_owned().await);
            }
            let retired = jobs.retired.notified();
            let failure = match self.try_open(spec, plan, &mut first_place).await {
                Ok(context) => return Ok(context),
                Err(failure) => failure,
            };
            is_short_of_workers = match failure.known_reason() {
                LimitExceeded => plan.options.is_isolated,
                QuotaExceeded | DeviceDraining | WorkerUnavailable | StorageFull => false,
                // A full card may have room for a worker later.
                _ if failure.metadata.get("needed_for").is_some_and(|user| user == "worker") => {
                    false
                }
                _ => return Err(failure),
            };
            self.active.set_waiting_for(&failure.message);
            if is_short_of_workers {
                if first_place.is_some() {
                    let _ = timeout(PAUSE, retired).await;
                }
            } else {
                first_place = None;
                sleep(PAUSE).await;
            }
        }
    }

    /// It gives up its `first_place` for a worker if it has to wait for memory.
    async fn try_open(
        &mut self,
        spec: &JobSpec,
        plan: &Plan,
        first_place: &mut Option<OwnedMutexGuard<()>>,
    ) -> Result<Arc<Context>> {
        let host = &self.jobs.host;
        let ActiveJob { tenant, rank, .. } = &*self.active;
        let store = self.jobs.store.clone();
        let output_bytes = plan.output_bytes();
        off_thread(move || Ok(store.check_room_for_outputs(output_bytes)?)).await?;
        let mut devices = plan.devices(host, tenant, spec)?;
        if devices.iter().any(|device| device.check_not_draining().is_ok()) {
            devices.retain(|device| device.check_not_draining().is_ok());
        }
        let claim =
            Claim { tenant: tenant.clone(), devices, bytes: plan.reserve_bytes, rank: *rank };
        let reservation = host.reservations.wait(&claim, None, |why| {
            *first_place = None;
            self.active.set_waiting_for(&why.to_string());
            Ok(())
        });
        let (device, reserved) = reservation.await?;
        let options = ContextOptions { job: Some(self.id.clone()), ..plan.options.clone() };
        let resources = options.acquire(&host.workers, tenant, &device, Some(reserved)).await?;
        let opened = host.contexts.open(resources, limits::LONGEST_LEASE)?;
        Ok(self.context.insert(opened).1.clone())
    }

    async fn close_context(&mut self) {
        if let Some((id, context)) = self.context.take() {
            // An error means that something else has ended it.
            let _ = self.jobs.host.contexts.end(&id, ErrorReason::ContextClosed).await;
            let seconds = context.activity.device_time().as_secs_f64();
            // Watchers get this with the change of state that follows.
            self.active.job.send_if_modified(|job| {
                job.device_seconds += seconds;
                false
            });
        }
    }

    /// Counts an attempt, which nobody sees until it is on disk.
    async fn start(&self, context: &Context) -> Result<()> {
        let mut job = self.active.job();
        job.attempts += 1;
        job.device = context.device.description.index;
        job.started = now();
        job.waiting_for.clear();
        job.set_state(JobState::Running);
        self.write(job.clone()).await?;
        self.active.job.send_replace(job);
        self.jobs.move_to(&self.active, Stage::Running);
        Ok(())
    }

    async fn requeue(&self, stage: Stage, attempts: u32) {
        let mut job = v1::Job { attempts, device: None, started: None, ..self.active.job() };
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
