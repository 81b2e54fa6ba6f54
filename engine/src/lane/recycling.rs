//! Gives a new buffer the memory of a freed one that this lane's unfinished work still holds.
//!
//! A loop of expressions frees each result while the device is still computing it. The block would
//! reach the cache only after a wait, which would leave the device idle once in every iteration. No
//! wait is needed, because a stream keeps its order, and a new allocation can be used only by its own
//! lane until all that lane's work has finished.

use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

use super::Lane;
use crate::memory::{Access, Allocation, Use};

/// How many of the lane's latest holds are searched. A buffer with older ones waits for the device.
const SEARCHED: usize = 32;

fn latest<T>(all: &[T]) -> &[T] {
    &all[all.len().saturating_sub(SEARCHED)..]
}

fn forget_latest<T>(all: &mut Vec<T>, is_forgotten: impl FnMut(&mut T) -> bool) {
    all.extract_if(all.len().saturating_sub(SEARCHED).., is_forgotten).for_each(drop);
}

impl Lane {
    /// Returns whether `new` has got its memory.
    pub(super) fn recycle_for(&mut self, new: &Arc<Allocation>) -> bool {
        // The host may reach other memory without going through the stream.
        if !Arc::ptr_eq(&new.heap, &self.heap) {
            return false;
        }
        let Some(freed) = self.freed_like(new).cloned() else { return false };
        // As when an `Arc` is dropped: whatever other threads did with it has happened before this.
        fence(Ordering::Acquire);
        let Ok(held) = Use::new("buffer", new, Access::Read) else { return false };
        if !new.take_block_of(&freed, self.id) {
            return false;
        }
        forget_latest(&mut self.in_use, |held| Arc::ptr_eq(&held.allocation, &freed));
        forget_latest(&mut self.fresh, |fresh| Arc::ptr_eq(fresh, &freed));
        // The work that used the block is now kept safe by this hold.
        self.in_use.push(held);
        true
    }

    /// An allocation whose block would suit `new`, and that nothing but this lane holds.
    fn freed_like(&self, new: &Allocation) -> Option<&Arc<Allocation>> {
        let in_use = latest(&self.in_use).iter().map(|held| &held.allocation);
        let holds = in_use.chain(latest(&self.fresh)).rev();
        let is_freed = |old: &Arc<Allocation>| {
            holds.clone().filter(|held| Arc::ptr_eq(held, old)).count() == Arc::strong_count(old)
        };
        holds.clone().find(|old| old.extent == new.extent && is_freed(old))
    }
}
