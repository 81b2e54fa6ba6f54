//! The host's memory: the CPU device's own, and every device's pinned and plain host buffers.

use std::alloc::{self, Layout};
use std::sync::Arc;
use std::{ptr, slice};

use super::{address, pointer};
use crate::backend::{FreeMemory, Memory, Pinner, Reserved};
use crate::error::Result;
use crate::memory::Budget;
use crate::shared_memory::SharedMemory;
use crate::task::to_usize;

pub(crate) struct HostMemory {
    budget: Arc<Budget>,
    pinner: Option<Arc<dyn Pinner>>,
}

impl HostMemory {
    pub fn new(budget: Arc<Budget>, pinner: Option<Arc<dyn Pinner>>) -> Self {
        Self { budget, pinner }
    }
}

/// With no more alignment than this, large zeroed blocks come straight from the kernel, untouched.
fn layout(bytes: u64) -> Option<Layout> {
    Layout::from_size_align(to_usize(bytes), 16).ok().filter(|layout| layout.size() > 0)
}

impl Memory for HostMemory {
    fn is_host(&self) -> bool {
        true
    }

    fn total_bytes(&self) -> u64 {
        self.budget.total()
    }

    fn free_bytes(&self) -> Result<FreeMemory> {
        Ok(Some(self.budget.free()))
    }

    fn allocate(&self, bytes: u64) -> Result<Option<Reserved>> {
        self.budget.spend(bytes, || {
            let memory = match &self.pinner {
                Some(pinner) => pinner.allocate(bytes)?,
                // SAFETY: the layout is not empty.
                None => layout(bytes).map(|layout| address(unsafe { alloc::alloc_zeroed(layout) })),
            };
            Ok(memory
                .filter(|&memory| memory != 0)
                .map(|memory| Reserved { memory, is_zeroed: self.pinner.is_none() }))
        })
    }

    fn release(&self, memory: u64, bytes: u64) {
        if let Some(pinner) = &self.pinner {
            pinner.release(memory);
        } else if let Some(layout) = layout(bytes) {
            // SAFETY: `allocate` made this block with the same layout, and nothing uses it now.
            unsafe { alloc::dealloc(pointer(memory), layout) };
        }
        self.budget.refund(bytes);
    }

    fn attach(&self, mapping: &SharedMemory, bytes: u64) -> Result<Option<Reserved>> {
        self.budget.spend(bytes, || {
            let (memory, length) = mapping.extent();
            if let Some(pinner) = &self.pinner {
                pinner.register(memory, length);
            }
            // It holds nothing but what its own client put there.
            Ok(Some(Reserved { memory, is_zeroed: true }))
        })
    }

    fn detach(&self, memory: u64, bytes: u64) {
        if let Some(pinner) = &self.pinner {
            pinner.unregister(memory);
        }
        self.budget.refund(bytes);
    }

    fn write(&self, memory: u64, offset: u64, data: &[u8]) -> Result<()> {
        // SAFETY: the range is inside a live block, which `data` is not part of.
        unsafe { ptr::copy_nonoverlapping(data.as_ptr(), pointer(memory + offset), data.len()) };
        Ok(())
    }

    fn read(&self, memory: u64, offset: u64, bytes: usize) -> Result<Vec<u8>> {
        // SAFETY: the range is inside a live, initialised block.
        Ok(unsafe { slice::from_raw_parts(pointer::<u8>(memory + offset), bytes) }.to_vec())
    }
}
