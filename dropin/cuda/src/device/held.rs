//! Host callbacks, which run in the program between the work before them and the work after.
//!
//! From a callback on, the line holds records back. A thread waits for the callback's stream, runs
//! it, and then lets them go. So the server never waits for a client, and a copy from pinned memory
//! that follows a callback reads what that wrote. A call that needs an answer waits until then.

use std::cell::Cell;
use std::collections::VecDeque;

use parking_lot::MutexGuard;

use super::line::{Line, State, spawn};
use crate::stats;
use crate::status::Result;

/// Held records travel in batches of about this size.
const BATCH_BYTES: usize = 128 << 10;

thread_local! {
    static IS_OUT_OF_ORDER: Cell<bool> = const { Cell::new(false) };
}

enum Entry {
    Records(Vec<u8>),
    Action(Box<dyn FnOnce() -> Result + Send>),
}

/// `None` unless a thread is working through it.
#[derive(Default)]
pub(super) struct Held(Option<VecDeque<Entry>>);

/// Lets this thread's calls go ahead of what is held. They must not depend on any of that.
pub fn out_of_order<T>(calls: impl FnOnce() -> T) -> T {
    let before = IS_OUT_OF_ORDER.replace(true);
    let outcome = calls();
    IS_OUT_OF_ORDER.set(before);
    outcome
}

pub(super) fn is_out_of_order() -> bool {
    IS_OUT_OF_ORDER.get()
}

impl Held {
    fn applies(&self) -> bool {
        self.0.is_some() && !is_out_of_order()
    }

    /// Where this thread's records go, if they are to be held.
    pub fn tail(&mut self) -> Option<&mut Vec<u8>> {
        let entries = self.0.as_mut().filter(|_| !is_out_of_order())?;
        if !matches!(entries.back(), Some(Entry::Records(bytes)) if bytes.len() < BATCH_BYTES) {
            entries.push_back(Entry::Records(Vec::new()));
        }
        match entries.back_mut()? {
            Entry::Records(bytes) => Some(bytes),
            Entry::Action(_) => None,
        }
    }
}

impl Line {
    pub fn is_holding(&self) -> bool {
        self.state.lock().held.applies()
    }

    /// Does something on another thread, after all earlier calls have been sent and before any
    /// later one is. It counts as work of the stream.
    pub fn in_turn(
        &'static self,
        stream: u64,
        action: impl FnOnce() -> Result + Send + 'static,
    ) -> Result {
        self.check()?;
        self.progress(|known| known.add_work(stream, false));
        let mut state = self.state.lock();
        if state.held.0.is_none() {
            spawn("remgpu-callback", || out_of_order(|| self.release()))?;
        }
        state.held.0.get_or_insert_default().push_back(Entry::Action(Box::new(action)));
        Ok(())
    }

    /// Returns once every earlier callback has run.
    pub fn wait_for_callbacks(&self) {
        self.wait_until_released(&mut self.state.lock());
    }

    pub(super) fn wait_until_released(&self, state: &mut MutexGuard<'_, State>) {
        if state.held.applies() {
            stats::waiting(0, || self.is_released.wait_while(state, |state| state.held.applies()));
        }
    }

    fn release(&self) {
        loop {
            let mut state = self.state.lock();
            let outcome = match state.held.0.as_mut().and_then(VecDeque::pop_front) {
                Some(Entry::Records(bytes)) => {
                    state.unsent.extend(bytes);
                    self.send_soon(state)
                }
                Some(Entry::Action(action)) => {
                    drop(state);
                    action()
                }
                None => {
                    state.held.0 = None;
                    self.is_released.notify_all();
                    return;
                }
            };
            // Its caller has gone on, so a failure can only be the context's.
            if let Err(status) = outcome {
                self.fail(status);
            }
        }
    }
}
