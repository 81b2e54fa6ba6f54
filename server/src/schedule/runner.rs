//! A lane's thread: takes queues in turn and runs their items.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use remgpu_engine::{Lane, Op};
use remgpu_proto::v1::{ErrorReason, Failure, Profile, reply};
use remgpu_reactor::{patient_spin_time, spin_time};

use super::item::OnFinish;
use super::lanes::Line;
use super::queue::Halt;
use super::{Gates, Item, Origin, Queue, Role, Timing, Work};
use crate::fault::{OrFailure, Result, internal};

/// How long a queue keeps its lane while others wait.
const TURN: Duration = Duration::from_millis(2);
/// Bounds the freed memory that unfinished work keeps alive.
const MOST_UNSETTLED: usize = 1024;
/// Even on a small host, small work finishes sooner than a thread can fall asleep and wake.
const SHORTEST_POLL: Duration = Duration::from_micros(30);

pub(super) struct Runner {
    lane: Lane,
    line: Arc<Line>,
    /// Items started since the lane was last idle.
    unsettled: usize,
    on_finish: Vec<OnFinish>,
    /// Who hears of a fault that surfaces after its command was started without a reply.
    last_unanswered: Option<Origin>,
}

impl Runner {
    pub fn new(lane: Lane, line: Arc<Line>) -> Self {
        Self { lane, line, unsettled: 0, on_finish: Vec::new(), last_unanswered: None }
    }

    pub fn run(mut self) {
        while let Some(queue) = self.line.next() {
            self.serve(queue);
        }
    }

    fn serve(&mut self, queue: Arc<Queue>) {
        let started = Instant::now();
        loop {
            if self.line.is_crowded() && started.elapsed() > TURN {
                self.settle_unasked(&queue);
                return self.line.join(queue);
            }
            if let Some(item) = queue.pop() {
                self.run_item(&queue, item);
                if self.unsettled >= MOST_UNSETTLED {
                    self.settle_unasked(&queue);
                }
                continue;
            }
            spin(spin_time(), || queue.has_news() || self.line.is_crowded());
            self.poll_device(|| queue.has_news());
            if !queue.has_news() {
                self.settle_unasked(&queue);
                if queue.release() {
                    return;
                }
            }
        }
    }

    fn run_item(&mut self, queue: &Queue, Item { mut work, mut origin, gates, queued_ns }: Item) {
        let is_answered = origin.wants_reply || work.has_result;
        let queued_ns = queued_ns.filter(|_| work.timing != Timing::Untimed);
        let can_fault = work.op.is_some();
        let mut on_finish = work.on_finish.take();
        let outcome = admissible(queue, work.role, &gates).and_then(|()| {
            let perform = AssertUnwindSafe(|| {
                self.perform(queue, work, &mut on_finish, is_answered, queued_ns)
            });
            panic::catch_unwind(perform).unwrap_or_else(|_| Err(internal("a command panicked")))
        });
        match outcome {
            Ok(Some(response)) => origin.reply(Ok(response), false),
            Ok(None) if can_fault => {
                origin.share = None;
                self.last_unanswered = Some(origin);
            }
            Ok(None) => {}
            Err(failure) => {
                if let Some(finish) = on_finish {
                    finish(Err(failure.clone()));
                }
                let was_halted = queue.halt.lock().is_some();
                if is_answered || !was_halted || !origin.halts_on_error {
                    fail(queue, origin, failure);
                }
            }
        }
    }

    fn perform(
        &mut self,
        queue: &Queue,
        Work { op, respond, is_awaited, timing, .. }: Work,
        on_finish: &mut Option<OnFinish>,
        is_answered: bool,
        queued_ns: Option<u64>,
    ) -> Result<Option<reply::Kind>> {
        let respond = respond?;
        match (queued_ns, &op) {
            (Some(queued_ns), _) => self.run_profiled(queue, op.as_ref(), timing, queued_ns)?,
            (None, Some(op)) => self.lane.start(op, queue.blas).or_failure()?,
            (None, None) => {}
        }
        self.unsettled += 1;
        self.on_finish.extend(on_finish.take());
        if is_answered || is_awaited {
            self.settle()?;
        }
        if !is_answered {
            return Ok(None);
        }
        let answer =
            op.filter(|op| op.answer_type().is_some()).map(|op| self.lane.answer(&op, queue.blas));
        respond(answer.transpose().or_failure()?.unwrap_or_default()).map(Some)
    }

