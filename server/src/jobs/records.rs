//! Looking jobs up, and ending and forgetting them.

use std::time::SystemTime;

use prost_types::Timestamp;
use remgpu_proto::v1::{self, ErrorReason, Failure};

use super::{Jobs, summary, watching};
use crate::fault::{Result, invalid, missing, off_thread, stopping};
use crate::store::Search;
use crate::tenant::Tenant;

/// Few, so that a write needs little room on a disk that is nearly full.
const DELETIONS_PER_WRITE: usize = 64;

fn unknown() -> Failure {
    Failure::new(
        ErrorReason::UnknownJob,
        "this server has no such job; it may have been deleted, or be on another node",
    )
}

impl Jobs {
    pub(super) async fn stored(&self, id: &str) -> Result<Option<v1::Job>> {
        let store = self.store.clone();
        let id = id.to_owned();
        off_thread(move || Ok(store.job(&id)?)).await
    }

    pub async fn get(&self, caller: &Tenant, id: &str) -> Result<v1::Job> {
        let found = match self.current(id) {
            _ if id.is_empty() => return Err(missing("id")),
            None => self.stored(id).await?,
            active => active,
        };
        let job = found.filter(|job| caller.oversees(&job.tenant)).ok_or_else(unknown)?;
        Ok(if job.tenant == caller.name { job } else { summary(job) })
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
            let jobs = jobs.map(summary).filter(|job| [0, job.state].contains(&request.state));
            return Ok(v1::ListJobsResponse { jobs: jobs.collect(), ..Default::default() });
        }
        let states = Vec::from_iter((request.state != 0).then_some(request.state));
        let search = Search { tenant, id: None, states };
        let (jobs, next_page_token) =
            self.page(search, request.page_size, &request.page_token, |_| true).await?;
        Ok(v1::ListJobsResponse { jobs, next_page_token })
    }

    /// Jobs as they are now, and the next page's token.
    pub(super) async fn page(
        &self,
        search: Search,
        size: u32,
        token: &str,
        is_wanted: impl Fn(&v1::Job) -> bool + Send + 'static,
    ) -> Result<(Vec<v1::Job>, String)> {
        let before = match token {
            "" => i64::MAX,
            token => {
                token.parse().map_err(|_| invalid("page_token", "is not one that a page gave"))?
            }
        };
        let size = if size == 0 { 100 } else { size.min(1000) as usize };
        let store = self.store.clone();
        let pick = move |job| is_wanted(&job).then(|| summary(job));
        let (jobs, next) = off_thread(move || Ok(store.page(&search, before, size, pick)?)).await?;
        let jobs = jobs.into_iter().map(|job| self.current(&job.id).map_or(job, summary));
        Ok((jobs.collect(), next.map_or_else(String::new, |next| next.to_string())))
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
        if self.forget(&[id.into()]).await? == 0 {
            let message = "a job that has not ended depends on this one; cancel that first";
            return Err(Failure::new(ErrorReason::WrongJobState, message));
        }
        Ok(())
    }

    /// Deletes the jobs whose retention has run out.
    pub async fn expire(&self) -> Result<()> {
        let store = self.store.clone();
        let oldest = Timestamp::from(SystemTime::now() - self.config.retention);
        let needed = self.needed.clone();
        let expired = off_thread(move || {
            needed.forget_unpinned();
            Ok(store.ended_before(oldest.seconds)?)
        });
        self.forget(&expired.await?).await.map(drop)
    }

    /// Deletes jobs that have ended, but for those that another needs. Returns how many are gone.
    pub(super) async fn forget(&self, ids: &[String]) -> Result<u64> {
        let mut outcome = Ok(0);
        for batch in ids.chunks(DELETIONS_PER_WRITE) {
            // It goes on after a failure: on a full disk, later outputs may be what makes room.
            let gone = self.forget_batch(batch.into()).await;
            outcome = outcome.and_then(|so_far| Ok(so_far + gone?));
        }
        outcome
    }

    async fn forget_batch(&self, ids: Vec<String>) -> Result<u64> {
        let needed = self.needed.clone();
        let store = self.store.clone();
        let state = self.state.clone();
        // Both or neither, even if the caller goes meanwhile.
        off_thread(move || {
            let gone = needed.delete_unpinned(ids, |ids| Ok(store.delete(ids)?))?;
            let mut state = state.lock();
            for id in &gone {
                state.charges.remove(id);
                // A job that was cancelled on a full disk is active until its end is stored.
                state.active.remove(id);
            }
            Ok(gone.len() as u64)
        })
        .await
    }
}
