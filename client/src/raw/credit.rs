//! New memory that an allocation can count on without waiting for the server's answer.
//!
//! An allocation that does wait brings back credit for the next ones. The server sets nothing aside
//! for it, so it lapses soon, and whatever this process asks of the same node meanwhile, in any
//! context, is taken off it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use remgpu_proto::v1;

/// More than any credit, and little enough that sums of it do not wrap soon.
const UNKNOWN_BYTES: u64 = 1 << 40;

/// Running totals of what this process has asked one node for. They wrap.
#[derive(Default)]
pub(super) struct Demand {
    bytes: AtomicU64,
    buffers: AtomicU64,
}

/// The totals up to and including one allocation.
#[derive(Clone, Copy)]
pub(super) struct Totals {
    bytes: u64,
    buffers: u64,
}

#[derive(Default)]
pub(super) struct Credit {
    demand: Arc<Demand>,
    grant: Mutex<Option<Grant>>,
    is_declined: AtomicBool,
}

struct Grant {
    credit: v1::AllocationCredit,
    /// Of the allocation that brought it.
    since: Totals,
    until: Instant,
}

impl Credit {
    pub fn new(demand: Arc<Demand>) -> Self {
        Self { demand, ..Self::default() }
    }

    pub fn demand(&self) -> Arc<Demand> {
        self.demand.clone()
    }

    /// Counts a request for new memory. One of an unknown size uses up all credit on the node.
    pub fn count(&self, bytes: Option<u64>) -> Totals {
        let add =
            |total: &AtomicU64, more| total.fetch_add(more, Ordering::Relaxed).wrapping_add(more);
        let bytes = bytes.map_or(UNKNOWN_BYTES, |bytes| bytes.min(UNKNOWN_BYTES));
        Totals { bytes: add(&self.demand.bytes, bytes), buffers: add(&self.demand.buffers, 1) }
    }

    pub fn covers(&self, totals: Totals) -> bool {
        self.grant.lock().as_ref().is_some_and(|Grant { credit, since, until }| {
            totals.bytes.wrapping_sub(since.bytes) <= credit.bytes
                && totals.buffers.wrapping_sub(since.buffers) <= credit.buffers
                && Instant::now() < *until
        })
    }

    /// Takes what the answer to an allocation brought, in place of any earlier credit.
    pub fn renew(&self, credit: Option<v1::AllocationCredit>, since: Totals) {
        *self.grant.lock() = credit.map(|credit| {
            let life = Duration::from_millis(credit.valid_milliseconds.into());
            Grant { credit, since, until: Instant::now() + life }
        });
    }

    pub fn is_wanted(&self) -> bool {
        !self.is_declined.load(Ordering::Relaxed)
    }

    pub fn decline(&self) {
        self.is_declined.store(true, Ordering::Relaxed);
    }
}
