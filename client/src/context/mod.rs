//! The typed context, with its queues, events and graphs.

pub(crate) mod event;
pub(crate) mod graph;
pub(crate) mod options;

use std::time::Instant;

use remgpu_proto::Operation;
use remgpu_proto::v1::{self, command};

use crate::{BlasImplementation, Client, ContextOptions, QueueOptions, Result, raw};

/// A context on one device, and one of its queues. Clones share both.
///
/// Calls through one queue run in order, and share its errors: a failed pipelined call is
/// reported to whichever call comes next. Give each concurrent task its own [`Context::queue`].
#[derive(Clone)]
pub struct Context {
    pub(crate) raw: raw::Context,
}

impl Client {
    /// Opens a context. The client renews its lease until the last clone and buffer are dropped.
    pub async fn context(&self, options: impl Into<ContextOptions>) -> Result<Context> {
        raw::Context::open(self, options.into().request()).await.map(Context::from)
    }
}

impl From<raw::Context> for Context {
    fn from(raw: raw::Context) -> Self {
        Self { raw }
    }
}

impl Context {
    /// The same queue without types, for commands that have no method here.
    pub fn raw(&self) -> &raw::Context {
        &self.raw
    }

    /// The id that the generated stubs take. Whoever holds it can use the context.
    ///
    /// A stub's call could overtake an allocation that is pipelined, so from here on the context
    /// waits for new memory. [`raw::Context::id`] leaves that to its caller.
    pub fn id(&self) -> &str {
        self.raw.decline_credit();
        self.raw.id()
    }

    /// The device that the context is on.
    pub fn device(&self) -> &v1::Device {
        self.raw.device()
    }

    /// The server that the context is on.
    pub fn node(&self) -> &v1::Node {
        self.raw.node()
    }

    /// The BLAS implementation in effect.
    pub fn blas(&self) -> BlasImplementation {
        self.raw.blas()
    }

    /// When the server will end the context, once it has said that it is stopping.
    pub fn draining_deadline(&self) -> Option<Instant> {
        self.raw.draining_deadline()
    }

    /// The context as the server sees it now: how long it has been unused, how much of it is parked, and
    /// why it cannot return yet. It does not wait for the queue, and is no use of the context.
    pub async fn info(&self) -> Result<v1::ContextInfo> {
        self.raw.client().context_info(self.raw.id()).await
    }

    /// The same context through a new queue, whose work may run beside this one's.
    pub async fn queue(&self) -> Result<Self> {
        self.queue_with(QueueOptions::default()).await
    }

    /// As [`Context::queue`], with properties.
    pub async fn queue_with(&self, QueueOptions(request): QueueOptions) -> Result<Self> {
        self.raw.new_queue(request).await.map(Self::from)
    }

    /// The same queue, but telling `report` how many more bytes a large transfer has moved.
    #[must_use]
    pub fn with_progress(&self, report: impl Fn(u64) + Send + Sync + 'static) -> Self {
        self.raw.with_progress(report).into()
    }

    /// The same queue, but with this W3C `traceparent` on its commands: see [`Client::traced`].
    #[must_use]
    pub fn traced(&self, traceparent: &str) -> Self {
        self.raw.traced(traceparent).into()
    }

    /// Waits for the queue's work, and returns the error of any that failed.
    pub async fn synchronize(&self) -> Result<()> {
        self.call(v1::SynchronizeRequest::default()).await.map(drop)
    }

    /// Ends the context for all its clones and buffers, drops its queued work, and waits until
    /// its memory is free. Dropping them all does the same without waiting.
    pub async fn close(self) -> Result<()> {
        self.raw.close().await
    }

    /// Queues a command without waiting for it.
    pub(crate) async fn send(&self, request: impl Into<command::Kind>) -> Result<()> {
        self.raw.send(request).await
    }

    /// Queues a command and waits for its reply.
    pub(crate) async fn call<R: Operation>(&self, request: R) -> Result<R::Response> {
        self.raw.call(request).await
    }
}

impl std::fmt::Debug for Context {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.raw.fmt(f)
    }
}
