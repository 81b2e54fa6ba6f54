//! Ownership of a buffer, whatever its type.

use std::sync::Arc;

use remgpu_proto::v1;

use super::cache::Block;
use super::context::Context;
use super::handle::Handle;

/// A buffer on the server, freed when this is dropped. [`Context::allocate`] makes one.
pub struct Buffer {
    /// Dropped first: the free must be queued before an allocation can count on the block.
    handle: Handle,
    /// `None` for memory that does not return to this context's cache.
    block: Option<Arc<Block>>,
}

impl Buffer {
    pub(super) fn new(context: &Context, block: Option<Arc<Block>>) -> Self {
        let free = |buffer| v1::FreeRequest { buffer, ..Default::default() }.into();
        Self { handle: Handle::new(context, free), block }
    }

    /// A handle for `AttachBuffer` or a job's input to fill.
    pub fn unallocated(context: &Context) -> Self {
        Self::new(context, None)
    }

    /// A handle for `CreateView` to fill with some of this buffer's memory.
    #[must_use]
    pub fn alias(&self) -> Self {
        Self::new(&self.context(), self.block.clone())
    }

    /// What requests take.
    pub fn handle(&self) -> u64 {
        self.handle.number()
    }

    /// Its context's default queue.
    pub fn context(&self) -> Context {
        self.handle.context()
    }

    /// Whether it is of this context, in whatever queue.
    pub fn belongs_to(&self, context: &Context) -> bool {
        self.handle.belongs_to(context)
    }

    /// Says that its memory will outlive it, as when it is locked, published or used by a graph. No
    /// later allocation then counts on finding that memory in the cache.
    pub fn keep_out_of_cache(&self) {
        if let Some(block) = &self.block {
            block.set_returns_to_cache(false);
        }
    }
}

impl std::fmt::Debug for Buffer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Buffer({:?})", self.handle)
    }
}
