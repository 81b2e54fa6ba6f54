//! A card's memory, and the page-locked host memory that it copies at full speed.

use std::ptr;

use cudarc::driver::sys::{self, CUresult};

use super::allocator::Allocator;
use super::driver::Context;
use super::staging::Staging;
use super::status::{cu, cu_status};
use crate::address::{address, pointer};
use crate::backend::{FreeMemory, Memory, Pinner, Reserved};
use crate::error::Result;
use crate::shared_memory::SharedMemory;
use crate::task::to_usize;

pub(super) struct CudaMemory {
    total: u64,
    pub allocator: Allocator,
    staging: Staging,
}

impl CudaMemory {
    pub fn new(context: Context) -> Result<Self> {
        Ok(Self {
            total: context.memory()?.1,
            allocator: Allocator::new(context)?,
            staging: Staging::new(context)?,
        })
    }
}

fn log(outcome: Result<()>) {
    if let Err(error) = outcome {
        tracing::error!(%error, "memory was not returned to the driver");
    }
}

impl Memory for CudaMemory {
    fn total_bytes(&self) -> u64 {
        self.total
    }

    fn free_bytes(&self) -> Result<FreeMemory> {
        self.allocator.free_bytes().map(Some)
    }

    fn allocate(&self, bytes: u64) -> Result<Option<Reserved>> {
        Ok(self.allocator.allocate(bytes)?.map(|memory| Reserved { memory, is_zeroed: false }))
    }

    fn release(&self, memory: u64, _: u64) {
        log(self.allocator.release(memory));
    }

    fn trim(&self) {
        log(self.allocator.trim());
    }

    fn write(&self, memory: u64, offset: u64, data: &[u8]) -> Result<()> {
        self.staging.write(memory + offset, data)
    }

    fn read(&self, memory: u64, offset: u64, bytes: usize) -> Result<Vec<u8>> {
        let mut data = Vec::with_capacity(bytes);
        self.staging.read(memory + offset, bytes, |part| data.extend_from_slice(part))?;
        Ok(data)
    }

    fn read_into(&self, memory: u64, offset: u64, room: &mut [u8]) -> Result<()> {
        self.staging.read_into(memory + offset, room)
    }

    fn expect_copies_through(&self, memory: &SharedMemory) {
        self.staging.bypass_for(memory);
    }
}

impl Pinner for Context {
    fn allocate(&self, bytes: u64) -> Result<Option<u64>> {
        self.enter()?;
        let mut memory = ptr::null_mut();
        let flags = sys::CU_MEMHOSTALLOC_PORTABLE;
        // SAFETY: the pointer is to a local.
        let status = unsafe { cu_status!(cuMemHostAlloc(&mut memory, to_usize(bytes), flags)) };
        // The second is how the driver passes on that the process may map or open no more.
        if status.is(CUresult::CUDA_ERROR_OUT_OF_MEMORY)
            || status.is(CUresult::CUDA_ERROR_OPERATING_SYSTEM)
        {
            return Ok(None);
        }
        status.checked("cuMemHostAlloc").map(|()| Some(address(memory)))
    }

    fn release(&self, memory: u64) {
        // SAFETY: `allocate` returned this address, and no work uses it now.
        log(self.enter().and_then(|()| unsafe { cu!(cuMemFreeHost(pointer(memory))) }));
    }

    fn register(&self, address: u64, bytes: u64) {
        // SAFETY: the memory stays mapped until `unregister` has returned.
        let registered = self.enter().and_then(|()| unsafe {
            cu!(cuMemHostRegister_v2(
                pointer(address),
                to_usize(bytes),
                sys::CU_MEMHOSTREGISTER_PORTABLE
            ))
        });
        if let Err(error) = registered {
            tracing::warn!(%error, "shared memory is not page-locked, so its copies will be slow");
        }
    }

    fn unregister(&self, address: u64) {
        // SAFETY: no work uses the memory now. The driver refuses an address that it never took.
        let _ = self.enter().and_then(|()| unsafe { cu!(cuMemHostUnregister(pointer(address))) });
    }
}
