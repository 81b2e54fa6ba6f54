//! `JobService`: submitting and following jobs, and fetching their outputs.

use std::sync::Arc;

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use remgpu_proto::v1::{self, ErrorReason, Failure, JobState, job_service_server::JobService};
use remgpu_proto::wire::MAX_INLINE_BYTES;
use tonic::{Request, Response, Status, Streaming};

use super::{Answer, Api, actor, caller};
use crate::fault::{OrFailure, invalid, off_thread};
use crate::store::Part;
use crate::tenant::denied;
use crate::{describe, jobs, limits};

#[tonic::async_trait]
impl JobService for Api {
    async fn submit_job(
        &self,
        request: Request<Streaming<v1::SubmitJobRequest>>,
    ) -> Answer<v1::SubmitJobResponse> {
        let submitter = actor(&request)?;
        let (tenant, messages) = caller(request)?;
        let messages = messages.map_ok(|v1::SubmitJobRequest { spec, data }| {
            v1::SubmitJobsRequest { spec, options: None, data }
        });
        let v1::SubmitJobsResponse { job, created } =
            jobs::submit(self.node.jobs.clone(), tenant, submitter, messages).await?;
        Ok(Response::new(v1::SubmitJobResponse { job, created }))
    }

    async fn list_jobs(
        &self,
        request: Request<v1::ListJobsRequest>,
    ) -> Answer<v1::ListJobsResponse> {
        let (tenant, request) = caller(request)?;
        Ok(Response::new(self.node.jobs.list(&tenant, request).await?))
    }

    async fn get_job(&self, request: Request<v1::GetJobRequest>) -> Answer<v1::GetJobResponse> {
        let (tenant, request) = caller(request)?;
        Ok(Response::new(v1::GetJobResponse {
            job: Some(self.node.jobs.get(&tenant, &request.id).await?),
        }))
    }

    type WatchJobStream = BoxStream<'static, Result<v1::WatchJobResponse, Status>>;

    async fn watch_job(
        &self,
        request: Request<v1::WatchJobRequest>,
    ) -> Answer<Self::WatchJobStream> {
        let (tenant, request) = caller(request)?;
        self.node.jobs.get(&tenant, &request.id).await?;
        let updates = self.node.jobs.clone().watch(tenant, request.id);
        Ok(Response::new(updates.map(|job| Ok(v1::WatchJobResponse { job: Some(job?) })).boxed()))
    }

    async fn cancel_job(
        &self,
        request: Request<v1::CancelJobRequest>,
    ) -> Answer<v1::CancelJobResponse> {
        let by = actor(&request)?;
        let (tenant, v1::CancelJobRequest { id }) = caller(request)?;
        let (jobs, target) = (self.node.jobs.clone(), id.clone());
        let cancel = async move { jobs.cancel(&tenant, &id).await };
        let job = self.node.audit.follow(by, "job.cancel", target, cancel).await?;
        Ok(Response::new(v1::CancelJobResponse { job: Some(job) }))
    }

    type FetchJobOutputStream = BoxStream<'static, Result<v1::FetchJobOutputResponse, Status>>;

    async fn fetch_job_output(
        &self,
        request: Request<v1::FetchJobOutputRequest>,
    ) -> Answer<Self::FetchJobOutputStream> {
        let (tenant, request) = caller(request)?;
        let job = self.node.jobs.get(&tenant, &request.id).await?;
        let store = self.node.jobs.store.clone();
        if job.tenant != tenant.name {
            return Err(denied("only its own tenant can fetch a job's outputs").into());
        }
        let bytes = output_bytes(&job, &request)?;
        let held = tenant
            .call_bytes
            .charge((bytes.end - bytes.start).min(limits::DOWNLOAD_BYTES))
            .or_failure()?;
        // A job whose outputs are all empty has no file.
        if bytes.is_empty() {
            return Ok(Response::new(stream::empty().boxed()));
        }
        let file = Arc::new(off_thread(move || Ok(store.reader(&job.id, Part::Outputs)?)).await?);
        let chunks = stream::iter(bytes.clone().step_by(MAX_INLINE_BYTES)).then(move |offset| {
            let _held = &held;
            let file = file.clone();
            let left = usize::try_from(bytes.end - offset).unwrap_or(usize::MAX);
            off_thread(move || Ok(file.read(offset, left.min(MAX_INLINE_BYTES))?))
        });
        Ok(Response::new(
            chunks.map(|data| Ok(v1::FetchJobOutputResponse { data: data?.into() })).boxed(),
        ))
    }

    async fn delete_job(
        &self,
        request: Request<v1::DeleteJobRequest>,
    ) -> Answer<v1::DeleteJobResponse> {
        let by = actor(&request)?;
        let (tenant, v1::DeleteJobRequest { id }) = caller(request)?;
        let (jobs, target) = (self.node.jobs.clone(), id.clone());
        let delete = async move { jobs.delete(&tenant, &id).await };
        self.node.audit.follow(by, "job.delete", target, delete).await?;
        Ok(Response::new(v1::DeleteJobResponse {}))
    }
}

/// Where in the job's file the wanted bytes are.
fn output_bytes(
    job: &v1::Job,
    request: &v1::FetchJobOutputRequest,
) -> Result<std::ops::Range<u64>, Failure> {
    if job.state() != JobState::Succeeded {
        let state = describe::job_state(job.state());
        return Err(Failure::new(
            ErrorReason::WrongJobState,
            format!("only a job that has succeeded has outputs, and this one's state is {state}"),
        ));
    }
    let (output, bytes) = jobs::find_output(job, &request.name)?;
    let size = output.size_bytes;
    if request.offset_bytes > size {
        return Err(invalid("offset_bytes", format!("is past the output's {size} bytes")));
    }
    Ok(bytes.start + request.offset_bytes..bytes.end)
}
