//! Applies the policy to the queues of one piece of hardware. A queue that must wait holds no lane.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;
use std::{io, thread};

use parking_lot::{Condvar, Mutex, MutexGuard};
use remgpu_engine::Clock;

use super::Activity;
use super::policy::{BatchId, Policy, Request};

/// How often waiting queues are looked at when no batch ends.
const TICK: Duration = Duration::from_millis(5);
/// How soon its thread notices that it has been dropped.
const IDLE_TICK: Duration = Duration::from_secs(60);

pub struct Arbiter {
    clock: Clock,
    state: Mutex<State>,
    has_parked: Condvar,
    contenders: AtomicUsize,
}

#[derive(Default)]
struct State {
    policy: Policy,
    parked: HashMap<BatchId, (Arc<dyn Waiter>, bool)>,
    is_ticking: bool,
}

/// What asks for grants: a queue, or a guest.
pub(super) trait Waiter: Send + Sync {
    fn activity(&self) -> &Arc<Activity>;
    /// Ends its wait. There is no grant if its context has ended meanwhile.
    fn resume(self: Arc<Self>, grant: Option<Grant>);
}

/// Permission to run one batch. Dropping it ends the batch, and charges its context.
pub(super) struct Grant {
    arbiter: Arc<Arbiter>,
    id: Option<BatchId>,
    activity: Arc<Activity>,
    pub is_small: bool,
    /// The estimates of what it has started.
    pub spent: Duration,
}

impl Arbiter {
    pub fn start(clock: Clock) -> io::Result<Arc<Self>> {
        let arbiter = Arc::new(Self {
            clock,
            state: Mutex::default(),
            has_parked: Condvar::default(),
            contenders: AtomicUsize::default(),
        });
        let weak = Arc::downgrade(&arbiter);
        thread::Builder::new().name("remgpu-arbiter".into()).spawn(move || tick(&weak))?;
        Ok(arbiter)
    }

    /// How many tenants have or want turns.
    pub(super) fn contenders(&self) -> usize {
        self.contenders.load(Ordering::Relaxed)
    }

    /// Returns a grant, or parks the queue until there is one for it. Ending the last batch in the
    /// same step keeps a busy tenant from seeming idle between two.
    pub(super) fn enter(
        self: &Arc<Self>,
        queue: &Arc<dyn Waiter>,
        request: Request,
        last: Option<Grant>,
    ) -> Option<Grant> {
        let mut state = self.now();
        if let Some(mut last) = last {
            last.finish(&mut state.policy);
        }
        let id = state.policy.request(request);
        let is_granted = self.dispatch(state, Some((id, queue, request.is_small)));
        is_granted.then(|| self.grant(id, &**queue, request.is_small))
    }

    fn now(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        state.policy.advance((self.clock)());
        state
    }

    fn grant(self: &Arc<Self>, id: BatchId, queue: &dyn Waiter, is_small: bool) -> Grant {
        Grant {
            arbiter: self.clone(),
            id: Some(id),
            activity: queue.activity().clone(),
            is_small,
            spent: Duration::ZERO,
        }
    }

    /// Starts all that may start. Returns whether the caller's own request is among that, and parks
    /// its queue if not.
    fn dispatch(
        self: &Arc<Self>,
        mut state: MutexGuard<'_, State>,
        mut own: Option<(BatchId, &Arc<dyn Waiter>, bool)>,
    ) -> bool {
        let mut resumed = Vec::new();
        while let Some(id) = state.policy.grant() {
            own.take_if(|(own, ..)| *own == id);
            resumed.extend(state.parked.remove(&id).map(|parked| (id, parked)));
        }
        if let Some((id, queue, is_small)) = own {
            state.parked.insert(id, (queue.clone(), is_small));
            if !std::mem::replace(&mut state.is_ticking, true) {
                self.has_parked.notify_one();
            }
        }
        self.contenders.store(state.policy.contenders(), Ordering::Relaxed);
        drop(state);
        for (id, (queue, is_small)) in resumed {
            let grant = self.grant(id, &*queue, is_small);
            queue.resume(Some(grant));
        }
        own.is_none()
    }
}

fn tick(arbiter: &Weak<Arbiter>) {
    while let Some(arbiter) = arbiter.upgrade() {
        let mut state = arbiter.state.lock();
        state.is_ticking = !state.parked.is_empty();
        let pause = if state.is_ticking { TICK } else { IDLE_TICK };
        arbiter.has_parked.wait_for(&mut state, pause);
        drop(state);

        // The work of an ended context only has to fail, which needs no turn.
        let mut state = arbiter.now();
        let ended: Vec<_> = state
            .parked
            .extract_if(|_, (queue, _)| queue.activity().check_open().is_err())
            .collect();
        for &(id, _) in &ended {
            state.policy.finish(id, Duration::ZERO);
        }
        arbiter.dispatch(state, None);
        for (_, (queue, _)) in ended {
            queue.resume(None);
        }
    }
}

impl Grant {
    /// As [`Policy::lead`].
    pub fn lead(&self) -> Duration {
        self.id.map_or(Duration::ZERO, |id| self.arbiter.now().policy.lead(id))
    }

    /// As [`Policy::is_beside_light`].
    pub fn is_beside_light(&self) -> bool {
        self.id.is_some_and(|id| self.arbiter.now().policy.is_beside_light(id))
    }

    fn finish(&mut self, policy: &mut Policy) {
        self.activity.charge(self.id.take().map_or(0.0, |id| policy.finish(id, self.spent)));
    }
}

impl Drop for Grant {
    fn drop(&mut self) {
        if self.id.is_some() {
            let arbiter = self.arbiter.clone();
            let mut state = arbiter.now();
            self.finish(&mut state.policy);
            arbiter.dispatch(state, None);
        }
    }
}
