//! One account's blocks in one location, its cache of freed ones, and what they are charged as.

use std::mem;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::heap::Block;
use super::holdings::{ByteSeconds, Holdings};
use super::parking::Movable;
use super::{Extent, Heap, Owner};
use crate::error::Result;
use crate::meter::Meter;
use crate::shared_memory::SharedMemory;

/// One context's share of one heap. Freed blocks wait in its cache, so a free calls no driver.
pub(super) struct Pool {
    pub heap: Arc<Heap>,
    pub owner: Arc<Owner>,
    pub movable: Movable,
    state: Mutex<State>,
    /// An allocation under pressure must wait for a collection that another thread has begun.
    collecting: Mutex<()>,
}

#[derive(Default)]
struct State {
    cache: HashMap<Extent, Vec<Block>>,
    /// The owner's meter always counts its charge.
    holdings: Holdings,
    byte_seconds: ByteSeconds,
    driver_allocations: u64,
    is_closed: bool,
}

impl State {
    fn changed(&self, change: impl FnOnce(&mut Holdings)) -> Holdings {
        let mut holdings = self.holdings;
        change(&mut holdings);
        holdings
    }

    fn replace(&mut self, holdings: Holdings) {
        self.byte_seconds.advance(self.holdings.charge() - self.holdings.away());
        self.holdings = holdings;
    }
}

impl Pool {
    pub fn new(heap: &Arc<Heap>, owner: &Arc<Owner>) -> Arc<Self> {
        let pool = Arc::new(Self {
            heap: heap.clone(),
            owner: owner.clone(),
            movable: Movable::default(),
            state: Mutex::default(),
            collecting: Mutex::default(),
        });
        heap.physical().pools.register(&pool);
        owner.pools.register(&pool);
        pool
    }

    pub fn holdings(&self) -> Holdings {
        self.state.lock().holdings
    }

    pub fn driver_allocations(&self) -> u64 {
        self.state.lock().driver_allocations
    }

    pub fn take_byte_seconds(&self) -> f64 {
        self.change(|_| {});
        self.state.lock().byte_seconds.take()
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

    /// Makes a change that cannot be refused.
    pub fn change(&self, change: impl FnOnce(&mut Holdings)) {
        let mut state = self.state.lock();
        let holdings = state.changed(change);
        self.meter().adjust(state.holdings.charge(), holdings.charge());
        state.replace(holdings);
    }

    /// Makes a change if the quota allows it, if need be at the cost of the owner's caches.
    pub fn grow(&self, change: impl Fn(&mut Holdings)) -> Result<Holdings> {
        let attempt = || {
            let mut state = self.state.lock();
            let holdings = state.changed(&change);
            self.recharge(state.holdings.charge(), holdings.charge())?;
            state.replace(holdings);
            Ok(holdings)
        };
        attempt().or_else(|_: crate::error::Error| {
            self.owner.collect(self.heap.location);
            attempt()
        })
    }

    /// Moves something to another of the owner's pools on the same memory.
    pub fn transfer(
        &self,
        to: &Self,
        take: impl FnOnce(&mut Holdings),
        give: impl FnOnce(&mut Holdings),
    ) -> Result<()> {
        // Locked in the order of their addresses, so that two transfers cannot deadlock.
        let (mut source, mut destination) =
            match std::ptr::from_ref(self).cmp(&std::ptr::from_ref(to)) {
                std::cmp::Ordering::Equal => return Ok(()),
                std::cmp::Ordering::Less => (self.state.lock(), to.state.lock()),
                std::cmp::Ordering::Greater => {
                    let destination = to.state.lock();
                    (self.state.lock(), destination)
                }
            };
        let left = source.changed(take);
        let right = destination.changed(give);
        self.recharge(
            source.holdings.charge() + destination.holdings.charge(),
            left.charge() + right.charge(),
        )?;
        source.replace(left);
        destination.replace(right);
        Ok(())
    }

    /// Gives the cache back to the driver. May block.
    pub fn collect(&self) {
        let _collecting = self.collecting.lock();
        let mut state = self.state.lock();
        // A parked worker answers no call, and its cache is not on the device.
        if state.holdings.is_worker_parked && !state.is_closed {
            return;
        }
        let cache = mem::take(&mut state.cache);
        drop(state);
        let sizes: Vec<_> = cache.values().flatten().map(|block| block.extent.bytes).collect();
        if !sizes.is_empty() {
            drop(cache);
            self.heap.memory().trim();
            self.change(|holdings| {
                for size in sizes {
                    holdings.cached.remove(size);
                }
            });
        }
    }

    /// Collects, stops caching, and gives up its reservation. May block.
    pub fn close(&self) {
        self.state.lock().is_closed = true;
        self.collect();
        self.change(|holdings| (holdings.reserved, holdings.worker) = (0, 0));
        (self.owner.announce_freed)();
    }

    pub fn take_cached(&self, extent: Extent) -> Option<Block> {
        let mut state = self.state.lock();
        let block = state.cache.get_mut(&extent)?.pop()?;
        state.holdings.cached.remove(extent.bytes);
        state.holdings.live.add(extent.bytes);
        Some(block)
    }

    pub fn take_new(
        &self,
        extent: Extent,
        imported: Option<&SharedMemory>,
    ) -> Result<(Block, bool)> {
        self.grow(|holdings| holdings.pending += extent.bytes)?;
        let taken = self.heap.allocate(extent, imported, || self.holdings().asked());
        self.change(|holdings| {
            holdings.pending -= extent.bytes;
            if taken.is_ok() {
                holdings.live.add(extent.bytes);
            }
        });
        self.state.lock().driver_allocations += u64::from(taken.is_ok());
        taken
    }

    pub fn give_back(&self, block: Block) {
        if block.is_imported {
            let bytes = block.extent.bytes;
            drop(block);
            self.change(|holdings| holdings.live.remove(bytes));
            return (self.owner.announce_freed)();
        }
        let mut state = self.state.lock();
        state.holdings.live.remove(block.extent.bytes);
        state.holdings.cached.add(block.extent.bytes);
        state.cache.entry(block.extent).or_default().push(block);
        let is_closed = state.is_closed;
        drop(state);
        if is_closed {
            self.collect();
        }
        (self.owner.announce_freed)();
    }

    /// For an allocation that ends while its bytes are in the host's memory.
    pub fn give_back_parked(&self, copy: Block) {
        let bytes = copy.extent.bytes;
        drop(copy);
        self.change(|holdings| {
            holdings.parked -= bytes;
            holdings.live.remove(bytes);
        });
        (self.owner.announce_freed)();
    }

    fn meter(&self) -> &Meter {
        self.owner.meter(self.heap.location)
    }

    fn recharge(&self, from: u64, to: u64) -> Result<()> {
        self.meter().take(to.saturating_sub(from))?;
        self.meter().adjust(from, to.min(from));
        Ok(())
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        let had_memory = self.holdings().charge() > 0;
        self.change(|holdings| *holdings = Holdings::default());
        // A reservation that was refused must not wake the one who asked for it.
        if had_memory {
            (self.owner.announce_freed)();
        }
    }
}
