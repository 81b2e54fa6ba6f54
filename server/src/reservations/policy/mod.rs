//! Who gets a card's memory next. This is pure: it knows no clock, device or thread, and times are
//! seconds that its caller gives it.
//!
//! Each tenant's claims go by rank. Among tenants, the one with the least recent use for its weight
//! is next. When that claim does not fit, memory is kept for it, and `card` decides whether another
//! may use the gap meanwhile, or whether jobs must give way.

mod card;
#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;
mod usage;

use std::collections::{BTreeMap, BTreeSet};

use super::rank::Rank;
use card::Card;
pub use card::Share;

/// A tenant's number.
pub type Tenant = u64;
/// The index of a card's first device.
pub type Hardware = u32;

/// How many of a tenant's claims are looked at for a gap.
const CANDIDATES_PER_TENANT: usize = 64;
/// For how long new claims may pass their tenant's first while that is not next. They add to the
/// tenant's use, and so could keep it from ever being next.
const OWN_PASSING_SECONDS: f64 = 3600.0;

#[derive(Clone, Copy)]
pub struct Settings {
    /// After this, use counts half.
    pub half_life: f64,
    /// How long a claim waits before jobs are stopped for it. `None` is for ever.
    pub preempt_after: Option<f64>,
}

/// A claim, as the policy sees it.
#[derive(Clone)]
pub struct Request {
    pub tenant: Tenant,
    pub weight: u32,
    pub rank: Rank,
    /// Any of these will do.
    pub hardware: Vec<Hardware>,
    pub bytes: u64,
    /// Its priority if the operator lets that pass other tenants, and otherwise 0.
    pub urgency: u32,
    /// The longest that it will hold the memory.
    pub time_limit: Option<f64>,
    pub is_preemptible: bool,
    /// When it began to wait.
    pub since: f64,
}

#[derive(Debug, PartialEq)]
pub enum Turn {
    /// It is next.
    Now,
    /// It may use the gap before the claim that is next.
    Backfill,
    Later,
    /// An earlier claim of the same tenant waits for the tenant's quota.
    AfterOwnQuota,
}

/// What to do while the claim that is next does not fit.
#[derive(Debug, PartialEq)]
pub enum Remedy {
    Wait,
    /// Have this claim try.
    Backfill(Rank),
    /// Stop the jobs that these claims were for.
    Preempt(Vec<Rank>),
    /// Enough jobs have been told to stop already.
    Stopping,
}

/// One tenant's claims.
#[derive(Default)]
struct Claims {
    waiting: BTreeMap<Rank, Request>,
    over_quota: BTreeSet<Rank>,
}

impl Claims {
    /// Those on this hardware that its quota does not hold up, in order.
    fn on(&self, hardware: Hardware) -> impl Iterator<Item = &Request> {
        let free = self.waiting.values().take_while(|claim| !self.over_quota.contains(&claim.rank));
        free.filter(move |claim| claim.hardware.contains(&hardware))
    }
}

/// Only tenants that have claims.
type Waiting = BTreeMap<Tenant, Claims>;

/// Each tenant's first claim on this hardware.
fn firsts(waiting: &Waiting, hardware: Hardware) -> impl Iterator<Item = &Request> {
    waiting.values().filter_map(move |claims| claims.on(hardware).next())
}

pub struct Policy {
    settings: Settings,
    waiting: Waiting,
    cards: BTreeMap<Hardware, Card>,
}

impl Policy {
    pub fn new(settings: Settings) -> Self {
        Self { settings, waiting: Waiting::new(), cards: BTreeMap::new() }
    }

    fn card(&mut self, hardware: Hardware) -> &mut Card {
        self.cards.entry(hardware).or_insert_with(|| Card::new(self.settings))
    }

    pub fn join(&mut self, claim: Request) {
        for &hardware in &claim.hardware {
            self.card(hardware).set_weight(claim.tenant, claim.weight);
        }
        self.waiting.entry(claim.tenant).or_default().waiting.insert(claim.rank, claim);
    }

    /// Follows a change to the configuration. The claim keeps its place.
    pub fn update(&mut self, claim: Request) {
        let known = self.waiting.get(&claim.tenant).and_then(|own| own.waiting.get(&claim.rank));
        if let Some(since) = known.map(|known| known.since) {
            self.join(Request { since, ..claim });
        }
    }

    pub fn leave(&mut self, tenant: Tenant, rank: Rank) {
        let claims = self.waiting.entry(tenant).or_default();
        claims.waiting.remove(&rank);
        claims.over_quota.remove(&rank);
        if claims.waiting.is_empty() {
            self.waiting.remove(&tenant);
        }
        self.withdraw_offers(tenant);
    }

