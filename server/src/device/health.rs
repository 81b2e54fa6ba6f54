//! Noticing that a device has stopped working. A driver does not recover within a process.

use std::sync::Arc;
use std::time::Duration;

use remgpu_engine::Location;

use super::ServedDevice;
use crate::fault::off_thread;

const PERIOD: Duration = Duration::from_secs(5);

impl ServedDevice {
    /// Tries the device out, after an error that may or may not have been its last.
    pub async fn is_lost(self: &Arc<Self>) -> bool {
        let device = self.clone();
        if let Ok(Err(error)) = off_thread(move || Ok(device.engine.probe())).await {
            self.lost.get_or_init(|| {
                format!(
                    "device {} ({}) is lost: {error}",
                    self.description.index(),
                    self.description.name
                )
            });
            self.probe_request.notify_one();
        }
        self.lost.get().is_some()
    }

    pub async fn until_lost(self: &Arc<Self>) {
        loop {
            let was_requested =
                tokio::time::timeout(PERIOD, self.probe_request.notified()).await.is_ok();
            // Asking for free memory shows a broken CUDA context, and opens no unused device.
            let device = self.clone();
            let answers =
                off_thread(move || Ok(device.engine.memory(Location::Device).is_ok())).await;
            if (was_requested || answers != Ok(true)) && self.is_lost().await {
                return;
            }
        }
    }
}
