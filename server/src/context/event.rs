//! Events: points in a queue that other queues and clients can wait for.

use std::sync::{Arc, OnceLock};

use remgpu_proto::v1::{self, ErrorReason, EventStatus, Failure, Profile};

use crate::fault::Result;
use crate::schedule::Gate;

/// A point in a queue.
#[derive(Default)]
pub struct Event {
    /// What those that wait for it pass.
    pub gate: Arc<Gate>,
    outcome: OnceLock<Result<Option<Profile>>>,
}

impl Event {
    pub fn finish(&self, handle: u64, outcome: Result<Option<Profile>>) {
        let outcome = self.outcome.get_or_init(|| outcome);
        self.gate.open(outcome.as_ref().map(drop).map_err(|cause| {
            let message = format!("event {handle} has failed: {:.1000}", cause.message);
            Failure::new(ErrorReason::EventFailed, message)
                .with("event", handle)
                .with("cause", &cause.reason)
        }));
    }

    pub fn describe(&self, handle: u64) -> v1::Event {
        let (status, failure, profile) = match self.outcome.get().cloned() {
            None => (EventStatus::Pending, None, None),
            Some(Ok(profile)) => (EventStatus::Complete, None, profile),
            Some(Err(failure)) => (EventStatus::Failed, Some(failure), None),
        };
        v1::Event { handle, status: status.into(), failure, profile }
    }
}
