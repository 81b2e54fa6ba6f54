use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use remgpu_proto::Operation;
use remgpu_proto::v1::context_service_client::ContextServiceClient;
use remgpu_proto::v1::{self, command};

use crate::cache::Cache;
use crate::pipeline::{self, Pipeline};
use crate::{BlasImplementation, Client, Error, ErrorReason, QueueOptions, Result};

/// A context on one device, and one of its queues. Clones share both.
///
/// Calls through one queue run in order, and share its errors: a failed pipelined call is
/// reported to whichever call comes next. Give each concurrent task its own [`Context::queue`].
#[derive(Clone)]
pub struct Context {
    pub(crate) shared: Arc<Shared>,
    queue: Option<Arc<Queue>>,
    pub(crate) on_progress: Option<Arc<dyn Fn(u64) + Send + Sync>>,
}

/// Closes the context when the last clone and buffer are gone.
pub(crate) struct Shared {
    pub client: Client,
    pub id: String,
    pub lease: Duration,
    pub pipeline: Arc<Pipeline>,
    pub cache: Arc<Cache>,
    device: v1::Device,
    blas: BlasImplementation,
}

struct Queue {
    handle: u64,
    pipeline: Arc<Pipeline>,
}

/// Handles are unique in the process, so one context refuses another's buffer.
pub(crate) fn new_handle() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Context {
    pub(crate) fn new(client: Client, opened: v1::OpenContextResponse, lease: Duration) -> Self {
        let (blas, id, device) = (opened.blas(), opened.context, opened.device.unwrap_or_default());
        let pipeline = pipeline::start(&client.link, &id, lease);
        let shared =
            Arc::new(Shared { client, id, lease, pipeline, cache: Arc::default(), device, blas });
        Self::of(shared)
    }

    pub(crate) fn of(shared: Arc<Shared>) -> Self {
        Self { shared, queue: None, on_progress: None }
    }

    /// The id that the generated stubs take. Whoever holds it can use the context.
    pub fn id(&self) -> &str {
        &self.shared.id
    }

    /// The device that the context is on.
    pub fn device(&self) -> &v1::Device {
        &self.shared.device
    }

    /// The BLAS implementation in effect.
    pub fn blas(&self) -> BlasImplementation {
        self.shared.blas
    }

    /// When the server will end the context, once it has said that it is stopping.
    pub fn draining_deadline(&self) -> Option<Instant> {
        self.shared.pipeline.draining_deadline()
    }

    /// The same context through a new queue, whose work may run beside this one's.
    pub async fn queue(&self) -> Result<Self> {
        self.queue_with(QueueOptions::default()).await
    }

    /// As [`Context::queue`], with properties.
    pub async fn queue_with(&self, QueueOptions(request): QueueOptions) -> Result<Self> {
        let queue = Queue { handle: new_handle(), pipeline: self.shared.pipeline.clone() };
        self.call(v1::CreateQueueRequest { handle: queue.handle, ..request }).await?;
        Ok(Self { queue: Some(Arc::new(queue)), ..self.clone() })
    }

    /// The same queue, but telling `report` how many more bytes a large transfer has moved.
    #[must_use]
    pub fn with_progress(&self, report: impl Fn(u64) + Send + Sync + 'static) -> Self {
        Self { on_progress: Some(Arc::new(report)), ..self.clone() }
    }

    /// Waits for the queue's work, and returns the error of any that failed.
    pub async fn sync(&self) -> Result<()> {
        self.call(v1::SynchronizeRequest::default()).await.map(drop)
    }

    /// Ends the context for all its clones and buffers, drops its queued work, and waits until
    /// its memory is free. Dropping them all does the same without waiting.
    pub async fn close(self) -> Result<()> {
        self.shared.close().ok_or_else(closed)?.await.map(drop)
    }

    pub(crate) fn queue_handle(&self) -> u64 {
        self.queue.as_ref().map_or(0, |queue| queue.handle)
    }

    /// Queues a command without waiting for it.
    pub(crate) async fn send(&self, request: impl Into<command::Kind>) -> Result<()> {
        self.shared.pipeline.send(self.queue_handle(), request.into()).await
    }

    /// Queues a command and waits for its reply.
    pub(crate) async fn call<R: Operation>(&self, request: R) -> Result<R::Response> {
        let mut reply =
            self.shared.pipeline.request(self.queue_handle(), request.into(), false).await?;
        R::response(reply.get().await?).ok_or_else(Error::malformed_reply)
    }
}

fn closed() -> Error {
    Error::rejected(ErrorReason::ContextClosed, "the context has been closed")
}

impl Shared {
    /// `None` if it has been closed before.
    fn close(&self) -> Option<impl Future<Output = Result<v1::CloseContextResponse>> + use<>> {
        if self.pipeline.end(closed()).is_some_and(|earlier| earlier.reason() == closed().reason())
        {
            return None;
        }
        let request = v1::CloseContextRequest { context: self.id.clone() };
        let close = |channel| async move {
            ContextServiceClient::new(channel).close_context(request).await
        };
        Some(self.client.link.call(close))
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        drop(self.close());
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.pipeline.release(self.handle, v1::ReleaseQueueRequest::default().into());
    }
}

impl std::fmt::Debug for Context {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut context = f.debug_struct("Context");
        context.field("device", &self.device().name).field("queue", &self.queue_handle()).finish()
    }
}
