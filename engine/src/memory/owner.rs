//! A tenant as memory sees it, and the lists of pools that owners and domains keep.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::{Location, Pool};
use crate::meter::Meter;

/// Some pools, for as long as they live.
#[derive(Default)]
pub(super) struct Pools(Mutex<Vec<Weak<Pool>>>);

impl Pools {
    pub fn register(&self, pool: &Arc<Pool>) {
        let mut pools = self.0.lock();
        pools.retain(|pool| pool.strong_count() > 0);
        pools.push(Arc::downgrade(pool));
    }

    pub fn all(&self) -> Vec<Arc<Pool>> {
        self.0.lock().iter().filter_map(Weak::upgrade).collect()
    }
}

/// A tenant, as memory sees it: its quotas hold across all its accounts and devices.
pub struct Owner {
    /// By [`Location`].
    meters: [Arc<Meter>; 3],
    pub(super) pools: Pools,
    pub(super) announce_freed: fn(),
}

impl Default for Owner {
    fn default() -> Self {
        Self::new(|| {})
    }
}

impl Owner {
    /// `announce_freed` is called, on any thread, after it has freed a buffer or given up a
    /// reservation. It must not block.
    pub fn new(announce_freed: fn()) -> Self {
        Self {
            meters: ["device_memory", "pinned_memory", "host_memory"].map(Meter::new),
            pools: Pools::default(),
            announce_freed,
        }
    }

    /// Its quota of one kind of memory.
    pub fn meter(&self, location: Location) -> &Arc<Meter> {
        &self.meters[location as usize]
    }

    /// Gives all its caches of one kind back to the drivers. May block.
    pub fn collect(&self, location: Location) {
        for pool in self.pools.all().iter().filter(|pool| pool.heap.location == location) {
            pool.collect();
        }
    }
}
