//! How a job that has its turn gets a context: memory, a worker and room on the disk.

use std::sync::Arc;

use remgpu_proto::v1::{ErrorReason, JobSpec};
use tokio::sync::OwnedMutexGuard;
use tokio::time::{sleep, timeout};

use super::{JobTask, PAUSE};
use crate::context::{Context, ContextOptions};
use crate::fault::{Result, off_thread};
use crate::jobs::ActiveJob;
use crate::jobs::plan::Plan;
use crate::limits;
use crate::reservations::{Claim, Grant, Terms};

/// After this many a job is left to finish, so that two tenants cannot stop each other for ever.
const MOST_PREEMPTIONS: u32 = 3;

impl JobTask {
    /// Waits for a device with the memory, and for room on it.
    pub(super) async fn open(&mut self, spec: &JobSpec, plan: &Plan) -> Result<Arc<Context>> {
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
        let terms = Terms {
            time_limit: self.active.time_limit(),
            is_preemptible: self.active.job.borrow().preemptions < MOST_PREEMPTIONS,
        };
        let reservation = host.reservations.wait(&claim, terms, None, |why| {
            *first_place = None;
            self.active.set_waiting_for(&why.to_string());
            Ok(())
        });
        let Grant { device, account, hold } = reservation.await?;
        let options = ContextOptions { job: Some(self.id.clone()), ..plan.options.clone() };
        let resources = options.acquire(&host.workers, tenant, &device, Some(account)).await?;
        let (id, context) = host.contexts.open(resources, limits::LONGEST_LEASE)?;
        *self.active.context.lock() = Arc::downgrade(&context);
        self.context = Some((id, context.clone(), hold));
        Ok(context)
    }
}
