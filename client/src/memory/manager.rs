//! The memory manager: counters, the cache and locks.

use remgpu_proto::v1;

use crate::{Buffer, Context, Element, Error, Location, Result};

impl Context {
    /// The counters of device memory, once the queue's work has finished.
    pub async fn memory_info(&self) -> Result<v1::GetMemoryInfoResponse> {
        self.memory_info_in(Location::Device).await
    }

    /// The counters of one location, once the queue's work has finished.
    pub async fn memory_info_in(&self, location: Location) -> Result<v1::GetMemoryInfoResponse> {
        self.call(v1::GetMemoryInfoRequest { location: location.into(), ..Default::default() })
            .await
    }

    /// The context's buffer table, once the queue's work has finished.
    pub async fn memory_report(&self) -> Result<v1::GetMemoryReportResponse> {
        self.synchronize().await?;
        self.raw.client().report_on(self.raw.id()).await
    }

    /// Rounds later allocations up to a multiple of `bytes`. [`Context::memory_info`] reads it.
    pub async fn set_step_size(&self, bytes: u64) -> Result<()> {
        self.raw.set_step_size(bytes).await
    }

    /// Gives the context's cache of freed memory back to the driver.
    pub async fn free_cache(&self) -> Result<()> {
        self.raw.free_cache().await
    }

    /// What the server knows of a buffer: its location, its rounded size, whether it is locked.
    pub async fn describe<T: Element>(&self, buffer: &Buffer<T>) -> Result<v1::Buffer> {
        let request = v1::GetBufferRequest { buffer: buffer.handle(), ..Default::default() };
        self.call(request).await?.buffer.ok_or_else(Error::malformed_reply)
    }

    /// Keeps a buffer's memory out of the cache, even once it is dropped, until
    /// [`Context::unlock`]. A lock is a flag, not a count, and its aliases share it.
    pub async fn lock<T: Element>(&self, buffer: &Buffer<T>) -> Result<v1::Buffer> {
        self.send_lock(buffer).await?.buffer.ok_or_else(Error::malformed_reply)
    }

    /// Locks a buffer, and returns the address at which kernels see it. Only device memory in an
    /// isolated CUDA context has one.
    pub async fn device_address<T: Element>(&self, buffer: &Buffer<T>) -> Result<Option<u64>> {
        Ok(self.send_lock(buffer).await?.device_address)
    }

    async fn send_lock<T: Element>(&self, buffer: &Buffer<T>) -> Result<v1::LockBufferResponse> {
        buffer.raw().keep_out_of_cache();
        self.call(v1::LockBufferRequest { buffer: buffer.handle(), ..Default::default() }).await
    }

    /// Ends a lock. It takes [`Buffer::handle`], since the buffer may have been dropped.
    pub async fn unlock(&self, handle: u64) -> Result<()> {
        self.call(v1::UnlockBufferRequest { buffer: handle, ..Default::default() }).await.map(drop)
    }

    /// Whether a buffer's memory is locked.
    pub async fn is_locked<T: Element>(&self, buffer: &Buffer<T>) -> Result<bool> {
        Ok(self.describe(buffer).await?.locked())
    }
}
