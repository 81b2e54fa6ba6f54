//! Connections to the Unix socket that pass a descriptor, which gRPC cannot carry.

use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;

use remgpu_proto::wire::DESCRIPTOR_PREFACE;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recv, recvmsg};
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::UnixStream;

use crate::context::Receipts;
use crate::limits;

/// Tells by the first byte, which it leaves unread.
pub(super) async fn is_offered(socket: &UnixStream) -> io::Result<bool> {
    let mut first = [0];
    socket.async_io(Interest::READABLE, || Ok(recv(socket, &mut first, RecvFlags::PEEK)?)).await?;
    Ok(first[0] == DESCRIPTOR_PREFACE[0])
}

/// Answers with a line: a receipt, which holds while the connection stays open, or `error: WHY`.
pub(super) async fn take(mut socket: UnixStream, receipts: &Receipts) -> io::Result<()> {
    let Some(file) = socket.async_io(Interest::READABLE, || receive(&socket)).await? else {
        return socket.write_all(b"error: send REMGPUFD and one descriptor in one message\n").await;
    };
    let receipt = receipts.keep(file);
    socket.write_all(format!("{}\n", receipt.text).as_bytes()).await?;
    let _ = tokio::time::timeout(limits::RECEIPT_LIFE, socket.read_u8()).await;
    Ok(())
}

fn receive(socket: &UnixStream) -> io::Result<Option<OwnedFd>> {
    let mut preface = [0; DESCRIPTOR_PREFACE.len()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    recvmsg(socket, &mut [IoSliceMut::new(&mut preface)], &mut control, RecvFlags::CMSG_CLOEXEC)?;
    let file = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut files) => files.next(),
        _ => None,
    });
    Ok(file.filter(|_| preface == *DESCRIPTOR_PREFACE))
}
