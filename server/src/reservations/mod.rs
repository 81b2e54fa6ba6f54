//! Contexts and jobs that wait for device memory. `policy` says who is next, and this file wakes them.
//!
//! A claim sleeps until it is next. It then tries for its memory, and again whenever some is freed.
//! Each time it finds too little, it asks the policy who may use the gap, or who must give way.

mod claim;
mod policy;
mod rank;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use remgpu_engine::Account;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until, timeout};

use crate::config::JobConfig;
use crate::device::ServedDevice;
use crate::fault::{Result, off_thread};
use crate::tenant::{MEMORY_FREED, Tenant};
pub use claim::{Claim, Terms, Waiting};
use policy::{Hardware, Policy, Remedy, Settings, Share, Turn};
pub use rank::Rank;

/// Other processes free memory too, and tell nobody. Only a claim whose turn it is looks for that.
const LOOK_AGAIN: Duration = Duration::from_millis(500);
/// A try calls the driver, and a neighbour may free a buffer every few microseconds.
const BETWEEN_TRIES: Duration = Duration::from_millis(10);

pub struct Reservations {
    line: Arc<Mutex<Line>>,
}

struct Line {
    policy: Policy,
    /// The policy's times are seconds since this.
    origin: Instant,
    wakers: HashMap<Rank, Arc<Notify>>,
    /// Each tells the holder of a met claim to give its memory back.
    recalls: HashMap<Rank, Arc<Notify>>,
    /// For each card, the last claim that has been told that it is next.
    known_next: HashMap<Hardware, Rank>,
    /// How many claims have been met.
    served: u64,
}

/// A claim that has been met.
pub struct Grant {
    pub device: Arc<ServedDevice>,
    pub account: Account,
    pub hold: Hold,
}

/// Counts reserved memory as its tenant's use, until this is dropped.
pub struct Hold {
    line: Arc<Mutex<Line>>,
    rank: Rank,
    hardware: Hardware,
    recall: Arc<Notify>,
}

/// A claim in the line, which it leaves however the wait ends.
struct InLine<'a> {
    line: &'a Arc<Mutex<Line>>,
    claim: &'a Claim,
    terms: Terms,
    woken: Arc<Notify>,
}

/// What came of one look at each of a claim's devices.
enum Attempt {
    Met(Grant),
    /// It had its turn, and there was too little memory or quota.
    Short(Waiting),
    NoTurn(Waiting),
}

impl Line {
    fn now(&self) -> f64 {
        self.origin.elapsed().as_secs_f64()
    }

    fn wake(&self, rank: Rank) {
        if let Some(waker) = self.wakers.get(&rank) {
            waker.notify_one();
        }
    }

    fn wake_next(&self) {
        let now = self.now();
        for next in self.policy.cards().filter_map(|hardware| self.policy.next(now, hardware)) {
            self.wake(next.rank);
        }
    }
}

impl Reservations {
    pub fn new(config: &JobConfig) -> Self {
        let policy = Policy::new(Settings {
            half_life: config.share_half_life.as_secs_f64(),
            preempt_after: config.preempt_after.map(|time| time.as_secs_f64()),
        });
        let line = Line {
            policy,
            origin: Instant::now(),
            wakers: HashMap::new(),
            recalls: HashMap::new(),
            known_next: HashMap::new(),
            served: 0,
        };
        Self { line: Arc::new(Mutex::new(line)) }
    }

