//! The quota on a tenant's messages in flight. Unlike a plain meter, it can be waited for.

use std::sync::Arc;
use std::time::Duration;

use remgpu_engine::{Charge, Meter, Result};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

pub struct CallBytes {
    pub(super) meter: Arc<Meter>,
    pub(super) has_room: Notify,
}

/// Part of a [`CallBytes`], which is given back on drop.
pub struct CallCharge {
    charge: Charge,
    quota: Arc<CallBytes>,
}

impl CallBytes {
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Self { meter: Meter::new("call_bytes"), has_room: Notify::new() })
    }

    /// Refuses what could not be charged even if nothing else were.
    pub fn check_possible(&self, bytes: u64) -> Result<()> {
        self.meter.check_possible(bytes)
    }

    pub fn charge(self: &Arc<Self>, bytes: u64) -> Result<CallCharge> {
        Ok(CallCharge { charge: self.meter.charge(bytes)?, quota: self.clone() })
    }

    /// As `charge`, but refuses only if no room comes within `patience`.
    pub async fn charge_within(
        self: &Arc<Self>,
        bytes: u64,
        patience: Duration,
    ) -> Result<CallCharge> {
        let deadline = Instant::now() + patience;
        loop {
            let has_room = self.has_room.notified();
            let outcome = self.charge(bytes);
            if outcome.is_ok() || timeout_at(deadline, has_room).await.is_err() {
                return outcome;
            }
        }
    }

    /// As `charge`, even past the limit.
    pub fn impose(self: &Arc<Self>, bytes: u64) -> CallCharge {
        CallCharge { charge: self.meter.impose(bytes), quota: self.clone() }
    }
}

impl CallCharge {
    pub fn reduce_to(&mut self, bytes: u64) {
        self.charge.reduce_to(bytes);
        self.quota.has_room.notify_waiters();
    }
}

impl Drop for CallCharge {
    fn drop(&mut self) {
        self.reduce_to(0);
    }
}
