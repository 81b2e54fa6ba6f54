//! Device memory from the driver's stream-ordered pool: plain `cuMemFree` stalls the whole card.

use std::ptr;
use std::sync::OnceLock;

use cudarc::driver::sys::{self, CUdevice_attribute, CUmemPool_attribute, CUresult};

use super::driver::{Context, RawStream};
use super::status::{cu, cu_status};
use super::window::Window;
use crate::error::Result;
use crate::task::to_usize;

/// Stays mapped, so that a new context's first buffers need no page tables.
const WARM_BYTES: u64 = 64 << 20;

pub(super) struct Allocator {
    context: Context,
    /// Orders allocations and releases, and carries no other work.
    stream: RawStream,
    /// `None` on cards without pools, such as some virtual ones.
    pool: Option<sys::CUmemoryPool>,
    /// Takes the pool's place in a worker whose client has chosen its addresses.
    window: OnceLock<Window>,
}

// SAFETY: the driver lets any thread use a pool, and locks it internally.
unsafe impl Send for Allocator {}
// SAFETY: as above.
unsafe impl Sync for Allocator {}

impl Allocator {
    pub fn new(context: Context) -> Result<Self> {
        let stream = RawStream::new(context)?;
        let mut allocator = Self { context, stream, pool: None, window: OnceLock::new() };
        if context.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0 {
            // Otherwise any stream's synchronisation may unmap memory. Only `trim` should.
            let mut threshold = u64::MAX;
            let mut pool = ptr::null_mut();
            let attribute = CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
            // SAFETY: the pointers are to locals, and this attribute is a u64.
            unsafe {
                cu!(cuDeviceGetDefaultMemPool(&mut pool, context.device))?;
                cu!(cuMemPoolSetAttribute(pool, attribute, (&raw mut threshold).cast()))?;
            }
            allocator.pool = Some(pool);
            if let Some(memory) = allocator.allocate(WARM_BYTES)? {
                allocator.release(memory)?;
            }
        }
        Ok(allocator)
    }

    /// Puts later allocations in a range of addresses, if the driver can. The first range stands.
    pub fn place(&self, first: u64, bytes: u64) -> Result<()> {
        if self.window.get().is_none() {
            let _ = self.window.set(Window::reserve(self.context, first, bytes)?);
        }
        Ok(())
    }

    pub fn allocate(&self, bytes: u64) -> Result<Option<u64>> {
        self.context.enter()?;
        if let Some(window) = self.window.get() {
            return window.allocate(bytes);
        }
        let bytes = to_usize(bytes);
        let mut memory = 0;
        // SAFETY: the pointer is to a local.
        let status = unsafe {
            match self.pool {
                Some(pool) => {
                    cu_status!(cuMemAllocFromPoolAsync(&mut memory, bytes, pool, self.stream.raw))
                }
                None => cu_status!(cuMemAlloc_v2(&mut memory, bytes)),
            }
        };
        if status.is(CUresult::CUDA_ERROR_OUT_OF_MEMORY) {
            // A failed attempt can leave the pool holding all that it managed to map.
            return self.trim().map(|()| None);
        }
        status.checked("cuMemAlloc")?;
        self.stream.finish().map(|()| Some(memory))
    }

    pub fn release(&self, memory: u64) -> Result<()> {
        self.context.enter()?;
        if let Some(released) = self.window.get().and_then(|window| window.release(memory)) {
            return released;
        }
        // SAFETY: `allocate` returned this address, and no work uses it now.
        unsafe {
            match self.pool {
                Some(_) => cu!(cuMemFreeAsync(memory, self.stream.raw)),
                None => cu!(cuMemFree_v2(memory)),
            }
        }
    }

    pub fn trim(&self) -> Result<()> {
        let Some(pool) = self.pool else { return Ok(()) };
        self.context.enter()?;
        self.stream.finish()?;
        // SAFETY: the default pool lives as long as the device.
        unsafe { cu!(cuMemPoolTrimTo(pool, to_usize(WARM_BYTES))) }
    }

    /// What the driver has, and what the pool has mapped but not handed out.
    pub fn free_bytes(&self) -> Result<u64> {
        let (free, _) = self.context.memory()?;
        let reserved =
            self.pool_bytes(CUmemPool_attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)?;
        let used = self.pool_bytes(CUmemPool_attribute::CU_MEMPOOL_ATTR_USED_MEM_CURRENT)?;
        Ok(free + reserved.saturating_sub(used))
    }

    fn pool_bytes(&self, attribute: CUmemPool_attribute) -> Result<u64> {
        let mut bytes = 0u64;
        if let Some(pool) = self.pool {
            // SAFETY: the pointer is to a local, and the byte counts are u64.
            unsafe { cu!(cuMemPoolGetAttribute(pool, attribute, (&raw mut bytes).cast()))? };
        }
        Ok(bytes)
    }
}
