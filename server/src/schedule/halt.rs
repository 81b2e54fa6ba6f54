//! What a failure does to the rest of its queue.

use remgpu_proto::v1::{ErrorReason, Failure};

use super::{Gates, Origin, Queue, Role};
use crate::fault::Result;

/// The failure that a queue has not yet had acknowledged.
pub(super) struct Halt {
    sequence: u64,
    description: String,
}

/// Whether an item may run, given the state of its context, its queue and what it waited for.
pub(super) fn admissible(queue: &Queue, role: Role, gates: &Gates) -> Result<()> {
    queue.activity.check_open()?;
    let mut halt = queue.halt.lock();
    match (role, &*halt) {
        (Role::Acknowledge(sequence), _) => drop(halt.take_if(|halt| halt.sequence == sequence)),
        (Role::Skippable, Some(Halt { sequence, description })) => {
            let message = format!("skipped until this error is acknowledged: {description}");
            return Err(
                Failure::new(ErrorReason::Skipped, message).with("failed_sequence", sequence)
            );
        }
        _ => {}
    }
    gates.iter().filter_map(|gate| gate.outcome()).try_for_each(Clone::clone)
}

pub(super) fn fail(queue: &Queue, origin: Origin, failure: Failure) {
    // Ending a context kills its worker, whose last error is beside the point.
    let failure = queue.activity.check_open().err().unwrap_or(failure);
    let command = origin.name;
    let sequence = origin.sequence;
    let reason = &failure.reason;
    let message = &failure.message;
    if matches!(failure.known_reason(), ErrorReason::DeviceFailure | ErrorReason::Internal) {
        tracing::error!(command, reason, "{message}");
        queue.config.probe_request.notify_one();
    } else {
        tracing::debug!(command, reason, "{message}");
    }
    let mut halt = queue.halt.lock();
    let halts = origin.halts_on_error && halt.is_none();
    if halts {
        *halt = Some(Halt {
            sequence,
            description: format!("command {sequence} ({command}): {message}"),
        });
    }
    drop(halt);
    origin.reply(Err(failure), halts);
}
