use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use remgpu_engine::Implementation;
use remgpu_proto::v1::Profile;

use super::{Activity, Gates, Item, Lanes, Origin, Work};

/// The failure that a queue has not yet had acknowledged.
#[derive(Clone)]
pub(super) struct Halt {
    pub sequence: u64,
    pub description: String,
}

/// An ordered line of work. At most one lane serves it at a time, and a lane finishes what it
/// started before it lets go, so changing lanes cannot reorder work.
pub struct Queue {
    lanes: Arc<Lanes>,
    pub(super) activity: Arc<Activity>,
    pub(super) blas: Implementation,
    pub(super) halt: Mutex<Option<Halt>>,
    is_profiled: bool,
    /// Of the last work that was timed.
    pub profile: Mutex<Option<Profile>>,
    state: Mutex<State>,
    /// Lets a lingering lane watch for work without taking the lock.
    has_news: AtomicBool,
}

#[derive(Default)]
struct State {
    items: VecDeque<Item>,
    /// On a lane, or in line for one.
    is_scheduled: bool,
}

impl Queue {
    pub fn new(
        lanes: Arc<Lanes>,
        activity: Arc<Activity>,
        blas: Implementation,
        is_profiled: bool,
    ) -> Arc<Self> {
        let (halt, profile, state, has_news) = Default::default();
        Arc::new(Self { lanes, activity, blas, halt, is_profiled, profile, state, has_news })
    }

    pub fn push(self: &Arc<Self>, work: Work, origin: Origin, gates: Gates) {
        let queued_ns = self.is_profiled.then(|| self.activity.clock());
        self.state.lock().items.push_back(Item { work, origin, gates, queued_ns });
        self.wake();
    }

    pub(super) fn wake(self: &Arc<Self>) {
        let mut state = self.state.lock();
        self.has_news.store(true, Ordering::Release);
        if !state.is_scheduled && self.can_run(&state) {
            state.is_scheduled = true;
            self.activity.queue_started();
            drop(state);
            self.lanes.line_up(self.clone());
        }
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
            self.activity.queue_stopped();
        }
        !state.is_scheduled
    }

    fn can_run(self: &Arc<Self>, state: &State) -> bool {
        state.items.front().is_some_and(|item| !item.gates.iter().any(|gate| gate.holds(self)))
    }
}
