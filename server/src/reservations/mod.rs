//! Contexts and jobs that wait for device memory. `order` says who is next, and this file wakes them.
//!
//! A claim sleeps until it is next. It then tries for its memory, and again whenever some is freed.

mod order;
mod rank;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use parking_lot::Mutex;
use remgpu_engine::{Account, Location};
use remgpu_proto::v1::{ErrorReason, Failure};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until, timeout};

use crate::device::ServedDevice;
use crate::fault::{OrFailure, Result, off_thread};
use crate::tenant::{MEMORY_FREED, Tenant};
use order::{Order, Turn};
pub use rank::Rank;

/// Other processes free memory too, and tell nobody. Only a claim whose turn it is looks for that.
const LOOK_AGAIN: Duration = Duration::from_millis(500);
/// A try calls the driver, and a neighbour may free a buffer every few microseconds.
const BETWEEN_TRIES: Duration = Duration::from_millis(10);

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
    Behind,
    ForMemory,
    ForQuota(Failure),
}

#[derive(Default)]
pub struct Reservations {
    line: Mutex<Line>,
}

#[derive(Default)]
struct Line {
    order: Order,
    wakers: HashMap<Rank, Arc<Notify>>,
}

impl Line {
    fn wake_next(&self) {
        for waker in self.order.next().filter_map(|rank| self.wakers.get(&rank)) {
            waker.notify_one();
        }
    }
}

/// A claim in the line, which it leaves however the wait ends.
struct InLine<'a> {
    line: &'a Mutex<Line>,
    claim: &'a Claim,
    woken: Arc<Notify>,
}

/// What came of one look at each of a claim's devices.
enum Attempt {
    Met(Arc<ServedDevice>, Account),
    /// It had its turn, and there was too little memory or quota.
    Short(Waiting),
    NoTurn(Waiting),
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

    async fn try_on(&self, device: &ServedDevice) -> Result<std::result::Result<Account, Waiting>> {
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
}

impl Reservations {
    /// Waits until the claim is met, and returns an account that holds the memory. `waits` hears
    /// why it is not, at least at first and at `deadline`, and may give up by returning an error.
    pub async fn wait(
        &self,
        claim: &Claim,
        deadline: Option<Instant>,
        mut waits: impl FnMut(Waiting) -> Result<()>,
    ) -> Result<(Arc<ServedDevice>, Account)> {
        let in_line = InLine::join(&self.line, claim);
        loop {
            // Made before the attempt, so that it hears of what is freed meanwhile.
            let freed = MEMORY_FREED.notified();
            claim.check_possible().await?;
            let (why, has_turn) = match in_line.attempt().await? {
                Attempt::Met(device, account) => return Ok((device, account)),
                Attempt::Short(why) => (why, true),
                Attempt::NoTurn(why) => (why, false),
            };
            in_line.set_over_quota(has_turn && matches!(why, Waiting::ForQuota(_)));
            waits(why)?;
            let soonest = Instant::now() + BETWEEN_TRIES;
            let may_have_room = async {
                sleep_until(soonest).await;
                let _ = timeout(LOOK_AGAIN, freed).await;
            };
            tokio::select! {
                () = in_line.woken.notified() => {}
                () = may_have_room, if has_turn => {}
                () = sleep_until(deadline.map_or(soonest, |time| time.max(soonest))), if deadline.is_some() => {}
            }
        }
    }

    /// Has every claim look again, as it must when a quota has changed or a device is drained.
    pub fn wake_all(&self) {
        for waker in self.line.lock().wakers.values() {
            waker.notify_one();
        }
    }
}

impl<'a> InLine<'a> {
    fn join(line: &'a Mutex<Line>, claim: &'a Claim) -> Self {
        let hardware = claim.devices.iter().map(|device| device.description.hardware()).collect();
        let woken = Arc::new(Notify::new());
        let mut locked = line.lock();
        locked.order.join(claim.tenant.number, claim.rank, hardware);
        locked.wakers.insert(claim.rank, woken.clone());
        Self { line, claim, woken }
    }

    async fn attempt(&self) -> Result<Attempt> {
        let tenant = self.claim.tenant.number;
        let mut outcome = Attempt::NoTurn(Waiting::Behind);
        for device in &self.claim.devices {
            device.check_not_draining()?;
            let hardware = device.description.hardware();
            let turn = self.line.lock().order.turn(tenant, self.claim.rank, hardware);
            match turn {
                Turn::Later => {}
                Turn::AfterOwnQuota => return Ok(Attempt::NoTurn(behind_own_quota())),
                Turn::Now => match self.claim.try_on(device).await? {
                    Ok(account) => {
                        self.line.lock().order.serve(tenant, hardware);
                        return Ok(Attempt::Met(device.clone(), account));
                    }
                    Err(why) => outcome = Attempt::Short(why),
                },
            }
        }
        Ok(outcome)
    }

    fn set_over_quota(&self, is_over: bool) {
        let mut line = self.line.lock();
        if line.order.set_over_quota(self.claim.tenant.number, self.claim.rank, is_over) {
            line.wake_next();
        }
    }
}

impl Drop for InLine<'_> {
    fn drop(&mut self) {
        let mut line = self.line.lock();
        line.order.leave(self.claim.tenant.number, self.claim.rank);
        line.wakers.remove(&self.claim.rank);
        line.wake_next();
    }
}

fn behind_own_quota() -> Waiting {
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
