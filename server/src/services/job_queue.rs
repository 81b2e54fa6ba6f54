//! `JobQueueService`: sweeps, dependencies, and jobs by the many.

use remgpu_proto::v1::{self, job_queue_service_server::JobQueueService};
use tonic::{Request, Response, Streaming};

use super::{Answer, Api, actor, caller};
use crate::{describe, jobs};

#[tonic::async_trait]
impl JobQueueService for Api {
    async fn submit_jobs(
        &self,
        request: Request<Streaming<v1::SubmitJobsRequest>>,
    ) -> Answer<v1::SubmitJobsResponse> {
        let submitter = actor(&request)?;
        let (tenant, messages) = caller(request)?;
        jobs::submit(self.node.jobs.clone(), tenant, submitter, messages).await.map(Response::new)
    }

    async fn find_jobs(
        &self,
        request: Request<v1::FindJobsRequest>,
    ) -> Answer<v1::FindJobsResponse> {
        let (tenant, request) = caller(request)?;
        Ok(Response::new(self.node.jobs.find(&tenant, request).await?))
    }

    async fn cancel_jobs(
        &self,
        request: Request<v1::CancelJobsRequest>,
    ) -> Answer<v1::CancelJobsResponse> {
        let by = actor(&request)?;
        let (tenant, v1::CancelJobsRequest { selector }) = caller(request)?;
        let (jobs, target) = (self.node.jobs.clone(), selection(selector.as_ref()));
        let cancel = async move { jobs.cancel_all(&tenant, selector).await };
        let cancelled = self.node.audit.follow(by, "job.cancel", target, cancel).await?;
        Ok(Response::new(v1::CancelJobsResponse { cancelled: Some(cancelled) }))
    }

    async fn delete_jobs(
        &self,
        request: Request<v1::DeleteJobsRequest>,
    ) -> Answer<v1::DeleteJobsResponse> {
        let by = actor(&request)?;
        let (tenant, v1::DeleteJobsRequest { selector }) = caller(request)?;
        let (jobs, target) = (self.node.jobs.clone(), selection(selector.as_ref()));
        let delete = async move { jobs.delete_all(&tenant, selector).await };
        Ok(Response::new(self.node.audit.follow(by, "job.delete", target, delete).await?))
    }

    async fn read_job_log(
        &self,
        request: Request<v1::ReadJobLogRequest>,
    ) -> Answer<v1::ReadJobLogResponse> {
        let (tenant, request) = caller(request)?;
        Ok(Response::new(self.node.jobs.read_log(&tenant, request).await?))
    }

    async fn list_fair_shares(
        &self,
        request: Request<v1::ListFairSharesRequest>,
    ) -> Answer<v1::ListFairSharesResponse> {
        let (tenant, _) = caller(request)?;
        Ok(Response::new(v1::ListFairSharesResponse { shares: self.node.jobs.shares(&tenant) }))
    }
}

/// Which jobs are meant, for the audit log.
fn selection(selector: Option<&v1::JobSelector>) -> String {
    let Some(selector) = selector else { return String::new() };
    let v1::JobSelector { tenant, all_tenants, id, name, labels, .. } = selector;
    let texts = [("tenant", tenant), ("id", id), ("name", name)];
    let given = texts.into_iter().filter(|(_, value)| !value.is_empty());
    let parts = (all_tenants.then(|| "all tenants".to_owned()).into_iter())
        .chain(given.map(|(key, value)| format!("{key} {value}")))
        .chain(labels.iter().map(|(key, value)| format!("label {key}={value}")))
        .chain(selector.states().map(describe::job_state));
    parts.collect::<Vec<_>>().join(", ")
}
