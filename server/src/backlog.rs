//! The memory that queued commands hold, against their context's bound and their tenant's quotas.

use std::sync::Arc;

use remgpu_engine::Charge;
use remgpu_proto::v1::Failure;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::fault::{OrFailure, Result, internal};
use crate::limits;
use crate::tenant::Tenant;

pub struct Backlog {
    room: Arc<Semaphore>,
    tenant: Arc<Tenant>,
}

/// One command's part of the backlog.
pub struct BacklogSlot {
    permit: OwnedSemaphorePermit,
    quota: std::result::Result<Quota, Box<Failure>>,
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

impl BacklogSlot {
    /// A refused command has a slot too, since its reply is kept like any other.
    pub fn check_granted(&self) -> Result<()> {
        self.quota.as_ref().map(drop).map_err(|refusal| (**refusal).clone())
    }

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

    pub fn try_enter(&self, bytes: u32) -> Option<BacklogSlot> {
        let permit = self.room.clone().try_acquire_many_owned(bytes).ok()?;
        Some(BacklogSlot { permit, quota: Ok(self.charge(bytes).ok()?) })
    }

    /// Waits for room in the context, and is refused if the tenant has none.
    pub async fn enter_or_refuse(&self, bytes: u32) -> Result<BacklogSlot> {
        Ok(BacklogSlot { permit: self.permit(bytes).await?, quota: Ok(self.charge(bytes)?) })
    }

    /// Waits for room in both. What could never have it gets a slot that is not granted.
    pub async fn enter(&self, bytes: u32) -> Result<BacklogSlot> {
        let permit = self.permit(bytes).await?;
        loop {
            let has_room = self.tenant.has_room.notified();
            let Tenant { queued_commands, queued_bytes, .. } = &*self.tenant;
            let possible =
                queued_commands.check_possible(1).and(queued_bytes.check_possible(bytes.into()));
            if let Err(refusal) = possible.or_failure() {
                return Ok(BacklogSlot { permit, quota: Err(refusal.into()) });
            }
            match self.charge(bytes) {
                Ok(quota) => return Ok(BacklogSlot { permit, quota: Ok(quota) }),
                Err(refusal) if self.room.is_closed() => return Err(refusal),
                Err(_) => has_room.await,
            }
        }
    }

    async fn permit(&self, bytes: u32) -> Result<OwnedSemaphorePermit> {
        self.room
            .clone()
            .acquire_many_owned(bytes)
            .await
            .map_err(|_| internal("an open context has no backlog"))
    }

    fn charge(&self, bytes: u32) -> Result<Quota> {
        let tenant = self.tenant.clone();
        let charges = [
            tenant.queued_commands.charge(1).or_failure()?,
            tenant.queued_bytes.charge(bytes.into()).or_failure()?,
        ];
        Ok(Quota { charges: Some(charges), tenant })
    }
}
