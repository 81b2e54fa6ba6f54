use std::collections::HashMap;
use std::iter::Sum;
use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;

use super::heap::Block;
use super::{Extent, Heap};
use crate::Result;

/// ArrayFire's four counters: `alloc` is live and cached memory, `lock` is live memory only.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Counters {
    pub alloc_bytes: u64,
    pub alloc_buffers: u64,
    pub lock_bytes: u64,
    pub lock_buffers: u64,
    /// What workers hold besides their buffers.
    pub worker_bytes: u64,
}

impl Sum for Counters {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            alloc_bytes: a.alloc_bytes + b.alloc_bytes,
            alloc_buffers: a.alloc_buffers + b.alloc_buffers,
            lock_bytes: a.lock_bytes + b.lock_bytes,
            lock_buffers: a.lock_buffers + b.lock_buffers,
            worker_bytes: a.worker_bytes + b.worker_bytes,
        })
    }
}

/// One context's share of one heap. Freed blocks wait in its cache, so a free calls no driver.
pub(super) struct Pool {
    pub heap: Arc<Heap>,
    pub owner: String,
    state: Mutex<State>,
    /// An allocation under pressure must wait for a collection that another thread has begun.
    collecting: Mutex<()>,
}

#[derive(Default)]
struct State {
    cache: HashMap<Extent, Vec<Block>>,
    live: Tally,
    cached: Tally,
    worker_bytes: u64,
    driver_allocations: u64,
    is_closed: bool,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    bytes: u64,
    blocks: u64,
}

impl Tally {
    fn add(&mut self, size: u64) {
        self.bytes += size;
        self.blocks += 1;
    }

    fn remove(&mut self, size: u64) {
        self.bytes -= size;
        self.blocks -= 1;
    }
}

impl Pool {
    pub fn new(heap: &Arc<Heap>, owner: &str) -> Arc<Self> {
        let pool = Arc::new(Self {
            heap: heap.clone(),
            owner: owner.into(),
            state: Mutex::default(),
            collecting: Mutex::default(),
        });
        heap.domain().register(&pool);
        pool
    }

    pub fn driver_allocations(&self) -> u64 {
        self.state.lock().driver_allocations
    }

    pub fn cached_blocks(&self) -> Vec<(u64, u64)> {
        let mut sizes: Vec<_> = self
            .state
            .lock()
            .cache
            .iter()
            .map(|(extent, blocks)| (extent.bytes, blocks.len() as u64))
            .collect();
        sizes.retain(|&(_, count)| count > 0);
        sizes.sort_unstable();
        sizes
    }

    pub fn counters(&self) -> Counters {
        let State { live, cached, worker_bytes, .. } = *self.state.lock();
        Counters {
            alloc_bytes: live.bytes + cached.bytes,
            alloc_buffers: live.blocks + cached.blocks,
            lock_bytes: live.bytes,
            lock_buffers: live.blocks,
            worker_bytes,
        }
    }

    pub fn set_worker_bytes(&self, bytes: u64) {
        self.state.lock().worker_bytes = bytes;
    }

    /// Gives the cache back to the driver. May block.
    pub fn collect(&self) {
        let _collecting = self.collecting.lock();
        let cache = {
            let mut state = self.state.lock();
            state.cached = Tally::default();
            mem::take(&mut state.cache)
        };
        if !cache.is_empty() {
            drop(cache);
            self.heap.memory().trim();
        }
    }

    /// Collects, and stops caching. May block.
    pub fn close(&self) {
        self.state.lock().is_closed = true;
        self.collect();
    }

    pub fn take_cached(&self, extent: Extent) -> Option<Block> {
        let mut state = self.state.lock();
        let block = state.cache.get_mut(&extent)?.pop()?;
        state.cached.remove(extent.bytes);
        state.live.add(extent.bytes);
        Some(block)
    }

    pub fn take_new(&self, extent: Extent) -> Result<(Block, bool)> {
        let taken = self.heap.allocate(extent)?;
        let mut state = self.state.lock();
        state.driver_allocations += 1;
        state.live.add(extent.bytes);
        Ok(taken)
    }

    /// Charges a live block to another pool of the same heap.
    pub fn transfer(&self, size: u64, to: &Self) {
        self.state.lock().live.remove(size);
        to.state.lock().live.add(size);
    }

    pub fn give_back(&self, block: Block) {
        let mut state = self.state.lock();
        state.live.remove(block.extent.bytes);
        state.cached.add(block.extent.bytes);
        state.cache.entry(block.extent).or_default().push(block);
        if state.is_closed {
            drop(state);
            self.collect();
        }
    }
}
