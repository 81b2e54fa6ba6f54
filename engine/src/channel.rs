//! Messages over a Unix socket: a length, and then postcard's encoding.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::{Duration, Instant};

use rustix::buffer::spare_capacity;
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recv, recvmsg};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, send, sendmsg};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A compiled program is the largest thing sent.
const LARGEST_MESSAGE: usize = 64 << 20;
const LENGTH_BYTES: usize = size_of::<u32>();
const READ_BYTES: usize = 32 << 10;
const MOST_DESCRIPTORS: usize = 32;

pub(crate) struct Channel {
    socket: UnixStream,
    /// How long `receive` polls before it sleeps.
    pub spin: Duration,
    received: Vec<u8>,
    /// How much of `received` has been decoded.
    taken: usize,
    sending: Vec<u8>,
}

/// Replaces `bytes` with a message as it travels.
pub(crate) fn frame(message: &impl Serialize, bytes: &mut Vec<u8>) -> io::Result<()> {
    bytes.clear();
    bytes.extend([0; LENGTH_BYTES]);
    postcard::to_io(message, &mut *bytes).map_err(io::Error::other)?;
    let length = u32::try_from(bytes.len() - LENGTH_BYTES).map_err(io::Error::other)?;
    bytes[..LENGTH_BYTES].copy_from_slice(&length.to_le_bytes());
    Ok(())
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Channel {
    pub fn new(socket: impl Into<UnixStream>) -> Self {
        Self {
            socket: socket.into(),
            spin: Duration::ZERO,
            received: Vec::new(),
            taken: 0,
            sending: Vec::new(),
        }
    }

    /// A channel, and its other end.
    pub fn pair() -> io::Result<(Self, OwnedFd)> {
        UnixStream::pair().map(|(near, far)| (Self::new(near), far.into()))
    }

    /// Makes a send fail if the other end reads nothing for this long.
    pub fn limit_sends(&self, patience: Duration) -> io::Result<()> {
        self.socket.set_write_timeout(Some(patience))
    }

    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        frame(message, &mut self.sending)?;
        let mut rest = &self.sending[..];
        while !rest.is_empty() {
            rest = &rest[retry_on_intr(|| send(&self.socket, rest, SendFlags::NOSIGNAL))?..];
        }
        Ok(())
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let started = Instant::now();
        loop {
            if let Some(message) = self.decode()? {
                return Ok(message);
            }
            if !self.fill(started.elapsed() >= self.spin)? {
                thread::yield_now();
            }
        }
    }

    /// Never blocks.
    pub fn try_receive<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        match self.decode()? {
            None if self.fill(false)? => self.decode(),
            decoded => Ok(decoded),
        }
    }

    /// Must come before any message.
    pub fn send_descriptors(&self, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
        let mut room = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_DESCRIPTORS))];
        let mut control = SendAncillaryBuffer::new(&mut room);
        control.push(SendAncillaryMessage::ScmRights(descriptors));
        Ok(sendmsg(&self.socket, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL)
            .map(drop)?)
    }

    pub fn receive_descriptors(&self) -> io::Result<Vec<OwnedFd>> {
        let mut room = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_DESCRIPTORS))];
        let mut control = RecvAncillaryBuffer::new(&mut room);
        recvmsg(
            &self.socket,
            &mut [IoSliceMut::new(&mut [0])],
            &mut control,
            RecvFlags::CMSG_CLOEXEC,
        )?;
        Ok(match control.drain().next() {
            Some(RecvAncillaryMessage::ScmRights(descriptors)) => descriptors.collect(),
            _ => Vec::new(),
        })
    }

    fn decode<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        let Some((length, rest)) = self.received[self.taken..].split_first_chunk() else {
            return Ok(None);
        };
        let length = u32::from_le_bytes(*length) as usize;
        if length > LARGEST_MESSAGE {
            return Err(io::Error::new(
                io::ErrorKind::InvalidData,
                format!("a message of {length} bytes"),
            ));
        }
        let Some(bytes) = rest.get(..length) else { return Ok(None) };
        self.taken += LENGTH_BYTES + length;
        postcard::from_bytes(bytes)
            .map(Some)
            .map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
    }

    /// Returns whether anything came.
    fn fill(&mut self, may_block: bool) -> io::Result<bool> {
        self.received.drain(..std::mem::take(&mut self.taken));
        if self.received.is_empty() {
            self.received.shrink_to(READ_BYTES);
        }
        self.received.reserve(READ_BYTES);
        let flags = if may_block { RecvFlags::empty() } else { RecvFlags::DONTWAIT };
        match recv(&self.socket, spare_capacity(&mut self.received), flags) {
            Ok((0, _)) => Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(_) => Ok(true),
            Err(Errno::AGAIN | Errno::INTR) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{ErrorKind, Write};

    use super::*;

    #[test]
    fn gives_up_on_an_end_that_never_reads() {
        let (mut channel, _far) = Channel::pair().unwrap();
        channel.limit_sends(Duration::from_millis(1)).unwrap();
        let failure = std::iter::repeat_with(|| channel.send(&())).find_map(Result::err);
        assert_eq!(failure.unwrap().kind(), ErrorKind::WouldBlock);
    }

    #[test]
    fn refuses_what_is_too_long_garbled_or_cut_short() {
        let cases: [(&[u8], _); 3] = [
            (&[0xff; 4], ErrorKind::InvalidData),
            (&[2, 0, 0, 0, 0xff, 0xff], ErrorKind::InvalidData),
            (&[9, 0, 0, 0, 1], ErrorKind::UnexpectedEof),
        ];
        for (sent, expected) in cases {
            let (mut channel, far) = Channel::pair().unwrap();
            UnixStream::from(far).write_all(sent).unwrap();
            assert_eq!(channel.receive::<String>().unwrap_err().kind(), expected);
        }
    }
}
