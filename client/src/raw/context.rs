//! A context and one of its queues: where commands are submitted or recorded.

use std::sync::Arc;
use std::time::Instant;

use remgpu_proto::Operation;
use remgpu_proto::v1::{self, command, reply};

use super::deferred::Deferrals;
use super::pipeline::{Pending, Pipeline, Started};
use super::printf::PrintfCapture;
use super::recording::Recording;
use super::session::Session;
use crate::{BlasImplementation, Client, Error, ErrorReason, Result};

/// A context on one device, and one of its queues. Clones share both.
///
/// The context closes when its last clone, [`Buffer`](super::Buffer) and [`Handle`](super::Handle)
/// are gone. Leave the `context` and `queue` fields of requests empty.
#[derive(Clone)]
pub struct Context {
    pub(super) session: Arc<Session>,
    /// `None` for the default queue.
    queue: Option<Arc<Queue>>,
    /// Where its commands go instead of to the server.
    pub(super) recording: Option<Arc<Recording>>,
    traceparent: Option<Arc<str>>,
    pub(super) on_progress: Option<Arc<dyn Fn(u64) + Send + Sync>>,
}

struct Queue {
    handle: u64,
    pipeline: Arc<Pipeline>,
}

impl Context {
    /// Opens a context, in a pool on the best node. Without `lease_seconds` it has the default of
    /// [`ContextOptions::lease`](crate::ContextOptions::lease).
    pub async fn open(client: &Client, request: v1::OpenContextRequest) -> Result<Self> {
        Session::open(client, request).await.map(Self::of)
    }

    /// One that exists on no server, and records a job's commands. Its handles count from 1 and are
    /// never released, so the same calls always give the same job.
    pub fn for_job(client: &Client) -> Self {
        Self { recording: Some(Arc::default()), ..Self::of(Session::for_job(client.clone())) }
    }

    /// A session's default queue.
    pub(super) fn of(session: Arc<Session>) -> Self {
        Self {
            traceparent: session.client.link.headers.traceparent.clone(),
            session,
            queue: None,
            recording: None,
            on_progress: None,
        }
    }

    /// The id that the generated stubs take. Whoever holds it can use the context.
    pub fn id(&self) -> &str {
        self.session.id()
    }

    /// A client of the one server that the context is on.
    pub fn client(&self) -> &Client {
        &self.session.client
    }

    /// The device that the context is on.
    pub fn device(&self) -> &v1::Device {
        &self.session.device
    }

    /// The server that the context is on.
    pub fn node(&self) -> &v1::Node {
        &self.session.node
    }

    /// The BLAS implementation in effect.
    pub fn blas(&self) -> BlasImplementation {
        self.session.opened.blas()
    }

    /// Whether it runs in a worker process of its own.
    pub fn is_isolated(&self) -> bool {
        self.session.opened.isolated
    }

