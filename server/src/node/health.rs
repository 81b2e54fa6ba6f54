//! What a server does when it loses a device.

use std::sync::Arc;

use futures_util::future::join_all;
use remgpu_proto::v1::{ErrorReason, Failure};

use super::Node;
use crate::device::ServedDevice;

impl Node {
    /// Why the server is past helping, if it is.
    pub fn loss(&self) -> Option<String> {
        self.devices.iter().find_map(|device| device.lost.get().cloned())
    }

    /// Runs until the server stops. `fail_health` comes before anyone else hears of a loss.
    pub async fn watch_devices<F: Future>(self: Arc<Self>, fail_health: impl Fn() -> F) {
        let watch = async |device: &Arc<ServedDevice>| {
            device.until_lost().await;
            let cause = device.lost.get().cloned().unwrap_or_default();
            tracing::error!(device = device.description.index, "{cause}");
            fail_health().await;
            self.has_lost_device.cancel();
            let why = Failure::new(ErrorReason::DeviceFailure, cause);
            let stranded = self.contexts.ids_where(|context| Arc::ptr_eq(&context.device, device));
            join_all(stranded.iter().map(|id| self.contexts.end_with(id, why.clone()))).await;
        };
        self.jobs.stopping.run_until_cancelled(join_all(self.devices.iter().map(watch))).await;
    }
}
