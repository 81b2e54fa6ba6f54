//! The task that keeps a context's stream connected and its lease renewed.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::time::Instant;

use futures_util::stream;
use remgpu_proto::v1::context_service_client::ContextServiceClient;
use remgpu_proto::v1::{Attach, RenewContextRequest};

use super::Pipeline;
use crate::net::link::Link;
use crate::net::retry::{Patience, Retry};
use crate::{Error, ErrorReason, Result};

pub(in crate::raw) fn start(link: &Link, context: &str, patience: Patience) -> Arc<Pipeline> {
    let pipeline = Arc::new(Pipeline::default());
    let driver = Driver {
        pipeline: pipeline.clone(),
        link: link.clone(),
        context: context.into(),
        patience,
    };
    drop(link.run(async move {
        tokio::select! {
            Err(why) = driver.stay_connected() => driver.pipeline.end(why),
            Err(why) = driver.keep_renewing() => driver.pipeline.end(why),
            () = driver.pipeline.has_ended.notified() => {}
        }
        Ok(())
    }));
    pipeline
}

struct Driver {
    pipeline: Arc<Pipeline>,
    link: Link,
    context: String,
    patience: Patience,
}

impl Driver {
    async fn stay_connected(&self) -> Result<Infallible> {
        let mut retry = Retry::on(&self.link, self.patience.of_context);
        let mut epoch = 0;
        loop {
            epoch += 1;
            let is_current = Arc::new(AtomicBool::new(true));
            let Err(error) = self.stream(epoch, is_current.clone(), &mut retry).await;
            is_current.store(false, Ordering::Relaxed);
            {
                let mut state = self.pipeline.lock()?;
                state.log.rewind();
                state.wake_sender();
            }
            self.recover(error, &mut retry).await?;
        }
    }

    /// Returns when it is time for the next attempt, or fails if the context is lost.
    async fn recover(&self, error: Error, retry: &mut Retry) -> Result<()> {
        let Patience { of_calls, of_context } = self.patience;
        let failing_for = retry.failing_for();
        if matches!(error, Error::Connection(_)) && (of_calls..of_context).contains(&failing_for) {
            self.pipeline.cut_off(Error::node_lost(of_calls, &error))?;
        }
        match retry.after(error).await {
            Err(refusal) if self.may_pass(&refusal) && failing_for < of_context => {
                self.pipeline.cut_off(refusal)?;
                retry.pause().await
            }
            outcome => outcome,
        }
    }

    /// Whether a refusal may be over before the context's lease is.
    fn may_pass(&self, error: &Error) -> bool {
        let Error::Rejected(refusal) = error else { return false };
        match refusal.reason() {
            // The token was revoked before its file was replaced.
            ErrorReason::Unauthenticated => self.link.headers.has_token_file(),
            // After a change of network, the server counts the old connection until a ping fails.
            ErrorReason::QuotaExceeded => refusal.detail("quota") == Some("connections"),
            _ => false,
        }
    }

    async fn stream(
        &self,
        epoch: u64,
        is_current: Arc<AtomicBool>,
        retry: &mut Retry,
    ) -> Result<Infallible> {
        let pipeline = self.pipeline.clone();
        let mut attach = Some(Attach { context: self.context.clone(), epoch });
        // The connection's task polls this directly, and takes all that has piled up since.
        let requests = stream::poll_fn(move |task| {
            let Ok(mut state) = pipeline.lock() else { return Poll::Ready(None) };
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

        let mut stub = ContextServiceClient::new(self.link.channel()?);
        let broken = |status| self.link.error(status);
        let started = Instant::now();
        let mut responses = stub.execute(requests).await.map_err(broken)?.into_inner();
        self.pipeline.note_round_trip(started.elapsed());
        while let Some(response) = responses.message().await.map_err(broken)? {
            retry.succeeded();
            self.pipeline.receive(response)?;
        }
        Err(Error::connection("the server ended the stream"))
    }

    /// Renews by unary calls, which back-pressure on the stream cannot hold up.
    async fn keep_renewing(&self) -> Result<Infallible> {
        let mut stub = ContextServiceClient::new(self.link.channel()?);
        let period = self.patience.of_calls / 4;
        loop {
            tokio::time::sleep(period).await;
            let renewal = stub.renew_context(RenewContextRequest { context: self.context.clone() });
            // A broken connection or a passing refusal is for the stream to notice and mend.
            if let Ok(Err(status)) = tokio::time::timeout(period, renewal).await
                && let rejected @ Error::Rejected(_) = self.link.error(status)
                && !self.may_pass(&rejected)
            {
                return Err(rejected);
            }
        }
    }
}
