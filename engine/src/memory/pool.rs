use std::collections::HashMap;
use std::iter::Sum;
use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Heap;
use super::heap::Block;
use crate::Result;
use crate::error::error;

const DEFAULT_STEP_BYTES: u64 = 1024;

/// ArrayFire's four counters: `alloc` is live and cached memory, `lock` is live memory only.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Counters {
    pub alloc_bytes: u64,
    pub alloc_buffers: u64,
    pub lock_bytes: u64,
    pub lock_buffers: u64,
}

impl Sum for Counters {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            alloc_bytes: a.alloc_bytes + b.alloc_bytes,
            alloc_buffers: a.alloc_buffers + b.alloc_buffers,
            lock_bytes: a.lock_bytes + b.lock_bytes,
            lock_buffers: a.lock_buffers + b.lock_buffers,
        })
    }
}

/// One context's memory. Freed blocks wait in its cache, so a free never calls the driver.
pub struct Pool {
    heap: Arc<Heap>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    cache: HashMap<u64, Vec<Block>>,
    counters: Counters,
    is_closed: bool,
}

impl Pool {
    pub(crate) fn new(heap: &Arc<Heap>) -> Arc<Self> {
        let pool = Arc::new(Self { heap: heap.clone(), state: Mutex::default() });
        heap.register(&pool);
        pool
    }

    /// This pool's counters.
    pub fn counters(&self) -> Counters {
        self.state.lock().counters
    }

    /// Gives the cache back to the driver. May block.
    pub fn collect(&self) {
        let cache = {
            let mut state = self.state.lock();
            state.counters.alloc_bytes = state.counters.lock_bytes;
            state.counters.alloc_buffers = state.counters.lock_buffers;
            mem::take(&mut state.cache)
        };
        if !cache.is_empty() {
            drop(cache);
            self.heap.backend().trim();
        }
    }

    /// Collects, and stops caching. May block.
    pub fn close(&self) {
        self.state.lock().is_closed = true;
        self.collect();
    }

    pub(crate) fn heap(&self) -> &Heap {
        &self.heap
    }

    /// The size of the block that would hold `requested_bytes`, if the device could ever have it.
    pub(super) fn block_size(&self, requested_bytes: u128) -> Result<u64> {
        let total_bytes = self.heap.backend().description().total_memory;
        u64::try_from(requested_bytes.next_multiple_of(DEFAULT_STEP_BYTES.into()))
            .ok()
            .filter(|&size| size <= total_bytes)
            .ok_or_else(|| {
                error!(
                    OutOfMemory,
                    "cannot allocate {requested_bytes} bytes: the device has {total_bytes} in all",
                    requested_bytes,
                    total_bytes,
                )
            })
    }

    pub(super) fn take_cached(&self, size: u64) -> Option<Block> {
        let mut state = self.state.lock();
        let block = state.cache.get_mut(&size)?.pop()?;
        state.counters.lock_bytes += size;
        state.counters.lock_buffers += 1;
        Some(block)
    }

    pub(super) fn take_new(&self, size: u64) -> Result<(Block, bool)> {
        let taken = self.heap.allocate(size)?;
        let counters = &mut self.state.lock().counters;
        counters.alloc_bytes += size;
        counters.alloc_buffers += 1;
        counters.lock_bytes += size;
        counters.lock_buffers += 1;
        Ok(taken)
    }

    pub(super) fn give_back(&self, block: Block) {
        let mut state = self.state.lock();
        state.counters.lock_bytes -= block.size;
        state.counters.lock_buffers -= 1;
        state.cache.entry(block.size).or_default().push(block);
        if state.is_closed {
            drop(state);
            self.collect();
        }
    }
}
