//! Jobs by the many, on every node: those with a label, a name or a state, or those of a sweep.

use std::cmp::Reverse;

use remgpu_proto::v1::{self, job_queue_service_client::JobQueueServiceClient};

use crate::net::link::unary;
use crate::{Client, Error, ErrorReason, JobState, Result};

/// Picks the jobs that match all that it is given. By default it has only the tenant's own.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct JobSelector(v1::JobSelector);

impl From<v1::JobSelector> for JobSelector {
    fn from(selector: v1::JobSelector) -> Self {
        Self(selector)
    }
}

impl JobSelector {
    /// One job, or all jobs of a sweep.
    pub fn id(mut self, id: impl Into<String>) -> Self {
        self.0.id = id.into();
        self
    }

    /// Only those with this name.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.0.name = name.into();
        self
    }

    /// Only those with this label, and with any others that it is given.
    pub fn label(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.0.labels.insert(key.into(), value.into());
        self
    }

    /// Only those in this state, or in another that it is given.
    pub fn state(mut self, state: JobState) -> Self {
        self.0.push_states(state);
        self
    }

    /// This tenant's. Only an admin may name another.
    pub fn tenant(mut self, name: impl Into<String>) -> Self {
        self.0.tenant = name.into();
        self
    }

    /// Those of every tenant that the caller may see.
    pub fn all_tenants(mut self) -> Self {
        self.0.all_tenants = true;
        self
    }
}

impl Client {
    /// The newest `limit` of these jobs on the nodes that answer, newest first and without results.
    pub async fn find_jobs(&self, selector: &JobSelector, limit: usize) -> Result<Vec<v1::Job>> {
        let mut jobs = Vec::new();
        for node in self.nodes().await? {
            jobs.extend(node.find_here(selector, limit).await?);
        }
        jobs.sort_by_key(|job| Reverse(job.submitted.map(|time| (time.seconds, time.nanos))));
        jobs.truncate(limit);
        Ok(jobs)
    }

    async fn find_here(&self, selector: &JobSelector, limit: usize) -> Result<Vec<v1::Job>> {
        let mut jobs = Vec::new();
        let mut page_token = String::new();
        while jobs.len() < limit {
            let page_size = u32::try_from(limit - jobs.len()).unwrap_or(u32::MAX);
            let request =
                v1::FindJobsRequest { selector: Some(selector.0.clone()), page_size, page_token };
            let page = unary!(self.link, JobQueueServiceClient::find_jobs(request)).await?;
            jobs.extend(page.jobs);
            page_token = page.next_page_token;
            if page_token.is_empty() {
                break;
            }
        }
        Ok(jobs)
    }

    /// Waits for the jobs that match now, and returns them as they have ended, oldest first.
    /// `progress` hears how many it has seen end, and of how many. It fails if a node is away.
    pub async fn wait_for_jobs(
        &self,
        selector: &JobSelector,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<Vec<v1::Job>> {
        self.nodes_and_absence().await?.1?;
        let mut jobs = self.find_jobs(selector, usize::MAX).await?;
        jobs.reverse();
        let all = jobs.len();
        let ended_already = jobs.iter().filter(|job| job.ended.is_some()).count();
        let unended = jobs.iter_mut().filter(|job| job.ended.is_none());
        for (ended, job) in (ended_already..).zip(unended) {
            progress(ended, all);
            *job = self.wait_for_job(&job.id).await?;
        }
        Ok(jobs)
    }

    /// Ends these jobs, and returns how many had not ended. If a node is away it fails, once the
    /// others have done their part. The default selector is refused.
    pub async fn cancel_jobs(&self, selector: &JobSelector) -> Result<u64> {
        let (nodes, absence) = self.nodes_and_absence().await?;
        let mut cancelled = 0;
        for node in nodes {
            let request = v1::CancelJobsRequest { selector: Some(selector.0.clone()) };
            let answer = unary!(node.link, JobQueueServiceClient::cancel_jobs(request)).await?;
            cancelled += answer.cancelled();
        }
        absence.map(|()| cancelled)
    }

    /// As [`Client::cancel_jobs`], but forgets those that have ended and that no other job needs.
    pub async fn delete_jobs(&self, selector: &JobSelector) -> Result<v1::DeleteJobsResponse> {
        let (nodes, absence) = self.nodes_and_absence().await?;
        let mut all = v1::DeleteJobsResponse::default();
        for node in nodes {
            let request = v1::DeleteJobsRequest { selector: Some(selector.0.clone()) };
            let answer = unary!(node.link, JobQueueServiceClient::delete_jobs(request)).await?;
            all.deleted = Some(all.deleted() + answer.deleted());
            all.kept += answer.kept;
        }
        absence.map(|()| all)
    }

    /// The recent use by which one server's queue orders its tenants.
    pub async fn fair_shares(&self) -> Result<Vec<v1::FairShare>> {
        let link = self.only_node().await?.link;
        Ok(unary!(link, JobQueueServiceClient::list_fair_shares(v1::ListFairSharesRequest {}))
            .await?
            .shares)
    }

    /// The nodes that answer, and the error of one that does not.
    async fn nodes_and_absence(&self) -> Result<(Vec<Self>, Result<()>)> {
        if let Some(node) = self.lone_node().await? {
            return Ok((vec![node], Ok(())));
        }
        let survey = self.survey(Default::default()).await?;
        let nodes = survey.nodes.into_iter().map(|(node, _)| node).collect();
        Ok((nodes, survey.absence.map_or(Ok(()), Err)))
    }

    pub(crate) async fn node_of_job_or_sweep(&self, id: &str) -> Result<Self> {
        let (nodes, absence) = self.nodes_and_absence().await?;
        for node in nodes {
            if !node.find_here(&JobSelector::default().id(id), 1).await?.is_empty() {
                return Ok(node);
            }
        }
        absence?;
        let message = format!("no node of {} has job or sweep {id}", self.url());
        Err(Error::rejected(ErrorReason::UnknownJob, message))
    }
}