    /// Waits until the claim is met. `waits` hears why it is not, at least at first and at
    /// `deadline`, and may give up by returning an error.
    pub async fn wait(
        &self,
        claim: &Claim,
        terms: Terms,
        deadline: Option<Instant>,
        mut waits: impl FnMut(Waiting) -> Result<()>,
    ) -> Result<Grant> {
        let in_line = InLine::join(&self.line, claim, terms);
        loop {
            // Made before the attempt, so that it hears of what is freed meanwhile.
            let freed = MEMORY_FREED.notified();
            claim.check_possible().await?;
            let (why, has_turn) = match in_line.attempt().await? {
                Attempt::Met(grant) => return Ok(grant),
                Attempt::Short(why) => (why, true),
                Attempt::NoTurn(why) => (why, false),
            };
            in_line.note_outcome(has_turn && matches!(why, Waiting::ForQuota(_)));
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

    /// Counts memory that a tenant held, from one time until another, before this server started.
    pub fn remember(
        &self,
        tenant: &Tenant,
        device: &ServedDevice,
        bytes: u64,
        held: [SystemTime; 2],
    ) {
        let mut line = self.line.lock();
        let held = held.map(|time| line.now() - time.elapsed().unwrap_or_default().as_secs_f64());
        line.policy.remember(tenant.number, device.description.hardware(), bytes, held);
    }

    /// For each card, each tenant that has claimed it.
    pub fn shares(&self) -> Vec<(Hardware, Share)> {
        let line = self.line.lock();
        line.policy.shares(line.now()).collect()
    }
}

impl<'a> InLine<'a> {
    fn join(line: &'a Arc<Mutex<Line>>, claim: &'a Claim, terms: Terms) -> Self {
        let woken = Arc::new(Notify::new());
        let mut locked = line.lock();
        let request = claim.request(terms, locked.now());
        locked.policy.join(request);
        // Whoever is next may have a gap to offer it.
        locked.wake_next();
        locked.wakers.insert(claim.rank, woken.clone());
        Self { line, claim, terms, woken }
    }

    async fn attempt(&self) -> Result<Attempt> {
        let mut outcome = Attempt::NoTurn(Waiting::Behind);
        for device in &self.claim.devices {
            device.check_not_draining()?;
            let turn = self.turn(device.description.hardware());
            match turn {
                Turn::Later => continue,
                Turn::AfterOwnQuota => return Ok(Attempt::NoTurn(claim::behind_own_quota())),
                Turn::Now | Turn::Backfill => {}
            }
            let why = match self.claim.try_on(device).await? {
                Ok(account) => return Ok(Attempt::Met(self.grant(device, account))),
                Err(why) => why,
            };
            if turn == Turn::Backfill {
                self.line.lock().policy.decline(device.description.hardware());
            }
            outcome = Attempt::Short(why);
        }
        // Only now, so that no job is stopped for a claim that another device has room for.
        if matches!(outcome, Attempt::Short(Waiting::ForMemory)) {
            self.seek_remedy().await?;
        }
        Ok(outcome)
    }

    fn turn(&self, hardware: Hardware) -> Turn {
        let mut line = self.line.lock();
        let now = line.now();
        line.policy.update(self.claim.request(self.terms, now));
        let turn = line.policy.turn(now, self.claim.tenant.number, self.claim.rank, hardware);
        // The order changes with time, so whoever is next may be asleep.
        if turn == Turn::Later
            && let Some(next) = line.policy.next(now, hardware).map(|next| next.rank)
            && line.known_next.insert(hardware, next) != Some(next)
        {
            line.wake(next);
        } else if turn == Turn::Now {
            line.known_next.insert(hardware, self.claim.rank);
        }
        turn
    }

    fn grant(&self, device: &Arc<ServedDevice>, account: Account) -> Grant {
        let hardware = device.description.hardware();
        let rank = self.claim.rank;
        let recall = Arc::new(Notify::new());
        let mut line = self.line.lock();
        let now = line.now();
        line.policy.serve(now, self.claim.tenant.number, rank, hardware);
        line.recalls.insert(rank, recall.clone());
        line.served += 1;
        let hold = Hold { line: self.line.clone(), rank, hardware, recall };
        Grant { device: device.clone(), account, hold }
    }

    /// For a claim that is next and does not fit: offers the gap to another, or recalls memory.
    async fn seek_remedy(&self) -> Result<()> {
        for device in &self.claim.devices {
            let served = self.line.lock().served;
            let measured = device.clone();
            let free = off_thread(move || Ok(claim::free_bytes(&measured))).await?;
            let mut line = self.line.lock();
            // The figure is out of date. The claim that took the memory wakes this one as it leaves.
            if line.served != served {
                break;
            }
            let now = line.now();
            match line.policy.blocked(now, self.claim.rank, device.description.hardware(), free) {
                Remedy::Wait => {}
                Remedy::Stopping => break,
                Remedy::Backfill(rank) => line.wake(rank),
                Remedy::Preempt(victims) => {
                    for recall in victims.iter().filter_map(|rank| line.recalls.get(rank)) {
                        recall.notify_one();
                    }
                    break;
                }
            }
        }
        Ok(())
    }

    fn note_outcome(&self, is_over_quota: bool) {
        let mut line = self.line.lock();
        if line.policy.set_over_quota(self.claim.tenant.number, self.claim.rank, is_over_quota) {
            line.wake_next();
        }
    }
}

impl Drop for InLine<'_> {
    fn drop(&mut self) {
        let mut line = self.line.lock();
        line.policy.leave(self.claim.tenant.number, self.claim.rank);
        line.wakers.remove(&self.claim.rank);
        line.wake_next();
    }
}

impl Hold {
    /// Waits until the policy wants the memory back.
    pub fn recalled(&self) -> impl Future<Output = ()> + use<> {
        self.recall.clone().notified_owned()
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut line = self.line.lock();
        let now = line.now();
        line.policy.release(now, self.rank, self.hardware);
        line.recalls.remove(&self.rank);
        line.wake_next();
    }
}
