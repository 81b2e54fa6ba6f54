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
/// How long a tenant is expected to come back after a small batch.
const LIGHT_FOR: Duration = Duration::from_secs(1);
/// How many of a device's shared lanes one tenant may hold.
pub const LANES_PER_TENANT: usize = 6;

/// Names a batch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct BatchId {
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

struct RunningBatch {
    id: BatchId,
    request: Request,
    /// Whether it has the tenant's turn, and is not just running beside another's.
    is_turn: bool,
    began: Duration,
    seconds: f64,
}

#[derive(Default)]
struct TenantState {
    weight: f64,
    virtual_time: f64,
    waiting: VecDeque<(BatchId, Request)>,
    running: Vec<RunningBatch>,
    last_small_request: Option<Duration>,
}

impl TenantState {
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
    tenants: BTreeMap<u64, TenantState>,
    now: Duration,
    /// Where the active tenants have got to. It never goes back.
    virtual_time: f64,
    batches_so_far: u64,
}

impl Policy {
    /// Moves the clock on, and divides the time among the tenants that were running.
    pub fn advance(&mut self, now: Duration) {
        let elapsed = now.saturating_sub(self.now).as_secs_f64();
        self.now = self.now.max(now);
        let running = self.tenants.values().filter(|state| !state.running.is_empty()).count();
        for state in self.tenants.values_mut().filter(|state| !state.running.is_empty()) {
            let seconds = elapsed / running as f64;
            let batches = state.running.len() as f64;
            state.virtual_time += seconds / state.weight;
            for batch in state.running.iter_mut() {
                batch.seconds += seconds / batches;
            }
        }
        let least = self
            .least(|_, state| state.wants_turns())
            .or_else(|| self.least(|_, state| state.is_active()));
        self.virtual_time =
            least.map_or(self.virtual_time, |(_, time)| time.max(self.virtual_time));
    }

    pub fn request(&mut self, request: Request) -> BatchId {
        self.batches_so_far += 1;
        let id = BatchId { tenant: request.tenant, number: self.batches_so_far };
        let state = self.tenants.entry(request.tenant).or_default();
        state.weight = request.weight.max(1).into();
        state.virtual_time =
            state.virtual_time.max(self.virtual_time - CREDIT_SECONDS / state.weight);
        state.waiting.push_back((id, request));
        if request.is_small {
            state.last_small_request = Some(self.now);
        }
        id
    }

    /// Ends a batch or withdraws a request, and returns its seconds of device time.
    ///
    /// A small batch beside another tenant's turn mostly waits, for its launch and for that work.
    /// So it pays no more than its `estimate`, and the rest of its time goes to the turn.
    pub fn finish(&mut self, id: BatchId, estimate: Duration) -> f64 {
        let Some(state) = self.tenants.get_mut(&id.tenant) else { return 0.0 };
        let Some(index) = state.running.iter().position(|batch| batch.id == id) else {
            state.waiting.retain(|(waiting, _)| *waiting != id);
            return 0.0;
        };
        let RunningBatch { is_turn, seconds, .. } = state.running.swap_remove(index);
        let holder = self
            .tenants
            .iter_mut()
            .find(|(tenant, state)| **tenant != id.tenant && state.has_turn());
        let Some((_, holder)) = holder.filter(|_| !is_turn) else { return seconds };
        let excess = (seconds - estimate.as_secs_f64()).max(0.0);
        holder.virtual_time += excess / holder.weight;
        if let Some(batch) = holder.running.iter_mut().find(|batch| batch.is_turn) {
            batch.seconds += excess;
        }
        self.tenants
            .entry(id.tenant)
            .and_modify(|state| state.virtual_time -= excess / state.weight);
        seconds - excess
    }

    /// Starts a batch, if any may start now.
    pub fn grant(&mut self) -> Option<BatchId> {
        let (tenant, index, is_turn) = self.next_small().or_else(|| self.next_turn())?;
        let state = self.tenants.get_mut(&tenant)?;
        let (id, request) = state.waiting.remove(index)?;
        state.running.push(RunningBatch { id, request, is_turn, began: self.now, seconds: 0.0 });
        Some(id)
    }

    /// How many tenants have or want turns.
    pub fn contenders(&self) -> usize {
        self.tenants.values().filter(|state| state.has_turn() || !state.waiting.is_empty()).count()
    }

    /// Whether another tenant than a batch's has been making small calls, and wants no turn.
    pub fn is_beside_light(&self, id: BatchId) -> bool {
        self.tenants.iter().any(|(&tenant, state)| {
            let is_recent = state.last_small_request.is_some_and(|at| self.now - at < LIGHT_FOR);
            tenant != id.tenant && is_recent && !state.wants_turns()
        })
    }

    /// The device time by which a batch's tenant is ahead of another that waits for a turn.
    pub fn lead(&self, id: BatchId) -> Duration {
        let rival = self.least(|other, state| other != id.tenant && state.wants_turns());
        let Some((own, (_, rivals_time))) = self.tenants.get(&id.tenant).zip(rival) else {
            return Duration::ZERO;
        };
        Duration::from_secs_f64((own.virtual_time - rivals_time).max(0.0) * own.weight)
    }

    fn least(&self, counts: impl Fn(u64, &TenantState) -> bool) -> Option<(u64, f64)> {
        let counted = self.tenants.iter().filter(|&(&tenant, state)| counts(tenant, state));
        counted
            .map(|(&tenant, state)| (tenant, state.virtual_time))
            .min_by(|a, b| a.1.total_cmp(&b.1))
    }

    fn next_small(&self) -> Option<(u64, usize, bool)> {
        self.tenants.iter().find_map(|(&tenant, state)| {
            let index = state.next(|request| request.is_small)?;
            let rival = self.least(|other, state| other != tenant && state.wants_turns());
            rival
                .is_none_or(|(_, time)| state.virtual_time <= time)
                .then_some((tenant, index, false))
        })
    }

    fn next_turn(&self) -> Option<(u64, usize, bool)> {
        let (tenant, _) = self.least(|_, state| state.wants_turns())?;
        let index = self.tenants[&tenant].next(|request| !request.is_small)?;
        let mut others = self
            .tenants
            .iter()
            .filter(|&(&other, _)| other != tenant)
            .flat_map(|(_, state)| &state.running);
        others
            .all(|batch| !batch.is_turn || self.now - batch.began >= LONGEST_TURN)
            .then_some((tenant, index, true))
    }
}

#[cfg(test)]
mod tests;
