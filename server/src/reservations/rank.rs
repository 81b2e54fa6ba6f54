//! Priority and age as one number, which orders one tenant's claims. Priority counts as having
//! come earlier, by a bounded time, so the lowest priority reaches the front too.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use crate::fault::{Result, invalid};

const PRIORITIES: RangeInclusive<i32> = -10..=10;
/// What one step of priority is worth to a context, which waits for minutes at most.
const CONTEXT_STEP: Duration = Duration::from_secs(30);

/// Less is sooner. No two are equal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rank {
    micros: i128,
    serial: u64,
    priority: i32,
}

impl Rank {
    pub fn new(arrived: SystemTime, priority: i32) -> Result<Self> {
        if !PRIORITIES.contains(&priority) {
            return Err(invalid(
                "priority",
                format!("is from {} to {}, not {priority}", PRIORITIES.start(), PRIORITIES.end()),
            ));
        }
        Ok(Self::with_step(arrived, priority, CONTEXT_STEP))
    }

    /// For a priority that has been accepted already.
    pub fn with_step(arrived: SystemTime, priority: i32, step: Duration) -> Self {
        static SO_FAR: AtomicU64 = AtomicU64::new(0);
        let since_epoch = arrived.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let priority = priority.clamp(*PRIORITIES.start(), *PRIORITIES.end());
        let head_start = i128::from(priority) * step.as_micros().cast_signed();
        Self {
            micros: since_epoch.as_micros().cast_signed() - head_start,
            serial: SO_FAR.fetch_add(1, Ordering::Relaxed),
            priority,
        }
    }

    pub(super) fn priority(self) -> i32 {
        self.priority
    }

    /// Orders ranks by when they were made, whatever their priority.
    pub(super) fn arrival(self) -> u64 {
        self.serial
    }
}
