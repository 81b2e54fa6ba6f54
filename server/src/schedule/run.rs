//! A run of a graph. It stays at the head of its queue, and each of its operations waits for room
//! in a batch like any other.

use std::sync::{Arc, OnceLock};

use remgpu_engine::{Op, Outcome, Replay, Stop};
use remgpu_proto::v1::{self, Failure, StopReason, reply};

use super::Graph;
use super::item::OnFinish;
use crate::fault::{OrFailure, Result, internal};

pub struct Run {
    replay: Replay,
    graph: Arc<Graph>,
    /// The graph's count when the run arrived.
    cancellations: u64,
    /// Of an operation that was not waited for.
    failure: Arc<OnceLock<Failure>>,
}

impl Run {
    pub fn new(replay: Replay, graph: &Arc<Graph>) -> Self {
        Self {
            replay,
            graph: graph.clone(),
            cancellations: graph.cancellations(),
            failure: Arc::default(),
        }
    }

    pub(super) fn next(&self) -> Option<&Op> {
        self.replay.next().filter(|_| self.failure.get().is_none())
    }

    pub(super) fn operations_left(&self) -> u64 {
        self.replay.operations_left()
    }

    pub(super) fn heed_cancellation(&mut self, is_abandoned: bool) {
        if is_abandoned || self.graph.cancellations() != self.cancellations {
            self.replay.cancel();
        }
    }

    /// Moves past the operation that has just been started.
    pub(super) fn advance(&mut self, answer: Result<Vec<u8>>) {
        if let Err(failure) = answer.and_then(|answer| self.replay.advance(&answer).or_failure()) {
            self.failure.get_or_init(|| failure);
        }
    }

    /// Hears how the operations started so far have ended.
    pub(super) fn listener(&self) -> OnFinish {
        let kept = self.failure.clone();
        Box::new(move |outcome| drop(outcome.map_err(|failure| kept.set(failure))))
    }

    /// Once there is no next operation, and all have finished.
    pub(super) fn response(&self) -> Result<reply::Kind> {
        self.failure.get().cloned().map_or(Ok(()), Err)?;
        let Outcome { iterations, value, stop } =
            self.replay.outcome().ok_or_else(|| internal("a run was cut short"))?;
        let reason = match stop {
            Stop::Converged => StopReason::Converged,
            Stop::Limit => StopReason::Limit,
            Stop::NonFinite => StopReason::NonFinite,
            Stop::Cancelled => StopReason::Cancelled,
        };
        Ok(v1::RunGraphResponse { iterations: Some(iterations), value, stop_reason: reason.into() }
            .into())
    }
}
