//! The memory under a buffer, and who may use or write it.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::heap::Block;
use super::{Extent, Heap, Pool};
use crate::error::{Result, error};
use crate::meter::Charge;
use crate::shared_memory::SharedMemory;

const EVERYONE: u64 = 0;
const NOBODY: u64 = u64::MAX;

/// The memory under a buffer. It is sized when a request is checked, and backed when a lane
/// reaches that request.
pub(crate) struct Allocation {
    pub heap: Arc<Heap>,
    /// Who is charged for it.
    pool: Mutex<Arc<Pool>>,
    pub extent: Extent,
    /// Of the host's memory, while it is parked.
    pub(super) block: Mutex<Option<Block>>,
    /// The block's handle, for reading without the lock.
    handle: AtomicU64,
    is_parked: AtomicBool,
    /// A block may hold another context's data until its zeroing has finished. Until then only
    /// the lane that zeroes it, whose work is ordered, may use it.
    usable_by: AtomicU64,
    /// Unfinished operations that write it.
    writers: AtomicUsize,
    is_read_only: AtomicBool,
    /// The client's memory that backs it, and what counts that.
    pub imported: OnceLock<(SharedMemory, Charge)>,
}

impl Allocation {
    pub(super) fn new(pool: &Arc<Pool>, extent: Extent) -> Self {
        Self {
            heap: pool.heap.clone(),
            pool: Mutex::new(pool.clone()),
            extent,
            block: Mutex::default(),
            handle: AtomicU64::new(0),
            is_parked: AtomicBool::new(false),
            usable_by: AtomicU64::new(if extent.bytes == 0 { EVERYONE } else { NOBODY }),
            writers: AtomicUsize::new(0),
            is_read_only: AtomicBool::new(false),
            imported: OnceLock::new(),
        }
    }

    pub fn size(&self) -> u64 {
        self.extent.bytes
    }

    pub fn is_read_only(&self) -> bool {
        self.is_read_only.load(Ordering::SeqCst)
    }

    /// Refuses writers from now on. Those that hold it already go on.
    pub fn seal(&self) {
        self.is_read_only.store(true, Ordering::SeqCst);
    }

    /// Makes it read-only for good, and charges it to `pool`.
    pub(super) fn freeze(&self, pool: &Arc<Pool>) -> Result<()> {
        self.memory(None)?;
        if self.imported.get().is_some() {
            return Err(error!(
                InvalidValue,
                "shared memory cannot be published, as its client can still write it; publish a copy"
            ));
        }
        let mut charged = self.pool.lock();
        let was_read_only = self.is_read_only.swap(true, Ordering::SeqCst);
        if !was_read_only && self.writers.load(Ordering::SeqCst) > 0 {
            self.is_read_only.store(false, Ordering::SeqCst);
            return Err(error!(
                Busy,
                "work that writes the buffer is still queued or running, or is in a graph"
            ));
        }
        if self.block.lock().is_some() {
            let size = self.size();
            let moved =
                charged.transfer(pool, |from| from.live.remove(size), |to| to.live.add(size));
            moved.inspect_err(|_| self.is_read_only.store(was_read_only, Ordering::SeqCst))?;
        }
        *charged = pool.clone();
        Ok(())
    }

    pub(super) fn pool(&self) -> Arc<Pool> {
        self.pool.lock().clone()
    }

    /// The backend's handle, for work on `lane` or outside any.
    pub fn memory(&self, lane: Option<u64>) -> Result<u64> {
        let usable_by = self.usable_by.load(Ordering::Acquire);
        if usable_by == EVERYONE || Some(usable_by) == lane {
            Ok(self.handle.load(Ordering::Relaxed))
        } else {
            Err(error!(Unallocated, "the buffer has no memory: its allocation did not succeed"))
        }
    }

    pub fn reserve_from_cache(self: &Arc<Self>, lane: u64) -> bool {
        self.imported.get().is_none()
            && self.pool().take_cached(self.extent).map(|block| self.back(block, lane)).is_some()
    }

    /// Takes the block of a freed buffer of the same pool and size, which only `lane` still uses.
    pub fn take_block_of(self: &Arc<Self>, freed: &Self, lane: u64) -> bool {
        let is_alike = self.extent == freed.extent
            && self.extent.image.is_none()
            && Arc::ptr_eq(&self.pool(), &freed.pool());
        let block = is_alike.then(|| freed.block.lock().take()).flatten();
        block.map(|block| self.back(block, lane)).is_some()
    }

    /// Asks the driver. Returns whether the memory is already zeroed.
    pub fn reserve(self: &Arc<Self>, lane: u64) -> Result<bool> {
        let (block, is_zeroed) =
            self.pool().take_new(self.extent, self.imported.get().map(|(mapping, _)| mapping))?;
        self.back(block, lane);
        Ok(is_zeroed)
    }

    pub fn mark_zeroed(&self, lane: u64) {
        // Fails, rightly, for an invalidated allocation.
        let _ =
            self.usable_by.compare_exchange(lane, EVERYONE, Ordering::Release, Ordering::Relaxed);
    }

    pub fn invalidate(&self) {
        self.usable_by.store(NOBODY, Ordering::Release);
    }

    pub fn is_parked(&self) -> bool {
        self.is_parked.load(Ordering::Acquire)
    }

    /// Gives it a block that has the same bytes, and returns the old one. No work may be using it.
    pub(super) fn move_to(&self, block: Block, is_parked: bool) -> Option<Block> {
        let mut own = self.block.lock();
        self.handle.store(block.memory, Ordering::Relaxed);
        self.usable_by.store(if is_parked { NOBODY } else { EVERYONE }, Ordering::Release);
        self.is_parked.store(is_parked, Ordering::Release);
        own.replace(block)
    }

    fn back(self: &Arc<Self>, block: Block, lane: u64) {
        let pool = self.pool();
        let mut own = self.block.lock();
        if own.is_some() {
            drop(own);
            return pool.give_back(block);
        }
        self.handle.store(block.memory, Ordering::Relaxed);
        *own = Some(block);
        drop(own);
        self.usable_by.store(lane, Ordering::Release);
        pool.movable.note(self);
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        match self.block.get_mut().take() {
            Some(copy) if self.is_parked() => self.pool().give_back_parked(copy),
            Some(block) => self.pool().give_back(block),
            None => {}
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Read,
    Write,
}

/// An operation's hold on an allocation.
pub(crate) struct Use {
    pub allocation: Arc<Allocation>,
    pub access: Access,
}

impl Use {
    pub fn new(name: &str, allocation: &Arc<Allocation>, access: Access) -> Result<Self> {
        // Counted before the check, as `freeze` checks after it marks: one sees the other.
        let held = Self::counted(allocation, access);
        if access == Access::Write && allocation.is_read_only() {
            let operand = name;
            return Err(error!(
                ReadOnly,
                "{operand} is published, and so cannot be written", operand
            ));
        }
        Ok(held)
    }

    fn counted(allocation: &Arc<Allocation>, access: Access) -> Self {
        if access == Access::Write {
            allocation.writers.fetch_add(1, Ordering::SeqCst);
        }
        Self { allocation: allocation.clone(), access }
    }
}

impl Clone for Use {
    fn clone(&self) -> Self {
        Self::counted(&self.allocation, self.access)
    }
}

impl Drop for Use {
    fn drop(&mut self) {
        if self.access == Access::Write {
            self.allocation.writers.fetch_sub(1, Ordering::SeqCst);
        }
    }
}
