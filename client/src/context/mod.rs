//! The typed context, with its queues, events and graphs.

pub(crate) mod event;
pub(crate) mod graph;
pub(crate) mod options;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use remgpu_proto::Operation;
use remgpu_proto::v1::context_service_client::ContextServiceClient;
use remgpu_proto::v1::{self, command};

use crate::raw::cache::Cache;
use crate::raw::pipeline::{self, Pending, Pipeline};
use crate::{BlasImplementation, Client, Error, ErrorReason, QueueOptions, Result};

/// A context on one device, and one of its queues. Clones share both.
///
/// Calls through one queue run in order, and share its errors: a failed pipelined call is
/// reported to whichever call comes next. Give each concurrent task its own [`Context::queue`].
#[derive(Clone)]
pub struct Context {
    pub(crate) shared: Arc<Shared>,
    queue: Option<Arc<Queue>>,
    /// Where its commands go instead of to the server.
    recording: Option<Arc<Mutex<Vec<command::Kind>>>>,
    traceparent: Option<Arc<str>>,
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
    node: v1::Node,
    blas: BlasImplementation,
    /// A job counts its own, so that building it again gives the same job for its idempotency key.
    handles: Option<AtomicU64>,
}

struct Queue {
    handle: u64,
    pipeline: Arc<Pipeline>,
}

/// Those below are left for jobs.
const FIRST_SHARED_HANDLE: u64 = 1 << 20;

impl Context {
    pub(crate) fn new(client: Client, opened: v1::OpenContextResponse, lease: Duration) -> Self {
        let (blas, id, device) = (opened.blas(), opened.context, opened.device.unwrap_or_default());
        let pipeline = pipeline::start(&client.link, &id, lease);
        let shared = Arc::new(Shared {
            client,
            id,
            lease,
            pipeline,
            cache: Arc::default(),
            device,
            node: opened.node.unwrap_or_default(),
            blas,
            handles: None,
        });
        Self::of(shared)
    }

    pub(crate) fn of(shared: Arc<Shared>) -> Self {
        Self {
            traceparent: shared.client.link.headers.traceparent.clone(),
            shared,
            queue: None,
            recording: None,
            on_progress: None,
        }
    }

    /// One that exists on no server, and only records.
    pub(crate) fn detached(client: Client) -> Self {
        let (id, lease, pipeline, cache, device, node, blas) = Default::default();
        let shared = Shared {
            client,
            id,
            lease,
            pipeline,
            cache,
            device,
            node,
            blas,
            handles: Some(1.into()),
        };
        shared.pipeline.end(closed());
        Self::of(Arc::new(shared)).recorder()
    }

    /// The same context, but one that only records its calls.
    pub(crate) fn recorder(&self) -> Self {
        Self { recording: Some(Arc::default()), ..self.clone() }
    }

    pub(crate) fn is_recording(&self) -> bool {
        self.recording.is_some()
    }

    /// Returns the command, unless it has been recorded.
    pub(crate) fn record(&self, command: command::Kind) -> Option<command::Kind> {
        let Some(recording) = &self.recording else { return Some(command) };
        recording.lock().push(command);
        None
    }

    pub(crate) fn recorded(&self) -> Vec<v1::Command> {
        let command = |kind| v1::Command { kind: Some(kind), ..Default::default() };
        self.recording.iter().flat_map(|recording| recording.lock().clone()).map(command).collect()
    }

    /// Handles are unique in the process, so one context refuses another's buffer.
    pub(crate) fn new_handle(&self) -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(FIRST_SHARED_HANDLE);
        self.shared.handles.as_ref().unwrap_or(&NEXT).fetch_add(1, Ordering::Relaxed)
    }

    /// The id that the generated stubs take. Whoever holds it can use the context.
    pub fn id(&self) -> &str {
        &self.shared.id
    }

    /// The device that the context is on.
    pub fn device(&self) -> &v1::Device {
        &self.shared.device
    }

    /// The server that the context is on.
    pub fn node(&self) -> &v1::Node {
        &self.shared.node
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
        let queue = Queue { handle: self.new_handle(), pipeline: self.shared.pipeline.clone() };
        self.call(v1::CreateQueueRequest { handle: queue.handle, ..request }).await?;
        Ok(Self { queue: Some(Arc::new(queue)), ..self.clone() })
    }

    /// The same queue, but telling `report` how many more bytes a large transfer has moved.
    #[must_use]
    pub fn with_progress(&self, report: impl Fn(u64) + Send + Sync + 'static) -> Self {
        Self { on_progress: Some(Arc::new(report)), ..self.clone() }
    }

    /// The same queue, but with this W3C `traceparent` on its commands: see [`Client::traced`].
    #[must_use]
    pub fn traced(&self, traceparent: &str) -> Self {
        Self { traceparent: Some(traceparent.into()), ..self.clone() }
    }

    /// Waits for the queue's work, and returns the error of any that failed.
    pub async fn synchronize(&self) -> Result<()> {
        self.call(v1::SynchronizeRequest::default()).await.map(drop)
    }

    /// Ends the context for all its clones and buffers, drops its queued work, and waits until
    /// its memory is free. Dropping them all does the same without waiting.
    pub async fn close(self) -> Result<()> {
        let is_stopping = self.draining_deadline().is_some();
        match self.shared.close().ok_or_else(closed)?.await {
            // A stopping server may end it, and exit, as soon as its stream has gone.
            Err(error) if error.reason() == Some(ErrorReason::ShuttingDown) => Ok(()),
            Err(Error::Connection(_)) if is_stopping => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    pub(crate) fn queue_handle(&self) -> u64 {
        self.queue.as_ref().map_or(0, |queue| queue.handle)
    }

    fn command(&self, kind: command::Kind) -> v1::Command {
        let traceparent = self.traceparent.as_deref().unwrap_or_default().into();
        v1::Command {
            queue: self.queue_handle(),
            traceparent,
            kind: Some(kind),
            ..Default::default()
        }
    }

    /// Queues a command without waiting for it.
    pub(crate) async fn send(&self, request: impl Into<command::Kind>) -> Result<()> {
        let Some(command) = self.record(request.into()) else { return Ok(()) };
        self.shared.pipeline.send(self.command(command)).await
    }

    pub(crate) async fn request(
        &self,
        command: command::Kind,
        halts_on_error: bool,
    ) -> Result<Pending<'_>> {
        if self.is_recording() {
            let message = format!(
                "{} has an answer, and so cannot be recorded; leave results in buffers",
                command.name()
            );
            return Err(Error::rejected(ErrorReason::Unsupported, message));
        }
        self.shared.pipeline.request(self.command(command), halts_on_error).await
    }

    /// Queues a command and waits for its reply.
    pub(crate) async fn call<R: Operation>(&self, request: R) -> Result<R::Response> {
        let mut reply = self.request(request.into(), false).await?;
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
