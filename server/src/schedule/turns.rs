//! A guest's turns on a device. It has no queue and no lane: its worker says when it has work, and
//! when that has finished. The time between the two is what it is charged.

use std::sync::Arc;
use std::time::{Duration, Instant};

use remgpu_engine::guest::TurnOrder;
use tokio::sync::mpsc;

use super::arbiter::{Grant, Waiter};
use super::batch::{ALONE, CONTENDED};
use super::policy::Request;
use super::{Activity, QueueConfig};

/// A rival that is between two steps of its own wants nothing for a moment, but is still there.
const RIVALS_LINGER: Duration = Duration::from_secs(1);

/// What the worker is doing, as far as it has said or been told.
#[derive(Clone, Copy, PartialEq)]
enum Worker {
    Resting,
    Waiting,
    Working,
    Yielding,
}

/// How things stand with the arbiter.
enum Standing {
    Nothing,
    Asked,
    Granted(Grant, Instant),
}

struct Mailbox {
    activity: Arc<Activity>,
    grants: mpsc::UnboundedSender<Grant>,
}

impl Waiter for Mailbox {
    fn activity(&self) -> &Arc<Activity> {
        &self.activity
    }

    fn resume(self: Arc<Self>, grant: Option<Grant>) {
        // A grant that nobody takes is dropped, which ends it.
        drop(grant.map(|grant| self.grants.send(grant)));
    }
}

pub struct Turns {
    config: Arc<QueueConfig>,
    mailbox: Arc<dyn Waiter>,
    grants: mpsc::UnboundedReceiver<Grant>,
    worker: Worker,
    standing: Standing,
    last_rival: Option<Instant>,
    counts_as_running: bool,
}

impl Turns {
    pub fn new(config: Arc<QueueConfig>, activity: Arc<Activity>) -> Self {
        let (sender, grants) = mpsc::unbounded_channel();
        Self {
            config,
            mailbox: Arc::new(Mailbox { activity, grants: sender }),
            grants,
            worker: Worker::Resting,
            standing: Standing::Nothing,
            last_rival: None,
            counts_as_running: false,
        }
    }

    /// Whether the worker's work is on the device.
    pub fn is_working(&self) -> bool {
        matches!(self.worker, Worker::Working | Worker::Yielding)
    }

    /// Whether it waits for others to finish.
    pub fn is_waiting(&self) -> bool {
        self.worker == Worker::Waiting
    }

    /// The worker has no work on the device, and may have some to start.
    pub fn hear(&mut self, wants_turn: bool) {
        self.worker = if wants_turn { Worker::Waiting } else { Worker::Resting };
        if wants_turn {
            self.ask();
        }
        if wants_turn != self.counts_as_running {
            self.counts_as_running = wants_turn;
            let activity = self.mailbox.activity();
            if wants_turn { activity.queue_started() } else { activity.queue_stopped() }
        }
    }

    /// Returns when the arbiter has granted what was asked for.
    pub async fn granted(&mut self) {
        if let Some(grant) = self.grants.recv().await {
            self.standing = Standing::Granted(grant, Instant::now());
        }
    }

    /// What to tell the worker now. Call it after any news, and often while the worker works.
    pub fn review(&mut self) -> Option<TurnOrder> {
        let has_rivals = self.config.arbiter.contenders() > 1;
        if has_rivals {
            self.last_rival = Some(Instant::now());
        }
        // An endless kernel must not keep a vanished client's context.
        if self.counts_as_running && self.mailbox.activity().is_overdue() {
            self.counts_as_running = false;
            self.mailbox.activity().stop_counting_as_running();
        }
        let held_for = match &self.standing {
            // A turn that fills a rival's pause must end when that rival is back, or the rival's
            // weight would count for nothing. So time that was had earlier counts as part of it.
            Standing::Granted(grant, since) if has_rivals => {
                Some(since.elapsed().max(grant.lead()))
            }
            Standing::Granted(_, since) => Some(since.elapsed()),
            Standing::Nothing | Standing::Asked => None,
        };
        match (self.worker, held_for) {
            (Worker::Resting, Some(_)) => self.standing = Standing::Nothing,
            (Worker::Waiting, Some(_)) => {
                self.worker = Worker::Working;
                let is_contended =
                    self.last_rival.is_some_and(|seen| seen.elapsed() < RIVALS_LINGER);
                return Some(TurnOrder::Go { is_contended });
            }
            // A lone tenant goes on without a pause. Its new grant only has the last one charged.
            (Worker::Working, Some(time)) if !has_rivals && time >= ALONE => self.ask(),
            (Worker::Working, Some(time)) if !has_rivals || time < CONTENDED => {}
            (Worker::Working, _) => {
                self.worker = Worker::Yielding;
                return Some(TurnOrder::Yield);
            }
            (Worker::Resting | Worker::Waiting, None) | (Worker::Yielding, _) => {}
        }
        None
    }

    fn ask(&mut self) {
        let last = match std::mem::replace(&mut self.standing, Standing::Asked) {
            Standing::Asked => return,
            Standing::Nothing => None,
            Standing::Granted(grant, _) => Some(grant),
        };
        let tenant = &self.config.tenant;
        let request = Request {
            tenant: tenant.number,
            weight: tenant.weight(),
            is_small: false,
            takes_shared_lane: false,
        };
        if let Some(grant) = self.config.arbiter.enter(&self.mailbox, request, last) {
            self.standing = Standing::Granted(grant, Instant::now());
        }
    }
}

impl Drop for Turns {
    fn drop(&mut self) {
        // Charged first: a context reports its use once nothing runs.
        self.standing = Standing::Nothing;
        self.hear(false);
    }
}
