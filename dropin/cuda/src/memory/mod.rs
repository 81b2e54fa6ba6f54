//! Device and pinned memory, and what any address in the program is.

pub mod allocate;
pub mod copy;
pub mod fill;
pub mod pinned;
pub mod pool;

use std::collections::BTreeMap;

use parking_lot::RwLock;

use crate::device::Device;
use crate::host::Pointer;
use crate::status::{Result, Status};

/// By their first address.
static REGIONS: RwLock<BTreeMap<u64, Region>> = RwLock::new(BTreeMap::new());

/// What one allocation, one registration or one variable covers.
#[derive(Clone, Copy)]
pub struct Region {
    pub start: u64,
    pub bytes: u64,
    pub kind: Kind,
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// It lies in a block, unless it is a module's variable.
    Device(&'static Device, Option<Block>),
    /// Memory of the program's, with the flags that it was pinned with.
    Pinned { flags: u32, is_owned: bool },
}

/// One of the context's buffers.
#[derive(Clone, Copy, PartialEq)]
pub struct Block {
    pub buffer: u64,
    pub start: u64,
    pub bytes: u64,
}

impl Region {
    pub fn device(&self) -> Option<&'static Device> {
        match self.kind {
            Kind::Device(device, _) => Some(device),
            Kind::Pinned { .. } => None,
        }
    }

    /// Whether it has all of these bytes, which start within it.
    pub fn covers(&self, start: Pointer, bytes: u64) -> bool {
        bytes <= self.start + self.bytes - start.0
    }
}

pub fn find(address: Pointer) -> Option<Region> {
    let before = REGIONS.read().range(..=address.0).next_back().map(|(_, &region)| region);
    before.filter(|region| address.0 - region.start < region.bytes)
}

pub fn is_on_device(address: Pointer) -> bool {
    crate::device::is_device_range(address.0)
        || find(address).is_some_and(|found| found.device().is_some())
}

/// Fails if it overlaps one that is known.
pub fn add(region: Region) -> Result {
    let mut regions = REGIONS.write();
    let last = regions.range(..region.start + region.bytes).next_back();
    if last.is_some_and(|(_, other)| other.start + other.bytes > region.start) {
        return Err(Status::ALREADY_REGISTERED);
    }
    regions.insert(region.start, region);
    Ok(())
}

/// Takes the region that starts at an address, if it is of the wanted kind.
pub fn take(start: Pointer, is_wanted: impl FnOnce(&Kind) -> bool) -> Option<Region> {
    let mut regions = REGIONS.write();
    regions.get(&start.0).filter(|region| is_wanted(&region.kind))?;
    regions.remove(&start.0)
}

/// For a device whose context has ended.
pub fn forget_all(device: &Device) {
    REGIONS.write().retain(|_, region| region.device() != Some(device));
}

fn forget_pinned(start: u64, bytes: u64) {
    let is_elsewhere =
        |region: &Region| region.start >= start + bytes || region.start + region.bytes <= start;
    REGIONS.write().retain(|_, region| region.device().is_some() || is_elsewhere(region));
}
