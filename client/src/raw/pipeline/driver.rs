//! The task that keeps a context's stream connected and its lease renewed.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::time::Duration;

use futures_util::stream;
use remgpu_proto::v1::context_service_client::ContextServiceClient;
use remgpu_proto::v1::{Attach, RenewContextRequest};

use super::Pipeline;
use crate::net::link::Link;
use crate::net::retry::Retry;
use crate::{Error, Result};

pub(crate) fn start(link: &Link, context: &str, lease: Duration) -> Arc<Pipeline> {
    let pipeline = Arc::new(Pipeline::default());
    let driver =
        Driver { pipeline: pipeline.clone(), link: link.clone(), context: context.into(), lease };
    link.thread.spawn(async move {
        tokio::select! {
            Err(why) = driver.stay_connected() => drop(driver.pipeline.end(why)),
            why = driver.keep_renewing() => drop(driver.pipeline.end(why)),
            () = driver.pipeline.has_ended.notified() => {}
        }
    });
    pipeline
}

struct Driver {
    pipeline: Arc<Pipeline>,
    link: Link,
    context: String,
    lease: Duration,
}

impl Driver {
    async fn stay_connected(&self) -> Result<Infallible> {
        let (mut retry, mut epoch) = (Retry::new(self.lease), 0);
        loop {
            epoch += 1;
            let is_current = Arc::new(AtomicBool::new(true));
            let Err(error) = self.stream(epoch, is_current.clone(), &mut retry).await;
            is_current.store(false, Ordering::Relaxed);
            {
                let mut state = self.pipeline.state.lock();
                state.log.rewind();
                state.wake_sender();
            }
            retry.after(error, &self.link).await?;
        }
    }

    async fn stream(
        &self,
        epoch: u64,
        is_current: Arc<AtomicBool>,
        retry: &mut Retry,
    ) -> Result<Infallible> {
        let (pipeline, mut attach) =
            (self.pipeline.clone(), Some(Attach { context: self.context.clone(), epoch }));
        // The connection's task polls this directly, and takes all that has piled up since.
        let requests = stream::poll_fn(move |task| {
            let mut state = pipeline.state.lock();
            if state.ended.is_some() || !is_current.load(Ordering::Relaxed) {
                return Poll::Ready(None);
            }
            if attach.is_none() && !state.log.has_something_to_send() {
                state.sender = Some(task.waker().clone());
                return Poll::Pending;
            }
            remgpu_reactor::stay_awake(!state.waiting.is_empty());
            let mut request = state.log.next_request();
            request.attach = attach.take();
            Poll::Ready(Some(request))
        });

        let mut stub = ContextServiceClient::new(self.link.channel());
        let mut responses = stub.execute(requests).await.map_err(Error::from_status)?.into_inner();
        while let Some(response) = responses.message().await.map_err(Error::from_status)? {
            retry.succeeded();
            self.pipeline.receive(response);
        }
        Err(Error::connection("the server ended the stream"))
    }

    /// Renews by unary calls, which back-pressure on the stream cannot hold up.
    async fn keep_renewing(&self) -> Error {
        let (mut stub, period) = (ContextServiceClient::new(self.link.channel()), self.lease / 4);
        loop {
            tokio::time::sleep(period).await;
            let renewal = stub.renew_context(RenewContextRequest { context: self.context.clone() });
            // A broken connection is for the stream to notice and give up on.
            if let Ok(Err(status)) = tokio::time::timeout(period, renewal).await
                && let rejected @ Error::Rejected(_) = Error::from_status(status)
            {
                return rejected;
            }
        }
    }
}