    /// Whether the two are of one context, in whatever queues.
    pub fn is_same_context(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.session, &other.session)
    }

    /// The handle of its queue. The default queue's is 0.
    pub fn queue_handle(&self) -> u64 {
        self.queue.as_ref().map_or(0, |queue| queue.handle)
    }

    /// When the server will end the context, once it has said that it is stopping.
    pub fn draining_deadline(&self) -> Option<Instant> {
        self.session.pipeline.draining_deadline()
    }

    /// Diverts what its kernels print from standard output.
    pub fn capture_printf(&self) -> PrintfCapture {
        self.session.pipeline.printf.capture()
    }

    /// The error that every call gives, once the context is known to be over for good.
    pub fn ended(&self) -> Option<Error> {
        self.session.pipeline.ended()
    }

    /// Whether calls get through, as far as is known.
    pub fn is_connected(&self) -> bool {
        self.session.pipeline.check_connected().is_ok()
    }

    /// A number that nothing in the context has had. [`Handle`](super::Handle) also releases it.
    pub fn new_handle(&self) -> u64 {
        self.session.new_handle()
    }

    /// The same context through a new queue, which is released with its last clone.
    pub async fn new_queue(&self, request: v1::CreateQueueRequest) -> Result<Self> {
        let queue = Queue { handle: self.new_handle(), pipeline: self.session.pipeline.clone() };
        self.call(v1::CreateQueueRequest { handle: queue.handle, ..request }).await?;
        Ok(Self { queue: Some(Arc::new(queue)), ..self.clone() })
    }

    /// The same queue, but telling `report` how many more bytes a large transfer has moved.
    #[must_use]
    pub fn with_progress(&self, report: impl Fn(u64) + Send + Sync + 'static) -> Self {
        Self { on_progress: Some(Arc::new(report)), ..self.clone() }
    }

    /// The same queue, but with this W3C `traceparent` on its commands.
    #[must_use]
    pub fn traced(&self, traceparent: &str) -> Self {
        Self { traceparent: Some(traceparent.into()), ..self.clone() }
    }

    /// Queues a command, and waits only if the pipeline is full. If the command fails, the queue
    /// skips what follows until a later call has returned the error.
    pub async fn send(&self, request: impl Into<command::Kind>) -> Result<()> {
        let Some(kind) = self.record(self.in_turn(request.into())) else { return Ok(()) };
        self.session.pipeline.send(self.command(kind)).await
    }

    /// As [`Context::send`], but if the pipeline is full it gives the command back.
    pub fn try_send(&self, request: impl Into<command::Kind>) -> Result<Option<command::Kind>> {
        let Some(kind) = self.record(self.in_turn(request.into())) else { return Ok(None) };
        let refused = self.session.pipeline.try_send(self.command(kind))?;
        Ok(refused.and_then(|command| command.kind))
    }

    /// As [`Context::send`], for a `Drop`: it takes no notice of a full pipeline or of earlier errors.
    pub fn send_now(&self, request: impl Into<command::Kind>) {
        self.send_ahead(self.in_turn(request.into()));
    }

    /// Waits until the pipeline has room, and returns any error that the queue has yet to report.
    /// The work on an [`Array`](crate::Array) does neither, so call this between long runs of it.
    pub async fn wait_for_room(&self) -> Result<()> {
        if self.is_recording() {
            return Ok(());
        }
        self.session.pipeline.room(self.queue_handle()).await
    }

    /// Queues a command at once, even from a recorder, and ignores its failure. It is for releases
    /// and cancellations.
    pub fn post(&self, request: impl Into<command::Kind>) {
        self.session.pipeline.post(self.queue_handle(), request.into());
    }

    /// Queues a command and waits for its response. Its failure does not halt the queue.
    pub async fn call<R: Operation>(&self, request: R) -> Result<R::Response> {
        R::response(self.call_any(request.into()).await?).ok_or_else(Error::malformed_reply)
    }

    /// As [`Context::call`], but returns once the command is queued, so that others can follow it
    /// before its response is taken.
    pub async fn start<R: Operation>(&self, request: R) -> Result<Started<R>> {
        let pending = self.request(request.into(), false).await?;
        Ok(Started::new(self.session.pipeline.clone(), pending))
    }

    /// As [`Context::call`], for a command whose kind is not known until the program runs.
    pub async fn call_any(&self, kind: command::Kind) -> Result<reply::Kind> {
        let started = Instant::now();
        let reply = self.request(kind, false).await?.get().await?;
        self.session.pipeline.note_round_trip(started.elapsed());
        Ok(reply)
    }

    /// Ends the context for all its clones and buffers, drops its queued work, and waits until its
    /// memory is free. A second call fails with `CONTEXT_CLOSED`.
    pub async fn close(&self) -> Result<()> {
        let is_stopping = self.draining_deadline().is_some();
        match self.session.close()?.await {
            // A stopping server may end it, and exit, as soon as its stream has gone.
            Err(error) if error.reason() == Some(ErrorReason::ShuttingDown) => Ok(()),
            Err(Error::Connection(_)) if is_stopping => Ok(()),
            outcome => outcome,
        }
    }

    pub(super) async fn request(
        &self,
        kind: command::Kind,
        halts_on_error: bool,
    ) -> Result<Pending<'_>> {
        if self.is_recording() {
            let message = format!(
                "{} has an answer, and so cannot be recorded; leave results in buffers",
                kind.name()
            );
            return Err(Error::rejected(ErrorReason::Unsupported, message));
        }
        self.session.pipeline.request(self.command(self.in_turn(kind)), halts_on_error).await
    }

    /// The work of its arrays that is held back.
    pub(crate) fn deferrals(&self) -> &Deferrals {
        &self.session.deferrals
    }

    /// The command, once any work that it could disturb or must wait for has been sent.
    fn in_turn(&self, kind: command::Kind) -> command::Kind {
        self.deferrals().make_way(&kind);
        kind
    }

    /// As [`Context::send_now`], but ahead of the work that is held back.
    pub(crate) fn send_ahead(&self, kind: command::Kind) {
        if let Some(kind) = self.record(kind) {
            self.session.pipeline.push_now(self.command(kind));
        }
    }

    fn command(&self, kind: command::Kind) -> v1::Command {
        v1::Command {
            queue: self.queue_handle(),
            traceparent: self.traceparent.as_deref().unwrap_or_default().into(),
            kind: Some(kind),
            ..Default::default()
        }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.pipeline.post(self.handle, v1::ReleaseQueueRequest::default().into());
    }
}

impl std::fmt::Debug for Context {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut context = f.debug_struct("Context");
        context.field("device", &self.device().name).field("queue", &self.queue_handle()).finish()
    }
}
