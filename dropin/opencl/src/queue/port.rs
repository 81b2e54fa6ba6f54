//! Where a queue's commands go.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use remgpu_client::proto::v1::{self, command::Kind};
use remgpu_client::proto::wire::MAX_INLINE_BYTES;
use remgpu_client::{Blocking, raw};

use crate::failure::Result;

pub struct Port {
    /// The queue on the server.
    pub gpu: raw::Context,
    /// Its device's, in the context.
    pub place: usize,
    /// The context's, if that has several devices.
    pub migration: Option<Arc<Mutex<()>>>,
    scratch: OnceLock<raw::Buffer>,
}

impl Port {
    pub fn new(gpu: raw::Context, place: usize, migration: Option<Arc<Mutex<()>>>) -> Self {
        Self { gpu, place, migration, scratch: OnceLock::new() }
    }

    pub fn send(&self, request: impl Into<Kind>) -> Result<()> {
        Ok(self.gpu.send(request).wait()?)
    }

    /// A buffer with room for one command's data. The queue's order keeps its uses apart.
    pub fn scratch(&self) -> Result<u64> {
        if let Some(scratch) = self.scratch.get() {
            return Ok(scratch.handle());
        }
        let request = v1::AllocateRequest {
            r#type: v1::DataType::Uint8.into(),
            shape: vec![MAX_INLINE_BYTES as u64],
            ..Default::default()
        };
        let scratch = self.gpu.allocate(request, &[]).wait()?;
        Ok(self.scratch.get_or_init(|| scratch).handle())
    }
}
