//! Who may use one piece of hardware next. It knows nothing of threads, and is told the time.
//!
//! Work runs in batches. A tenant's virtual time is the device time of its batches over its weight,
//! and the tenant with the least goes next. Large batches of different tenants take turns, which is
//! what makes their time measurable. Small ones run beside anything, unless their tenant is ahead.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

/// A batch that has run this long can no longer keep others off the device.
const LONGEST_TURN: Duration = Duration::from_millis(100);
/// The most device time that a tenant is owed for having been idle.
const CREDIT_SECONDS: f64 = 0.05;
/// How many of a device's shared lanes one tenant may hold.
pub const LANES_PER_TENANT: usize = 6;

/// Names a batch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ticket {
    tenant: u64,
    number: u64,
}

#[derive(Debug, Clone, Copy)]
pub struct Request {
    pub tenant: u64,
    pub weight: u32,
    pub is_small: bool,
    pub takes_shared_lane: bool,
}

struct Batch {
    ticket: Ticket,
    request: Request,
    /// Whether it has the tenant's turn, and is not just running beside another's.
    is_turn: bool,
    began: Duration,
    seconds: f64,
}

#[derive(Default)]
struct Share {
    weight: f64,
    virtual_time: f64,
    waiting: VecDeque<(Ticket, Request)>,
    running: Vec<Batch>,
}

impl Share {
    fn has_turn(&self) -> bool {
        self.running.iter().any(|batch| batch.is_turn)
    }

    /// The first waiting request that has a lane and suits.
    fn next(&self, suits: impl Fn(&Request) -> bool) -> Option<usize> {
        let lanes = self.running.iter().filter(|batch| batch.request.takes_shared_lane).count();
        self.waiting.iter().position(|(_, request)| {
            (lanes < LANES_PER_TENANT || !request.takes_shared_lane) && suits(request)
        })
    }

    fn wants_turns(&self) -> bool {
        self.has_turn() || self.next(|request| !request.is_small).is_some()
    }

    fn is_active(&self) -> bool {
        !self.waiting.is_empty() || !self.running.is_empty()
    }
}

#[derive(Default)]
pub struct Policy {
    shares: BTreeMap<u64, Share>,
    now: Duration,
    /// Where the active tenants have got to. It never goes back.
    virtual_time: f64,
    tickets_so_far: u64,
}

impl Policy {
    /// Moves the clock on, and divides the time among the tenants that were running.
    pub fn advance(&mut self, now: Duration) {
        let elapsed = now.saturating_sub(self.now).as_secs_f64();
        self.now = self.now.max(now);
        let running = self.shares.values().filter(|share| !share.running.is_empty()).count();
        for share in self.shares.values_mut().filter(|share| !share.running.is_empty()) {
            let (seconds, batches) = (elapsed / running as f64, share.running.len() as f64);
            share.virtual_time += seconds / share.weight;
            share.running.iter_mut().for_each(|batch| batch.seconds += seconds / batches);
        }
        let least = self
            .least(|_, share| share.wants_turns())
            .or_else(|| self.least(|_, share| share.is_active()));
        self.virtual_time =
            least.map_or(self.virtual_time, |(_, time)| time.max(self.virtual_time));
    }

    pub fn request(&mut self, request: Request) -> Ticket {
        self.tickets_so_far += 1;
        let ticket = Ticket { tenant: request.tenant, number: self.tickets_so_far };
        let share = self.shares.entry(request.tenant).or_default();
        share.weight = request.weight.max(1).into();
        share.virtual_time =
            share.virtual_time.max(self.virtual_time - CREDIT_SECONDS / share.weight);
        share.waiting.push_back((ticket, request));
        ticket
    }

    /// Ends a batch or withdraws a request, and returns its seconds of device time.
    ///
    /// A small batch beside another tenant's turn mostly waits, for its launch and for that work.
    /// So it pays no more than its `estimate`, and the rest of its time goes to the turn.
    pub fn finish(&mut self, ticket: Ticket, estimate: Duration) -> f64 {
        let Some(share) = self.shares.get_mut(&ticket.tenant) else { return 0.0 };
        let Some(index) = share.running.iter().position(|batch| batch.ticket == ticket) else {
            share.waiting.retain(|(waiting, _)| *waiting != ticket);
            return 0.0;
        };
        let Batch { is_turn, seconds, .. } = share.running.swap_remove(index);
        let holder = self
            .shares
            .iter_mut()
            .find(|(tenant, share)| **tenant != ticket.tenant && share.has_turn());
        let Some((_, holder)) = holder.filter(|_| !is_turn) else { return seconds };
        let excess = (seconds - estimate.as_secs_f64()).max(0.0);
        holder.virtual_time += excess / holder.weight;
        holder
            .running
            .iter_mut()
            .filter(|batch| batch.is_turn)
            .take(1)
            .for_each(|batch| batch.seconds += excess);
        self.shares
            .entry(ticket.tenant)
            .and_modify(|share| share.virtual_time -= excess / share.weight);
        seconds - excess
    }

    /// Starts a batch, if any may start now.
    pub fn grant(&mut self) -> Option<Ticket> {
        let (tenant, index, is_turn) = self.next_small().or_else(|| self.next_turn())?;
        let share = self.shares.get_mut(&tenant)?;
        let (ticket, request) = share.waiting.remove(index)?;
        share.running.push(Batch { ticket, request, is_turn, began: self.now, seconds: 0.0 });
        Some(ticket)
    }

    /// How many tenants have or want turns.
    pub fn contenders(&self) -> usize {
        self.shares.values().filter(|share| share.has_turn() || !share.waiting.is_empty()).count()
    }

    fn least(&self, counts: impl Fn(u64, &Share) -> bool) -> Option<(u64, f64)> {
        let counted = self.shares.iter().filter(|&(&tenant, share)| counts(tenant, share));
        counted
            .map(|(&tenant, share)| (tenant, share.virtual_time))
            .min_by(|a, b| a.1.total_cmp(&b.1))
    }

    fn next_small(&self) -> Option<(u64, usize, bool)> {
        self.shares.iter().find_map(|(&tenant, share)| {
            let index = share.next(|request| request.is_small)?;
            let rival = self.least(|other, share| other != tenant && share.wants_turns());
            rival
                .is_none_or(|(_, time)| share.virtual_time <= time)
                .then_some((tenant, index, false))
        })
    }

    fn next_turn(&self) -> Option<(u64, usize, bool)> {
        let (tenant, _) = self.least(|_, share| share.wants_turns())?;
        let index = self.shares[&tenant].next(|request| !request.is_small)?;
        let mut others = self
            .shares
            .iter()
            .filter(|&(&other, _)| other != tenant)
            .flat_map(|(_, share)| &share.running);
        others
            .all(|batch| !batch.is_turn || self.now - batch.began >= LONGEST_TURN)
            .then_some((tenant, index, true))
    }
}

#[cfg(test)]
mod tests;
