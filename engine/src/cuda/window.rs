//! Device memory within a range of addresses that a guest's client has chosen.
//!
//! An unmodified program tells device memory from its own, and one device's from another's, by
//! address alone. Left to the driver, two workers would hand out the same addresses.

use std::collections::BTreeMap;
use std::mem;

use cudarc::driver::sys;
use parking_lot::Mutex;

use super::driver::Context;
use super::status::{cu, cu_status};
use crate::error::{Error, Reason, Result};
use crate::task::to_usize;

pub(super) struct Window {
    first: u64,
    end: u64,
    granule: u64,
    kind: sys::CUmemAllocationProp,
    /// The length of each allocation, by its address.
    taken: Mutex<BTreeMap<u64, u64>>,
}

impl Window {
    /// The driver takes `first` as a wish, and may choose another start.
    pub fn reserve(context: Context, first: u64, bytes: u64) -> Result<Self> {
        context.enter()?;
        // SAFETY: zero is a valid value of each of its fields.
        let mut kind: sys::CUmemAllocationProp = unsafe { mem::zeroed() };
        kind.type_ = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
        kind.location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
        kind.location.id = context.device;
        let least = sys::CUmemAllocationGranularity_flags::CU_MEM_ALLOC_GRANULARITY_MINIMUM;
        let mut granule = 0;
        let mut reserved = 0;
        // SAFETY: the pointers are to locals.
        unsafe {
            cu!(cuMemGetAllocationGranularity(&mut granule, &kind, least))?;
            cu!(cuMemAddressReserve(&mut reserved, to_usize(bytes), 0, first, 0))?;
        }
        let granule = granule as u64;
        Ok(Self { first: reserved, end: reserved + bytes, granule, kind, taken: Mutex::default() })
    }

    /// `None` means out of memory, or of addresses.
    pub fn allocate(&self, bytes: u64) -> Result<Option<u64>> {
        let bytes = bytes.max(1).next_multiple_of(self.granule);
        let mut taken = self.taken.lock();
        let Some(address) = self.first_gap(&taken, bytes) else { return Ok(None) };
        match self.map(address, to_usize(bytes)) {
            Err(Error { reason: Reason::OutOfMemory, .. }) => return Ok(None),
            mapped => mapped?,
        }
        taken.insert(address, bytes);
        Ok(Some(address))
    }

    /// `None` for memory from elsewhere.
    pub fn release(&self, address: u64) -> Option<Result<()>> {
        let mut taken = self.taken.lock();
        let bytes = taken.remove(&address)?;
        // SAFETY: `map` mapped just this. Work that still uses it faults, in this worker alone.
        Some(unsafe { cu!(cuMemUnmap(address, to_usize(bytes))) })
    }

    fn first_gap(&self, taken: &BTreeMap<u64, u64>, bytes: u64) -> Option<u64> {
        let mut start = self.first;
        for (&address, &length) in taken {
            if address - start >= bytes {
                break;
            }
            start = address + length;
        }
        (self.end - start >= bytes).then_some(start)
    }

    fn map(&self, address: u64, bytes: usize) -> Result<()> {
        let flags = sys::CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
        let access = sys::CUmemAccessDesc { location: self.kind.location, flags };
        let mut physical = 0;
        // SAFETY: the pointers are to locals and fields, and nothing is mapped in that range.
        unsafe {
            cu!(cuMemCreate(&mut physical, bytes, &self.kind, 0))?;
            let mapped = cu!(cuMemMap(address, bytes, 0, physical, 0));
            // From here on the mapping alone keeps the memory.
            cu_status!(cuMemRelease(physical));
            mapped?;
            cu!(cuMemSetAccess(address, bytes, &access, 1)).inspect_err(|_| {
                cu_status!(cuMemUnmap(address, bytes));
            })
        }
    }
}
