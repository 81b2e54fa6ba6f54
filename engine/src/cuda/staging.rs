//! Moves bulk data through pinned buffers, on streams that carry nothing else.

use std::{ptr, slice};

use super::driver::{Context, Pinned, RawStream};
use super::status::cu;
use crate::backend::STAGING_BYTES;
use crate::error::Result;
use crate::lender::Lender;

/// Pinning is slow, so all of these are made at start-up.
const PORTS: usize = 16;

struct Port {
    stream: RawStream,
    buffer: Pinned,
}

pub(super) struct Staging {
    context: Context,
    ports: Lender<Port>,
}

impl Staging {
    pub fn new(context: Context) -> Result<Self> {
        let port = |_| {
            Ok(Port {
                stream: RawStream::new(context)?,
                buffer: Pinned::new(context, STAGING_BYTES)?,
            })
        };
        Ok(Self { context, ports: (0..PORTS).map(port).collect::<Result<_>>()? })
    }

    pub fn write(&self, mut address: u64, data: &[u8]) -> Result<()> {
        self.with_port(|Port { stream, buffer }| {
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

    fn with_port<T>(&self, work: impl FnOnce(&Port) -> Result<T>) -> Result<T> {
        self.context.enter()?;
        self.ports.with(|port| work(port))
    }
}
