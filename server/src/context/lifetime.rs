//! What ends a context that nobody has closed: its lease, and its tenant's limit on idleness.

use std::sync::Arc;
use std::time::Duration;

use remgpu_proto::v1::{ErrorReason, Failure};

use super::registry::ending;
use crate::schedule::Activity;
use crate::tenant::Tenant;

/// A reload may have set or lowered the limit on idleness.
const LOOK_AGAIN: Duration = Duration::from_secs(5);

/// Returns why the context must end, or nothing once something else has ended it. A job has limits
/// of its own.
pub(super) async fn outlived(
    activity: Arc<Activity>,
    tenant: Arc<Tenant>,
    lease: Duration,
    is_job: bool,
) -> Option<Failure> {
    // It may have been opening while its tenant was suspended.
    if let (Err(suspended), false) = (tenant.check_not_suspended(), is_job) {
        return Some(suspended);
    }
    loop {
        let Some(left) = activity.lease().checked_sub(activity.idle_for()) else {
            return Some(ending(ErrorReason::LeaseExpired));
        };
        // A lease that silence has lengthened becomes short again when the client hangs up.
        let mut pause = left.min(lease).min(LOOK_AGAIN);
        if let Some(longest) = tenant.setting(|settings| settings.max_idle).filter(|_| !is_job) {
            match longest.checked_sub(activity.unused_for()) {
                Some(left) => pause = pause.min(left),
                None => return Some(too_idle(longest)),
            }
        }
        if tokio::time::timeout(pause, activity.ended()).await.is_ok() {
            return None;
        }
    }
}

fn too_idle(longest: Duration) -> Failure {
    let limit = longest.as_secs_f64();
    let message = format!(
        "the context did no work for {limit} s, its tenant's max_idle_seconds, and everything in it was freed"
    );
    Failure::new(ErrorReason::IdleTimeout, message).with("limit", limit)
}
