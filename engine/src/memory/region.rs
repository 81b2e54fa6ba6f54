//! Moves bytes to and from an allocation, outside any lane.

use super::Use;
use crate::backend::STAGING_BYTES;
use crate::error::{Result, error};
use crate::task::to_usize;

/// A checked range, for moving bytes outside any lane. The caller orders that against other work.
#[derive(Clone)]
pub struct Region {
    pub(crate) held: Use,
    pub(crate) start: u64,
    size: u64,
}

impl Region {
    /// `size` bytes of an allocation, from byte `start`. Panics if they pass its end.
    pub(crate) fn within(held: Use, start: u64, size: u64) -> Self {
        assert!(start.checked_add(size).is_some_and(|end| end <= held.allocation.size()));
        Self { held, start, size }
    }

    /// Its length in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Refuses bytes that are not all inside the region.
    pub fn check(&self, offset_bytes: u64, size_bytes: u64) -> Result<()> {
        let length = self.size;
        match offset_bytes.checked_add(size_bytes) {
            Some(end) if end <= length => Ok(()),
            _ => Err(error!(
                OutOfBounds,
                "{size_bytes} bytes from byte {offset_bytes} pass the end of a {length}-byte range",
                offset_bytes,
                size_bytes,
                length,
            )),
        }
    }

    /// Stores bytes, and blocks until they are on the device.
    pub fn write(&self, offset: u64, data: &[u8]) -> Result<()> {
        self.check(offset, data.len() as u64)?;
        let memory = self.held.allocation.memory(None)?;
        if data.is_empty() {
            return Ok(());
        }
        self.held.allocation.heap.memory().write(memory, self.start + offset, data)
    }

    /// Hands all its bytes to `store`, a part at a time, with each part's offset. Blocks.
    pub fn copy_to(&self, mut store: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<()> {
        (0..self.size).step_by(STAGING_BYTES).try_for_each(|done| {
            store(done, &self.read(done, to_usize(self.size - done).min(STAGING_BYTES))?)
        })
    }

    /// Fetches bytes, and blocks until it has them.
    pub fn read(&self, offset: u64, bytes: usize) -> Result<Vec<u8>> {
        self.check(offset, bytes as u64)?;
        let memory = self.held.allocation.memory(None)?;
        if bytes == 0 {
            return Ok(Vec::new());
        }
        self.held.allocation.heap.memory().read(memory, self.start + offset, bytes)
    }
}
