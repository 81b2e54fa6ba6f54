//! What a command asks of its device: whether anything, and whether too much.

use remgpu_proto::v1::{ErrorReason, Failure, command::Kind};

use crate::context::Context;
use crate::fault::Result;
use crate::schedule::Work;

/// Whether a command ends its context's idleness. The others need nothing of the device.
pub(super) fn is_work(command: &Kind) -> bool {
    !matches!(
        command,
        Kind::Synchronize(_)
            | Kind::Flush(_)
            | Kind::AcknowledgeError(_)
            | Kind::GetEvent(_)
            | Kind::TakeProfile(_)
            | Kind::WaitForEvents(_)
            | Kind::ReleaseEvent(_)
            | Kind::GetBuffer(_)
            | Kind::GetMemoryInfo(_)
            | Kind::GetBlasModes(_)
            | Kind::Free(_)
    )
}

/// Refuses a routine that would pass the context's limit even at the device's peak rates. Expected
/// rates move with the host's load, and a program must not be refused one day and run the next.
pub(super) fn check_duration(context: &Context, work: Work) -> Result<Work> {
    let Some(longest) = context.longest_operation else { return Ok(work) };
    let Some(op) = work.op().filter(|op| op.is_routine()) else { return Ok(work) };
    let rates = context.queue_config.rates;
    let shortest = op.estimate(rates.at_peak()).unwrap_or_default();
    let expected = op.estimate(rates).unwrap_or_default().max(shortest);
    if expected <= longest {
        return Ok(work);
    }
    let requested = expected.as_secs_f64();
    let limit = longest.as_secs_f64();
    if shortest <= longest {
        tracing::warn!(requested, limit, "a routine is likely to pass max_shared_seconds");
        return Ok(work);
    }
    let message = format!(
        "this should take about {requested:.3} s, and a shared context takes operations of up to {limit} s; split it, or open an isolated context"
    );
    Err(Failure::new(ErrorReason::LimitExceeded, message)
        .with("limit", limit)
        .with("requested", requested))
}
