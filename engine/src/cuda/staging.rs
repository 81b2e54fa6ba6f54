//! Moves bulk data through pinned buffers, on streams that carry nothing else.

use std::ops::Range;
use std::sync::OnceLock;
use std::{ptr, slice};

use super::driver::{Context, Pinned, RawStream};
use super::status::cu;
use crate::address::address;
use crate::backend::{Pinner, STAGING_BYTES};
use crate::error::Result;
use crate::lender::Lender;
use crate::shared_memory::SharedMemory;

/// Pinning is slow, so all of these are made at start-up.
const PORTS: usize = 16;

struct Port {
    stream: RawStream,
    buffer: Pinned,
}

pub(super) struct Staging {
    context: Context,
    ports: Lender<Port>,
    /// The addresses of callers' memory that is pinned itself.
    bypassed: OnceLock<Range<u64>>,
}

impl Staging {
    pub fn new(context: Context) -> Result<Self> {
        let port = |_| {
            Ok(Port {
                stream: RawStream::new(context)?,
                buffer: Pinned::new(context, STAGING_BYTES)?,
            })
        };
        let ports = (0..PORTS).map(port).collect::<Result<_>>()?;
        Ok(Self { context, ports, bypassed: OnceLock::new() })
    }

    /// Pins memory that stays mapped for good, so that its copies need no buffer.
    pub fn bypass_for(&self, memory: &SharedMemory) {
        self.bypassed.get_or_init(|| {
            let (first, bytes) = memory.extent();
            self.context.register(first, bytes);
            first..first + bytes
        });
    }

    fn is_bypassed(&self, data: &[u8]) -> bool {
        let first = address(data.as_ptr().cast_mut());
        self.bypassed.get().is_some_and(|bypassed| bypassed.contains(&first))
    }

    pub fn write(&self, mut address: u64, data: &[u8]) -> Result<()> {
        self.with_port(|Port { stream, buffer }| {
            if self.is_bypassed(data) {
                let from = data.as_ptr().cast();
                // SAFETY: the caller checked the device range, and the copy ends before the borrow.
                unsafe { cu!(cuMemcpyHtoDAsync_v2(address, from, data.len(), stream.raw))? };
                return stream.finish();
            }
            for part in data.chunks(STAGING_BYTES) {
                // SAFETY: the part fits the buffer, and the caller checked the device range.
                unsafe {
                    ptr::copy_nonoverlapping(part.as_ptr(), buffer.pointer.cast(), part.len());
                    cu!(cuMemcpyHtoDAsync_v2(address, buffer.pointer, part.len(), stream.raw))?;
                }
                stream.finish()?;
                address += part.len() as u64;
            }
            Ok(())
        })
    }

    /// Gives `take` the bytes, a part at a time.
    pub fn read(&self, address: u64, bytes: usize, mut take: impl FnMut(&[u8])) -> Result<()> {
        self.with_port(|Port { stream, buffer }| {
            for done in (0..bytes).step_by(STAGING_BYTES) {
                let from = address + done as u64;
                let part = (bytes - done).min(STAGING_BYTES);
                // SAFETY: the part fits the buffer, and the caller checked the device range. Only
                // a copy that succeeded is read, so nothing of the port's last user gets out.
                unsafe {
                    cu!(cuMemcpyDtoHAsync_v2(buffer.pointer, from, part, stream.raw))?;
                    stream.finish()?;
                    take(slice::from_raw_parts(buffer.pointer.cast(), part));
                }
            }
            Ok(())
        })
    }

    pub fn read_into(&self, address: u64, room: &mut [u8]) -> Result<()> {
        if self.is_bypassed(room) {
            let to = room.as_mut_ptr().cast();
            return self.with_port(|Port { stream, .. }| {
                // SAFETY: the caller checked the device range, and the copy ends before the borrow.
                unsafe { cu!(cuMemcpyDtoHAsync_v2(to, address, room.len(), stream.raw))? };
                stream.finish()
            });
        }
        let mut done = 0;
        self.read(address, room.len(), |part| {
            room[done..][..part.len()].copy_from_slice(part);
            done += part.len();
        })
    }

    fn with_port<T>(&self, work: impl FnOnce(&Port) -> Result<T>) -> Result<T> {
        self.context.enter()?;
        self.ports.with(|port| work(port))
    }
}
