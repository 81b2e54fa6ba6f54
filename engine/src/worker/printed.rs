//! What a worker's kernels print. Drivers write it to the worker's standard output, which is a socket
//! whose other end the server reads, so text printed before a crash is not lost with the process.

use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use rustix::io::{ioctl_fionread, retry_on_intr};
use rustix::net::{RecvFlags, recv};

/// How much of the latest text is kept.
const KEPT_BYTES: usize = 1 << 20;

/// A stretch of what a worker's kernels have printed.
pub struct Printed {
    /// How many bytes they printed before `text`.
    pub offset: u64,
    /// Bytes that are not UTF-8 are replaced.
    pub text: String,
    /// How many bytes just before `text` were asked for, but are no longer kept.
    pub dropped_bytes: u64,
}

impl Printed {
    /// The offset of what comes next.
    pub fn end(&self) -> u64 {
        self.offset + self.text.len() as u64
    }
}

/// The server's end of a worker's standard output.
pub(super) struct Output {
    socket: UnixStream,
    /// Held during each read, so that no text is on its way between the socket and here.
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    text: String,
    /// The offset of `text` in all that has been printed.
    start: u64,
    /// Bytes that may be the start of a character.
    partial: Vec<u8>,
}

impl Output {
    /// Also returns the worker's end. A thread reads until that is closed, so no kernel waits for a client.
    pub fn open() -> io::Result<(Arc<Self>, OwnedFd)> {
        let (socket, far_end) = UnixStream::pair()?;
        let output = Arc::new(Self { socket, kept: Mutex::default() });
        let reader = output.clone();
        thread::Builder::new().name("remgpu-printf".into()).spawn(move || {
            let peek = || recv(&reader.socket, &mut [0u8; 1], RecvFlags::PEEK);
            while let Ok((1.., _)) = retry_on_intr(peek) {
                reader.read_waiting(&mut reader.kept.lock());
            }
        })?;
        Ok((output, far_end.into()))
    }

    /// What has been written after the first `offset` bytes, as far as it is still kept.
    pub fn since(&self, offset: u64) -> Option<Printed> {
        let mut kept = self.kept.lock();
        self.read_waiting(&mut kept);
        let skipped = usize::try_from(offset.saturating_sub(kept.start)).ok()?;
        let skipped = kept.text.floor_char_boundary(skipped);
        let text = Some(&kept.text[skipped..]).filter(|text| !text.is_empty())?;
        Some(Printed {
            offset: kept.start + skipped as u64,
            text: text.into(),
            dropped_bytes: kept.start.saturating_sub(offset),
        })
    }

    /// Never blocks, and ends even if the worker keeps writing.
    fn read_waiting(&self, kept: &mut Kept) {
        if let Ok(waiting @ 1..) = ioctl_fionread(&self.socket) {
            let mut bytes = std::mem::take(&mut kept.partial);
            // A socket that fails has nothing more to give.
            let _ = (&self.socket).take(waiting).read_to_end(&mut bytes);
            kept.add(bytes);
        }
    }
}

impl Kept {
    fn add(&mut self, mut bytes: Vec<u8>) {
        let unfinished = bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        self.partial = bytes.split_off(bytes.len() - unfinished);
        self.text += &String::from_utf8_lossy(&bytes);
        let excess = self.text.ceil_char_boundary(self.text.len().saturating_sub(KEPT_BYTES));
        self.text.drain(..excess);
        self.start += excess as u64;
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn text_comes_in_whole_characters_and_only_the_latest_is_kept() {
        let (output, far_end) = Output::open().unwrap();
        let mut worker = UnixStream::from(far_end);
        let since = |offset| output.since(offset).map(|printed| printed.text);
        assert_eq!(since(0), None);
        worker.write_all(b"caf\xc3").unwrap();
        assert_eq!(since(0).unwrap(), "caf");
        worker.write_all(b"\xa9 \xff!").unwrap();
        assert_eq!(since(3).unwrap(), "é \u{fffd}!");
        assert_eq!(since(10), None);

        worker.write_all(&vec![b'x'; KEPT_BYTES + 5]).unwrap();
        let Printed { offset, text, dropped_bytes } = output.since(10).unwrap();
        assert_eq!((offset, text.len(), dropped_bytes), (15, KEPT_BYTES, 5));
    }
}