    fn run_profiled(
        &mut self,
        queue: &Queue,
        op: Option<&Op>,
        timing: Timing,
        queued_ns: u64,
    ) -> Result<()> {
        let (submitted_ns, mut device_time) = (queue.activity.clock(), None);
        if let Some(op) = op {
            self.lane.start_timed(op, queue.blas).or_failure()?;
            self.settle()?;
            device_time = self.lane.device_time().or_failure()?;
        }
        let (ended_ns, mut profile) = (queue.activity.clock(), queue.profile.lock());
        let device_ns = device_time.and_then(|time| u64::try_from(time.as_nanos()).ok());
        let started_ns =
            device_ns.map_or(0, |taken| ended_ns.saturating_sub(taken)).max(submitted_ns);
        let begun = profile.filter(|_| timing == Timing::Continued).unwrap_or(Profile {
            queued_ns,
            submitted_ns,
            started_ns,
            ended_ns,
        });
        *profile = Some(Profile { ended_ns, ..begun });
        Ok(())
    }

    /// Waits for everything started.
    fn settle(&mut self) -> Result<()> {
        self.poll_device(|| false);
        let outcome = self.lane.wait().or_failure();
        self.on_finish.drain(..).for_each(|finish| finish(outcome.clone()));
        self.unsettled = 0;
        if outcome.is_ok() {
            self.last_unanswered = None;
        }
        outcome
    }

    fn poll_device(&mut self, should_stop: impl Fn() -> bool) {
        let started = Instant::now();
        while !should_stop()
            && matches!(self.lane.poll(), Ok(false))
            && started.elapsed() < patient_spin_time().max(SHORTEST_POLL)
        {
            // Polls take a lock that other lanes need for their launches, so they thin out.
            spin(started.elapsed() / 256, &should_stop);
        }
    }

    fn settle_unasked(&mut self, queue: &Queue) {
        if let (Err(failure), Some(origin)) = (self.settle(), self.last_unanswered.take()) {
            fail(queue, origin, failure);
        }
    }
}

fn spin(limit: Duration, mut is_done: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_done() && started.elapsed() < limit {
        thread::yield_now();
    }
}

/// Whether an item may run, given the state of its context, its queue and what it waited for.
fn admissible(queue: &Queue, role: Role, gates: &Gates) -> Result<()> {
    queue.activity.check_open()?;
    let mut halt = queue.halt.lock();
    match (role, &*halt) {
        (Role::Acknowledge(sequence), _) => drop(halt.take_if(|halt| halt.sequence == sequence)),
        (Role::Skippable, Some(Halt { sequence, description })) => {
            let message = format!("skipped until this error is acknowledged: {description}");
            return Err(
                Failure::new(ErrorReason::Skipped, message).with("failed_sequence", sequence)
            );
        }
        _ => {}
    }
    gates.iter().filter_map(|gate| gate.outcome()).try_for_each(Clone::clone)
}

fn fail(queue: &Queue, origin: Origin, failure: Failure) {
    // Ending a context kills its worker, whose last error is beside the point.
    let failure = queue.activity.check_open().err().unwrap_or(failure);
    let (command, sequence, reason, message) =
        (origin.name, origin.sequence, &failure.reason, &failure.message);
    if matches!(failure.known_reason(), ErrorReason::DeviceFailure | ErrorReason::Internal) {
        tracing::error!(command, reason, "{message}");
    } else {
        tracing::debug!(command, reason, "{message}");
    }
    let mut halt = queue.halt.lock();
    let halts = origin.halts_on_error && halt.is_none();
    if halts {
        *halt = Some(Halt {
            sequence,
            description: format!("command {sequence} ({command}): {message}"),
        });
    }
    drop(halt);
    origin.reply(Err(failure), halts);
}
