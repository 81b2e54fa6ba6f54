//! One entry of a queue: what to do, and whom to tell.

use std::sync::Arc;
use std::time::Instant;

use remgpu_engine::{Buffer, Op};
use remgpu_proto::v1::{self, Failure, Reply, reply};
use smallvec::SmallVec;
use tokio::sync::oneshot;

use super::{Activity, Gate, Run};
use crate::backlog::BacklogSlot;
use crate::fault::Result;
use crate::session::ReplySender;
use crate::telemetry::{COUNTERS, Span};

pub type Gates = SmallVec<[Arc<Gate>; 1]>;
/// Makes the response from the operation's answer. Runs on a lane's thread, so it may block.
type Respond = Box<dyn FnOnce(Vec<u8>) -> Result<reply::Kind> + Send>;
pub(super) type OnFinish = Box<dyn FnOnce(Result<()>) + Send>;

/// How work relates to a halted queue.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Skippable,
    Unskippable,
    /// Restarts a queue that this sequence number halted.
    Acknowledge(u64),
}

/// What a profiling queue makes of work.
#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    Untimed,
    Timed,
    /// It is the end of what was timed last.
    Continued,
}

/// What a command does when its turn comes.
pub struct Work {
    pub(super) op: Option<Op>,
    /// Stands for both `op` and `respond`.
    pub(super) run: Option<Box<Run>>,
    /// An error here is a refusal, which waits its turn like any other outcome.
    pub(super) respond: Result<Respond>,
    pub(super) has_result: bool,
    /// It is waited for even if it is not answered.
    pub(super) is_awaited: bool,
    /// Its response takes long, and does not need the device.
    pub(super) is_slow: bool,
    pub(super) timing: Timing,
    pub(super) role: Role,
    pub(super) on_finish: Option<OnFinish>,
}

impl Work {
    /// Work whose response is known already, and is sent only if asked for.
    pub fn plain(op: Option<Op>, response: impl Into<reply::Kind> + Send + 'static) -> Self {
        Self { has_result: false, ..Self::with_result(op, |_| Ok(response)) }
    }

    /// Work that is always answered, once it and all before it have finished.
    pub fn with_result<R: Into<reply::Kind>>(
        op: Option<Op>,
        respond: impl FnOnce(Vec<u8>) -> Result<R> + Send + 'static,
    ) -> Self {
        let respond: Respond = Box::new(|answer| respond(answer).map(Into::into));
        let timing = if op.is_some() { Timing::Timed } else { Timing::Untimed };
        Self {
            op,
            run: None,
            respond: Ok(respond),
            has_result: true,
            is_awaited: false,
            is_slow: false,
            timing,
            role: Role::Skippable,
            on_finish: None,
        }
    }

    pub fn running(run: Run) -> Self {
        Self {
            run: Some(Box::new(run)),
            has_result: true,
            timing: Timing::Timed,
            ..Self::nothing()
        }
    }

    pub fn refused(failure: Failure) -> Self {
        Self { respond: Err(failure), ..Self::nothing() }
    }

    /// A step of another command, which has no response of its own.
    pub fn nothing() -> Self {
        Self::plain(None, v1::SynchronizeResponse {})
    }

    pub fn always_answered_if(self, has_result: bool) -> Self {
        Self { has_result, ..self }
    }

    /// Finishes it, and all before it, before the queue goes on.
    pub fn awaited(self) -> Self {
        Self { is_awaited: true, ..self }
    }

    /// Lets others have the device while it responds.
    pub fn slow(self) -> Self {
        Self { is_slow: true, ..self }
    }

    /// What it starts next.
    pub fn op(&self) -> Option<&Op> {
        self.run.as_ref().map_or(self.op.as_ref(), |run| run.next())
    }

    /// Its operation, if that is all there is to it.
    pub fn into_op(self) -> Option<Op> {
        self.op.filter(|_| !self.has_result && self.on_finish.is_none())
    }

    pub fn timed(self, timing: Timing) -> Self {
        Self { timing, ..self }
    }

    pub fn in_role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    /// Lets go of buffers. One that goes straight back to the driver waits for a lane's thread. Any
    /// other goes to the cache now.
    pub fn dropping(self, buffers: impl IntoIterator<Item = Buffer>) -> Self {
        let uncached: Vec<_> = buffers.into_iter().filter(Buffer::is_uncached).collect();
        if uncached.is_empty() { self } else { self.then(|_| drop(uncached)) }
    }

    /// Calls `finish` once the work has finished, failed or been skipped, before any reply.
    pub fn then(self, finish: impl FnOnce(Result<()>) + Send + 'static) -> Self {
        Self { on_finish: Some(Box::new(finish)), ..self }
    }
}

pub enum Recipient {
    Unary(oneshot::Sender<Result<reply::Kind>>),
    Stream(ReplySender),
    Nobody,
}

/// Where a command came from.
pub struct Origin {
    pub name: &'static str,
    pub sequence: u64,
    pub queue: u64,
    pub wants_reply: bool,
    pub halts_on_error: bool,
    pub recipient: Recipient,
    /// The command's part of its context's backlog.
    pub slot: Option<BacklogSlot>,
    pub span: Option<Span>,
}

impl Origin {
    /// The origin of a later step of the same command, which reports only a failure.
    pub fn continuation(&self) -> Self {
        let recipient = match &self.recipient {
            Recipient::Stream(sender) => Recipient::Stream(sender.clone()),
            Recipient::Unary(_) | Recipient::Nobody => Recipient::Nobody,
        };
        Self { wants_reply: false, recipient, slot: None, span: None, ..*self }
    }

    /// Whether its caller has gone for good. Running work renews a lease, so without this a long
    /// run would keep a vanished client's context for ever.
    pub(super) fn is_abandoned(&self, activity: &Activity) -> bool {
        match &self.recipient {
            Recipient::Unary(caller) => caller.is_closed(),
            Recipient::Stream(sender) => activity.is_overdue() && !sender.is_attached(),
            Recipient::Nobody => true,
        }
    }

    pub fn reply(mut self, outcome: Result<reply::Kind>, halted: bool) {
        // The caller may send its next command as soon as it hears, and the quota must have room.
        let permit = self.slot.take().map(BacklogSlot::into_permit);
        let outcome = outcome.map_err(|failure| failure.with("command", self.name));
        match self.recipient {
            Recipient::Unary(caller) => drop(caller.send(outcome)),
            Recipient::Stream(sender) => {
                if let Err(failure) = &outcome {
                    COUNTERS.error(failure);
                    if let Some(span) = &mut self.span {
                        span.fail(failure);
                    }
                }
                let kind = Some(outcome.unwrap_or_else(reply::Kind::Failure));
                sender.send(
                    Reply { sequence: self.sequence, queue: self.queue, halted, kind },
                    permit,
                );
            }
            Recipient::Nobody => {}
        }
    }
}

pub struct Item {
    pub work: Work,
    pub origin: Origin,
    pub gates: Gates,
    /// When it arrived, by its context's clock. Only in a profiling queue.
    pub queued_ns: Option<u64>,
    /// For work on the device, until that has begun.
    pub waiting_since: Option<Instant>,
}
