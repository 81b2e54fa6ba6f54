//! The speed that a device's large matrix products have really had.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use crate::data_type::DataType;
use crate::task::Coefficient;
use crate::task::dense::{Dense, Family};

/// A product that is over sooner than this says little about a long one.
const SHORTEST_SAMPLE: Duration = Duration::from_millis(20);
/// With a shorter side than this, memory may set the pace.
const SHORTEST_SIDE: u64 = 256;

/// For each [`precision`], the bits of an `f64`: multiplications a second, or 0 if none is known.
#[derive(Debug)]
pub(crate) struct MeasuredSpeed([AtomicU64; 3]);

/// That of the CPU backend, of which a process has one.
pub(crate) static HOST_SPEED: MeasuredSpeed = MeasuredSpeed::new();

impl MeasuredSpeed {
    pub const fn new() -> Self {
        Self([const { AtomicU64::new(0) }; 3])
    }

    /// Learns from a finished task, if it is a large gemm. The newest counts for half.
    pub fn record(&self, task: &Dense, taken: Duration) {
        let is_gemm = matches!(task.family, Family::Gemm { .. });
        let is_large = task.sizes.iter().all(|&side| side >= SHORTEST_SIDE);
        // An alpha on the device may have been 0, which skips the product.
        let is_known_to_multiply = matches!(task.scalars[0], Coefficient::Literal(_));
        if !is_gemm || !is_large || !is_known_to_multiply || taken < SHORTEST_SAMPLE {
            return;
        }
        let precision = precision(task.input_type());
        let newest = task.multiplications() / taken.as_secs_f64();
        let speed = self.get(precision).map_or(newest, |known| known.midpoint(newest));
        self.0[precision].store(speed.to_bits(), Relaxed);
    }

    pub fn get(&self, precision: usize) -> Option<f64> {
        Some(f64::from_bits(self.0[precision].load(Relaxed))).filter(|&speed| speed > 0.0)
    }
}

/// 0 for a type whose parts have 1 or 2 bytes, 1 for 4 bytes, and 2 for 8.
pub(crate) fn precision(data_type: DataType) -> usize {
    data_type.real().size().ilog2().max(1) as usize - 1
}
