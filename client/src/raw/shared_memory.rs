//! Memory that a client shares with a server on the same host.

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};

use memmap2::MmapMut;
use remgpu_proto::v1;
use remgpu_proto::wire::DESCRIPTOR_PREFACE;
use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, ftruncate, memfd_create};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Interest};
use tokio::net::UnixStream;

use super::buffer::Buffer;
use super::context::Context;
use super::memory::size_bytes;
use crate::{Error, ErrorReason, Result};

/// A pinned buffer whose memory this process maps too. `CopyBuffer` moves data to and from it.
#[derive(Debug)]
pub struct SharedMemory {
    pub(crate) mapping: MmapMut,
    pub(crate) buffer: Buffer,
}

impl SharedMemory {
    /// The server's side of it.
    pub fn buffer(&self) -> &Buffer {
        &self.buffer
    }

    /// Its first byte, which is aligned to a page. The server reads or writes the memory for as long
    /// as a copy that names the buffer is queued or running.
    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        self.mapping.as_mut_ptr()
    }

    /// How many bytes it has.
    pub fn size_bytes(&self) -> usize {
        self.mapping.len()
    }
}

impl Context {
    /// Zeros that this process and the server both map. It needs a `unix://` connection.
    pub async fn shared_memory(&self, data_type: v1::DataType, len: usize) -> Result<SharedMemory> {
        let client = self.client();
        client.link.check_not_inherited()?;
        let url = client.address.url.clone();
        let Some(path) = url.strip_prefix("unix://").or(url.strip_prefix("unix:")) else {
            let message = format!("shared memory needs a unix:// connection, not {url}");
            return Err(Error::rejected(ErrorReason::Unsupported, message));
        };
        let shape = vec![len as u64];
        let created = create(size_bytes(data_type, &shape).unwrap_or(u64::MAX));
        let (file, mapping) = created.map_err(|cause| {
            let message = format!("cannot map {len} of {data_type:?} in this process: {cause}");
            Error::rejected(ErrorReason::OutOfMemory, message)
        })?;
        let passing = pass(path.into(), file);
        let refusal =
            move |cause| Error::connection(format!("cannot pass memory to {url}: {cause}"));
        let passed = client.link.run(async { passing.await.map_err(refusal) });
        let (receipt, _connection) = passed.await?;
        let buffer = Buffer::unallocated(self);
        let request = v1::ImportMemoryRequest {
            handle: buffer.handle(),
            r#type: data_type.into(),
            shape,
            receipt,
            ..Default::default()
        };
        self.call(request).await?;
        Ok(SharedMemory { mapping, buffer })
    }
}

fn create(bytes: u64) -> io::Result<(OwnedFd, MmapMut)> {
    let file = memfd_create("remgpu", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
    ftruncate(&file, bytes)?;
    fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
    // SAFETY: it cannot shrink, and no safe call lends it out while the server may write it.
    let mapping = unsafe { MmapMut::map_mut(&file) }?;
    Ok((file, mapping))
}

/// Returns the server's receipt, and the connection that must stay open until that is used.
async fn pass(path: String, file: OwnedFd) -> io::Result<(String, UnixStream)> {
    let mut socket = UnixStream::connect(path).await?;
    let send = || {
        let files = [file.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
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
