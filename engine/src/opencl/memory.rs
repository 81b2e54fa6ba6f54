//! An OpenCL device's buffers and images, and the host memory that its driver pins.

use std::collections::HashMap;
use std::ptr;
use std::sync::Arc;

use opencl3::command_queue::finish;
use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE};
use opencl3::types::CL_BLOCKING;
use parking_lot::Mutex;

use super::image;
use super::raw::{Checked, Handle, Owned, Status, enqueue};
use super::session::LazySession;
use crate::address::{address, pointer};
use crate::backend::{FreeMemory, Memory, Pinner, Reserved};
use crate::description::{Description, DeviceKind};
use crate::error::Result;
use crate::image::{ImageFormat, ImageShape};
use crate::memory::Budget;
use crate::task::{ImageTask, Pixels, to_usize};

pub(super) struct OpenClMemory {
    session: Arc<LazySession>,
    budget: Arc<Budget>,
    largest: u64,
    /// A GPU's budget cannot see what other processes hold.
    knows_free_bytes: bool,
    /// Queues for work outside any lane, one for each caller at a time.
    idle_queues: Mutex<Vec<Owned>>,
    /// By handle or, for pinned memory, by the address where it is mapped.
    buffers: Mutex<HashMap<u64, Owned>>,
}

impl OpenClMemory {
    pub fn new(session: Arc<LazySession>, budget: Arc<Budget>, description: &Description) -> Self {
        let largest =
            description.number("max_mem_alloc_size").unwrap_or(u64::MAX).min(budget.total());
        Self {
            session,
            budget,
            largest,
            knows_free_bytes: description.kind == DeviceKind::Cpu,
            idle_queues: Mutex::default(),
            buffers: Mutex::default(),
        }
    }

    fn with_queue<T>(&self, work: impl FnOnce(Handle) -> T) -> Result<T> {
        let idle = self.idle_queues.lock().pop();
        let queue = idle.map_or_else(|| self.session.queue(0), Ok)?;
        let outcome = work(queue.raw);
        self.idle_queues.lock().push(queue);
        Ok(outcome)
    }

    /// Keeps a new buffer or image under the key that `prepare` returns.
    fn keep(
        &self,
        buffer: Owned,
        prepare: impl FnOnce(Handle, Handle) -> Status<u64>,
    ) -> Result<Option<u64>> {
        let prepared = self.with_queue(|queue| prepare(queue, buffer.raw))?;
        let key = self.session.acquired(prepared, "preparing a buffer")?;
        self.buffers.lock().insert(key, buffer);
        Ok(Some(key))
    }
}

impl Memory for OpenClMemory {
    fn total_bytes(&self) -> u64 {
        self.budget.total()
    }

    fn largest_allocation(&self) -> u64 {
        self.largest
    }

    fn free_bytes(&self) -> Result<FreeMemory> {
        Ok(self.knows_free_bytes.then(|| self.budget.free()))
    }

    fn allocate(&self, bytes: u64) -> Result<Option<Reserved>> {
        // Zeroing now makes a lazy driver commit the memory, so it cannot run out at a launch.
        let zero = |queue, buffer| {
            let zeros = [0u8; 16];
            let width = if bytes.is_multiple_of(16) { 16 } else { 1 };
            // SAFETY: the range is the whole new buffer, and the driver copies the pattern.
            unsafe {
                enqueue!(enqueue_fill_buffer(
                    queue,
                    buffer,
                    zeros.as_ptr().cast(),
                    width,
                    0,
                    to_usize(bytes)
                ))?
            };
            finish(queue).map(|()| address(buffer))
        };
        let memory = self
            .budget
            .spend(bytes, || self.keep(self.session.buffer(CL_MEM_READ_WRITE, bytes)?, zero))?;
        Ok(memory.map(|memory| Reserved { memory, is_zeroed: true }))
    }

    fn release(&self, memory: u64, bytes: u64) {
        let buffer = self.buffers.lock().remove(&memory);
        drop(buffer);
        self.budget.refund(bytes);
    }

