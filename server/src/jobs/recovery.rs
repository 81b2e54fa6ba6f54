//! Takes up the stored jobs when a server starts.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use remgpu_proto::v1;

use super::dependencies::{self, Submitted};
use super::{Jobs, task};
use crate::fault::Result;
use crate::store::submission_id;
use crate::tenant::Tenant;

impl Jobs {
    /// Blocks, and needs a runtime to be current.
    pub fn recover(self: &Arc<Self>) -> Result<()> {
        let mut unended = Vec::new();
        self.store.recover(|job, is_cancelled| {
            let tenant = self.host.access.tenant(&job.tenant);
            let charge = tenant.job_data.impose(job.stored_bytes);
            self.state.lock().charges.insert(job.id.clone(), charge);
            self.remember_use(&tenant, &job);
            if job.ended.is_none() {
                unended.push(self.enqueue(tenant, job, is_cancelled));
            }
        })?;
        // All are in line before any has its turn, so that priorities hold.
        self.reconfigure();
        let mut submissions = HashMap::new();
        for active in unended {
            let job = active.job();
            let submitted =
                submissions.entry(submission_id(&job.id).to_owned()).or_insert_with(|| {
                    let pins = dependencies::of(&job).into_keys().map(|id| self.needed.pin(&id));
                    Submitted::new(self, &active.tenant, &job, pins.collect())
                });
            tokio::spawn(task::run(self.clone(), active, submitted.clone()));
        }
        Ok(())
    }

    /// So that a restart does not wipe out what the queue holds against a tenant.
    fn remember_use(&self, tenant: &Tenant, job: &v1::Job) {
        let device = job.device.and_then(|index| self.host.devices.get(index as usize));
        let held = [job.started, job.ended].map(|time| SystemTime::try_from(time?).ok());
        if let (Some(device), [Some(from), Some(until)]) = (device, held) {
            self.host.reservations.remember(tenant, device, job.reserved_bytes, [from, until]);
        }
    }
}
