//! A lane's thread: takes queues in turn and runs their items.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::{Duration, Instant};

use remgpu_engine::{Lane, Op};
use remgpu_proto::v1::reply;
use remgpu_reactor::{patient_spin_time, spin_time};

use super::arbiter::{Grant, Waiter};
use super::batch::{Batch, SMALL};
use super::halt::{admissible, fail};
use super::item::OnFinish;
use super::lanes::ReadyQueues;
use super::policy::Request;
use super::{Item, Origin, Queue, Timing, Work};
use crate::fault::{OrFailure, Result, internal};

/// How long a queue keeps its lane while others wait.
const TURN: Duration = Duration::from_millis(2);
/// Bounds the freed memory that unfinished work keeps alive.
const MOST_UNSETTLED: usize = 1024;
/// A queue with more than this waiting is no light user, however small each item.
const SHORT_QUEUE: u64 = 16;
/// What a launch is taken to need before any has been timed: a batch of its own.
const FIRST_LAUNCH: Duration = Duration::from_secs(1);
/// Even on a small host, small work finishes sooner than a thread can fall asleep and wake.
const SHORTEST_POLL: Duration = Duration::from_micros(30);

pub(super) struct Runner {
    lane: Lane,
    ready: Arc<ReadyQueues>,
    batch: Option<Batch>,
    /// Items started since the lane was last idle.
    unsettled: usize,
    on_finish: Vec<OnFinish>,
    /// Who hears of a fault that surfaces after its command was started without a reply.
    last_unanswered: Option<Origin>,
}

impl Runner {
    pub fn new(mut lane: Lane, ready: Arc<ReadyQueues>) -> Self {
        lane.set_patience(patience());
        Self {
            lane,
            ready,
            batch: None,
            unsettled: 0,
            on_finish: Vec::new(),
            last_unanswered: None,
        }
    }

    pub fn run(mut self) {
        while let Some(queue) = self.ready.next() {
            self.serve(queue);
        }
    }

    fn serve(&mut self, queue: Arc<Queue>) {
        let started = Instant::now();
        self.lane.set_fusing(queue.config.fuses);
        self.begin_batch(&queue, queue.take_grant());
        loop {
            if self.ready.is_crowded() && started.elapsed() > TURN {
                let grant = self.end_batch(&queue);
                return queue.resume(grant);
            }
            if let Some(mut item) = queue.pop() {
                if let Some(run) = &mut item.work.run {
                    run.heed_cancellation(item.origin.is_abandoned(&queue.activity));
                }
                match self.lacks_room(&queue, &item) {
                    None => self.run_item(&queue, item),
                    Some(estimate) => {
                        // The device drains between batches, which a lone tenant need not pay often.
                        let is_streaming_alone =
                            self.batch.is_some() && queue.config.arbiter.contenders() == 0;
                        let in_graph =
                            item.work.run.as_ref().map_or(0, |run| run.operations_left());
                        let is_small = in_graph.saturating_add(queue.put_back(item) as u64)
                            <= SHORT_QUEUE
                            && estimate <= SMALL / 2
                            && !is_streaming_alone;
                        if !self.next_batch(&queue, is_small) {
                            return;
                        }
                    }
                }
                if self.unsettled >= MOST_UNSETTLED {
                    self.settle_unasked(&queue);
                }
                continue;
            }
            self.lane.linger(patience(), || queue.has_news());
            if !queue.has_news() {
                drop(self.end_batch(&queue));
                spin(spin_time(), || queue.has_news() || self.ready.is_crowded());
                if queue.release() {
                    return;
                }
            }
        }
    }

    /// Counts an item into the batch, or returns its estimate if it needs another.
    fn lacks_room(&mut self, queue: &Queue, item: &Item) -> Option<Duration> {
        if item.work.is_slow {
            drop(self.end_batch(queue));
        }
        let op = item.work.op().filter(|_| queue.activity.check_open().is_ok())?;
        let known = op.estimate(queue.config.rates);
        let estimate = known.or_else(|| *queue.launch_time.lock()).unwrap_or(FIRST_LAUNCH);
        let is_contended = queue.config.arbiter.contenders() > 1;
        let is_admitted = self
            .batch
            .as_mut()
            .is_some_and(|batch| batch.admit(estimate, known.is_none(), is_contended));
        let is_beside_light = self.batch.as_ref().is_some_and(|batch| batch.is_beside_light);
        self.lane.set_leaving_room(is_beside_light && estimate > SMALL);
        (!is_admitted).then_some(estimate)
    }

    /// Returns false if the queue must wait its turn. It is then no longer this lane's.
    fn next_batch(&mut self, queue: &Arc<Queue>, is_small: bool) -> bool {
        let last = self.end_batch(queue);
        let config = &queue.config;
        let request = Request {
            tenant: config.tenant.number,
            weight: config.tenant.weight(),
            // Another process cannot run beside the turn's, but only interrupt it.
            is_small: is_small && !config.is_isolated,
            takes_shared_lane: !config.is_isolated,
        };
        let waiter: Arc<dyn Waiter> = queue.clone();
        self.begin_batch(queue, config.arbiter.enter(&waiter, request, last));
        self.batch.is_some()
    }

    fn begin_batch(&mut self, queue: &Queue, grant: Option<Grant>) {
        self.batch = grant.map(|grant| Batch::new(grant, queue.config.is_isolated));
        if let Some(Batch { grant, .. }) = &self.batch
            && let Err(error) =
                self.lane.set_urgent(grant.is_small && queue.config.arbiter.contenders() > 0)
        {
            tracing::error!(%error, "a lane's priority was not set");
        }
    }

