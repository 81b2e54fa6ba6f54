//! Jobs: work that runs without its client.

mod builder;
mod log;
mod many;

use std::time::Duration;

use bytemuck::cast_slice_mut;
use remgpu_proto::v1::job_queue_service_client::JobQueueServiceClient;
use remgpu_proto::v1::{self, job_service_client::JobServiceClient};
use remgpu_proto::wire::MAX_INLINE_BYTES;

use crate::memory::zeroed;
use crate::net::link::unary;
use crate::net::retry::Retry;
use crate::{Client, Element, Error, ErrorReason, JobFilter, Result};
pub use builder::JobBuilder;
pub use many::JobSelector;

/// How long a wait outlasts a server that is away, as for a restart.
const PATIENCE: Duration = Duration::from_secs(60);

impl Client {
    /// Stores a job, as [`JobBuilder::submit`] does. `inputs` has the content of those of the
    /// spec's inputs that hold none themselves, in their order.
    pub async fn submit_job(
        &self,
        spec: v1::JobSpec,
        inputs: &[&[u8]],
    ) -> Result<v1::SubmitJobResponse> {
        self.submit_jobs(spec, Default::default(), inputs).await
    }

    /// As [`Client::submit_job`], with a sweep, dependencies or a time limit. For a sweep, the
    /// answer has its first job.
    pub async fn submit_jobs(
        &self,
        spec: v1::JobSpec,
        options: v1::JobOptions,
        inputs: &[&[u8]],
    ) -> Result<v1::SubmitJobResponse> {
        match self.lone_node().await? {
            Some(node) => node.submit_here(spec, options, inputs).await,
            None => self.place_job(spec, options, inputs).await,
        }
    }

    pub(crate) async fn submit_here(
        &self,
        spec: v1::JobSpec,
        options: v1::JobOptions,
        inputs: &[&[u8]],
    ) -> Result<v1::SubmitJobResponse> {
        if self.link.headers.has_newer_token() {
            // A job must not be sent twice, so a harmless call finds out which token works.
            self.server_info().await?;
        }
        let chunks = inputs.iter().flat_map(|input| input.chunks(MAX_INLINE_BYTES));
        // Older servers lack SubmitJobs, so it is used only where it is needed.
        let is_plain = options == v1::JobOptions::default();
        let first = v1::SubmitJobsRequest {
            spec: Some(spec),
            options: Some(options),
            ..Default::default()
        };
        let data = chunks.map(|chunk| v1::SubmitJobsRequest {
            data: chunk.to_vec().into(),
            ..Default::default()
        });
        let messages = [first].into_iter().chain(data);
        if is_plain {
            let plain = messages.map(|all| v1::SubmitJobRequest { spec: all.spec, data: all.data });
            let submit = |channel, stream| async move {
                JobServiceClient::new(channel).submit_job(stream).await
            };
            return self.link.send_all(plain, submit).await;
        }
        let submit = |channel, stream| async move {
            JobQueueServiceClient::new(channel).submit_jobs(stream).await
        };
        let v1::SubmitJobsResponse { job, created } = self.link.send_all(messages, submit).await?;
        Ok(v1::SubmitJobResponse { job, created })
    }

    /// One page of jobs, newest first.
    pub async fn jobs(&self, JobFilter(request): JobFilter) -> Result<v1::ListJobsResponse> {
        unary!(self.only_node().await?.link, JobServiceClient::list_jobs(request)).await
    }

    /// A job as it is now.
    pub async fn job(&self, id: &str) -> Result<v1::Job> {
        unary!(
            self.node_of_job(id).await?.link,
            JobServiceClient::get_job(v1::GetJobRequest { id: id.into() })
        )
        .await?
        .job
        .ok_or_else(Error::malformed_reply)
    }

    /// Waits until a job has ended, in whatever state. It outlasts a restart of the server.
    pub async fn wait_for_job(&self, id: &str) -> Result<v1::Job> {
        self.watch_job(id, |_| {}).await
    }

