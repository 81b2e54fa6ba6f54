//! How much work a queue may start on one grant. Work cannot be taken back from a device, so this
//! bounds how long anyone waits for it.

use std::time::{Duration, Instant};

use super::arbiter::Grant;

/// The most work in a batch that runs beside other tenants' turns.
pub(super) const SMALL: Duration = Duration::from_micros(100);
pub(super) const CONTENDED: Duration = Duration::from_millis(10);
/// The device idles for a moment between batches, so a lone tenant's are longer.
pub(super) const ALONE: Duration = Duration::from_millis(20);
/// The most work in a worker's batch beside a light tenant, whose calls run only between two. Each
/// switch between processes takes the card about 0.12 ms, so shorter batches would cost the worker dearly.
const IN_WORKER_BESIDE_LIGHT: Duration = Duration::from_micros(1500);

pub(super) struct Batch {
    pub grant: Grant,
    /// Whether it is a turn, and another tenant's small calls are to be expected during it.
    pub is_beside_light: bool,
    /// A limit that, unlike a turn's, its last operation may not pass.
    most_work: Option<Duration>,
    began: Instant,
    /// How many of its operations were the client's own kernels.
    launches: u32,
}

impl Batch {
    pub fn new(grant: Grant, is_in_worker: bool) -> Self {
        let is_beside_light = !grant.is_small && grant.is_beside_light();
        let most_work = match grant.is_small {
            true => Some(SMALL),
            false => (is_in_worker && is_beside_light).then_some(IN_WORKER_BESIDE_LIGHT),
        };
        Self { grant, is_beside_light, most_work, began: Instant::now(), launches: 0 }
    }

    /// Counts one more operation, if there is room. There always is for the first.
    pub fn admit(&mut self, estimate: Duration, is_launch: bool, is_contended: bool) -> bool {
        let turn = if is_contended { CONTENDED } else { ALONE };
        let has_room = match self.most_work {
            Some(most) => self.grant.spent.saturating_add(estimate) <= most,
            None => self.grant.spent < turn,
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
