//! How much a client may allocate without waiting for answers.
//!
//! Credit sets nothing aside, so it can never be why another context is refused. It is safe to count
//! on because it is small and brief: all contexts' credit together is less than half of what is
//! free, and to overtake it another client must take nearly all the rest within its life.

use remgpu_engine::{Location, Meter};
use remgpu_proto::v1;

use super::Context;
use crate::limits;

const LIFE_MILLISECONDS: u32 = 250;
/// With the share of at most a quarter, any OpenCL device takes a buffer of this size.
const MOST_BYTES: u64 = 1 << 30;
const MOST_BUFFERS: u64 = 1024;

impl Context {
    /// `None` if the device cannot tell what is free. Asks the driver, so it may block.
    pub fn credit(&self) -> Option<v1::AllocationCredit> {
        let worker = self.isolate.as_ref().map(|isolate| isolate.worker.device());
        let device = worker.unwrap_or(&self.device.engine);
        let (free, _) = device.memory(Location::Device).ok()?;
        let unreserved = free?.saturating_sub(device.promised_bytes());
        let within_quota = unreserved.min(room(self.tenant.memory.meter(Location::Device)));
        // Its own reservation has been taken from both already.
        let own = self.account.counters(Location::Device);
        let bytes = within_quota + own.reserved_bytes.saturating_sub(own.alloc_bytes);

        let unused = limits::BUFFERS_PER_CONTEXT - self.handles.lock().buffers.len();
        let buffers = room(&self.tenant.handles).min(unused as u64);

        let shares = 2 * (self.registry().ok()?.len() as u64 + 1);
        Some(v1::AllocationCredit {
            bytes: (bytes / shares).min(MOST_BYTES),
            buffers: (buffers / shares).min(MOST_BUFFERS),
            valid_milliseconds: LIFE_MILLISECONDS,
        })
    }
}

fn room(quota: &Meter) -> u64 {
    quota.limit().map_or(u64::MAX, |limit| limit.saturating_sub(quota.used()))
}
