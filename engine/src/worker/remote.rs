//! A worker, as a backend in the server.

use std::sync::Arc;

use parking_lot::Mutex;

use super::link::Link;
use super::messages::Call;
use super::remote_stream::RemoteStream;
use super::watchdog::TimeLimit;
use crate::backend::{Backend, FreeMemory, Memory, Reserved, STAGING_BYTES, Stream};
use crate::channel::Channel;
use crate::description::Description;
use crate::error::{Result, error};
use crate::image::ImageShape;
use crate::memory::Budget;
use crate::task::{Pixels, to_usize};

pub(super) struct Remote {
    pub description: Arc<Description>,
    pub memory: Arc<RemoteMemory>,
    /// Those not yet made into streams, with their numbers.
    pub channels: Mutex<Vec<(usize, Channel)>>,
}

impl Backend for Remote {
    fn description(&self) -> &Description {
        &self.description
    }

    fn memory(&self) -> Arc<dyn Memory> {
        self.memory.clone()
    }

    fn stream(self: Arc<Self>) -> Result<Box<dyn Stream>> {
        let (number, channel) = self
            .channels
            .lock()
            .pop()
            .ok_or_else(|| error!(LimitExceeded, "the worker has no more streams"))?;
        let builds_late = self.description.capabilities.workers.build_at_launch;
        Ok(Box::new(RemoteStream::new(self.memory.link.clone(), number, channel, builds_late)))
    }
}

pub(super) struct RemoteMemory {
    pub link: Arc<Link>,
    /// The server's own view of the same memory, which need not take the worker's word.
    pub local: Arc<dyn Memory>,
    /// For a CPU, the host's limit, which all workers share with the server.
    pub budget: Option<Arc<Budget>>,
}

impl RemoteMemory {
    fn reserve(&self, bytes: u64, image: Option<ImageShape>) -> Result<Option<Reserved>> {
        let ask = || self.link.call(&Call::Allocate { bytes, image }, TimeLimit::Stall);
        self.budget.as_ref().map_or_else(ask, |budget| budget.spend(bytes, ask))
    }
}

impl Memory for RemoteMemory {
    fn is_remote(&self) -> bool {
        true
    }

    fn total_bytes(&self) -> u64 {
        self.local.total_bytes()
    }

    fn largest_allocation(&self) -> u64 {
        self.local.largest_allocation()
    }

    fn free_bytes(&self) -> Result<FreeMemory> {
        self.local.free_bytes()
    }

    fn allocate(&self, bytes: u64) -> Result<Option<Reserved>> {
        self.reserve(bytes, None)
    }

    fn allocate_image(&self, shape: ImageShape, bytes: u64) -> Result<Option<Reserved>> {
        self.reserve(bytes, Some(shape))
    }

    fn release(&self, memory: u64, bytes: u64) {
        self.link.call_later(Call::Release { memory, bytes });
        if let Some(budget) = &self.budget {
            budget.refund(bytes);
        }
    }

    fn trim(&self) {
        self.link.trim();
    }

    fn write(&self, memory: u64, offset: u64, data: &[u8]) -> Result<()> {
        (offset..).step_by(STAGING_BYTES).zip(data.chunks(STAGING_BYTES)).try_for_each(
            |(offset, part)| {
                self.link.call_with(&Call::Write { memory, offset, bytes: part.len() }, part)
            },
        )
    }

    fn read(&self, memory: u64, offset: u64, bytes: usize) -> Result<Vec<u8>> {
        let part = |done: usize| {
            let bytes = (bytes - done).min(STAGING_BYTES);
            self.link.call_for(&Call::Read { memory, offset: offset + done as u64, bytes }, bytes)
        };
        let mut data = part(0)?;
        while data.len() < bytes {
            data.extend(part(data.len())?);
        }
        Ok(data)
    }

    fn read_image(&self, memory: u64, pixels: Pixels) -> Result<Vec<u8>> {
        let requested = to_usize(pixels.bytes());
        let limit = STAGING_BYTES;
        if requested > limit {
            return Err(error!(
                LimitExceeded,
                "one read takes {limit} bytes of an image, not {requested}", limit, requested
            ));
        }
        self.link.call_for(&Call::ReadImage { memory, pixels }, requested)
    }
}
