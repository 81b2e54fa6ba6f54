//! Rough times for operations. They size the batches of work that a scheduler lets run; what a
//! tenant is charged is measured.

#![deny(clippy::wildcard_enum_match_arm)]

use std::time::Duration;

use super::{Action, Op};
use crate::memory::Location;
use crate::rates::Rates;
use crate::task::{Task, data_movement};

const LAUNCH_SECONDS: f64 = 4e-6;

impl Op {
    /// Whether it is a routine or an expression, which may be of any length. Moving data is bounded
    /// by the device's memory, and a loop by the length of a slice.
    pub fn is_routine(&self) -> bool {
        match &self.action {
            Action::Run(Task::Level1(_) | Task::Fused(_) | Task::Dense(_) | Task::Array(_))
            | Action::OnHost(_)
            | Action::InTurn(_) => true,
            Action::Run(
                Task::Calculate { .. }
                | Task::Givens { .. }
                | Task::Loop(_)
                | Task::Launch(_)
                | data_movement!(),
            )
            | Action::Nothing
            | Action::Allocate { .. }
            | Action::Duplicate(_)
            | Action::Read(_)
            | Action::ReadImage(_)
            | Action::Launch(..) => false,
        }
    }

    /// About how long it takes. `None` for a client's kernel.
    pub fn estimate(&self, rates: Rates) -> Option<Duration> {
        let is_all_on_device =
            || self.uses.iter().all(|held| held.allocation.heap.location == Location::Device);
        let seconds = match &self.action {
            Action::Launch(..) => return None,
            Action::InTurn(steps) => {
                return steps.iter().try_fold(Duration::ZERO, |sum, step| {
                    Some(sum.saturating_add(step.estimate(rates)?))
                });
            }
            Action::Nothing => 0.0,
            Action::OnHost(task) => task.seconds(),
            Action::Allocate { .. } => rates.memory_seconds(self.uses[0].allocation.size()),
            Action::Duplicate(source) => rates.bus_seconds(source.size()),
            Action::Read(_) | Action::ReadImage(_) => rates.bus_seconds(self.answer_bytes()),
            Action::Run(Task::Fill { bytes, .. } | Task::Copy { bytes, .. })
                if !is_all_on_device() =>
            {
                rates.bus_seconds(*bytes)
            }
            Action::Run(task) => rates.seconds(task)?,
        };
        Some(Duration::try_from_secs_f64(LAUNCH_SECONDS + seconds).unwrap_or(Duration::MAX))
    }
}
