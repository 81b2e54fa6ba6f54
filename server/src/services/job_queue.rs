//! `JobQueueService`: sweeps, dependencies, and jobs by the many.

use remgpu_proto::v1::{self, job_queue_service_server::JobQueueService};
use tonic::{Request, Response, Streaming};

use super::{Answer, Api, caller};
use crate::jobs;

#[tonic::async_trait]
impl JobQueueService for Api {
    async fn submit_jobs(
        &self,
        request: Request<Streaming<v1::SubmitJobsRequest>>,
    ) -> Answer<v1::SubmitJobsResponse> {
        let (tenant, messages) = caller(request)?;
        jobs::submit(self.node.jobs.clone(), tenant, messages).await.map(Response::new)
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
        let (tenant, request) = caller(request)?;
        let cancelled = self.node.jobs.cancel_all(&tenant, request.selector).await?;
        Ok(Response::new(v1::CancelJobsResponse { cancelled: Some(cancelled) }))
    }

    async fn delete_jobs(
        &self,
        request: Request<v1::DeleteJobsRequest>,
    ) -> Answer<v1::DeleteJobsResponse> {
        let (tenant, request) = caller(request)?;
        Ok(Response::new(self.node.jobs.delete_all(&tenant, request.selector).await?))
    }

    async fn read_job_log(
        &self,
        request: Request<v1::ReadJobLogRequest>,
    ) -> Answer<v1::ReadJobLogResponse> {
        let (tenant, request) = caller(request)?;
        Ok(Response::new(self.node.jobs.read_log(&tenant, request).await?))
    }

    async fn list_shares(
        &self,
        request: Request<v1::ListSharesRequest>,
    ) -> Answer<v1::ListSharesResponse> {
        let (tenant, _) = caller(request)?;
        Ok(Response::new(v1::ListSharesResponse { shares: self.node.jobs.shares(&tenant) }))
    }
}
