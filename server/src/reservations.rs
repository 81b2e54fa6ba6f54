//! The line of contexts and jobs that wait for device memory.
//!
//! Nobody passes one who is ahead for the same hardware, however little they need. Priority counts
//! as having come earlier, by a bounded time, so the lowest priority reaches the front too.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use remgpu_engine::{Account, Location};
use remgpu_proto::v1::{ErrorReason, Failure};

use crate::device::ServedDevice;
use crate::fault::{OrFailure, Result, invalid, off_thread};
use crate::tenant::Tenant;

const PRIORITIES: RangeInclusive<i32> = -10..=10;
/// What one step of priority is worth.
const STEP_MICROS: i128 = 30_000_000;
/// Memory is also freed by other processes, which tell nobody.
const POLL: Duration = Duration::from_millis(25);

/// A place in a line. Less is sooner.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(i128, u64);

impl Rank {
    pub fn new(arrived: SystemTime, priority: i32) -> Result<Self> {
        static SO_FAR: AtomicU64 = AtomicU64::new(0);
        if !PRIORITIES.contains(&priority) {
            return Err(invalid(
                "priority",
                format!("is from {} to {}, not {priority}", PRIORITIES.start(), PRIORITIES.end()),
            ));
        }
        let micros = arrived
            .duration_since(SystemTime::UNIX_EPOCH)
            .unwrap_or_default()
            .as_micros()
            .cast_signed();
        Ok(Self(
            micros - i128::from(priority) * STEP_MICROS,
            SO_FAR.fetch_add(1, Ordering::Relaxed),
        ))
    }
}

/// A request for memory.
pub struct Claim {
    pub tenant: Arc<Tenant>,
    /// Any of these will do, the first best.
    pub devices: Vec<Arc<ServedDevice>>,
    pub bytes: u64,
    pub rank: Rank,
}

/// Why a claim has not been met yet.
#[derive(Clone)]
pub enum Waiting {
    Behind(usize),
    ForMemory,
    ForQuota(Failure),
}

struct Entry {
    tenant: u64,
    hardware: Vec<u32>,
    /// It then holds up only its own tenant.
    is_over_quota: bool,
}

#[derive(Default)]
pub struct Reservations {
    line: Mutex<BTreeMap<Rank, Entry>>,
}

/// Leaves the line however the wait ends.
struct InLine<'a>(&'a Reservations, Rank);

impl Drop for InLine<'_> {
    fn drop(&mut self) {
        self.0.line.lock().remove(&self.1);
    }
}

impl Claim {
    /// Refuses what no amount of waiting would bring.
    pub async fn check_possible(&self) -> Result<()> {
        let requested = self.bytes;
        let devices = self.devices.clone();
        let mut most = devices
            .iter()
            .map(|device| device.capacity_bytes.load(Ordering::Relaxed))
            .max()
            .unwrap_or(0);
        if requested > most {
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
}

impl Reservations {
    /// Waits until the claim is met, and returns an account that holds the memory. `waits` hears
    /// why it is not, and may give up by returning an error.
    pub async fn wait(
        &self,
        claim: &Claim,
        mut waits: impl FnMut(Waiting) -> Result<()>,
    ) -> Result<(Arc<ServedDevice>, Account)> {
        let hardware = claim.devices.iter().map(|device| device.description.hardware()).collect();
        self.line.lock().insert(
            claim.rank,
            Entry { tenant: claim.tenant.number, hardware, is_over_quota: false },
        );
        let _in_line = InLine(self, claim.rank);
        loop {
            claim.check_possible().await?;
            let mut why = Waiting::ForMemory;
            for device in claim.devices.iter() {
                device.check_not_draining()?;
                why = match self.try_on(claim, device).await? {
                    Ok(account) => return Ok((device.clone(), account)),
                    Err(why) => why,
                };
            }
            if let Some(entry) = self.line.lock().get_mut(&claim.rank) {
                entry.is_over_quota = matches!(why, Waiting::ForQuota(_));
            }
            waits(why)?;
            tokio::time::sleep(POLL).await;
        }
    }

    async fn try_on(
        &self,
        claim: &Claim,
        device: &ServedDevice,
    ) -> Result<std::result::Result<Account, Waiting>> {
        let tenant = claim.tenant.number;
        let hardware = device.description.hardware();
        let bytes = claim.bytes;
        let mut ahead = 0;
        let mut own_quota_is_short = false;
        for entry in self.line.lock().range(..claim.rank).map(|(_, entry)| entry) {
            ahead += usize::from(!entry.is_over_quota && entry.hardware.contains(&hardware));
            own_quota_is_short |= entry.is_over_quota && entry.tenant == tenant;
        }
        if own_quota_is_short {
            let message =
                "an earlier reservation of the tenant is waiting for its device_memory quota";
            return Ok(Err(Waiting::ForQuota(
                Failure::new(ErrorReason::QuotaExceeded, message).with("quota", "device_memory"),
            )));
        }
        if ahead > 0 {
            return Ok(Err(Waiting::Behind(ahead)));
        }
        let account = device.engine.account(&claim.tenant.memory);
        off_thread(move || match account.reserve(bytes).or_failure() {
            Ok(is_reserved) => Ok(is_reserved.then_some(account).ok_or(Waiting::ForMemory)),
            Err(refusal) if refusal.known_reason() == ErrorReason::QuotaExceeded => {
                Ok(Err(Waiting::ForQuota(refusal)))
            }
            Err(failure) => Err(failure),
        })
        .await
    }
}

impl std::fmt::Display for Waiting {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Behind(ahead) => {
                write!(f, "{ahead} earlier reservations are waiting for device memory")
            }
            Self::ForMemory => f.write_str("the device has too little free memory"),
            Self::ForQuota(refusal) => f.write_str(&refusal.message),
        }
    }
}
