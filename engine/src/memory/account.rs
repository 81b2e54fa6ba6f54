//! A context's memory: a pool for each location.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Allocation, Counters, Extent, Heap, Location, Owner, Pool};
use crate::error::{Result, error};
use crate::image::ImageShape;

const LARGEST_STEP_BYTES: u64 = 1 << 30;

/// One context's memory on one device, managed as ArrayFire does it.
pub struct Account {
    /// By [`Location`].
    pools: [Arc<Pool>; 3],
    step: AtomicU64,
}

impl Account {
    /// The step of a new one.
    pub const DEFAULT_STEP_BYTES: u64 = 1024;

    pub(crate) fn new(heaps: &[Arc<Heap>; 3], owner: &Arc<Owner>) -> Self {
        Self {
            pools: heaps.each_ref().map(|heap| Pool::new(heap, owner)),
            step: Self::DEFAULT_STEP_BYTES.into(),
        }
    }

    /// Its counters for one location.
    pub fn counters(&self, location: Location) -> Counters {
        self.pool(location).holdings().counters()
    }

    /// Counts what its worker holds of the device besides buffers. If that is more than before and
    /// the quota refuses it, the count stays as it was. May block.
    pub fn set_worker_bytes(&self, bytes: u64) -> Result<()> {
        self.pool(Location::Device).grow(|holdings| holdings.worker = bytes).map(drop)
    }

    /// The device memory of its buffers and cache, unless an allocation is under way.
    pub fn settled_bytes(&self) -> Option<u64> {
        let holdings = self.pool(Location::Device).holdings();
        (holdings.pending == 0).then(|| holdings.counters().alloc_bytes)
    }

    /// Sets device memory aside for it, which no other account can then take. Returns false if the
    /// device lacks it now. May block.
    pub fn reserve(&self, bytes: u64) -> Result<bool> {
        let pool = self.pool(Location::Device);
        let asked = pool.grow(|holdings| holdings.reserving = bytes)?.asked();
        let is_kept = pool.heap.can_promise(asked);
        let reserved = if matches!(is_kept, Ok(true)) { bytes } else { 0 };
        pool.change(|holdings| (holdings.reserving, holdings.reserved) = (0, reserved));
        is_kept
    }

    /// Takes over the reservation of another account that its owner has on the same device.
    pub fn take_reservation(&self, other: &Self) -> Result<()> {
        let bytes = other.counters(Location::Device).reserved_bytes;
        other.pool(Location::Device).transfer(
            self.pool(Location::Device),
            |from| from.reserved = 0,
            |to| to.reserved = bytes,
        )
    }

    /// The device memory that it has been charged since the last call, times how long for.
    pub fn take_byte_seconds(&self) -> f64 {
        self.pool(Location::Device).take_byte_seconds()
    }

    /// How often its cache could not serve an allocation.
    pub fn driver_allocations(&self, location: Location) -> u64 {
        self.pool(location).driver_allocations()
    }

    /// The sizes of its cached blocks, and how many there are of each.
    pub fn cached_blocks(&self, location: Location) -> Vec<(u64, u64)> {
        self.pool(location).cached_blocks()
    }

    /// Sizes are rounded up to a multiple of this.
    pub fn step(&self) -> u64 {
        self.step.load(Relaxed)
    }

    /// Changes the step for later allocations.
    pub fn set_step(&self, step_size_bytes: u64) -> Result<()> {
        if !(1..=LARGEST_STEP_BYTES).contains(&step_size_bytes) {
            return Err(error!(
                InvalidValue,
                "the step size is from 1 to {LARGEST_STEP_BYTES} bytes, not {step_size_bytes}",
                step_size_bytes
            ));
        }
        self.step.store(step_size_bytes, Relaxed);
        Ok(())
    }

    /// Gives its caches back to the driver. May block.
    pub fn collect(&self) {
        for pool in &self.pools {
            pool.collect();
        }
    }

    /// Collects, and stops caching. May block.
    pub fn close(&self) {
        for pool in &self.pools {
            pool.close();
        }
    }

    /// Sizes an allocation, if the location could ever hold it.
    pub(crate) fn plan(
        &self,
        location: Location,
        requested_bytes: u128,
        image: Option<ImageShape>,
    ) -> Result<Allocation> {
        let pool = self.pool(location);
        let largest_bytes = pool.heap.memory().largest_allocation();
        match u64::try_from(requested_bytes.next_multiple_of(self.step().into())) {
            Ok(bytes) if bytes <= largest_bytes => {
                Ok(Allocation::new(pool, Extent { bytes, image }))
            }
            _ => Err(error!(
                OutOfMemory,
                "cannot allocate {requested_bytes} bytes: a buffer here has at most {largest_bytes}",
                requested_bytes,
                largest_bytes,
            )),
        }
    }

    pub(super) fn pool(&self, location: Location) -> &Arc<Pool> {
        &self.pools[location as usize]
    }
}
