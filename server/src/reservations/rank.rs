//! Priority and age as one number. Priority counts as having come earlier, by a bounded time, so
//! the lowest priority reaches the front too.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use crate::fault::{Result, invalid};

const PRIORITIES: RangeInclusive<i32> = -10..=10;
/// What one step of priority is worth.
const STEP_MICROS: i128 = 30_000_000;

/// Less is sooner. No two are equal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rank {
    micros: i128,
    serial: u64,
}

impl Rank {
    pub fn new(arrived: SystemTime, priority: i32) -> Result<Self> {
        if !PRIORITIES.contains(&priority) {
            return Err(invalid(
                "priority",
                format!("is from {} to {}, not {priority}", PRIORITIES.start(), PRIORITIES.end()),
            ));
        }
        Ok(Self::clamped(arrived, priority))
    }

    /// For a priority that has been accepted already.
    pub fn clamped(arrived: SystemTime, priority: i32) -> Self {
        static SO_FAR: AtomicU64 = AtomicU64::new(0);
        let since_epoch = arrived.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let priority = priority.clamp(*PRIORITIES.start(), *PRIORITIES.end());
        Self {
            micros: since_epoch.as_micros().cast_signed() - i128::from(priority) * STEP_MICROS,
            serial: SO_FAR.fetch_add(1, Ordering::Relaxed),
        }
    }
}
