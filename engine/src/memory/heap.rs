use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::{Counters, Pool};
use crate::Result;
use crate::backend::Backend;
use crate::error::error;

/// Memory from the driver, which gets it back on drop.
pub(super) struct Block {
    backend: Arc<dyn Backend>,
    pub memory: u64,
    pub size: u64,
}

impl Drop for Block {
    fn drop(&mut self) {
        self.backend.release(self.memory, self.size);
    }
}

/// One device's memory, shared by the pools of its contexts.
pub(crate) struct Heap {
    backend: Arc<dyn Backend>,
    pools: Mutex<Vec<Weak<Pool>>>,
}

impl Heap {
    pub fn new(backend: Arc<dyn Backend>) -> Self {
        Self { backend, pools: Mutex::default() }
    }

    pub fn backend(&self) -> &dyn Backend {
        &*self.backend
    }

    pub fn counters(&self) -> Counters {
        self.pools().iter().map(|pool| pool.counters()).sum()
    }

    pub(super) fn register(&self, pool: &Arc<Pool>) {
        let mut pools = self.pools.lock();
        pools.retain(|pool| pool.strong_count() > 0);
        pools.push(Arc::downgrade(pool));
    }

    /// Gets a block, and whether it is zeroed. Every pool's cache gives way before this fails.
    pub(super) fn allocate(&self, size: u64) -> Result<(Block, bool)> {
        let mut reserved = self.backend.allocate(size)?;
        if reserved.is_none() {
            self.pools().iter().for_each(|pool| pool.collect());
            reserved = self.backend.allocate(size)?;
        }
        let Some(reserved) = reserved else {
            let (requested_bytes, free_bytes) = (size, self.backend.free_memory()?.unwrap_or(0));
            return Err(error!(
                OutOfMemory,
                "cannot allocate {requested_bytes} bytes: {free_bytes} are free",
                requested_bytes,
                free_bytes,
            ));
        };
        let block = Block { backend: self.backend.clone(), memory: reserved.memory, size };
        Ok((block, reserved.is_zeroed))
    }

    fn pools(&self) -> Vec<Arc<Pool>> {
        self.pools.lock().iter().filter_map(Weak::upgrade).collect()
    }
}