    /// As [`Client::wait_for_job`], showing `changed` the job now and at each change.
    pub async fn watch_job(&self, id: &str, mut changed: impl FnMut(&v1::Job)) -> Result<v1::Job> {
        let mut retry = Retry::new(PATIENCE);
        let mut last = v1::Job::default();
        while last.ended.is_none() {
            let request = v1::WatchJobRequest { id: id.into() };
            let watch =
                |channel| async move { JobServiceClient::new(channel).watch_job(request).await };
            let take = |update: v1::WatchJobResponse| {
                retry.succeeded();
                last = update.job.ok_or_else(Error::malformed_reply)?;
                changed(&last);
                Ok(())
            };
            let mut token = None;
            let watched = async {
                // A node that starts again may have another address.
                let node = self.node_of_job(id).await?;
                token = Some(node.link.headers.watch_token());
                node.link.receive_all(watch, take).await
            }
            .await;
            let is_token_replaced = match (&watched, &mut token) {
                (Err(error), Some(token)) => token.is_replaced_after(error),
                _ => false,
            };
            let error = match watched {
                _ if last.ended.is_some() => break,
                _ if is_token_replaced => continue,
                // A node that stops may drop out of its pool's name for a while.
                Err(error)
                    if error.reason() == Some(ErrorReason::UnknownJob)
                        && self.pool.is_some()
                        && !last.id.is_empty() =>
                {
                    Error::connection(format!("the node of job {id} has left the pool"))
                }
                Err(error) if error.reason() != Some(ErrorReason::ShuttingDown) => error,
                _ => Error::connection("the server stopped before the job had ended"),
            };
            retry.after(error).await?;
        }
        Ok(last)
    }

    /// Ends a job, and returns it once it has. One that has ended already stays as it is.
    pub async fn cancel_job(&self, id: &str) -> Result<v1::Job> {
        unary!(
            self.node_of_job(id).await?.link,
            JobServiceClient::cancel_job(v1::CancelJobRequest { id: id.into() })
        )
        .await?
        .job
        .ok_or_else(Error::malformed_reply)
    }

    /// Forgets a job that has ended, with its outputs and its idempotency key.
    pub async fn delete_job(&self, id: &str) -> Result<()> {
        unary!(
            self.node_of_job(id).await?.link,
            JobServiceClient::delete_job(v1::DeleteJobRequest { id: id.into() })
        )
        .await
        .map(drop)
    }

    /// An output of a job that has succeeded. As `u8` it is the bytes of any type.
    pub async fn job_output<T: Element>(&self, id: &str, name: &str) -> Result<Vec<T>> {
        let node = self.node_of_job(id).await?;
        // If the job lacks it, the server says why.
        let output = node.job(id).await?.outputs.into_iter().find(|output| output.name == name);
        if let Some(found) = output
            .as_ref()
            .map(v1::JobOutput::r#type)
            .filter(|&found| ![found, v1::DataType::Uint8].contains(&T::DATA_TYPE))
        {
            return Err(Error::rejected(
                ErrorReason::TypeMismatch,
                format!("{name:?} holds {found:?}, not {:?}", T::DATA_TYPE),
            ));
        }
        let size =
            usize::try_from(output.map_or(0, |output| output.size_bytes)).unwrap_or(usize::MAX);
        let mut data = zeroed::<T>(size / size_of::<T>())?;
        node.read_output_here(id, name, cast_slice_mut(&mut data)).await?;
        Ok(data)
    }

    /// Goes on from the last byte that arrived if the connection breaks.
    pub(crate) async fn read_output_here(
        &self,
        id: &str,
        name: &str,
        data: &mut [u8],
    ) -> Result<()> {
        self.link.check_not_inherited()?;
        let size = data.len();
        let wrong_size = || {
            let message = format!("the output {name:?} does not have {size} bytes");
            Error::rejected(ErrorReason::LengthMismatch, message)
        };
        let mut received = 0;
        let mut retry = Retry::on(&self.link, PATIENCE);
        loop {
            let request = v1::FetchJobOutputRequest {
                id: id.into(),
                name: name.into(),
                offset_bytes: received as u64,
            };
            let fetch = |channel| async move {
                JobServiceClient::new(channel).fetch_job_output(request).await
            };
            let fetched = self.link.receive_all(fetch, |chunk| {
                let room = data.get_mut(received..received + chunk.data.len());
                room.ok_or_else(wrong_size)?.copy_from_slice(&chunk.data);
                received += chunk.data.len();
                retry.succeeded();
                Ok(())
            });
            match fetched.await {
                Ok(()) if received == size => return Ok(()),
                Ok(()) => retry.after(Error::connection("an output ended early")).await?,
                Err(error) => retry.after(error).await?,
            }
        }
    }
}
