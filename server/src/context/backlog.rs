//! The memory that queued commands hold, against their context's bound and their tenant's quotas.

use std::sync::Arc;

use remgpu_engine::Charge;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::fault::{OrFailure, Result, internal};
use crate::limits;
use crate::tenant::Tenant;

pub struct Backlog {
    room: Arc<Semaphore>,
    tenant: Arc<Tenant>,
}

/// One command's part of the backlog.
pub struct Share {
    permit: OwnedSemaphorePermit,
    _quota: Quota,
}

struct Quota {
    charges: Option<[Charge; 2]>,
    tenant: Arc<Tenant>,
}

impl Drop for Quota {
    fn drop(&mut self) {
        self.charges = None;
        self.tenant.has_room.notify_waiters();
    }
}

impl Share {
    /// A reply waits for the client to confirm it, which the tenant's other streams must not.
    pub fn into_permit(self) -> OwnedSemaphorePermit {
        self.permit
    }
}

impl Backlog {
    pub fn new(tenant: Arc<Tenant>) -> Self {
        Self { room: Arc::new(Semaphore::new(limits::BACKLOG_BYTES)), tenant }
    }

    pub fn close(&self) {
        self.room.close();
        self.tenant.has_room.notify_waiters();
    }

    pub fn try_enter(&self, cost: u32) -> Option<Share> {
        let permit = self.room.clone().try_acquire_many_owned(cost).ok()?;
        Some(Share { permit, _quota: self.charge(cost).ok()? })
    }

    /// Waits for room in the context, and is refused if the tenant has none.
    pub async fn enter_or_refuse(&self, cost: u32) -> Result<Share> {
        Ok(Share { permit: self.permit(cost).await?, _quota: self.charge(cost)? })
    }

    /// Waits for room in both. Refuses only what could never have it.
    pub async fn enter(&self, cost: u32) -> Result<Share> {
        let permit = self.permit(cost).await?;
        loop {
            let has_room = self.tenant.has_room.notified();
            self.tenant
                .queued_commands
                .check_possible(1)
                .and(self.tenant.queued_bytes.check_possible(cost.into()))
                .or_failure()?;
            match self.charge(cost) {
                Ok(quota) => return Ok(Share { permit, _quota: quota }),
                Err(refusal) if self.room.is_closed() => return Err(refusal),
                Err(_) => has_room.await,
            }
        }
    }

    async fn permit(&self, cost: u32) -> Result<OwnedSemaphorePermit> {
        self.room
            .clone()
            .acquire_many_owned(cost)
            .await
            .map_err(|_| internal("an open context has no backlog"))
    }

    fn charge(&self, cost: u32) -> Result<Quota> {
        let tenant = self.tenant.clone();
        let charges = [
            tenant.queued_commands.charge(1).or_failure()?,
            tenant.queued_bytes.charge(cost.into()).or_failure()?,
        ];
        Ok(Quota { charges: Some(charges), tenant })
    }
}