    fn write(&self, memory: u64, offset: u64, data: &[u8]) -> Result<()> {
        let buffer = pointer(memory);
        let offset = to_usize(offset);
        let write = |queue| {
            // SAFETY: the range is inside a live buffer, and the call blocks while it reads `data`.
            unsafe {
                enqueue!(enqueue_write_buffer(
                    queue,
                    buffer,
                    CL_BLOCKING,
                    offset,
                    data.len(),
                    data.as_ptr().cast()
                ))?
            };
            // Blocking promises only that `data` may be reused, not that other queues see it.
            finish(queue)
        };
        self.with_queue(write)?.checked("clEnqueueWriteBuffer")
    }

    fn read(&self, memory: u64, offset: u64, bytes: usize) -> Result<Vec<u8>> {
        let buffer = pointer(memory);
        let offset = to_usize(offset);
        let mut data = vec![0u8; bytes];
        // SAFETY: the range is inside a live buffer, and the call blocks while it fills `data`.
        let read = |queue| unsafe {
            enqueue!(enqueue_read_buffer(
                queue,
                buffer,
                CL_BLOCKING,
                offset,
                bytes,
                data.as_mut_ptr().cast()
            ))
        };
        self.with_queue(read)?.checked("clEnqueueReadBuffer")?;
        Ok(data)
    }

    fn probe(&self) -> Result<()> {
        self.session.probe()
    }

    fn image_formats(&self) -> Result<Vec<ImageFormat>> {
        Ok(image::formats(&*self.session.context()?))
    }

    fn allocate_image(&self, shape: ImageShape, bytes: u64) -> Result<Option<Reserved>> {
        let context = self.session.context()?;
        let zero = |queue, created| {
            let memory = [address(created)];
            // SAFETY: the pixels are the whole new image.
            unsafe { image::run(&context, queue, &memory, &ImageTask::clear(shape))? };
            finish(queue).map(|()| address(created))
        };
        let memory = self.budget.spend(bytes, || {
            // SAFETY: no buffer is given.
            let created = unsafe { image::create(&context, shape, ptr::null_mut()) };
            self.keep(self.session.acquired(created, "clCreateImage")?, zero)
        })?;
        Ok(memory.map(|memory| Reserved { memory, is_zeroed: true }))
    }

    fn read_image(&self, memory: u64, pixels: Pixels) -> Result<Vec<u8>> {
        // SAFETY: the pixels are inside a live image.
        let read = |queue| unsafe { image::read(queue, memory, pixels) };
        self.with_queue(read)?.checked("clEnqueueReadImage")
    }
}

/// OpenCL pins memory by way of a host buffer that stays mapped.
impl Pinner for OpenClMemory {
    fn allocate(&self, bytes: u64) -> Result<Option<u64>> {
        if bytes > self.largest {
            return Ok(None);
        }
        self.keep(
            self.session.buffer(CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes)?,
            |queue, buffer| {
                let mut mapped = ptr::null_mut();
                let access = CL_MAP_READ | CL_MAP_WRITE;
                // SAFETY: the range is the whole new buffer.
                unsafe {
                    enqueue!(enqueue_map_buffer(
                        queue,
                        buffer,
                        CL_BLOCKING,
                        access,
                        0,
                        to_usize(bytes),
                        &mut mapped
                    ))?
                };
                Ok(address(mapped))
            },
        )
    }

    fn release(&self, memory: u64) {
        let Some(buffer) = self.buffers.lock().remove(&memory) else { return };
        let unmap = |queue| {
            // SAFETY: `allocate` mapped the buffer at this address, and nothing uses it now.
            unsafe { enqueue!(enqueue_unmap_mem_object(queue, buffer.raw, pointer(memory))) }
                .and(finish(queue))
        };
        if let Err(error) =
            self.with_queue(unmap).and_then(|status| status.checked("clEnqueueUnmapMemObject"))
        {
            tracing::error!(%error, "pinned memory was not unmapped");
        }
    }
}
