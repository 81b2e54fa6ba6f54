use std::ptr;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::{Counters, Pool};
use crate::Result;
use crate::backend::Memory;
use crate::error::error;

/// Where a buffer lives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Location {
    /// The only memory that routines compute on.
    Device,
    /// Page-locked memory of the server's host, which a GPU copies at full speed.
    Pinned,
    /// Ordinary memory of the server's host.
    Host,
}

impl Location {
    /// All three.
    pub const ALL: [Self; 3] = [Self::Device, Self::Pinned, Self::Host];
}

/// Memory from the driver, which gets it back on drop.
pub(super) struct Block {
    source: Arc<dyn Memory>,
    pub memory: u64,
    pub size: u64,
}

impl Drop for Block {
    fn drop(&mut self) {
        self.source.release(self.memory, self.size);
    }
}

/// The pools that compete for one physical memory: a card's through any backend, or the host's.
#[derive(Default)]
pub(crate) struct Domain {
    pools: Mutex<Vec<Weak<Pool>>>,
}

impl Domain {
    pub(super) fn register(&self, pool: &Arc<Pool>) {
        let mut pools = self.pools.lock();
        pools.retain(|pool| pool.strong_count() > 0);
        pools.push(Arc::downgrade(pool));
    }

    fn pools(&self) -> Vec<Arc<Pool>> {
        self.pools.lock().iter().filter_map(Weak::upgrade).collect()
    }
}

/// One location of one device, shared by the pools of its contexts.
pub(crate) struct Heap {
    pub location: Location,
    source: Arc<dyn Memory>,
    domain: Arc<Domain>,
}

impl Heap {
    pub fn new(location: Location, source: Arc<dyn Memory>, domain: Arc<Domain>) -> Arc<Self> {
        Arc::new(Self { location, source, domain })
    }

    pub fn memory(&self) -> &dyn Memory {
        &*self.source
    }

    pub fn domain(&self) -> &Arc<Domain> {
        &self.domain
    }

    pub fn counters(&self, owner: Option<&str>) -> Counters {
        let counts = |pool: &&Arc<Pool>| {
            ptr::eq(&*pool.heap, self) && owner.is_none_or(|owner| pool.owner == owner)
        };
        self.domain.pools().iter().filter(counts).map(|pool| pool.counters()).sum()
    }

    /// Gets a block, and whether it is zeroed. Every cache in the domain gives way before this fails.
    pub(super) fn allocate(&self, size: u64) -> Result<(Block, bool)> {
        let mut reserved = self.source.allocate(size)?;
        if reserved.is_none() {
            self.domain.pools().iter().for_each(|pool| pool.collect());
            reserved = self.source.allocate(size)?;
        }
        let Some(reserved) = reserved else {
            let requested_bytes = size;
            return Err(match self.source.free_bytes()? {
                Some(free_bytes) => error!(
                    OutOfMemory,
                    "cannot allocate {requested_bytes} bytes: {free_bytes} are free",
                    requested_bytes,
                    free_bytes
                ),
                None => error!(
                    OutOfMemory,
                    "cannot allocate {requested_bytes} bytes: too few are free", requested_bytes
                ),
            });
        };
        let block = Block { source: self.source.clone(), memory: reserved.memory, size };
        Ok((block, reserved.is_zeroed))
    }
}
