//! A tenant's recent use of one card: the memory that it has reserved, times how long for, fading
//! with age.

use std::f64::consts::LN_2;

/// Memory counts from the moment it is granted, as if it had been held this long already.
/// Otherwise one tenant could take all that comes free at once.
const ADVANCE_SECONDS: f64 = 60.0;
/// Even the smallest claim has a context, and takes a turn.
const LEAST_BYTES: u64 = 1 << 20;

pub struct Usage {
    pub weight: u32,
    /// The seconds in which use fades to 1/e.
    lifetime: f64,
    /// Byte-seconds, as of `at`.
    amount: f64,
    at: f64,
    /// What it holds now, with each claim as at least [`LEAST_BYTES`].
    counted_bytes: u64,
}

impl Usage {
    pub fn new(half_life: f64) -> Self {
        Self { weight: 1, lifetime: half_life / LN_2, amount: 0.0, at: 0.0, counted_bytes: 0 }
    }

    /// The part of some use that has faded after this long.
    fn faded(&self, seconds: f64) -> f64 {
        -(-seconds.max(0.0) / self.lifetime).exp_m1()
    }

    /// In byte-seconds.
    pub fn recent(&self, now: f64) -> f64 {
        let steady = self.counted_bytes as f64 * self.lifetime;
        self.amount + (steady - self.amount) * self.faded(now - self.at)
    }

    /// The tenant with the least is next.
    pub fn per_weight(&self, now: f64) -> f64 {
        let advance = self.counted_bytes as f64 * ADVANCE_SECONDS;
        (self.recent(now) + advance) / f64::from(self.weight.max(1))
    }

    pub fn take(&mut self, now: f64, bytes: u64) {
        self.settle(now);
        self.counted_bytes += bytes.max(LEAST_BYTES);
    }

    pub fn give_back(&mut self, now: f64, bytes: u64) {
        self.settle(now);
        self.counted_bytes -= bytes.max(LEAST_BYTES);
    }

    pub fn remember(&mut self, bytes: u64, [from, until]: [f64; 2]) {
        let then = bytes.max(LEAST_BYTES) as f64 * self.lifetime * self.faded(until - from);
        self.amount += then * (1.0 - self.faded(self.at - until));
    }

    fn settle(&mut self, now: f64) {
        self.amount = self.recent(now);
        self.at = now;
    }
}
