//! One card: who holds its memory, the order of tenants, backfill and pre-emption.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::usage::Usage;
use super::{Remedy, Request, Settings, Tenant};
use crate::reservations::rank::Rank;

/// The longest time limit that may pass a claim whose start nobody can foresee.
const BLIND_BACKFILL_SECONDS: f64 = 600.0;
/// How long urgent claims may keep passing a tenant whose turn it is.
const URGENT_PASSING_SECONDS: f64 = 600.0;

/// Memory that a claim has been granted.
struct Hold {
    tenant: Tenant,
    bytes: u64,
    started: f64,
    /// By its time limit.
    latest_end: Option<f64>,
    is_backfill: bool,
    is_urgent: bool,
    is_preemptible: bool,
    is_preempted: bool,
}

/// A tenant whose first claim was next and did not fit. Each other tenant may pass it once.
struct KeptTurn {
    tenant: Tenant,
    since: f64,
    passed_by: BTreeSet<Tenant>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Urgent(Reverse<u32>),
    Ordinary,
    HasPassed,
}

/// Less is sooner.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    class: Class,
    /// The bits of a number that is not negative, which sort as it does.
    use_per_weight: u64,
    arrival: u64,
}

/// One tenant's standing on a card.
pub struct Share {
    pub tenant: Tenant,
    /// Its part of the weights of those that hold or wait for memory.
    pub due: f64,
    /// Its part of all recent use.
    pub used: f64,
    pub held_bytes: u64,
}

pub struct Card {
    settings: Settings,
    usage: BTreeMap<Tenant, Usage>,
    holds: BTreeMap<Rank, Hold>,
    turn: Option<KeptTurn>,
    /// The one claim that may try for a gap now.
    pub offer: Option<(Tenant, Rank)>,
}

impl Card {
    pub fn new(settings: Settings) -> Self {
        Self { settings, usage: BTreeMap::new(), holds: BTreeMap::new(), turn: None, offer: None }
    }

    fn usage(&mut self, tenant: Tenant) -> &mut Usage {
        self.usage.entry(tenant).or_insert_with(|| Usage::new(self.settings.half_life))
    }

    fn use_per_weight(&self, now: f64, tenant: Tenant) -> f64 {
        self.usage.get(&tenant).map_or(0.0, |usage| usage.per_weight(now))
    }

    fn held_by(&self, is_counted: impl Fn(&Hold) -> bool) -> u64 {
        self.holds.values().filter(|hold| is_counted(hold)).map(|hold| hold.bytes).sum()
    }

    pub fn set_weight(&mut self, tenant: Tenant, weight: u32) {
        self.usage(tenant).weight = weight;
    }

    pub fn remember(&mut self, tenant: Tenant, bytes: u64, held: [f64; 2]) {
        self.usage(tenant).remember(bytes, held);
    }

    pub fn end_turn(&mut self, tenant: Tenant) {
        self.turn.take_if(|turn| turn.tenant == tenant);
    }

    /// Of a tenant's first claim.
    pub fn place(&self, now: f64, claim: &Request) -> Place {
        let turn = self.turn.as_ref();
        let is_overdue = turn.is_some_and(|turn| now - turn.since > URGENT_PASSING_SECONDS);
        let class = if claim.urgency > 0 && !is_overdue {
            Class::Urgent(Reverse(claim.urgency))
        } else if turn.is_some_and(|turn| turn.passed_by.contains(&claim.tenant)) {
            Class::HasPassed
        } else {
            Class::Ordinary
        };
        let use_per_weight = self.use_per_weight(now, claim.tenant).abs().to_bits();
        Place { class, use_per_weight, arrival: claim.rank.arrival() }
    }

    pub fn serve(&mut self, now: f64, claim: &Request) {
        let is_backfill = self.offer.take_if(|&mut (_, rank)| rank == claim.rank).is_some();
        if !is_backfill {
            self.end_turn(claim.tenant);
            if let Some(turn) = &mut self.turn {
                turn.passed_by.insert(claim.tenant);
            }
        }
        self.usage(claim.tenant).take(now, claim.bytes);
        let hold = Hold {
            tenant: claim.tenant,
            bytes: claim.bytes,
            started: now,
            latest_end: claim.time_limit.map(|limit| now + limit),
            is_backfill,
            is_urgent: claim.urgency > 0,
            is_preemptible: claim.is_preemptible,
            is_preempted: false,
        };
        self.holds.insert(claim.rank, hold);
    }

    pub fn release(&mut self, now: f64, rank: Rank) {
        if let Some(hold) = self.holds.remove(&rank) {
            self.usage(hold.tenant).give_back(now, hold.bytes);
        }
    }

