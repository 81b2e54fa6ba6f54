//! Who is next for a card's memory. This is pure: it knows no clock, no device and no sizes.
//!
//! Tenants take turns in rounds, one claim each, so a tenant's backlog holds up another's claim by
//! one. Within a round, and within a tenant, claims go by rank. Nobody passes the claim that is
//! next, however little they need, unless it waits for its own tenant's quota.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::rank::Rank;

/// A tenant's number.
type Tenant = u64;
/// The index of a card's first device.
type Hardware = u32;

#[derive(Debug, PartialEq)]
pub enum Turn {
    Now,
    Later,
    /// An earlier claim of the same tenant waits for the tenant's quota.
    AfterOwnQuota,
}

/// One tenant's claims.
#[derive(Default)]
struct Claims {
    /// Each with the hardware that would do for it.
    waiting: BTreeMap<Rank, Vec<Hardware>>,
    over_quota: BTreeSet<Rank>,
}

impl Claims {
    /// Its first claim on this hardware, if its quota does not hold that up.
    fn first(&self, hardware: Hardware) -> Option<Rank> {
        let free = self.waiting.iter().take_while(|(rank, _)| !self.over_quota.contains(rank));
        free.filter(|(_, wanted)| wanted.contains(&hardware)).map(|(&rank, _)| rank).next()
    }
}

#[derive(Default)]
pub struct Order {
    /// Only tenants that have claims.
    tenants: HashMap<Tenant, Claims>,
    /// Who has been served in the present round. It has an entry for all hardware ever claimed.
    served: HashMap<Hardware, HashSet<Tenant>>,
}

impl Order {
    pub fn join(&mut self, tenant: Tenant, rank: Rank, hardware: Vec<Hardware>) {
        for &hardware in &hardware {
            self.served.entry(hardware).or_default();
        }
        self.tenants.entry(tenant).or_default().waiting.insert(rank, hardware);
    }

    pub fn leave(&mut self, tenant: Tenant, rank: Rank) {
        let claims = self.tenants.entry(tenant).or_default();
        claims.waiting.remove(&rank);
        claims.over_quota.remove(&rank);
        if claims.waiting.is_empty() {
            self.tenants.remove(&tenant);
        }
    }

    /// Notes that a claim has been met, which uses up its tenant's turn in this round.
    pub fn serve(&mut self, tenant: Tenant, hardware: Hardware) {
        let is_alone = self.firsts(hardware).all(|(other, _)| other == tenant);
        let served = self.served.entry(hardware).or_default();
        if is_alone || served.contains(&tenant) {
            served.clear();
        }
        served.insert(tenant);
    }

    /// Returns whether that is a change.
    pub fn set_over_quota(&mut self, tenant: Tenant, rank: Rank, is_over: bool) -> bool {
        let Some(claims) = self.tenants.get_mut(&tenant) else { return false };
        if is_over { claims.over_quota.insert(rank) } else { claims.over_quota.remove(&rank) }
    }

    /// Whether a claim may try for memory. One that was over its quota takes its old place to ask.
    pub fn turn(&self, tenant: Tenant, rank: Rank, hardware: Hardware) -> Turn {
        let own = self.tenants.get(&tenant).and_then(|claims| claims.over_quota.first());
        if own.is_some_and(|&blocked| blocked < rank) {
            return Turn::AfterOwnQuota;
        }
        let place = self.place(hardware, (tenant, rank));
        let is_behind = self.firsts(hardware).any(|other| self.place(hardware, other) < place);
        if is_behind { Turn::Later } else { Turn::Now }
    }

    /// The claim that is next for each piece of hardware.
    pub fn next(&self) -> impl Iterator<Item = Rank> {
        self.served.keys().filter_map(|&hardware| {
            let (_, rank) = self.firsts(hardware).map(|claim| self.place(hardware, claim)).min()?;
            Some(rank)
        })
    }

    fn firsts(&self, hardware: Hardware) -> impl Iterator<Item = (Tenant, Rank)> {
        let tenants = self.tenants.iter();
        tenants.filter_map(move |(&tenant, claims)| Some((tenant, claims.first(hardware)?)))
    }

    /// Less is sooner.
    fn place(&self, hardware: Hardware, (tenant, rank): (Tenant, Rank)) -> (bool, Rank) {
        (self.served.get(&hardware).is_some_and(|served| served.contains(&tenant)), rank)
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    fn join(order: &mut Order, tenant: Tenant, priority: i32, hardware: Hardware) -> Rank {
        let rank = Rank::new(SystemTime::UNIX_EPOCH, priority).unwrap();
        order.join(tenant, rank, vec![hardware]);
        rank
    }

    /// Serves the next claim on the only hardware, and returns its tenant.
    fn serve_next(order: &mut Order) -> Tenant {
        let rank = order.next().next().unwrap();
        let (tenant, _) = order.firsts(0).find(|&(_, first)| first == rank).unwrap();
        assert_eq!(order.turn(tenant, rank, 0), Turn::Now);
        order.serve(tenant, 0);
        order.leave(tenant, rank);
        tenant
    }

    #[test]
    fn tenants_take_turns_whatever_their_backlog_and_priority() {
        let mut order = Order::default();
        for _ in 0..5 {
            join(&mut order, 1, 10, 0);
        }
        assert_eq!(serve_next(&mut order), 1);
        for tenant in [2, 2, 3] {
            join(&mut order, tenant, -10, 0);
        }
        assert_eq!([(); 7].map(|()| serve_next(&mut order)), [2, 3, 1, 2, 1, 1, 1]);
    }

    #[test]
    fn tenants_that_keep_coming_back_pass_a_waiting_one_once_each() {
        let mut order = Order::default();
        join(&mut order, 1, -10, 0);
        let served = [2, 3, 2].map(|tenant| {
            join(&mut order, tenant, 10, 0);
            serve_next(&mut order)
        });
        assert_eq!(served, [2, 3, 1]);
    }

    #[test]
    fn a_claim_holds_up_only_its_hardware_and_over_quota_only_its_tenant() {
        let mut order = Order::default();
        let first = join(&mut order, 1, 0, 0);
        let own = join(&mut order, 1, 0, 1);
        let other = join(&mut order, 2, 0, 0);
        assert_eq!([order.turn(1, own, 1), order.turn(2, other, 0)], [Turn::Now, Turn::Later]);
        order.set_over_quota(1, first, true);
        assert_eq!(order.turn(1, own, 1), Turn::AfterOwnQuota);
        assert_eq!(order.turn(1, first, 0), Turn::Now);
        assert_eq!(order.next().collect::<Vec<_>>(), [other]);
    }
}
