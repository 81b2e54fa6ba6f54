//! How fast a device is, and so how long a task takes on it.

#![deny(clippy::wildcard_enum_match_arm)]

use crate::array::Pass;
use crate::description::{Description, DeviceKind};
use crate::speed::{HOST_SPEED, MeasuredSpeed, precision};
use crate::task::dense::Dense;
use crate::task::{Level1, Loop, PixelAction, Task};

/// A step of a loop that one thread must do alone.
const SEQUENTIAL_STEP_SECONDS: f64 = 2e-8;
/// A backend may take a call to its driver for each row of a copy.
const ROW_SECONDS: f64 = 2e-6;
const BUS_BYTES_PER_SECOND: f64 = 2e10;
/// The part of its peak that a processor is taken to reach, until a product has been timed. The
/// peak counts each hardware thread as a core.
const USUAL_CPU_EFFICIENCY: f64 = 1.0 / 3.0;

/// How fast a device is taken to be.
#[derive(Debug, Clone, Copy)]
pub struct Rates {
    bytes_per_second: f64,
    /// Multiplications with their additions, for each [`precision`].
    peak_products_per_second: [f64; 3],
    /// The part of that peak which is expected where nothing has been measured.
    efficiency: f64,
    measured: Option<&'static MeasuredSpeed>,
}

impl From<&Description> for Rates {
    fn from(device: &Description) -> Self {
        let is_cpu = device.kind == DeviceKind::Cpu;
        let bus = device.number("memory_clock_megahertz").zip(device.number("memory_bus_bits"));
        let usual = if is_cpu { 2e10 } else { 1e12 };
        // Memory moves data on both edges of its clock.
        let peak = bus.map(|(megahertz, bits)| (megahertz * bits) as f64 * 2e6 / 8.0);
        let units = device.number("max_compute_units").unwrap_or(1) as f64;
        let hertz = device.number("max_clock_frequency").unwrap_or(2500) as f64 * 1e6;
        // Only the x.0 cards of each generation have more than a token of double precision.
        let per_cycle = match device.compute_capability {
            _ if is_cpu => [2.0, 16.0, 8.0],
            Some((6..=10, 0)) => [1024.0, 64.0, 64.0],
            Some(_) => [256.0, 64.0, 2.0],
            None => [32.0, 32.0, 16.0],
        };
        Self {
            bytes_per_second: peak.filter(|&peak| peak > 0.0).unwrap_or(usual),
            peak_products_per_second: per_cycle.map(|rate| rate * units * hertz),
            efficiency: if is_cpu { USUAL_CPU_EFFICIENCY } else { 1.0 },
            measured: device.capabilities.records_host_speed.then_some(&HOST_SPEED),
        }
    }
}

impl Rates {
    /// The rates on paper. Unlike the expected ones, they do not move with the host's load.
    pub fn at_peak(self) -> Self {
        Self { efficiency: 1.0, measured: None, ..self }
    }

    /// To read or write this much of the device's memory.
    pub(crate) fn memory_seconds(self, bytes: u64) -> f64 {
        bytes as f64 / self.bytes_per_second
    }

    /// To move this much between the host and the device.
    pub(crate) fn bus_seconds(self, bytes: u64) -> f64 {
        bytes as f64 / BUS_BYTES_PER_SECOND
    }

