//! Memory that a client shares with a server on the same host.

use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

use super::copy;
use crate::{Buffer, Context, Element, Error, Result, View, ViewMut, raw};

/// A slice that the server's device copies to and from directly. It counts as pinned memory.
pub struct SharedMemory<T> {
    /// Absent while the server may be writing it.
    mapping: Option<MmapMut>,
    buffer: Buffer<T>,
}

impl<T: Element> Deref for SharedMemory<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.mapping.as_ref().map_or(&[], |mapping| bytemuck::cast_slice(mapping))
    }
}

impl<T: Element> DerefMut for SharedMemory<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        self.mapping.as_mut().map_or(&mut [], |mapping| bytemuck::cast_slice_mut(mapping))
    }
}

impl<T: Element> std::fmt::Debug for SharedMemory<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("SharedMemory").field(&self.buffer).finish()
    }
}

impl Context {
    /// Zeros that this process and the server both map. It needs a `unix://` connection. Making it
    /// takes far longer than one copy through it, so keep it.
    pub async fn shared_memory<T: Element>(&self, len: usize) -> Result<SharedMemory<T>> {
        let raw::SharedMemory { mapping, buffer } =
            self.raw.shared_memory(T::DATA_TYPE, len).await?;
        let mapping = Some(mapping).filter(|_| len > 0);
        Ok(SharedMemory { mapping, buffer: Buffer::new(buffer, &[len]) })
    }

    /// Fills `to` from the elements of `from` that start at `offset`, and waits until that is done.
    pub async fn write_shared<'a, T: Element>(
        &self,
        to: impl Into<ViewMut<'a, T>>,
        from: &SharedMemory<T>,
        offset: usize,
    ) -> Result<()> {
        let to = to.into();
        self.call(copy(from.buffer.strided(offset, to.len(), 1), to, "")?).await.map(drop)
    }

    /// Stores `from` in `to`, starting at `offset`, and waits until that is done. If the future is
    /// dropped or the server is lost, the copy may still be running, so `to` is left empty for good.
    pub async fn read_shared<'a, T: Element>(
        &self,
        from: impl Into<View<'a, T>>,
        to: &mut SharedMemory<T>,
        offset: usize,
    ) -> Result<()> {
        let from = from.into();
        let request = copy(from, to.buffer.strided(offset, from.len(), 1).writable(), "")?;
        let mapping = to.mapping.take();
        let outcome = self.call(request).await;
        let was_refused = matches!(outcome, Err(Error::Rejected(_))) && self.raw.is_connected();
        if outcome.is_ok() || was_refused {
            to.mapping = mapping;
        }
        outcome.map(drop)
    }
}
