//! How much room a heap has: what its driver shows, less what is promised, within the operator's cap.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::holdings::Holdings;
use super::owner::Pools;
use super::{Heap, Location};
use crate::backend::FreeMemory;
use crate::error::{Error, Reason, Result};

/// Takes a device's memory back from idle contexts.
pub trait Parker: Send + Sync {
    /// How much it could free now.
    fn parkable_bytes(&self) -> u64;
    /// Frees some, unless it could not free `bytes` in all. Returns whether there may be more room
    /// now. Blocks.
    fn make_room(&self, bytes: u64) -> bool;
}

/// The pools that compete for one physical memory: a card's through any backend, or the host's.
#[derive(Default)]
pub(crate) struct PhysicalMemory {
    pub(super) pools: Pools,
    /// Set for good by the first promise. Until then allocations need not look for any.
    has_promises: AtomicBool,
    /// These two are about [`Location::Device`] alone.
    pub cap: OnceLock<u64>,
    pub parker: OnceLock<Box<dyn Parker>>,
}

impl Heap {
    fn holdings(&self) -> Vec<Holdings> {
        self.physical().pools.all().iter().map(|pool| pool.holdings()).collect()
    }

    fn cap(&self) -> Option<u64> {
        self.physical().cap.get().copied().filter(|_| self.location == Location::Device)
    }

    pub fn parker(&self) -> Option<&dyn Parker> {
        self.physical().parker.get().filter(|_| self.location == Location::Device).map(Box::as_ref)
    }

    /// What the driver shows as free, but reservations keep.
    pub fn promised(&self) -> u64 {
        self.holdings().iter().map(Holdings::promised).sum()
    }

    /// The driver's free and total bytes, within the cap. May block.
    pub fn served_memory(&self) -> Result<(FreeMemory, u64)> {
        let free = self.memory().free_bytes()?.map(|free| free.min(self.room_under_cap()));
        Ok((free, self.memory().total_bytes().min(self.cap().unwrap_or(u64::MAX))))
    }

    pub(super) fn room_under_cap(&self) -> u64 {
        let Some(cap) = self.cap() else { return u64::MAX };
        let pools = self.physical().pools.all();
        let capped = pools.iter().filter(|pool| pool.heap.location == Location::Device);
        cap.saturating_sub(capped.map(|pool| pool.holdings().resident()).sum())
    }

    fn free_bytes(&self, all: &[Holdings]) -> Result<u64> {
        let counted = || all.iter().map(Holdings::resident).sum();
        let estimate = || self.memory().total_bytes().saturating_sub(counted());
        Ok(self.memory().free_bytes()?.unwrap_or_else(estimate).min(self.room_under_cap()))
    }

    fn unpromised_bytes(&self, all: &[Holdings]) -> Result<u64> {
        Ok(self.free_bytes(all)?.saturating_sub(all.iter().map(Holdings::promised).sum()))
    }

    /// Whether a pool may have what it has `asked` for without breaking a promise or the cap. A pool
    /// counts its own request first, so of two that race, at least one sees the other. A request that
    /// is bound to fail holds nobody up.
    pub(super) fn keeps_promises(&self, asked: u64) -> Result<bool> {
        let is_capped = self.cap().is_some();
        if asked == 0 || !(is_capped || self.physical().has_promises.load(SeqCst)) {
            return Ok(true);
        }
        let all = self.holdings();
        if !is_capped && !all.iter().any(Holdings::has_claim) {
            return Ok(true);
        }
        let room = self.unpromised_bytes(&all)?;
        let rivals = all.iter().map(Holdings::asked).filter(|&asked| asked <= room);
        Ok(asked <= room && rivals.sum::<u64>() <= room)
    }

    /// Whether a promise that a pool has just asked for can stand.
    pub(super) fn can_promise(&self, asked: u64) -> Result<bool> {
        self.physical().has_promises.store(true, SeqCst);
        // One that waits asks again and again, and must not empty every cache each time.
        let all = self.holdings();
        let cached: u64 = all.iter().map(Holdings::collectable).sum();
        let parkable = self.parker().map_or(0, Parker::parkable_bytes);
        let at_best = cached + parkable + self.free_bytes(&all)?;
        if asked > at_best.saturating_sub(all.iter().map(Holdings::promised_without_cache).sum()) {
            return Ok(false);
        }
        Ok(self.with_room(asked, || Ok(self.keeps_promises(asked)?.then_some(())))?.is_some())
    }

    /// As `under_pressure` for something of this size, and idle contexts give way too.
    pub(super) fn with_room<T>(
        &self,
        bytes: u64,
        mut attempt: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        loop {
            let outcome = self.under_pressure(&mut attempt);
            let is_short =
                matches!(outcome, Ok(None) | Err(Error { reason: Reason::OutOfMemory, .. }));
            let Some(parker) = self.parker().filter(|_| is_short) else { return outcome };
            let lacking = bytes.saturating_sub(self.unpromised_bytes(&self.holdings())?);
            // Another thread may have parked the last idle context since the attempt.
            if !parker.make_room(lacking.max(1)) {
                return attempt();
            }
        }
    }
}
