//! Queues: the order of work within a context.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use remgpu_engine::{Implementation, Modes, Rates};
use remgpu_proto::v1::Profile;
use tokio::sync::Notify;

use super::arbiter::{Grant, Waiter};
use super::halt::Halt;
use super::{Activity, Arbiter, Gates, Item, Lanes, Origin, Timing, Work};
use crate::telemetry::Usage;
use crate::tenant::Tenant;

/// An ordered line of work. At most one lane serves it at a time, and a lane finishes what it
/// started before it lets go, so changing lanes cannot reorder work.
pub struct Queue {
    /// Unlike its handle, this is never used for another queue.
    pub id: u64,
    pub(super) config: Arc<QueueConfig>,
    pub(super) activity: Arc<Activity>,
    pub(super) halt: Mutex<Option<Halt>>,
    /// As they stand for the next command that arrives.
    pub modes: Mutex<Modes>,
    is_profiled: bool,
    /// Of the last work that was timed.
    pub profile: Mutex<Option<Profile>>,
    /// How long its last launches took, each. Nothing else says what the next will.
    pub(super) launch_time: Mutex<Option<Duration>>,
    state: Mutex<State>,
    /// Lets a lingering lane watch for work without taking the lock.
    has_news: AtomicBool,
}

/// Where a context's queues run, and on whose behalf.
pub struct QueueConfig {
    pub lanes: Arc<Lanes>,
    pub arbiter: Arc<Arbiter>,
    pub rates: Rates,
    pub tenant: Arc<Tenant>,
    pub is_isolated: bool,
    pub blas: Implementation,
    pub fuses: bool,
    pub usage: Usage,
    /// Asks for the device to be probed, after an error that may have been its last.
    pub probe_request: Arc<Notify>,
}

#[derive(Default)]
struct State {
    items: VecDeque<Item>,
    /// On a lane, in line for one, or waiting for its tenant's turn.
    is_scheduled: bool,
    /// For the next lane that serves it.
    grant: Option<Grant>,
}

impl Waiter for Queue {
    fn activity(&self) -> &Arc<Activity> {
        &self.activity
    }

    /// Lines a scheduled queue up for a lane again.
    fn resume(self: Arc<Self>, grant: Option<Grant>) {
        self.state.lock().grant = grant;
        self.config.lanes.enqueue(self.clone());
    }
}

impl Queue {
    pub fn new(config: Arc<QueueConfig>, activity: Arc<Activity>, is_profiled: bool) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            config,
            activity,
            halt: Mutex::default(),
            modes: Mutex::default(),
            is_profiled,
            profile: Mutex::default(),
            launch_time: Mutex::default(),
            state: Mutex::default(),
            has_news: AtomicBool::default(),
        })
    }

    pub fn push(self: &Arc<Self>, work: Work, origin: Origin, gates: Gates) {
        let queued_ns = self.is_profiled.then(|| self.activity.clock());
        let waiting_since = work.op().map(|_| Instant::now());
        let mut state = self.state.lock();
        if state.items.is_empty() && !state.is_scheduled {
            self.activity.user_came();
        }
        state.items.push_back(Item { work, origin, gates, queued_ns, waiting_since });
        drop(state);
        self.wake();
    }

    pub(super) fn wake(self: &Arc<Self>) {
        let mut state = self.state.lock();
        self.has_news.store(true, Ordering::Release);
        if !state.is_scheduled && self.can_run(&state) {
            state.is_scheduled = true;
            self.activity.queue_started();
            drop(state);
            self.config.lanes.enqueue(self.clone());
        }
    }

    /// Keeps the times of work that has just ended.
    pub(super) fn note_times(
        &self,
        timing: Timing,
        [queued_ns, submitted_ns]: [u64; 2],
        device_time: Option<Duration>,
    ) {
        let ended_ns = self.activity.clock();
        let mut profile = self.profile.lock();
        let device_ns = device_time.and_then(|time| u64::try_from(time.as_nanos()).ok());
        let started_ns =
            device_ns.map_or(0, |taken| ended_ns.saturating_sub(taken)).max(submitted_ns);
        let own = Profile { queued_ns, submitted_ns, started_ns, ended_ns };
        let begun = profile.filter(|_| timing == Timing::Continued).unwrap_or(own);
        *profile = Some(Profile { ended_ns, ..begun });
    }

    pub(super) fn take_grant(&self) -> Option<Grant> {
        self.state.lock().grant.take()
    }

    /// Undoes `pop`, and returns how many items there now are.
    pub(super) fn put_back(&self, item: Item) -> usize {
        let items = &mut self.state.lock().items;
        items.push_front(item);
        items.len()
    }

    pub(super) fn has_news(&self) -> bool {
        self.has_news.load(Ordering::Acquire)
    }

    pub(super) fn pop(self: &Arc<Self>) -> Option<Item> {
        let mut state = self.state.lock();
        self.has_news.store(false, Ordering::Release);
        if self.can_run(&state) { state.items.pop_front() } else { None }
    }

    /// Lets the lane go, unless there is work after all.
    pub(super) fn release(self: &Arc<Self>) -> bool {
        let mut state = self.state.lock();
        state.is_scheduled = self.can_run(&state);
        if !state.is_scheduled {
            if state.items.is_empty() {
                self.activity.user_left();
            }
            self.activity.queue_stopped();
        }
        !state.is_scheduled
    }

    fn can_run(self: &Arc<Self>, state: &State) -> bool {
        state.items.front().is_some_and(|item| !item.gates.iter().any(|gate| gate.holds(self)))
    }
}
