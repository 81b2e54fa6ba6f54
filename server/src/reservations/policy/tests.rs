//! The policy's rules, one at a time, on a card of 100 units.

use std::time::SystemTime;

use super::*;

const UNIT: u64 = 1 << 30;
const HOUR: f64 = 3600.0;

/// A policy, and the card that it plans for.
struct Bench {
    policy: Policy,
    now: f64,
    free: u64,
    claims: BTreeMap<Rank, Request>,
}

fn claim(tenant: Tenant, units: u64) -> Request {
    with_priority(tenant, units, 0)
}

fn with_priority(tenant: Tenant, units: u64, priority: i32) -> Request {
    Request {
        tenant,
        weight: 1,
        rank: Rank::new(SystemTime::UNIX_EPOCH, priority).unwrap(),
        hardware: vec![0],
        bytes: units * UNIT,
        urgency: 0,
        time_limit: None,
        is_preemptible: true,
        since: 0.0,
    }
}

fn limited(tenant: Tenant, units: u64, seconds: f64) -> Request {
    Request { time_limit: Some(seconds), ..claim(tenant, units) }
}

impl Bench {
    fn new(preempt_after: Option<f64>) -> Self {
        let policy = Policy::new(Settings { half_life: HOUR, preempt_after });
        Self { policy, now: 0.0, free: 100 * UNIT, claims: BTreeMap::new() }
    }

    fn join(&mut self, claim: Request) -> Rank {
        let rank = claim.rank;
        self.policy.join(Request { since: self.now, ..claim.clone() });
        self.claims.insert(rank, claim);
        rank
    }

    fn next(&self) -> Rank {
        let next = self.policy.next(self.now, 0).unwrap();
        assert_eq!(self.policy.turn(self.now, next.tenant, next.rank, 0), Turn::Now);
        next.rank
    }

    fn start(&mut self, rank: Rank) -> Rank {
        self.free -= self.claims[&rank].bytes;
        self.policy.serve(self.now, self.claims[&rank].tenant, rank, 0);
        rank
    }

    fn hold(&mut self, claim: Request) -> Rank {
        let rank = self.join(claim);
        self.start(rank)
    }

    fn end(&mut self, rank: Rank) {
        self.free += self.claims[&rank].bytes;
        self.policy.release(self.now, rank, 0);
    }

    /// Runs the next claim for a while, and returns its tenant.
    fn run_next(&mut self, seconds: f64) -> Tenant {
        let rank = self.start(self.next());
        self.now += seconds;
        self.end(rank);
        self.claims[&rank].tenant
    }

    fn remedy(&mut self) -> Remedy {
        self.policy.blocked(self.now, self.next(), 0, self.free)
    }
}

#[test]
fn tenants_are_served_by_weight_whatever_their_backlog_and_priority() {
    let mut bench = Bench::new(None);
    for _ in 0..40 {
        bench.join(with_priority(1, 60, 10));
    }
    for _ in 0..40 {
        bench.join(Request { weight: 3, ..with_priority(2, 60, -10) });
    }
    let served = [(); 40].map(|()| bench.run_next(1.0));
    assert_eq!(served[..2], [1, 2]);
    assert_eq!(served.iter().filter(|&&tenant| tenant == 2).count(), 30);
}

#[test]
fn recent_use_counts_against_a_tenant_and_fades() {
    for (pause, owed) in [(0.0, 10), (HOUR, 5), (20.0 * HOUR, 1)] {
        let mut bench = Bench::new(None);
        bench.policy.remember(1, 0, 60 * UNIT, [-pause - 9.5, -pause]);
        for tenant in [1; 20].into_iter().chain([2; 20]) {
            bench.join(claim(tenant, 60));
        }
        assert_eq!((0..).take_while(|_| bench.run_next(1.0) == 2).count(), owed);
    }
}

#[test]
fn priority_orders_a_tenants_own_claims_and_passes_others_only_by_leave() {
    let mut bench = Bench::new(None);
    let plain = bench.join(claim(1, 60));
    bench.join(with_priority(2, 60, 10));
    assert_eq!(bench.next(), plain);
    let own = bench.join(with_priority(1, 60, 1));
    assert_eq!(bench.policy.turn(0.0, 1, plain, 0), Turn::Later);
    bench.policy.remember(2, 0, UNIT, [-1.0, 0.0]);
    assert_eq!(bench.next(), own);
    bench.policy.remember(3, 0, 100 * UNIT, [-HOUR, 0.0]);
    let urgent = bench.join(Request { urgency: 1, ..with_priority(3, 60, 1) });
    assert_eq!(bench.next(), urgent);
}

#[test]
fn urgent_claims_pass_a_waiting_tenant_for_ten_minutes() {
    let mut bench = Bench::new(None);
    let urgent = || Request { urgency: 5, ..claim(1, 60) };
    let running = bench.hold(urgent());
    bench.join(claim(2, 60));
    assert_eq!(bench.remedy(), Remedy::Wait);
    bench.end(running);
    for _ in 0..20 {
        bench.join(urgent());
    }
    assert_eq!((0..).take_while(|_| bench.run_next(100.0) == 1).count(), 7);
}

#[test]
fn light_users_pass_a_large_claim_once_each() {
    let mut bench = Bench::new(None);
    bench.policy.remember(1, 0, 100 * UNIT, [-HOUR, 0.0]);
    bench.hold(claim(4, 10));
    let large = bench.join(claim(1, 100));
    assert_eq!(bench.remedy(), Remedy::Wait);
    for tenant in [2, 2, 3, 3] {
        bench.join(claim(tenant, 1));
    }
    assert_eq!([(); 2].map(|()| bench.run_next(1.0)), [2, 3]);
    assert_eq!(bench.next(), large);
}

