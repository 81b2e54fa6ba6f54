//! The client's picture of its context's cache on the server, which tells it when an allocation
//! need not wait for an answer.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::net::fork::ProcessBound;
use crate::{Location, Result};

const DEFAULT_STEP_BYTES: u64 = 1024;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct SizeClass {
    location: Location,
    rounded_bytes: u64,
}

pub(super) struct Cache {
    state: ProcessBound<Mutex<State>>,
}

struct State {
    step: u64,
    blocks: HashMap<SizeClass, usize>,
}

impl Default for Cache {
    fn default() -> Self {
        let state = State { step: DEFAULT_STEP_BYTES, blocks: HashMap::new() };
        Self { state: ProcessBound::new(Mutex::new(state)) }
    }
}

impl Cache {
    /// The block for a new buffer, and whether the cache should have it. It never has one of an
    /// unknown size.
    pub fn take(
        self: &Arc<Self>,
        location: Location,
        bytes: Option<u64>,
    ) -> Result<(Arc<Block>, bool)> {
        let mut state = self.state.get()?.lock();
        let rounded_bytes = bytes.and_then(|bytes| bytes.checked_next_multiple_of(state.step));
        let class = rounded_bytes.map(|rounded_bytes| SizeClass { location, rounded_bytes });
        let is_cached = match class.and_then(|class| state.blocks.get_mut(&class)) {
            Some(count) if *count > 0 => {
                *count -= 1;
                true
            }
            _ => false,
        };
        let block = Block { cache: self.clone(), class, returns_to_cache: false.into() };
        Ok((Arc::new(block), is_cached))
    }

    pub fn set_step(&self, step: u64) {
        if let Ok(state) = self.state.get() {
            state.lock().step = step;
        }
    }

    pub fn clear(&self) {
        if let Ok(state) = self.state.get() {
            state.lock().blocks.clear();
        }
    }
}

/// The memory that a buffer and its aliases share.
pub(super) struct Block {
    cache: Arc<Cache>,
    class: Option<SizeClass>,
    returns_to_cache: AtomicBool,
}

impl Block {
    pub fn rounded_bytes(&self) -> Option<u64> {
        self.class.map(|class| class.rounded_bytes)
    }

    /// True once it is allocated, and false again once it has been locked or published.
    pub fn set_returns_to_cache(&self, returns: bool) {
        self.returns_to_cache.store(returns, Ordering::Relaxed);
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if *self.returns_to_cache.get_mut()
            && let Some(class) = self.class
            && let Ok(state) = self.cache.state.get()
        {
            *state.lock().blocks.entry(class).or_default() += 1;
        }
    }
}
