//! Whether a context's memory is on its device, and moving it off and back.
//!
//! Work counts itself as a user before it looks whether the context is away, and parking looks for
//! users as it marks the context away. So either the context stays, or the work waits at a gate.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use remgpu_engine::{Location, ParkedWorker, Vacated};
use remgpu_proto::v1::ErrorReason;

use super::{Context, parking};
use crate::fault::{OrFailure, Result};
use crate::schedule::{Gate, InUse};

/// How long a context that could not be parked is left alone.
const AFTER_FAILURE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Presence {
    /// Held for the whole of a move, and taken before `state`.
    moving: Mutex<Option<ParkedWorker>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// From when it begins to leave until it is back.
    is_away: bool,
    /// What its work waits at, once it has any.
    summons: Option<Arc<Gate>>,
    waiting_for: String,
    last_failure: Option<Instant>,
}

impl Context {
    /// Keeps the context from being parked. If it has been, work must wait at the gate.
    pub fn begin_work(self: &Arc<Self>) -> (InUse, Option<Arc<Gate>>) {
        let in_use = self.activity.begin_work();
        let mut state = self.presence.state.lock();
        if state.is_away && state.summons.is_none() {
            let gate = state.summons.insert(Arc::default()).clone();
            tokio::spawn(self.clone().answer(gate));
        }
        (in_use, state.summons.clone())
    }

    pub fn is_away(&self) -> bool {
        self.presence.state.lock().is_away
    }

    /// Empty unless it has work, and cannot return yet.
    pub fn waiting_for(&self) -> String {
        self.presence.state.lock().waiting_for.clone()
    }

    pub(super) fn set_waiting_for(&self, why: String) {
        self.presence.state.lock().waiting_for = why;
    }

    /// What parking it would free, if it may be parked.
    pub(super) fn parkable_bytes(&self, idle: Duration) -> Option<u64> {
        let held = self.account.counters(Location::Device);
        let can_move = self.isolate.as_ref().is_none_or(|isolate| isolate.worker.can_park());
        let may_leave = can_move && self.job.is_none() && held.reserved_bytes == 0;
        let bytes = held.lock_bytes + held.worker_bytes;
        (may_leave && bytes > 0 && self.is_idle(&self.presence.state.lock(), idle)).then_some(bytes)
    }

    fn is_idle(&self, state: &State, idle: Duration) -> bool {
        !state.is_away
            && !self.activity.has_users()
            && self.activity.unused_for() >= idle
            && self.activity.check_open().is_ok()
            && state.last_failure.is_none_or(|time| time.elapsed() > AFTER_FAILURE)
    }

    /// Returns false if it is no longer idle, or could not be moved. Blocks.
    pub(super) fn park(&self, idle: Duration) -> bool {
        let Some(mut parked_worker) = self.presence.moving.try_lock() else { return false };
        let mut state = self.presence.state.lock();
        if !self.is_idle(&state, idle) {
            return false;
        }
        state.is_away = true;
        drop(state);
        let started = Instant::now();
        let moved = match &self.isolate {
            Some(isolate) => isolate.worker.park(&self.account).map(Some),
            None => self.account.park().map(|()| None),
        };
        match moved {
            Ok(worker) => *parked_worker = worker,
            Err(error) => {
                tracing::warn!(context = self.number, %error, "a context was not parked");
                self.presence.state.lock().last_failure = Some(Instant::now());
                self.arrive();
                return false;
            }
        }
        let bytes = self.account.counters(Location::Device).parked_bytes;
        tracing::info!(context = self.number, bytes, took = ?started.elapsed(), "context parked");
        self.queue_config.usage.parkings.inc();
        true
    }

    /// Returns false if the device has no room for it yet. Blocks.
    pub(super) fn unpark(&self) -> Result<bool> {
        let mut parked_worker = self.presence.moving.lock();
        if !self.is_away() {
            return Ok(true);
        }
        self.activity.check_open()?;
        let Some(room) = self.account.ask_to_return().or_failure()? else { return Ok(false) };
        self.set_waiting_for(String::new());
        let started = Instant::now();
        let moved = match self.isolate.as_ref().zip(parked_worker.take()) {
            Some((isolate, parked)) => {
                isolate.worker.unpark(parked, room).map(|()| Vacated::default())
            }
            None => room.unpark(),
        };
        let _vacated = match moved.or_failure() {
            // Another process has taken the room.
            Err(failure) if failure.known_reason() == ErrorReason::OutOfMemory => return Ok(false),
            moved => moved?,
        };
        tracing::info!(context = self.number, took = ?started.elapsed(), "context returned");
        self.arrive();
        drop(parked_worker);
        Ok(true)
    }

    /// For a context that has ended. Blocks.
    pub(super) fn forget_parked_worker(&self) {
        self.presence.moving.lock().take();
    }

    fn arrive(&self) {
        let mut state = self.presence.state.lock();
        state.is_away = false;
        let summons = state.summons.take();
        drop(state);
        summons.inspect(|gate| gate.open(Ok(())));
    }

    /// Brings it back or, failing that, fails the work at the gate and leaves it parked.
    async fn answer(self: Arc<Self>, gate: Arc<Gate>) {
        let outcome = tokio::select! {
            outcome = parking::bring_back(&self) => outcome,
            () = self.activity.ended() => self.activity.check_open(),
        };
        let mut state = self.presence.state.lock();
        state.summons.take_if(|summons| Arc::ptr_eq(summons, &gate));
        if state.summons.is_none() {
            state.waiting_for.clear();
        }
        drop(state);
        gate.open(outcome);
    }
}
