use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::{Counters, Pool};
use crate::backend::Memory;
use crate::error::error;
use crate::{ImageShape, Result};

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

/// What a block must be, to serve an allocation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Extent {
    pub bytes: u64,
    pub image: Option<ImageShape>,
}

/// Memory from the driver, which gets it back on drop.
pub(super) struct Block {
    source: Arc<dyn Memory>,
    pub memory: u64,
    pub extent: Extent,
}

impl Drop for Block {
    fn drop(&mut self) {
        self.source.release(self.memory, self.extent.bytes);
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
    /// For a worker's heap, the server's own on that device, whose counters include this one.
    parent: Option<Arc<Heap>>,
}

impl Heap {
    pub fn new(location: Location, source: Arc<dyn Memory>, domain: Arc<Domain>) -> Arc<Self> {
        Arc::new(Self { location, source, domain, parent: None })
    }

    /// The same memory, reached through a worker.
    pub fn through(self: &Arc<Self>, source: Arc<dyn Memory>) -> Arc<Self> {
        let (location, domain) = (self.location, self.domain.clone());
        Arc::new(Self { location, source, domain, parent: Some(self.clone()) })
    }

    fn root(&self) -> *const Self {
        self.parent.as_deref().unwrap_or(self)
    }

    pub fn memory(&self) -> &dyn Memory {
        &*self.source
    }

    pub fn domain(&self) -> &Arc<Domain> {
        &self.domain
    }

    pub fn counters(&self, owner: Option<&str>) -> Counters {
        let counts = |pool: &&Arc<Pool>| {
            pool.heap.root() == self.root() && owner.is_none_or(|owner| pool.owner == owner)
        };
        self.domain.pools().iter().filter(counts).map(|pool| pool.counters()).sum()
    }

    /// Gets a block, and whether it is zeroed. Every cache in the domain gives way before this fails.
    pub(super) fn allocate(&self, extent: Extent) -> Result<(Block, bool)> {
        let attempt = || match extent.image {
            None => self.source.allocate(extent.bytes),
            Some(shape) => self.source.allocate_image(shape, extent.bytes),
        };
        let mut reserved = attempt()?;
        if reserved.is_none() {
            self.domain.pools().iter().for_each(|pool| pool.collect());
            reserved = attempt()?;
        }
        let Some(reserved) = reserved else {
            let requested_bytes = extent.bytes;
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
        let block = Block { source: self.source.clone(), memory: reserved.memory, extent };
        Ok((block, reserved.is_zeroed))
    }
}
