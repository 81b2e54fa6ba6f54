//! The client's picture of its context's cache on the server, which tells it when an allocation
//! need not wait for an answer.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::Location;

const DEFAULT_STEP_BYTES: u64 = 1024;

/// Where a block is, and its rounded size.
type Kind = (Location, u64);

pub(crate) struct Cache {
    state: Mutex<State>,
}

struct State {
    step: u64,
    blocks: HashMap<Kind, usize>,
}

impl Default for Cache {
    fn default() -> Self {
        Self { state: Mutex::new(State { step: DEFAULT_STEP_BYTES, blocks: HashMap::new() }) }
    }
}

impl Cache {
    /// The block for a new buffer, and whether the cache should have it.
    pub fn take(self: &Arc<Self>, location: Location, bytes: u64) -> (Arc<Block>, bool) {
        let mut state = self.state.lock();
        let kind = (location, bytes.checked_next_multiple_of(state.step).unwrap_or(u64::MAX));
        let is_cached = state
            .blocks
            .get_mut(&kind)
            .filter(|count| **count > 0)
            .map(|count| *count -= 1)
            .is_some();
        (Arc::new(Block { cache: self.clone(), kind, returns_to_cache: false.into() }), is_cached)
    }

    pub fn set_step(&self, step: u64) {
        self.state.lock().step = step;
    }

    pub fn clear(&self) {
        self.state.lock().blocks.clear();
    }
}

/// The memory that a buffer and its aliases share.
pub(crate) struct Block {
    cache: Arc<Cache>,
    kind: Kind,
    returns_to_cache: AtomicBool,
}

impl Block {
    /// True once it is allocated, and false again once it has been locked or published.
    pub fn set_returns_to_cache(&self, returns: bool) {
        self.returns_to_cache.store(returns, Ordering::Relaxed);
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if *self.returns_to_cache.get_mut() {
            *self.cache.state.lock().blocks.entry(self.kind).or_default() += 1;
        }
    }
}
