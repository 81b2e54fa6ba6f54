use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Allocation, Counters, Extent, Heap, Location, Pool};
use crate::error::error;
use crate::{ImageShape, Result};

const DEFAULT_STEP_BYTES: u64 = 1024;
const LARGEST_STEP_BYTES: u64 = 1 << 30;

/// One context's memory on one device, managed as ArrayFire does it.
pub struct Account {
    /// By [`Location`].
    pools: [Arc<Pool>; 3],
    step: AtomicU64,
}

impl Account {
    pub(crate) fn new(heaps: &[Arc<Heap>; 3], owner: &str) -> Self {
        Self {
            pools: heaps.each_ref().map(|heap| Pool::new(heap, owner)),
            step: DEFAULT_STEP_BYTES.into(),
        }
    }

    /// Its counters for one location.
    pub fn counters(&self, location: Location) -> Counters {
        self.pool(location).counters()
    }

    /// Counts what its worker holds of the device besides buffers.
    pub fn set_worker_bytes(&self, bytes: u64) {
        self.pool(Location::Device).set_worker_bytes(bytes);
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
        self.pools.iter().for_each(|pool| pool.collect());
    }

    /// Collects, and stops caching. May block.
    pub fn close(&self) {
        self.pools.iter().for_each(|pool| pool.close());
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
