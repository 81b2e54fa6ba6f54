use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use super::Pool;
use super::heap::Block;
use crate::Result;
use crate::error::error;

const EVERYONE: u64 = 0;
const NOBODY: u64 = u64::MAX;

/// The memory under a buffer. It is sized when a request is checked, and backed when a lane
/// reaches that request.
pub(crate) struct Allocation {
    pool: Arc<Pool>,
    size: u64,
    block: OnceLock<Block>,
    /// A block may hold another context's data until its zeroing has finished. Until then only
    /// the lane that zeroes it, whose work is ordered, may use it.
    usable_by: AtomicU64,
}

impl Allocation {
    pub(super) fn new(pool: &Arc<Pool>, requested_bytes: u128) -> Result<Self> {
        let size = pool.block_size(requested_bytes)?;
        let usable_by = AtomicU64::new(if size == 0 { EVERYONE } else { NOBODY });
        Ok(Self { pool: pool.clone(), size, block: OnceLock::new(), usable_by })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn pool(&self) -> &Pool {
        &self.pool
    }

    /// The backend's handle, for work on `lane` or outside any.
    pub fn memory(&self, lane: Option<u64>) -> Result<u64> {
        let usable_by = self.usable_by.load(Ordering::Acquire);
        if usable_by == EVERYONE || Some(usable_by) == lane {
            Ok(self.block.get().map_or(0, |block| block.memory))
        } else {
            Err(error!(Unallocated, "the buffer has no memory: its allocation did not succeed"))
        }
    }

    pub fn reserve_from_cache(&self, lane: u64) -> bool {
        self.pool.take_cached(self.size).map(|block| self.back(block, lane)).is_some()
    }

    /// Asks the driver. Returns whether the memory is already zeroed.
    pub fn reserve(&self, lane: u64) -> Result<bool> {
        let (block, is_zeroed) = self.pool.take_new(self.size)?;
        self.back(block, lane);
        Ok(is_zeroed)
    }

    pub fn mark_zeroed(&self, lane: u64) {
        // Fails, rightly, for a condemned allocation.
        let _ =
            self.usable_by.compare_exchange(lane, EVERYONE, Ordering::Release, Ordering::Relaxed);
    }

    pub fn condemn(&self) {
        self.usable_by.store(NOBODY, Ordering::Release);
    }

    fn back(&self, block: Block, lane: u64) {
        match self.block.set(block) {
            Ok(()) => self.usable_by.store(lane, Ordering::Release),
            Err(spare) => self.pool.give_back(spare),
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Some(block) = self.block.take() {
            self.pool.give_back(block);
        }
    }
}