    /// For a task whose buffers are on the device, without its launch. `None` for a client's kernel.
    pub(crate) fn seconds(self, task: &Task) -> Option<f64> {
        Some(match task {
            Task::Write { data, .. } => self.bus_seconds(data.len() as u64),
            Task::CopyIn { bytes, .. } | Task::CopyOut { bytes, .. } => self.bus_seconds(*bytes),
            Task::Fill { bytes, .. } | Task::Copy { bytes, .. } => {
                2.0 * self.memory_seconds(*bytes)
            }
            Task::CopyRows(copy) => {
                let [row_bytes, rows, slices] = copy.size;
                (rows * slices) as f64 * (ROW_SECONDS + 2.0 * self.memory_seconds(row_bytes))
            }
            Task::Image(task) => match task.action {
                PixelAction::Write(_) => self.bus_seconds(task.pixels.bytes()),
                PixelAction::Fill(_) => self.memory_seconds(task.pixels.bytes()),
                PixelAction::CopyToImage(_)
                | PixelAction::CopyToBuffer(_)
                | PixelAction::CopyFromBuffer(_) => 2.0 * self.memory_seconds(task.pixels.bytes()),
            },
            Task::Level1(task) => self.level1_seconds(task),
            Task::Fused(fused) => fused.steps.iter().map(|step| self.level1_seconds(step)).sum(),
            Task::Dense(task) => self.dense_seconds(task),
            Task::Array(pass) => self.array_seconds(pass),
            Task::Loop(Loop { body, iterations, .. }) => {
                *iterations as f64 * body.time.as_secs_f64()
            }
            // Their launch is all that they cost.
            Task::Calculate { .. } | Task::Givens { .. } => 0.0,
            Task::Launch(_) => return None,
        })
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
        task.n as f64 * self.memory_seconds(bytes)
    }

    fn array_seconds(self, pass: &Pass) -> f64 {
        /// An expression's additions are far from the peak, which is that of matrix products.
        const PART_OF_PEAK: f64 = 1.0 / 8.0;
        const SECONDS_FOR_ONE_THREAD: f64 = 5e-10;
        let rate = self.peak_products_per_second[1] * self.efficiency * PART_OF_PEAK;
        let each_thread = pass.work() / (pass.rows() * pass.division.lanes) as f64;
        (pass.bytes / self.bytes_per_second)
            .max(pass.work() / rate)
            .max(each_thread * SECONDS_FOR_ONE_THREAD)
    }

    fn dense_seconds(self, task: &Dense) -> f64 {
        let [m, n, k] = task.sizes.map(|size| size as f64);
        let elements = task.batches() as f64 * (m * n + k * (m + n));
        let moving = elements * self.memory_seconds(task.input_type().size());

        let precision = precision(task.input_type());
        let measured = self.measured.and_then(|speed| speed.get(precision));
        let rate = measured.unwrap_or(self.peak_products_per_second[precision] * self.efficiency);
        moving.max(task.multiplications() / rate)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::data_type::DataType;
    use crate::task::dense::{Family, Operand, Transform};
    use crate::task::{Coefficient, MemoryRef, Packed};

    fn gemm(data_type: DataType, side: u64) -> Dense {
        let at = MemoryRef { allocation: 0, offset: 0 };
        let operand = Operand { at, step: side.cast_signed(), batch_stride: 0 };
        Dense {
            family: Family::Gemm { transforms: [Transform::None; 2], batches: 1, mixed: None },
            data_type,
            sizes: [side; 3],
            scalars: [Coefficient::Literal(Packed::new(&[])); 2],
            inputs: [operand; 2],
            output: operand,
            modes: Default::default(),
        }
    }

    #[test]
    fn an_estimate_follows_what_was_measured_and_the_peak_does_not() {
        static SPEED: MeasuredSpeed = MeasuredSpeed::new();
        let rates = Rates {
            bytes_per_second: 1e12,
            peak_products_per_second: [8e9; 3],
            efficiency: 0.5,
            measured: Some(&SPEED),
        };
        let large = gemm(DataType::Float64, 2000);
        assert_eq!(rates.dense_seconds(&large), 2.0);

        // Too small to learn from.
        SPEED.record(&gemm(DataType::Float64, 10), Duration::from_secs(1));
        assert_eq!(rates.dense_seconds(&large), 2.0);

        SPEED.record(&gemm(DataType::Float64, 1000), Duration::from_secs(1));
        assert_eq!(rates.dense_seconds(&large), 8.0);
        assert_eq!(rates.dense_seconds(&gemm(DataType::Complex128, 2000)), 32.0);
        assert_eq!(rates.dense_seconds(&gemm(DataType::Float32, 2000)), 2.0);
        assert_eq!(rates.at_peak().dense_seconds(&large), 1.0);
    }
}
