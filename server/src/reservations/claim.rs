//! A request for device memory, and what it takes to meet one.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use remgpu_engine::{Account, Location, Parker};
use remgpu_proto::v1::{ErrorReason, Failure};

use super::policy::Request;
use super::rank::Rank;
use crate::device::ServedDevice;
use crate::fault::{OrFailure, Result, off_thread};
use crate::tenant::Tenant;

/// A request for memory.
pub struct Claim {
    pub tenant: Arc<Tenant>,
    /// Any of these will do, the first best.
    pub devices: Vec<Arc<ServedDevice>>,
    pub bytes: u64,
    pub rank: Rank,
}

/// What a job promises of the memory that it gets. A context promises nothing.
#[derive(Clone, Copy, Default)]
pub struct Terms {
    /// It is given back within this time.
    pub time_limit: Option<Duration>,
    /// It is given back on demand.
    pub is_preemptible: bool,
}

/// Why a claim has not been met yet.
#[derive(Clone)]
pub enum Waiting {
    Behind,
    ForMemory,
    ForQuota(Failure),
}

impl Claim {
    /// Refuses what no amount of waiting would bring.
    pub async fn check_possible(&self) -> Result<()> {
        let requested = self.bytes;
        let known = self.devices.iter().map(|device| device.capacity_bytes.load(Ordering::Relaxed));
        let mut most = known.max().unwrap_or(0);
        if requested > most {
            let devices = self.devices.clone();
            most = off_thread(move || {
                Ok(devices.iter().map(|device| device.measure_capacity()).max().unwrap_or(0))
            })
            .await?;
        }
        if requested > most {
            let message = format!(
                "{requested} bytes can never be reserved: the largest suitable device has {most} for clients"
            );
            return Err(Failure::new(ErrorReason::OutOfMemory, message)
                .with("requested_bytes", requested)
                .with("largest_bytes", most));
        }
        self.tenant.memory.meter(Location::Device).check_possible(requested).or_failure()
    }

    pub(super) async fn try_on(
        &self,
        device: &ServedDevice,
    ) -> Result<std::result::Result<Account, Waiting>> {
        let account = device.engine.account(&self.tenant.memory);
        let bytes = self.bytes;
        off_thread(move || match account.reserve(bytes).or_failure() {
            Ok(is_reserved) => Ok(is_reserved.then_some(account).ok_or(Waiting::ForMemory)),
            Err(refusal) if refusal.known_reason() == ErrorReason::QuotaExceeded => {
                Ok(Err(Waiting::ForQuota(refusal)))
            }
            Err(failure) => Err(failure),
        })
        .await
    }

    /// With its tenant's settings as they are now.
    pub(super) fn request(&self, terms: Terms, now: f64) -> Request {
        let may_pass = self.tenant.setting(|settings| settings.priority_passes_others);
        Request {
            tenant: self.tenant.number,
            weight: self.tenant.weight(),
            rank: self.rank,
            hardware: self.devices.iter().map(|device| device.description.hardware()).collect(),
            bytes: self.bytes,
            urgency: if may_pass { self.rank.priority().try_into().unwrap_or(0) } else { 0 },
            time_limit: terms.time_limit.map(|limit| limit.as_secs_f64()),
            is_preemptible: terms.is_preemptible,
            since: now,
        }
    }
}

/// About how much could be reserved now. Caches and idle contexts count as free, since they give
/// way. May block.
pub(super) fn free_bytes(device: &ServedDevice) -> u64 {
    let held = device.engine.counters(Location::Device, None);
    let estimate = || {
        let total = device.description.total_memory_bytes;
        total.saturating_sub(held.alloc_bytes + held.worker_bytes - held.parked_bytes)
    };
    let reported = device.engine.memory(Location::Device).ok().and_then(|(free, _)| free);
    let cached = held.alloc_bytes.saturating_sub(held.lock_bytes);
    let parkable = device.engine.parker().map_or(0, Parker::parkable_bytes);
    let free = reported.unwrap_or_else(estimate) + cached + parkable;
    free.saturating_sub(device.engine.promised_bytes())
}

pub(super) fn behind_own_quota() -> Waiting {
    let message = "an earlier reservation of the tenant is waiting for its device_memory quota";
    let refusal = Failure::new(ErrorReason::QuotaExceeded, message);
    Waiting::ForQuota(refusal.with("quota", "device_memory"))
}

impl fmt::Display for Waiting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Behind => "earlier reservations are waiting for device memory",
            Self::ForMemory => "the device has too little free memory",
            Self::ForQuota(refusal) => &refusal.message,
        })
    }
}
