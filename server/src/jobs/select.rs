//! Finding, cancelling and deleting jobs by the many, and the tenants' shares of the queue.

use std::sync::Arc;

use remgpu_proto::v1::{self, ErrorReason, JobSelector, JobState};

use super::Jobs;
use crate::fault::{Result, invalid, required};
use crate::store::{Search, submission_id};
use crate::tenant::Tenant;

/// A selector, within what its caller may see.
struct Selection {
    /// `None` is everyone's.
    tenant: Option<String>,
    selector: JobSelector,
}

impl Selection {
    fn new(caller: &Tenant, mut selector: JobSelector) -> Result<Arc<Self>> {
        let is_state = |&state: &i32| state != 0 && JobState::try_from(state).is_ok();
        if !selector.states.iter().all(is_state) {
            return Err(invalid("states", "has one that this server does not know"));
        }
        selector.states.sort_unstable();
        selector.states.dedup();
        // An admin's `sweep=7` is not everyone's.
        let is_own = selector.tenant.is_empty() && selector.id.is_empty() && !selector.all_tenants;
        let tenant = caller.scope(if is_own { &caller.name } else { &selector.tenant })?;
        Ok(Arc::new(Self { tenant, selector }))
    }

    /// For a call that cannot be undone.
    fn explicit(caller: &Tenant, selector: Option<JobSelector>) -> Result<Arc<Self>> {
        let given = selector.filter(|selector| *selector != JobSelector::default());
        Self::new(caller, required("selector", given)?)
    }

    /// By all that never changes of a job.
    fn names(&self, job: &v1::Job) -> bool {
        let JobSelector { id, name, labels, .. } = &self.selector;
        self.tenant.as_ref().is_none_or(|tenant| *tenant == job.tenant)
            && ["", &job.id, submission_id(&job.id)].contains(&id.as_str())
            && ["", &job.name].contains(&name.as_str())
            && labels.iter().all(|(key, value)| job.labels.get(key) == Some(value))
    }

    fn picks(&self, job: &v1::Job) -> bool {
        let states = &self.selector.states;
        self.names(job) && (states.is_empty() || states.contains(&job.state))
    }

    fn search(&self) -> Search {
        let mut states = self.selector.states.clone();
        // After a crash, a job that is queued again is still stored as running.
        if states.contains(&JobState::Queued.into()) {
            states.push(JobState::Running.into());
        }
        let id = Some(self.selector.id.clone()).filter(|id| !id.is_empty());
        Search { tenant: self.tenant.clone(), id, states }
    }
}

impl Jobs {
    pub async fn find(
        &self,
        caller: &Tenant,
        request: v1::FindJobsRequest,
    ) -> Result<v1::FindJobsResponse> {
        let selection = Selection::new(caller, request.selector.unwrap_or_default())?;
        self.page_of(&selection, request.page_size, &request.page_token).await
    }

    async fn page_of(
        &self,
        selection: &Arc<Selection>,
        size: u32,
        token: &str,
    ) -> Result<v1::FindJobsResponse> {
        let wanted = selection.clone();
        let (mut jobs, next_page_token) =
            self.page(selection.search(), size, token, move |job| wanted.names(job)).await?;
        jobs.retain(|job| selection.picks(job));
        Ok(v1::FindJobsResponse { jobs, next_page_token })
    }

    /// Returns how many it has cancelled.
    pub async fn cancel_all(&self, caller: &Tenant, selector: Option<JobSelector>) -> Result<u64> {
        let selection = Selection::explicit(caller, selector)?;
        let mut ids = Vec::new();
        // All under one lock, so that none starts in the place of another.
        for (id, active) in &self.state.lock().active {
            if selection.picks(&active.job.borrow()) {
                active.cancelled.cancel();
                ids.push(id.clone());
            }
        }
        let mut cancelled = 0;
        for id in ids {
            match self.cancel(caller, &id).await {
                Ok(job) => cancelled += u64::from(job.state() == JobState::Cancelled),
                // It has ended, and someone has deleted it since.
                Err(failure) if failure.known_reason() == ErrorReason::UnknownJob => {}
                Err(failure) => return Err(failure),
            }
        }
        Ok(cancelled)
    }

    pub async fn delete_all(
        &self,
        caller: &Tenant,
        selector: Option<JobSelector>,
    ) -> Result<v1::DeleteJobsResponse> {
        let selection = Selection::explicit(caller, selector)?;
        let mut deleted = 0;
        let mut kept = 0;
        let mut token = String::new();
        loop {
            let page = self.page_of(&selection, u32::MAX, &token).await?;
            let ended = page.jobs.iter().filter(|job| job.ended.is_some());
            let gone = self.forget(&Vec::from_iter(ended.map(|job| job.id.clone()))).await?;
            deleted += gone;
            kept += page.jobs.len() as u64 - gone;
            token = page.next_page_token;
            if token.is_empty() {
                return Ok(v1::DeleteJobsResponse { deleted: Some(deleted), kept });
            }
        }
    }

    pub fn shares(&self, caller: &Tenant) -> Vec<v1::FairShare> {
        let mut tenants = self.host.access.tenants();
        tenants.retain(|tenant| tenant.is_listed() && caller.oversees(&tenant.name));
        let rows = self.host.reservations.shares().into_iter().filter_map(|(hardware, share)| {
            let tenant = tenants.iter().find(|tenant| tenant.number == share.tenant)?;
            Some(v1::FairShare {
                tenant: tenant.name.clone(),
                device: Some(hardware),
                weight: tenant.weight(),
                target_fraction: Some(share.due),
                used_fraction: Some(share.used),
                reserved_bytes: share.held_bytes,
            })
        });
        rows.collect()
    }
}