    /// Waits for everything started, and returns the grant that it ran on.
    fn end_batch(&mut self, queue: &Queue) -> Option<Grant> {
        self.settle_unasked(queue);
        queue.activity.launches_saved.fetch_add(self.lane.take_launches_saved(), Ordering::Relaxed);
        let batch = self.batch.take()?;
        if let Some(time) = batch.time_per_launch() {
            *queue.launch_time.lock() = Some(time);
        }
        Some(batch.grant)
    }

    fn run_item(&mut self, queue: &Queue, mut item: Item) {
        let queued_ns = item.queued_ns.filter(|_| item.work.timing != Timing::Untimed);
        if let Some(since) = item.waiting_since.take() {
            queue.config.usage.queue_wait.observe(since.elapsed().as_secs_f64());
            if let Some(span) = &mut item.origin.span {
                span.note("started");
            }
        }
        let admitted = admissible(queue, item.work.role, &item.gates);
        if let Some(run) = item.work.run.as_mut().filter(|_| admitted.is_ok())
            && let Some(op) = run.next()
        {
            self.on_finish.push(run.listener());
            let timing = std::mem::replace(&mut item.work.timing, Timing::Continued);
            let answer = contained(|| {
                self.start(queue, Some(op), queued_ns.map(|queued_ns| (timing, queued_ns)))?;
                self.answer(queue, op)
            });
            run.advance(answer);
            queue.put_back(item);
            return;
        }
        let Item { mut work, mut origin, .. } = item;
        let is_answered = origin.wants_reply || work.has_result;
        let can_fault = work.op.is_some();
        let mut on_finish = work.on_finish.take();
        let outcome = admitted.and_then(|()| {
            contained(|| self.perform(queue, work, &mut on_finish, is_answered, queued_ns))
        });
        match outcome {
            Ok(Some(response)) => origin.reply(Ok(response), false),
            Ok(None) if can_fault => {
                origin.slot = None;
                origin.span = None;
                self.last_unanswered = Some(origin);
            }
            Ok(None) => {}
            Err(failure) => {
                if let Some(finish) = on_finish {
                    notify(finish, Err(failure.clone()));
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
        Work { op, run, respond, is_awaited, timing, .. }: Work,
        on_finish: &mut Option<OnFinish>,
        is_answered: bool,
        queued_ns: Option<u64>,
    ) -> Result<Option<reply::Kind>> {
        let respond = respond?;
        self.start(queue, op.as_ref(), queued_ns.map(|queued_ns| (timing, queued_ns)))?;
        self.on_finish.extend(on_finish.take());
        if is_answered || is_awaited {
            self.settle()?;
        }
        match run {
            _ if !is_answered => Ok(None),
            Some(run) => run.response().map(Some),
            None => respond(op.map_or(Ok(Vec::new()), |op| self.answer(queue, &op))?).map(Some),
        }
    }

    /// In a profiling queue, `timed` says how, and when the command arrived.
    fn start(
        &mut self,
        queue: &Queue,
        op: Option<&Op>,
        timed: Option<(Timing, u64)>,
    ) -> Result<()> {
        match (timed, op) {
            (Some((timing, queued_ns)), _) => self.run_profiled(queue, op, timing, queued_ns)?,
            (None, Some(op)) => self.lane.start(op, queue.config.blas).or_failure()?,
            (None, None) => {}
        }
        self.unsettled += 1;
        Ok(())
    }

    /// Waits for what the last operation returns by value, if it returns anything.
    fn answer(&mut self, queue: &Queue, op: &Op) -> Result<Vec<u8>> {
        if op.answer_type().is_none() {
            return Ok(Vec::new());
        }
        if self.unsettled > 0 {
            self.settle()?;
        }
        self.lane.answer(op, queue.config.blas).or_failure()
    }

    fn run_profiled(
        &mut self,
        queue: &Queue,
        op: Option<&Op>,
        timing: Timing,
        queued_ns: u64,
    ) -> Result<()> {
        let submitted_ns = queue.activity.clock();
        let mut device_time = None;
        if let Some(op) = op {
            self.lane.start_timed(op, queue.config.blas).or_failure()?;
            self.settle()?;
            device_time = self.lane.device_time().or_failure()?;
        }
        queue.note_times(timing, [queued_ns, submitted_ns], device_time);
        Ok(())
    }

    /// Waits for everything started.
    fn settle(&mut self) -> Result<()> {
        let outcome = contained(|| self.lane.wait(patience()).or_failure());
        for finish in self.on_finish.drain(..) {
            notify(finish, outcome.clone());
        }
        self.unsettled = 0;
        if outcome.is_ok() {
            self.last_unanswered = None;
        }
        outcome
    }

    fn settle_unasked(&mut self, queue: &Queue) {
        if let (Err(failure), Some(origin)) = (self.settle(), self.last_unanswered.take()) {
            fail(queue, origin, failure);
        }
    }
}

/// How long a lane polls its device before it sleeps.
fn patience() -> Duration {
    patient_spin_time().max(SHORTEST_POLL)
}

/// Tells a listener how its work ended. Whatever that does, the lane goes on.
fn notify(finish: OnFinish, outcome: Result<()>) {
    let _ = panic::catch_unwind(AssertUnwindSafe(|| finish(outcome)));
}

/// The engine contains its backends' panics, and this any other that a command meets.
fn contained<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(internal("a command panicked")))
}

fn spin(limit: Duration, mut is_done: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_done() && started.elapsed() < limit {
        thread::yield_now();
    }
}
