//! One kind of memory of one device, and the blocks that come from its driver. When it runs short,
//! every cache on the same hardware gives way before a request is refused.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::holdings::Holdings;
use super::owner::Pools;
use super::{Counters, Owner, Pool};
use crate::backend::Memory;
use crate::contained::Contained;
use crate::error::{Error, Reason, Result, error};
use crate::image::ImageShape;
use crate::shared_memory::SharedMemory;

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
    /// It is a client's memory, and must serve no other allocation.
    pub is_imported: bool,
}

impl Drop for Block {
    fn drop(&mut self) {
        match self.is_imported {
            true => self.source.detach(self.memory, self.extent.bytes),
            false => self.source.release(self.memory, self.extent.bytes),
        }
    }
}

/// The pools that compete for one physical memory: a card's through any backend, or the host's.
#[derive(Default)]
pub(crate) struct PhysicalMemory {
    pub(super) pools: Pools,
    /// Set for good by the first reservation. Until then allocations need not look for any.
    has_reservations: AtomicBool,
}

/// One location of one device, shared by the pools of its contexts.
pub(crate) struct Heap {
    pub location: Location,
    source: Arc<dyn Memory>,
    physical: Arc<PhysicalMemory>,
    /// For a worker's heap, the server's own on that device, whose counters include this one.
    parent: Option<Arc<Heap>>,
}

impl Heap {
    pub fn new(
        location: Location,
        source: Arc<dyn Memory>,
        physical: Arc<PhysicalMemory>,
    ) -> Arc<Self> {
        Arc::new(Self { location, source: Arc::new(Contained(source)), physical, parent: None })
    }

    /// The same memory, reached through a worker.
    pub fn through(self: &Arc<Self>, source: Arc<dyn Memory>) -> Arc<Self> {
        let source = Arc::new(Contained(source));
        let physical = self.physical.clone();
        Arc::new(Self { location: self.location, source, physical, parent: Some(self.clone()) })
    }

    fn root(&self) -> *const Self {
        self.parent.as_deref().unwrap_or(self)
    }

    pub fn memory(&self) -> &dyn Memory {
        &*self.source
    }

    pub fn physical(&self) -> &Arc<PhysicalMemory> {
        &self.physical
    }

    pub fn counters(&self, owner: Option<&Arc<Owner>>) -> Counters {
        let counts = |pool: &&Arc<Pool>| {
            pool.heap.root() == self.root()
                && owner.is_none_or(|owner| Arc::ptr_eq(&pool.owner, owner))
        };
        self.physical.pools.all().iter().filter(counts).map(|pool| pool.holdings().counters()).sum()
    }

    fn holdings(&self) -> Vec<Holdings> {
        self.physical.pools.all().iter().map(|pool| pool.holdings()).collect()
    }

    /// What the driver shows as free, but reservations keep.
    pub fn promised(&self) -> u64 {
        self.holdings().iter().map(Holdings::promised).sum()
    }

    fn free_bytes(&self, all: &[Holdings]) -> Result<u64> {
        let counted = || all.iter().map(|held| held.counters().alloc_bytes + held.worker).sum();
        let estimate = || self.source.total_bytes().saturating_sub(counted());
        Ok(self.source.free_bytes()?.unwrap_or_else(estimate))
    }

    /// Whether a pool may have what it has `asked` for without breaking a reservation. A pool counts
    /// its own request first, so of two that race, at least one sees the other. A request that is bound to
    /// fail holds nobody up.
    fn keeps_promises(&self, asked: u64) -> Result<bool> {
        if asked == 0 || !self.physical.has_reservations.load(SeqCst) {
            return Ok(true);
        }
        let all = self.holdings();
        if all.iter().all(|holdings| holdings.reserved == 0 && holdings.reserving == 0) {
            return Ok(true);
        }
        let room = self.free_bytes(&all)?.saturating_sub(all.iter().map(Holdings::promised).sum());
        let rivals = all.iter().map(Holdings::asked).filter(|&asked| asked <= room);
        Ok(asked <= room && rivals.sum::<u64>() <= room)
    }

    /// Empties every cache on the same physical memory, and returns whether any held something. May block.
    pub fn release_caches(&self) -> bool {
        let mut has_released = false;
        for pool in self.physical.pools.all() {
            has_released |= pool.holdings().cached.bytes > 0;
            pool.collect();
        }
        has_released
    }

    /// If an attempt finds no room, makes another once every cache on the same physical memory has given way.
    pub fn under_pressure<T>(
        &self,
        mut attempt: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        match attempt() {
            Ok(None) | Err(Error { reason: Reason::OutOfMemory, .. }) => {
                self.release_caches();
                attempt()
            }
            outcome => outcome,
        }
    }

    /// Whether a reservation that a pool has just asked for can stand.
    pub(super) fn can_promise(&self, asked: u64) -> Result<bool> {
        self.physical.has_reservations.store(true, SeqCst);
        // One that waits asks again and again, and must not empty every cache each time.
        let all = self.holdings();
        let at_best =
            all.iter().map(|held| held.cached.bytes).sum::<u64>() + self.free_bytes(&all)?;
        let promised = all.iter().map(|held| held.reserved.saturating_sub(held.live.bytes)).sum();
        if asked > at_best.saturating_sub(promised) {
            return Ok(false);
        }
        Ok(self.under_pressure(|| Ok(self.keeps_promises(asked)?.then_some(())))?.is_some())
    }

    /// Gets a block, and whether it is zeroed.
    pub(super) fn allocate(
        &self,
        extent: Extent,
        imported: Option<&SharedMemory>,
        asked: impl Fn() -> u64,
    ) -> Result<(Block, bool)> {
        let reserved = self.under_pressure(|| match (extent.image, imported) {
            _ if !self.keeps_promises(asked())? => Ok(None),
            (None, None) => self.source.allocate(extent.bytes),
            (None, Some(mapping)) => self.source.attach(mapping, extent.bytes),
            (Some(shape), _) => self.source.allocate_image(shape, extent.bytes),
        });
        let requested_bytes = extent.bytes;
        let reserved = reserved.map_err(|cause| match cause.reason {
            Reason::OutOfMemory => error!(
                OutOfMemory,
                "cannot allocate {requested_bytes} bytes: {cause}", requested_bytes
            ),
            _ => cause,
        })?;
        let Some(reserved) = reserved else {
            return Err(match self.source.free_bytes()? {
                Some(free_bytes)
                    if free_bytes >= requested_bytes && !self.keeps_promises(asked())? =>
                {
                    error!(
                        OutOfMemory,
                        "cannot allocate {requested_bytes} bytes: {free_bytes} are free, but other contexts have reserved them",
                        requested_bytes,
                        free_bytes
                    )
                }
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
        let block = Block {
            source: self.source.clone(),
            memory: reserved.memory,
            extent,
            is_imported: imported.is_some(),
        };
        Ok((block, reserved.is_zeroed))
    }
}