    /// Returns whether that is a change.
    pub fn set_over_quota(&mut self, tenant: Tenant, rank: Rank, is_over: bool) -> bool {
        let Some(claims) = self.waiting.get_mut(&tenant) else { return false };
        let is_change =
            if is_over { claims.over_quota.insert(rank) } else { claims.over_quota.remove(&rank) };
        if is_change {
            self.withdraw_offers(tenant);
        }
        is_change
    }

    /// Ends a tenant's turn, and its offer of a gap, where it can no longer use them.
    fn withdraw_offers(&mut self, tenant: Tenant) {
        let claims = self.waiting.get(&tenant);
        for (&hardware, card) in &mut self.cards {
            let open = || claims.into_iter().flat_map(|claims| claims.on(hardware));
            if open().next().is_none() {
                card.end_turn(tenant);
            }
            card.offer.take_if(|&mut (owner, rank)| {
                owner == tenant && !open().any(|claim| claim.rank == rank)
            });
        }
    }

    /// Whether a claim may try for memory. One that was over its quota takes its old place to ask.
    pub fn turn(&self, now: f64, tenant: Tenant, rank: Rank, hardware: Hardware) -> Turn {
        let (Some(own), Some(card)) = (self.waiting.get(&tenant), self.cards.get(&hardware)) else {
            return Turn::Later;
        };
        let Some(claim) = own.waiting.get(&rank) else { return Turn::Later };
        if own.over_quota.first().is_some_and(|&blocked| blocked < rank) {
            return Turn::AfterOwnQuota;
        }
        if card.offer == Some((tenant, rank)) {
            return Turn::Backfill;
        }
        if own.on(hardware).next().is_some_and(|first| first.rank < rank) {
            return Turn::Later;
        }
        let place = card.place(now, claim);
        let is_behind = firsts(&self.waiting, hardware).any(|other| card.place(now, other) < place);
        if is_behind { Turn::Later } else { Turn::Now }
    }

    /// All that have ever been claimed.
    pub fn cards(&self) -> impl Iterator<Item = Hardware> {
        self.cards.keys().copied()
    }

    pub fn next(&self, now: f64, hardware: Hardware) -> Option<&Request> {
        let card = self.cards.get(&hardware)?;
        firsts(&self.waiting, hardware).min_by_key(|claim| card.place(now, claim))
    }

    /// For the claim that is next, which has found only `free` bytes.
    pub fn blocked(&mut self, now: f64, rank: Rank, hardware: Hardware, free: u64) -> Remedy {
        let Some(card) = self.cards.get_mut(&hardware) else { return Remedy::Wait };
        let mut line: Vec<_> = firsts(&self.waiting, hardware).collect();
        line.sort_by_cached_key(|claim| card.place(now, claim));
        let Some((next, others)) = line.split_first() else { return Remedy::Wait };
        if next.rank != rank || next.bytes <= free {
            return Remedy::Wait;
        }
        // Gaps go to the tenants that are owed the most, even out of their own order. Otherwise
        // those with small jobs would get more than their share.
        let (front, back) = others.split_at(others.len().div_ceil(2));
        let later = |tenant| self.waiting[&tenant].on(hardware).skip(1).take(CANDIDATES_PER_TENANT);
        let fronts_later = front.iter().flat_map(|first| {
            later(first.tenant).filter(|claim| claim.since < first.since + OWN_PASSING_SECONDS)
        });
        let candidates = front
            .iter()
            .copied()
            .chain(fronts_later)
            .chain(later(next.tenant))
            .chain(back.iter().copied());
        card.blocked(now, next, others, candidates, free)
    }

    /// For a claim that was offered a gap, and did not fit after all.
    pub fn decline(&mut self, hardware: Hardware) {
        self.card(hardware).offer = None;
    }

    /// Notes that a claim has been met. It holds its memory until [`Policy::release`].
    pub fn serve(&mut self, now: f64, tenant: Tenant, rank: Rank, hardware: Hardware) {
        let claim = self.waiting.get(&tenant).and_then(|claims| claims.waiting.get(&rank));
        if let (Some(claim), Some(card)) = (claim, self.cards.get_mut(&hardware)) {
            card.serve(now, claim);
        }
        self.leave(tenant, rank);
    }

    pub fn release(&mut self, now: f64, rank: Rank, hardware: Hardware) {
        self.card(hardware).release(now, rank);
    }

    /// Counts memory that was held before the policy was made, from one time until another.
    pub fn remember(&mut self, tenant: Tenant, hardware: Hardware, bytes: u64, held: [f64; 2]) {
        self.card(hardware).remember(tenant, bytes, held);
    }

    pub fn shares(&self, now: f64) -> impl Iterator<Item = (Hardware, Share)> {
        self.cards.iter().flat_map(move |(&hardware, card)| {
            let waiting = firsts(&self.waiting, hardware).map(|claim| claim.tenant);
            card.shares(now, waiting).into_iter().map(move |share| (hardware, share))
        })
    }
}
