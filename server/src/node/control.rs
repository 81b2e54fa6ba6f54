//! Suspending tenants and draining devices, and taking both up again after a restart.
//!
//! A change is made before it is stored, so that a full disk keeps no admin from stopping a hog.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::future::join_all;
use remgpu_proto::v1::{self, ErrorReason, Failure, device_selector::By};

use super::Node;
use crate::device::ServedDevice;
use crate::fault::{Result, missing, off_thread, required};
use crate::limits;
use crate::store::Hold;
use crate::tenant::Tenant;

impl Node {
    /// Blocks. It comes before the jobs are recovered.
    pub fn restore_holds(&self) -> Result<()> {
        for (name, reason) in self.jobs.store.holds(Hold::Tenant)? {
            tracing::warn!(tenant = name, reason, "a tenant is still suspended");
            self.access.tenant(&name).set_suspension(Some(reason));
        }
        for (name, _) in self.jobs.store.holds(Hold::Device)? {
            for device in self.devices.iter().filter(|device| lasting_name(device) == name) {
                tracing::warn!(device = device.description.index, "a device is still drained");
                device.hardware.is_draining.store(true, Ordering::SeqCst);
            }
        }
        Ok(())
    }

    /// Returns how many contexts it has ended.
    pub async fn suspend(self: &Arc<Self>, request: v1::SuspendTenantRequest) -> Result<u64> {
        let v1::SuspendTenantRequest { tenant, reason, keep_contexts, delete_published } = request;
        let tenant = self.known_tenant(&tenant)?;
        limits::check_name("reason", &reason)?;
        let stored = self.set_suspension(&tenant, Some(reason)).await;
        let mut ended = 0;
        if let Err(why) = tenant.check_not_suspended()
            && !keep_contexts
        {
            // A job ends its own context, as it goes back to the queue.
            let ids = self.contexts.ids_where(|context| {
                context.tenant.number == tenant.number && context.job.is_none()
            });
            let ends = join_all(ids.iter().map(|id| self.contexts.end_with(id, why.clone()))).await;
            ended = ends.iter().flatten().count() as u64;
        }
        if delete_published {
            off_thread(move || {
                tenant.delete_all_published();
                Ok(())
            })
            .await?;
        }
        stored.map(|()| ended)
    }

    /// Returns whether the tenant was suspended.
    pub async fn resume(self: &Arc<Self>, name: &str) -> Result<bool> {
        let tenant = self.known_tenant(name)?;
        let was_suspended = tenant.is_suspended();
        self.set_suspension(&tenant, None).await.map(|()| was_suspended)
    }

    /// Returns how many contexts are still open on the device.
    pub async fn drain(self: &Arc<Self>, request: v1::DrainDeviceRequest) -> Result<u64> {
        let v1::DrainDeviceRequest { device, undo, end_contexts, persist } = request;
        let by = Some(By::Index(required("device", device)?));
        let device = self.devices.matching(Some(v1::DeviceSelector { by }))?.remove(0);
        let (node, drained) = (self.clone(), device.clone());
        let stored = off_thread(move || {
            let _in_turn = node.changing_holds.lock();
            drained.hardware.is_draining.store(!undo, Ordering::SeqCst);
            node.reservations.wake_all();
            let twins = node.devices.iter().filter(|other| other.is_same_hardware(&drained));
            // A plain drain of a device that is drained for good leaves it so.
            for name in twins.filter(|_| undo || persist).map(|twin| lasting_name(twin)) {
                node.store_hold(Hold::Device, &name, (!undo).then_some(""))?;
            }
            Ok(())
        })
        .await;
        let open = || self.contexts.ids_where(|context| context.device.is_same_hardware(&device));
        if end_contexts && !undo {
            join_all(open().iter().map(|id| self.contexts.end(id, ErrorReason::DeviceDraining)))
                .await;
        }
        stored.map(|()| open().len() as u64)
    }

    fn known_tenant(&self, name: &str) -> Result<Arc<Tenant>> {
        if name.is_empty() {
            return Err(missing("tenant"));
        }
        let found = self.access.tenants().into_iter().find(|tenant| tenant.name == name);
        found.ok_or_else(|| {
            let message = format!("this server has no tenant {:?}", format!("{name:.64}"));
            Failure::new(ErrorReason::UnknownName, message)
        })
    }

    async fn set_suspension(
        self: &Arc<Self>,
        tenant: &Arc<Tenant>,
        reason: Option<String>,
    ) -> Result<()> {
        let (node, tenant) = (self.clone(), tenant.clone());
        off_thread(move || {
            let _in_turn = node.changing_holds.lock();
            tenant.set_suspension(reason.clone());
            node.jobs.reconfigure();
            node.store_hold(Hold::Tenant, &tenant.name, reason.as_deref())
        })
        .await
    }

    fn store_hold(&self, hold: Hold, name: &str, reason: Option<&str>) -> Result<()> {
        self.jobs.store.set_hold(hold, name, reason).map_err(|error| {
            let failure = Failure::from(error);
            let message = format!("it is in force, but only until a restart: {}", failure.message);
            Failure { message, ..failure }
        })
    }
}

/// A device's index changes when another is added or fails, and a card's UUID does not.
fn lasting_name(device: &ServedDevice) -> String {
    let description = device.engine.description();
    let place = || format!("{:?}:{}", description.backend, description.backend_ordinal);
    description.uuid.map_or_else(place, hex::encode)
}
