//! Looking jobs up, and ending and forgetting them.

use std::time::SystemTime;

use prost_types::Timestamp;
use remgpu_proto::v1::{self, ErrorReason, Failure};

use super::{Jobs, watching};
use crate::fault::{Result, invalid, missing, off_thread, stopping};
use crate::tenant::Tenant;

fn unknown() -> Failure {
    Failure::new(
        ErrorReason::UnknownJob,
        "this server has no such job; it may have been deleted, or be on another node",
    )
}

impl Jobs {
    pub async fn get(&self, caller: &Tenant, id: &str) -> Result<v1::Job> {
        let store = self.store.clone();
        let wanted = id.to_owned();
        let found = match self.current(id) {
            _ if id.is_empty() => return Err(missing("id")),
            None => off_thread(move || Ok(store.job(&wanted)?)).await?,
            active => active,
        };
        let mut job = found.filter(|job| caller.oversees(&job.tenant)).ok_or_else(unknown)?;
        job.results.retain(|_| job.tenant == caller.name);
        Ok(job)
    }

    pub async fn list(
        &self,
        caller: &Tenant,
        request: v1::ListJobsRequest,
    ) -> Result<v1::ListJobsResponse> {
        let store = self.store.clone();
        let tenant = caller.scope(&request.tenant)?;
        if !request.idempotency_key.is_empty() {
            let name = caller.name.clone();
            let found =
                off_thread(move || Ok(store.job_by_key(&name, &request.idempotency_key)?)).await?;
            let jobs = found.into_iter().map(|(job, _)| self.current(&job.id).unwrap_or(job));
            // A listing has no results.
            let jobs = jobs
                .map(|job| v1::Job { results: Vec::new(), ..job })
                .filter(|job| [0, job.state].contains(&request.state));
            return Ok(v1::ListJobsResponse { jobs: jobs.collect(), ..Default::default() });
        }
        let before = match &*request.page_token {
            "" => i64::MAX,
            token => {
                token.parse().map_err(|_| invalid("page_token", "is not one that ListJobs gave"))?
            }
        };
        let size = if request.page_size == 0 { 100 } else { request.page_size.min(1000) as usize };
        let (jobs, next) =
            off_thread(move || Ok(store.page(tenant.as_deref(), request.state, before, size)?))
                .await?;
        Ok(v1::ListJobsResponse {
            jobs: jobs.into_iter().map(|job| self.current(&job.id).unwrap_or(job)).collect(),
            next_page_token: next.map_or_else(String::new, |next| next.to_string()),
        })
    }

    pub async fn cancel(&self, caller: &Tenant, id: &str) -> Result<v1::Job> {
        loop {
            let subscription = self.subscribe(id);
            let job = self.get(caller, id).await?;
            match self.state.lock().active.get(id) {
                _ if job.ended.is_some() => return Ok(job),
                Some(active) => {
                    active.cancelled.cancel();
                    active.unrecorded_cancellation.lock().clone().map_or(Ok(()), Err)?;
                }
                // It was active a moment ago, and may have ended since.
                None if subscription.is_some() => continue,
                None if self.stopping.is_cancelled() => return Err(stopping()),
                None => {}
            }
            watching::changed(subscription).await;
        }
    }

    pub async fn delete(&self, caller: &Tenant, id: &str) -> Result<()> {
        if self.get(caller, id).await?.ended.is_none() {
            return Err(Failure::new(
                ErrorReason::WrongJobState,
                "the job has not ended; cancel it first",
            ));
        }
        self.forget(id).await
    }

    /// Deletes the jobs whose retention has run out.
    pub async fn expire(&self) -> Result<()> {
        let store = self.store.clone();
        let oldest = Timestamp::from(SystemTime::now() - self.config.retention);
        let mut outcome = Ok(());
        for id in off_thread(move || Ok(store.ended_before(oldest.seconds)?)).await? {
            // On a full disk, a later job's outputs may be what makes room.
            outcome = outcome.and(self.forget(&id).await);
        }
        outcome
    }

    async fn forget(&self, id: &str) -> Result<()> {
        let store = self.store.clone();
        let state = self.state.clone();
        let id = id.to_owned();
        // Both or neither, even if the caller goes meanwhile.
        off_thread(move || {
            store.delete(&id)?;
            let mut state = state.lock();
            state.charges.remove(&id);
            // A job that was cancelled on a full disk is active until its end is stored.
            state.active.remove(&id);
            Ok(())
        })
        .await
    }
}