    /// `others` are the other tenants' first claims, and `candidates` those for a gap, best first.
    pub fn blocked<'a>(
        &mut self,
        now: f64,
        next: &Request,
        others: &[&Request],
        mut candidates: impl Iterator<Item = &'a Request>,
        free: u64,
    ) -> Remedy {
        // A claim that waits for its own tenant's jobs anyway loses nothing by being passed.
        let own_bytes = self.held_by(|hold| hold.tenant == next.tenant && !hold.is_backfill);
        if self.turn.is_none() && next.bytes + own_bytes <= free + self.held_by(|_| true) {
            let passed_by = BTreeSet::new();
            self.turn = Some(KeptTurn { tenant: next.tenant, since: now, passed_by });
        }
        if free + self.held_by(|hold| hold.is_preempted) >= next.bytes {
            return Remedy::Stopping;
        }
        if self.offer.is_some() {
            return Remedy::Wait;
        }
        if let Some(victims) = self.victims(now, next, others, free) {
            for (_, hold) in self.holds.iter_mut().filter(|(rank, _)| victims.contains(rank)) {
                hold.is_preempted = true;
            }
            return Remedy::Preempt(victims);
        }
        let (start, spare) =
            self.latest_start(next.bytes, free).unwrap_or((now + BLIND_BACKFILL_SECONDS, 0));
        let is_harmless = |claim: &&Request| {
            let ends_in_time = claim.time_limit.is_some_and(|limit| now + limit <= start);
            claim.bytes <= free && (ends_in_time || claim.bytes < spare)
        };
        let chosen = candidates.find(is_harmless);
        self.offer = chosen.map(|claim| (claim.tenant, claim.rank));
        chosen.map_or(Remedy::Wait, |claim| Remedy::Backfill(claim.rank))
    }

    /// When time limits alone will have freed this much, and how much more will be free then.
    fn latest_start(&self, bytes: u64, mut free: u64) -> Option<(f64, u64)> {
        let limited = self.holds.values().filter_map(|hold| Some((hold.latest_end?, hold.bytes)));
        let mut ends: Vec<_> = limited.collect();
        ends.sort_by(|a, b| a.0.total_cmp(&b.0));
        ends.into_iter().find_map(|(end, freed)| {
            free += freed;
            Some((end, free.checked_sub(bytes)?))
        })
    }

    /// The jobs to stop for a claim, if that is allowed and would make it fit.
    fn victims(
        &self,
        now: f64,
        next: &Request,
        others: &[&Request],
        free: u64,
    ) -> Option<Vec<Rank>> {
        if now - next.since < self.settings.preempt_after? {
            return None;
        }
        let capacity = (free + self.held_by(|_| true)) as f64;
        let waiting = others.iter().map(|claim| claim.tenant).chain([next.tenant]);
        let shares = self.shares(now, waiting).into_iter();
        let excess: BTreeMap<_, _> = shares
            .map(|share| (share.tenant, share.held_bytes as f64 - share.due * capacity))
            .collect();
        let is_unfair = |tenant: Tenant| {
            excess[&next.tenant] < 0.0
                && excess[&tenant] > 0.0
                && self.use_per_weight(now, tenant) > self.use_per_weight(now, next.tenant)
        };
        let may_stop = |hold: &Hold| {
            let is_exposed = hold.is_preemptible && !hold.is_preempted && !hold.is_urgent;
            is_exposed && hold.tenant != next.tenant && (next.urgency > 0 || is_unfair(hold.tenant))
        };
        let mut victims: Vec<_> = self.holds.iter().filter(|(_, hold)| may_stop(hold)).collect();
        let most = free + self.held_by(|hold| hold.is_preempted || may_stop(hold));
        let mut surplus = most.checked_sub(next.bytes)?;
        // Those that have run longest have the most to lose, and are spared first.
        victims.sort_by(|a, b| a.1.started.total_cmp(&b.1.started));
        victims.retain(|(_, hold)| {
            let left = surplus.checked_sub(hold.bytes);
            surplus = left.unwrap_or(surplus);
            left.is_none()
        });
        Some(victims.into_iter().map(|(&rank, _)| rank).collect())
    }

    /// For each tenant that has ever claimed the card.
    pub fn shares(&self, now: f64, waiting: impl Iterator<Item = Tenant>) -> Vec<Share> {
        let present: BTreeSet<_> =
            waiting.chain(self.holds.values().map(|hold| hold.tenant)).collect();
        let weight = |tenant| {
            if present.contains(tenant) { f64::from(self.usage[tenant].weight) } else { 0.0 }
        };
        let weights: f64 = self.usage.keys().map(weight).sum();
        let all_use: f64 = self.usage.values().map(|usage| usage.recent(now)).sum();
        let share = |(tenant, usage): (_, &Usage)| Share {
            due: weight(tenant) / weights.max(1.0),
            used: usage.recent(now) / all_use.max(f64::MIN_POSITIVE),
            held_bytes: self.held_by(|hold| hold.tenant == *tenant),
            tenant: *tenant,
        };
        self.usage.iter().map(share).collect()
    }
}
