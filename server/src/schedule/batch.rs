//! How much work a queue may start on one grant. Work cannot be taken back from a device, so this
//! bounds how long anyone waits for it.

use std::time::{Duration, Instant};

use super::arbiter::Grant;

/// The most work in a batch that runs beside other tenants' turns.
pub(super) const SMALL: Duration = Duration::from_micros(100);
pub(super) const CONTENDED: Duration = Duration::from_millis(10);
/// The device idles for a moment between batches, so a lone tenant's are longer.
pub(super) const ALONE: Duration = Duration::from_millis(20);

pub(super) struct Batch {
    pub grant: Grant,
    began: Instant,
    /// How many of its operations were the client's own kernels.
    launches: u32,
}

impl Batch {
    pub fn new(grant: Grant) -> Self {
        Self { grant, began: Instant::now(), launches: 0 }
    }

    /// Counts one more operation, if there is room. There always is for the first.
    pub fn admit(&mut self, estimate: Duration, is_launch: bool, is_contended: bool) -> bool {
        let turn = if is_contended { CONTENDED } else { ALONE };
        let has_room = match self.grant.is_small {
            true => self.grant.spent.saturating_add(estimate) <= SMALL,
            false => self.grant.spent < turn,
        };
        // The clock covers devices that work while they are being asked, and poor estimates.
        let is_admitted = self.grant.spent.is_zero() || has_room && self.began.elapsed() < turn;
        if is_admitted {
            self.grant.spent = self.grant.spent.saturating_add(estimate);
            self.launches += u32::from(is_launch);
        }
        is_admitted
    }

    /// For a finished batch: the most that its launches can have taken on average.
    pub fn time_per_launch(&self) -> Option<Duration> {
        self.began.elapsed().checked_div(self.launches)
    }
}
