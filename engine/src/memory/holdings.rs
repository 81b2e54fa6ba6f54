//! What one pool holds, and so what its owner is charged.

use std::iter::Sum;
use std::time::Instant;

/// ArrayFire's four counters: `alloc` is live and cached memory, `lock` is live memory only.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Counters {
    pub alloc_bytes: u64,
    pub alloc_buffers: u64,
    pub lock_bytes: u64,
    pub lock_buffers: u64,
    /// What workers hold besides their buffers.
    pub worker_bytes: u64,
    /// Promised to contexts, whether or not they use it.
    pub reserved_bytes: u64,
    /// How much of `alloc_bytes` and `worker_bytes` is parked, and so not on the device.
    pub parked_bytes: u64,
}

impl Sum for Counters {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            alloc_bytes: a.alloc_bytes + b.alloc_bytes,
            alloc_buffers: a.alloc_buffers + b.alloc_buffers,
            lock_bytes: a.lock_bytes + b.lock_bytes,
            lock_buffers: a.lock_buffers + b.lock_buffers,
            worker_bytes: a.worker_bytes + b.worker_bytes,
            reserved_bytes: a.reserved_bytes + b.reserved_bytes,
            parked_bytes: a.parked_bytes + b.parked_bytes,
        })
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct BlockCount {
    pub bytes: u64,
    blocks: u64,
}

impl BlockCount {
    pub fn add(&mut self, size: u64) {
        self.bytes += size;
        self.blocks += 1;
    }

    pub fn remove(&mut self, size: u64) {
        self.bytes -= size;
        self.blocks -= 1;
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Holdings {
    pub live: BlockCount,
    pub cached: BlockCount,
    /// Asked of the driver, which has not yet answered.
    pub pending: u64,
    pub reserved: u64,
    /// A reservation that has yet to be granted.
    pub reserving: u64,
    pub worker: u64,
    /// The live blocks that have moved to the host's memory.
    pub parked: u64,
    /// Whether all that it holds has left the device with its worker.
    pub is_worker_parked: bool,
    pub recall: Recall,
}

/// How far what is parked has got with the room that it needs to return.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Recall {
    #[default]
    Unwanted,
    Asked,
    Promised,
}

impl Holdings {
    fn blocks(&self) -> u64 {
        self.live.bytes + self.cached.bytes + self.pending
    }

    pub fn charge(&self) -> u64 {
        self.blocks().max(self.reserved).max(self.reserving).saturating_add(self.worker)
    }

    fn held(&self) -> u64 {
        self.live.bytes + self.cached.bytes + self.worker
    }

    pub fn away(&self) -> u64 {
        if self.is_worker_parked { self.held() } else { self.parked }
    }

    /// What it has of the device now.
    pub fn resident(&self) -> u64 {
        self.held() - self.away()
    }

    /// What its cache could give the driver now.
    pub fn collectable(&self) -> u64 {
        if self.is_worker_parked { 0 } else { self.cached.bytes }
    }

    /// Whether it has been promised anything, or asks to be.
    pub fn has_claim(&self) -> bool {
        self.reserved > 0 || self.reserving > 0 || self.recall != Recall::Unwanted
    }

    fn recalled(&self, stage: Recall) -> u64 {
        if self.recall == stage { self.away() } else { 0 }
    }

    /// What the driver shows as free, but its reservation or its return keeps.
    pub fn promised(&self) -> u64 {
        self.reserved.saturating_sub(self.live.bytes + self.cached.bytes)
            + self.recalled(Recall::Promised)
    }

    /// The same, once its cache has been collected.
    pub fn promised_without_cache(&self) -> u64 {
        self.reserved.saturating_sub(self.live.bytes) + self.recalled(Recall::Promised)
    }

    /// What it is trying to get beyond that.
    pub fn asked(&self) -> u64 {
        let has = self.reserved.max(self.live.bytes + self.cached.bytes);
        self.blocks().max(self.reserving).saturating_sub(has) + self.recalled(Recall::Asked)
    }

    pub fn counters(&self) -> Counters {
        let Self { live, cached, .. } = self;
        Counters {
            alloc_bytes: live.bytes + cached.bytes,
            alloc_buffers: live.blocks + cached.blocks,
            lock_bytes: live.bytes,
            lock_buffers: live.blocks,
            worker_bytes: self.worker,
            reserved_bytes: self.reserved,
            parked_bytes: self.away(),
        }
    }
}

/// The integral of a charge over time.
pub(super) struct ByteSeconds {
    sum: f64,
    until: Instant,
}

impl Default for ByteSeconds {
    fn default() -> Self {
        Self { sum: 0.0, until: Instant::now() }
    }
}

impl ByteSeconds {
    /// The charge has been `bytes` since the last call.
    pub fn advance(&mut self, bytes: u64) {
        let now = Instant::now();
        self.sum += bytes as f64 * (now - self.until).as_secs_f64();
        self.until = now;
    }

    pub fn take(&mut self) -> f64 {
        std::mem::take(&mut self.sum)
    }
}
