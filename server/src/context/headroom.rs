//! Room under the quota for what a guest's worker takes by itself.
//!
//! Libraries load code and allocate for themselves, which no account sees until it is measured. A
//! worker that is then over its quota is ended. So some room is charged from the start: a program
//! that has filled its quota and caught the error can still run its first convolution.

use std::sync::atomic::Ordering;

use remgpu_engine::Location;

use super::Context;
use crate::fault::{OrFailure, Result};

const HEADROOM_BYTES: u64 = 768 << 20;
/// Of a small quota, most is left for the program.
const LARGEST_SHARE: u64 = 4;

impl Context {
    /// May block.
    pub fn keep_headroom(&self) -> Result<()> {
        let quota = self.tenant.memory.meter(Location::Device);
        let room = quota.limit().map_or(u64::MAX, |limit| limit.saturating_sub(quota.used()));
        let own = self.account.counters(Location::Device).worker_bytes;
        let least = own + HEADROOM_BYTES.min(room / LARGEST_SHARE);
        self.account.set_worker_bytes(least).or_failure()?;
        self.least_worker_bytes.store(least, Ordering::Relaxed);
        Ok(())
    }
}
