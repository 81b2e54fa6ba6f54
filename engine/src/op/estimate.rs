//! Rough times for operations. They size the batches of work that a scheduler lets run; what a
//! tenant is charged is measured.

use std::time::Duration;

use super::{Action, Op};
use crate::rates::{BUS_BYTES_PER_SECOND, Rates};
use crate::task::Task;

const LAUNCH_SECONDS: f64 = 4e-6;

impl Op {
    /// Whether it computes, as opposed to making or moving data.
    pub fn is_routine(&self) -> bool {
        matches!(self.action, Action::Run(Task::Level1(_) | Task::Dense(_)) | Action::InTurn(_))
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
            Action::InTurn(steps) => {
                return steps.iter().try_fold(Duration::ZERO, |sum, step| {
                    Some(sum.saturating_add(step.estimate(rates)?))
                });
            }
            Action::Nothing => 0.0,
            Action::Allocate { .. } => on_device(self.uses[0].allocation.size()),
            Action::Duplicate(source) => across_bus(source.size()),
            Action::Read(_) | Action::ReadImage(_) => across_bus(self.answer_bytes()),
            Action::Run(Task::Fill { bytes, .. } | Task::Copy { bytes, .. })
                if !is_all_on_device() =>
            {
                across_bus(*bytes)
            }
            Action::Run(task) => rates.seconds(task),
        };
        Some(Duration::try_from_secs_f64(LAUNCH_SECONDS + seconds).unwrap_or(Duration::MAX))
    }
}
