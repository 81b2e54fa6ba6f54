//! Memory that a client shares with a server on the same host.

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};
use std::os::fd::{AsFd, OwnedFd};

use memmap2::MmapMut;
use remgpu_proto::v1;
use remgpu_proto::wire::DESCRIPTOR_PREFACE;
use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, ftruncate, memfd_create};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Interest};
use tokio::net::UnixStream;

use crate::memory::copy;
use crate::{Buffer, Context, Element, Error, ErrorReason, Result, View, ViewMut};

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
        let client = &self.shared.client;
        let url = &client.address.url;
        let path = url.strip_prefix("unix://").or(url.strip_prefix("unix:")).ok_or_else(|| {
            Error::rejected(
                ErrorReason::Unsupported,
                format!("shared memory needs a unix:// connection, not {url}"),
            )
        })?;
        let (file, mapping) = create(len.saturating_mul(size_of::<T>())).map_err(|cause| {
            Error::rejected(
                ErrorReason::OutOfMemory,
                format!("cannot map {len} elements in this process: {cause}"),
            )
        })?;
        let passed = client
            .link
            .thread
            .spawn(pass(path.into(), file))
            .await
            .map_err(io::Error::other)
            .flatten();
        let (receipt, _connection) = passed
            .map_err(|cause| Error::connection(format!("cannot pass memory to {url}: {cause}")))?;
        let buffer = Buffer::planned(self, &[len], None);
        let (handle, r#type, shape) = (buffer.handle(), T::DATA_TYPE.into(), vec![len as u64]);
        self.call(v1::ImportMemoryRequest { handle, r#type, shape, receipt, ..Default::default() })
            .await?;
        Ok(SharedMemory { mapping: Some(mapping).filter(|_| len > 0), buffer })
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
        if outcome.is_ok() || self.shared.pipeline.is_open() {
            to.mapping = mapping;
        }
        outcome.map(drop)
    }
}

fn create(bytes: usize) -> io::Result<(OwnedFd, MmapMut)> {
    let file = memfd_create("remgpu", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
    ftruncate(&file, bytes as u64)?;
    fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
    // SAFETY: it cannot shrink, and the server writes it only while `read_shared` hides it.
    let mapping = unsafe { MmapMut::map_mut(&file) }?;
    Ok((file, mapping))
}

/// Returns the server's receipt, and the connection that must stay open until that is used.
async fn pass(path: String, file: OwnedFd) -> io::Result<(String, UnixStream)> {
    let mut socket = UnixStream::connect(path).await?;
    let send = || {
        let (files, mut space) =
            ([file.as_fd()], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&files));
        Ok(sendmsg(
            &socket,
            &[IoSlice::new(DESCRIPTOR_PREFACE)],
            &mut control,
            SendFlags::NOSIGNAL,
        )?)
    };
    socket.async_io(Interest::WRITABLE, send).await?;
    let mut line = String::new();
    BufReader::new((&mut socket).take(256)).read_line(&mut line).await?;
    match line.strip_suffix('\n').filter(|line| !line.starts_with("error")) {
        Some(receipt) => Ok((receipt.into(), socket)),
        None => Err(io::Error::other(format!("the server answered {line:?}"))),
    }
}
