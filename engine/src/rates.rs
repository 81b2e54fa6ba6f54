//! How fast a device is, and so how long a task takes on it.

use crate::dense::{Dense, Family};
use crate::task::{Level1, Loop, Task};
use crate::{Description, DeviceKind};

/// A step of a loop that one thread must do alone.
const SEQUENTIAL_STEP_SECONDS: f64 = 2e-8;
pub(crate) const BUS_BYTES_PER_SECOND: f64 = 2e10;

/// How fast a device is taken to be.
#[derive(Debug, Clone, Copy)]
pub struct Rates {
    pub(crate) bytes_per_second: f64,
    /// Multiplications with their additions, on parts of 1 or 2, of 4 and of 8 bytes.
    products_per_second: [f64; 3],
}

impl From<&Description> for Rates {
    fn from(device: &Description) -> Self {
        let bus = device.number("memory_clock_megahertz").zip(device.number("memory_bus_bits"));
        let usual = if device.kind == DeviceKind::Cpu { 2e10 } else { 1e12 };
        // Memory moves data on both edges of its clock.
        let peak = bus.map(|(megahertz, bits)| (megahertz * bits) as f64 * 2e6 / 8.0);
        let cycles = device.number("max_compute_units").unwrap_or(1) as f64
            * device.number("max_clock_frequency").unwrap_or(2500) as f64
            * 1e6;
        // Only the x.0 cards of each generation have more than a token of double precision.
        let per_cycle = match (device.kind, device.compute_capability) {
            (DeviceKind::Cpu, _) => [2.0, 16.0, 8.0],
            (_, Some((6..=10, 0))) => [1024.0, 64.0, 64.0],
            (_, Some(_)) => [256.0, 64.0, 2.0],
            (_, None) => [32.0, 32.0, 16.0],
        };
        Self {
            bytes_per_second: peak.filter(|&peak| peak > 0.0).unwrap_or(usual),
            products_per_second: per_cycle.map(|rate| rate * cycles),
        }
    }
}

impl Rates {
    /// For a task whose buffers are on the device, without its launch.
    pub(crate) fn seconds(self, task: &Task) -> f64 {
        match task {
            Task::Write { data, .. } | Task::WriteImage { data, .. } => {
                data.len() as f64 / BUS_BYTES_PER_SECOND
            }
            Task::Fill { bytes, .. } | Task::Copy { bytes, .. } => {
                2.0 * *bytes as f64 / self.bytes_per_second
            }
            Task::Level1(task) => self.level1_seconds(task),
            Task::Fused(fused) => fused.steps.iter().map(|step| self.level1_seconds(step)).sum(),
            Task::Dense(task) => self.dense_seconds(task),
            Task::Loop(Loop { body, iterations, .. }) => {
                *iterations as f64 * body.time.as_secs_f64()
            }
            _ => 0.0,
        }
    }

    fn level1_seconds(self, task: &Level1) -> f64 {
        if task.is_sequential() {
            return task.n as f64 * SEQUENTIAL_STEP_SECONDS;
        }
        // A stride wastes the rest of each line of memory that it touches.
        let per_element =
            |stride: i64| stride.unsigned_abs().saturating_mul(task.data_type.size()).min(64);
        let vectors = task.vectors.iter().zip(task.routine.writes());
        let bytes: u64 = vectors
            .map(|(vector, &is_written)| per_element(vector.stride) << u8::from(is_written))
            .sum();
        task.n as f64 * bytes as f64 / self.bytes_per_second
    }

    fn dense_seconds(self, task: &Dense) -> f64 {
        let (batches, input) = match task.family {
            Family::Gemm { batches, mixed, .. } => {
                (batches, mixed.map_or(task.data_type, |mixed| mixed.input))
            }
            _ => (1, task.data_type),
        };
        let ([m, n, k], parts) =
            (task.sizes.map(|size| size as f64), (input.size() / input.real().size()) as f64);
        let rate = self.products_per_second[input.real().size().ilog2().max(1) as usize - 1];
        let moving = (m * n + k * (m + n)) * input.size() as f64 / self.bytes_per_second;
        batches as f64 * moving.max(m * n * k * parts * parts / rate)
    }
}