#[test]
fn a_claim_that_waits_for_its_own_tenant_holds_up_no_light_user() {
    let mut bench = Bench::new(None);
    bench.hold(claim(1, 60));
    bench.join(claim(1, 60));
    for _ in 0..5 {
        assert_eq!(bench.remedy(), Remedy::Wait);
        bench.join(claim(2, 1));
        assert_eq!(bench.run_next(1.0), 2);
    }
}

#[test]
fn backfill_takes_only_what_cannot_delay_the_next_claim() {
    for (small, may_pass) in [
        (limited(3, 30, 1000.0), true),
        (limited(3, 30, 1001.0), false),
        (limited(3, 41, 1.0), false),
        (claim(3, 19), true),
        (claim(3, 21), false),
    ] {
        let mut bench = Bench::new(None);
        bench.policy.remember(3, 0, UNIT, [-1.0, 0.0]);
        bench.hold(limited(1, 60, 1000.0));
        bench.join(claim(2, 80));
        let small = bench.join(small);
        assert_eq!(bench.remedy() == Remedy::Backfill(small), may_pass);
        let turn = if may_pass { Turn::Backfill } else { Turn::Later };
        assert_eq!(bench.policy.turn(0.0, 3, small, 0), turn);
    }
}

#[test]
fn an_endless_stream_of_backfill_does_not_starve_a_large_claim() {
    // The job in its way ends at 1,000. Without a limit on that, the last gap may be overrun.
    for (limit, latest) in [(Some(1000.0), 1000.0), (None, 1070.0)] {
        let mut bench = Bench::new(None);
        bench.policy.remember(3, 0, UNIT, [-1.0, 0.0]);
        let in_the_way = bench.hold(Request { time_limit: limit, ..claim(1, 60) });
        let large = bench.join(claim(2, 100));
        let mut ends = vec![(1000.0, in_the_way)];
        let mut passed = 0;
        while bench.free < 100 * UNIT {
            bench.join(limited(3, 10, 70.0));
            if let Remedy::Backfill(rank) = bench.remedy() {
                ends.push((bench.now + 70.0, bench.start(rank)));
                passed += 1;
            }
            bench.now += 10.0;
            let now = bench.now;
            for (_, rank) in ends.extract_if(.., |(end, _)| *end <= now) {
                bench.end(rank);
            }
            assert!(bench.now <= latest);
        }
        assert!(passed > 40 && bench.next() == large, "{passed}");
    }
}

#[test]
fn preemption_stops_the_fewest_and_newest_jobs_of_a_tenant_over_its_share() {
    let mut bench = Bench::new(Some(30.0));
    let held = [40, 20, 30, 10].map(|units| {
        bench.now += 1.0;
        bench.hold(claim(1, units))
    });
    let waiting = bench.join(claim(2, 30));
    bench.now += 29.0;
    assert_eq!(bench.remedy(), Remedy::Wait);
    bench.now += 1.0;
    assert_eq!(bench.remedy(), Remedy::Preempt(vec![held[2]]));
    assert_eq!(bench.remedy(), Remedy::Stopping);
    bench.end(held[2]);
    bench.join(claim(1, 30));
    assert_eq!(bench.start(bench.next()), waiting);
    bench.now += 60.0;
    assert_eq!(bench.remedy(), Remedy::Wait, "tenant 2 has less than its share");
}

#[test]
fn preemption_spares_whoever_it_should() {
    let victim = || claim(1, 60);
    for (preempt_after, running, waiting, is_stopped) in [
        (Some(1.0), victim(), claim(2, 60), true),
        (None, victim(), claim(2, 60), false),
        (Some(1.0), victim(), claim(1, 60), false),
        (Some(1.0), Request { is_preemptible: false, ..victim() }, claim(2, 60), false),
        (Some(1.0), Request { urgency: 1, ..victim() }, claim(2, 60), false),
        (Some(1.0), Request { weight: 2, ..victim() }, claim(2, 60), false),
        (
            Some(1.0),
            Request { weight: 2, ..victim() },
            Request { urgency: 1, ..claim(2, 60) },
            true,
        ),
    ] {
        let mut bench = Bench::new(preempt_after);
        let running = bench.hold(running);
        bench.join(waiting);
        bench.now = 10.0;
        assert_eq!(bench.remedy() == Remedy::Preempt(vec![running]), is_stopped);
    }
}

#[test]
fn a_claim_holds_up_only_its_hardware_and_over_quota_only_its_tenant() {
    let mut bench = Bench::new(None);
    let first = bench.join(claim(1, 1));
    let own = bench.join(Request { hardware: vec![1], ..claim(1, 1) });
    let other = bench.join(claim(2, 1));
    let policy = &mut bench.policy;
    assert_eq!(policy.turn(0.0, 1, own, 1), Turn::Now);
    assert_eq!(policy.turn(0.0, 2, other, 0), Turn::Later);
    policy.set_over_quota(1, first, true);
    assert_eq!(policy.turn(0.0, 1, own, 1), Turn::AfterOwnQuota);
    assert_eq!(policy.turn(0.0, 1, first, 0), Turn::Now);
    assert_eq!([0, 1].map(|card| Some(policy.next(0.0, card)?.rank)), [Some(other), None]);
}
