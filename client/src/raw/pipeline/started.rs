//! A reply on its way that its caller owns, and can keep or hand to another thread.

use std::marker::PhantomData;
use std::sync::Arc;

use remgpu_proto::Operation;
use remgpu_proto::v1::reply;
use tokio::sync::oneshot;

use super::{Pending, Pipeline};
use crate::{Error, Result};

/// A command that [`Context::start`](crate::raw::Context::start) has queued. It runs even if this
/// is dropped.
#[must_use]
pub struct Started<R> {
    pipeline: Arc<Pipeline>,
    queue: u64,
    sequence: u64,
    reply: oneshot::Receiver<reply::Kind>,
    operation: PhantomData<fn(R)>,
}

impl<R: Operation> Started<R> {
    pub(in crate::raw) fn new(pipeline: Arc<Pipeline>, pending: Pending<'_>) -> Self {
        let Pending { queue, sequence, reply, .. } = pending;
        Self { pipeline, queue, sequence, reply, operation: PhantomData }
    }

    /// Whether its reply has come. Replies become visible in the order in which the server sent them.
    pub fn is_answered(&self) -> bool {
        !self.reply.is_empty()
    }

    /// Waits for its response.
    pub async fn response(self) -> Result<R::Response> {
        let Self { pipeline, queue, sequence, reply, .. } = self;
        let reply = Pending { pipeline: &pipeline, queue, sequence, reply }.get().await?;
        R::response(reply).ok_or_else(Error::malformed_reply)
    }
}

impl<R> std::fmt::Debug for Started<R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Started").field("sequence", &self.sequence).finish_non_exhaustive()
    }
}
