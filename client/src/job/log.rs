//! What a job's kernels print.

use std::time::Duration;

use remgpu_proto::v1::{self, job_queue_service_client::JobQueueServiceClient};

use super::PATIENCE;
use crate::net::link::unary;
use crate::{Client, Result, raw};

const BETWEEN_READS: Duration = Duration::from_millis(200);

impl Client {
    /// What a job's kernels have printed in its latest attempt, as far as the server keeps it.
    pub async fn job_log(&self, id: &str) -> Result<v1::PrintfOutput> {
        let request = v1::ReadJobLogRequest { id: id.into(), ..Default::default() };
        let link = self.node_of_job(id).await?.link;
        let answer = unary!(link, JobQueueServiceClient::read_job_log(request)).await?;
        Ok(answer.output.unwrap_or_default())
    }

    /// Shows `print` what a job's kernels print, until the job has ended or `print` returns false.
    /// A new attempt starts again at offset 0. It outlasts a restart of the server.
    pub async fn follow_job_log(
        &self,
        id: &str,
        mut print: impl FnMut(&v1::PrintfOutput) -> bool,
    ) -> Result<()> {
        let link = self.node_of_job(id).await?.link;
        let mut request = v1::ReadJobLogRequest { id: id.into(), ..Default::default() };
        loop {
            let read = || unary!(link, JobQueueServiceClient::read_job_log(request.clone()));
            let answer = raw::retrying(PATIENCE, read).await?;
            if std::mem::replace(&mut request.started, answer.started) != answer.started {
                request.offset = 0;
            }
            if let Some(printed) = &answer.output {
                request.offset = printed.offset + printed.text.len() as u64;
            }
            if answer.output.is_some_and(|printed| !print(&printed)) || answer.complete {
                return Ok(());
            }
            // On the client's own thread, since the caller's executor may have no timers.
            let pause = async {
                tokio::time::sleep(BETWEEN_READS).await;
                Ok(())
            };
            link.run(pause).await?;
        }
    }
}
