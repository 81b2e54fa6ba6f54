//! One kind of memory of one device, and the blocks that come from its driver. When it runs short,
//! every cache on the same hardware gives way before a request is refused.

use std::sync::Arc;

use super::{Counters, Owner, PhysicalMemory, Pool};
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

impl Block {
    /// Copies some of its bytes to the same place in another. Blocks.
    pub fn copy_part(&self, to: &Self, offset: u64, bytes: usize) -> Result<()> {
        assert!(offset + bytes as u64 <= self.extent.bytes.min(to.extent.bytes));
        to.source.write(to.memory, offset, &self.source.read(self.memory, offset, bytes)?)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        match self.is_imported {
            true => self.source.detach(self.memory, self.extent.bytes),
            false => self.source.release(self.memory, self.extent.bytes),
        }
    }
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

    /// Gets a block, and whether it is zeroed.
    pub(super) fn allocate(
        &self,
        extent: Extent,
        imported: Option<&SharedMemory>,
        asked: impl Fn() -> u64,
    ) -> Result<(Block, bool)> {
        let reserved = self.with_room(extent.bytes, || match (extent.image, imported) {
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
            // A driver may not tell what is free, but a cap that is in the way does.
            let under_cap = Some(self.room_under_cap()).filter(|&room| room < requested_bytes);
            return Err(match self.served_memory()?.0.or(under_cap) {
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
