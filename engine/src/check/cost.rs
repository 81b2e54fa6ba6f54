//! Rough times for operations. They size the batches of work that a scheduler lets run; what a
//! tenant is charged is measured.

use std::time::Duration;

use super::{Action, Op};
use crate::task::Task;
use crate::{Description, DeviceKind};

const LAUNCH_SECONDS: f64 = 4e-6;
/// A step of a loop that one thread must do alone.
const SEQUENTIAL_STEP_SECONDS: f64 = 2e-8;
const BUS_BYTES_PER_SECOND: f64 = 2e10;

/// How fast a device is taken to be.
#[derive(Debug, Clone, Copy)]
pub struct Rates {
    bytes_per_second: f64,
}

impl From<&Description> for Rates {
    fn from(device: &Description) -> Self {
        let bus = device.number("memory_clock_megahertz").zip(device.number("memory_bus_bits"));
        let usual = if device.kind == DeviceKind::Cpu { 2e10 } else { 1e12 };
        // Memory moves data on both edges of its clock.
        let peak = bus.map(|(megahertz, bits)| (megahertz * bits) as f64 * 2e6 / 8.0);
        Self { bytes_per_second: peak.filter(|&peak| peak > 0.0).unwrap_or(usual) }
    }
}

impl Op {
    /// Whether it computes, as opposed to making or moving data.
    pub fn is_routine(&self) -> bool {
        matches!(self.action, Action::Run(Task::Level1(_)))
    }

    /// About how long it takes. `None` for a client's kernel.
    pub fn estimate(&self, rates: Rates) -> Option<Duration> {
        let on_device = |bytes: u64| bytes as f64 / rates.bytes_per_second;
        let across_bus = |bytes: u64| bytes as f64 / BUS_BYTES_PER_SECOND;
        let is_all_on_device = || {
            self.uses.iter().all(|held| held.allocation.heap.location == crate::Location::Device)
        };
        let seconds = match &self.action {
            Action::Launch(..) => return None,
            Action::Nothing => 0.0,
            Action::Allocate { .. } => on_device(self.uses[0].allocation.size()),
            Action::Duplicate(source) => across_bus(source.size()),
            Action::Read(_) | Action::ReadImage(_) => across_bus(self.answer_bytes()),
            Action::Run(task) => match task {
                Task::Write { data, .. } | Task::WriteImage { data, .. } => {
                    across_bus(data.len() as u64)
                }
                Task::Fill { bytes, .. } | Task::Copy { bytes, .. } if is_all_on_device() => {
                    on_device(2 * bytes)
                }
                Task::Fill { bytes, .. } | Task::Copy { bytes, .. } => across_bus(*bytes),
                Task::Level1(task) if task.is_sequential() => {
                    task.n as f64 * SEQUENTIAL_STEP_SECONDS
                }
                Task::Level1(task) => {
                    // A stride wastes the rest of each line of memory that it touches.
                    let per_element = |stride: i64| {
                        stride.unsigned_abs().saturating_mul(task.data_type.size()).min(64)
                    };
                    let vectors = task.vectors.iter().zip(task.routine.writes());
                    vectors
                        .map(|(vector, &is_written)| {
                            on_device(task.n)
                                * (per_element(vector.stride) << u8::from(is_written)) as f64
                        })
                        .sum()
                }
                _ => 0.0,
            },
        };
        Some(Duration::try_from_secs_f64(LAUNCH_SECONDS + seconds).unwrap_or(Duration::MAX))
    }
}
