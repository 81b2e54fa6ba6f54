use std::sync::Arc;

use remgpu_proto::v1::command;

use crate::Context;
use crate::context::Shared;

/// A handle that is released on drop. It is made before the server has it, so that a cancelled
/// call leaves nothing behind.
pub(crate) struct Owned {
    pub handle: u64,
    shared: Arc<Shared>,
    release: fn(u64) -> command::Kind,
}

impl Owned {
    pub fn new(context: &Context, release: fn(u64) -> command::Kind) -> Self {
        Self { handle: context.new_handle(), shared: context.shared.clone(), release }
    }

    /// Its context's default queue.
    pub fn context(&self) -> Context {
        Context::of(self.shared.clone())
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        self.shared.pipeline.release(0, (self.release)(self.handle));
    }
}

impl std::fmt::Debug for Owned {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "handle {}", self.handle)
    }
}
