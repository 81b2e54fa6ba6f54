//! A busy card on a simulated clock, under the policy and under first-come-first-served.
//!
//! Every tenant always has four jobs that run or wait for memory, as `max_running_jobs` has it,
//! until all jobs have been handed out. `--nocapture` shows the figures of docs/jobs.md.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;
use std::time::SystemTime;

use fastrand::Rng;

use super::{Policy, Remedy, Request, Settings, Tenant};
use crate::config::JobConfig;
use crate::reservations::rank::Rank;

const TENANTS: u64 = 50;
const JOBS: usize = 100_000;
const MIB: u64 = 1 << 20;
const CARD_BYTES: u64 = 80 * 1024 * MIB;
/// The MiB and the seconds of small, medium and large jobs. A share can be off by one job, and the
/// largest here is about 4% of the smallest share.
const SIZES: [(Range<u64>, Range<u32>); 3] =
    [(256..2048, 5..60), (2048..16_384, 20..300), (32_768..73_728, 60..180)];
/// Three kinds of tenant: of a thousand jobs, how many are small, and how many not large.
const MIXES: [[u32; 2]; 3] = [[900, 995], [700, 980], [450, 950]];

fn weight(tenant: Tenant) -> u32 {
    [1, 2, 3, 4].into_iter().cycle().nth(tenant.try_into().unwrap()).unwrap()
}

struct Job {
    claim: Request,
    seconds: u32,
}

#[derive(Debug)]
struct Figures {
    /// The furthest that any tenant's use is from its weight's part, as a fraction of that part.
    worst_share_error: f64,
    /// The part of the memory that is reserved, while jobs are waiting.
    memory_in_use: f64,
    mean_wait_hours: f64,
    longest_wait_hours: f64,
    /// The longest that a tenant went without a start.
    longest_gap_hours: f64,
    days: f64,
}

struct Simulation {
    /// `None` is first-come-first-served.
    policy: Option<Policy>,
    rng: Rng,
    now: u32,
    free: u64,
    handed_out: usize,
    waiting: BTreeMap<Rank, Job>,
    /// By end: the claim, its tenant and its bytes.
    running: BinaryHeap<Reverse<(u32, Rank, Tenant, u64)>>,
    waits: Vec<f64>,
    last_starts: BTreeMap<Tenant, u32>,
    longest_gap: u32,
}

impl Simulation {
    fn hand_out(&mut self, tenant: Tenant) {
        let draw = self.rng.u32(..1000);
        let mix = MIXES[usize::try_from(tenant).unwrap() % MIXES.len()];
        let (mib, seconds) = SIZES[mix.iter().filter(|&&bound| draw >= bound).count()].clone();
        let seconds = self.rng.u32(seconds);
        // Four in five have a time limit, of up to three times what they need.
        let time_limit = f64::from(seconds) * (1.0 + 2.0 * self.rng.f64());
        let claim = Request {
            tenant,
            weight: weight(tenant),
            rank: Rank::new(SystemTime::UNIX_EPOCH, 0).unwrap(),
            hardware: vec![0],
            bytes: self.rng.u64(mib) * MIB,
            urgency: 0,
            time_limit: (self.rng.u32(..5) > 0).then_some(time_limit),
            is_preemptible: true,
            since: self.now.into(),
        };
        if let Some(policy) = &mut self.policy {
            policy.join(claim.clone());
        }
        self.waiting.insert(claim.rank, Job { claim, seconds });
        self.handed_out += 1;
    }

    /// The job to start now, if any.
    fn choose(&mut self) -> Option<Rank> {
        let now = self.now.into();
        let next = match &self.policy {
            Some(policy) => policy.next(now, 0)?.rank,
            None => *self.waiting.keys().next()?,
        };
        if self.waiting[&next].claim.bytes <= self.free {
            return Some(next);
        }
        match self.policy.as_mut()?.blocked(now, next, 0, self.free) {
            Remedy::Backfill(rank) => Some(rank),
            Remedy::Wait => None,
            Remedy::Preempt(_) | Remedy::Stopping => panic!("pre-emption is off"),
        }
    }

    fn start(&mut self, rank: Rank) {
        let Job { claim, seconds } = self.waiting.remove(&rank).unwrap();
        self.free = self.free.checked_sub(claim.bytes).expect("it fits");
        if let Some(policy) = &mut self.policy {
            policy.serve(self.now.into(), claim.tenant, rank, 0);
        }
        let last_start = self.last_starts.insert(claim.tenant, self.now).unwrap_or(0);
        self.longest_gap = self.longest_gap.max(self.now - last_start);
        self.waits.push(f64::from(self.now) - claim.since);
        self.running.push(Reverse((self.now + seconds, rank, claim.tenant, claim.bytes)));
    }

    /// Runs every job to its end. Shares and load count only while every tenant has work.
    fn run(mut self) -> Figures {
        for tenant in (0..4).flat_map(|_| 0..TENANTS) {
            self.hand_out(tenant);
        }
        let mut used = BTreeMap::<Tenant, f64>::new();
        let mut measured = 0.0;
        loop {
            while let Some(rank) = self.choose() {
                self.start(rank);
            }
            let Some(&Reverse((end, rank, tenant, bytes))) = self.running.peek() else { break };
            if self.handed_out < JOBS {
                let seconds = f64::from(end - self.now);
                for &Reverse((.., tenant, bytes)) in &self.running {
                    *used.entry(tenant).or_default() += bytes as f64 * seconds;
                }
                measured += seconds;
            }
            self.running.pop();
            self.now = end;
            self.free += bytes;
            if let Some(policy) = &mut self.policy {
                policy.release(end.into(), rank, 0);
            }
            if self.handed_out < JOBS {
                self.hand_out(tenant);
            }
        }
        assert_eq!(self.waits.len(), JOBS, "the card stood idle while jobs waited");
        let all_use: f64 = used.values().sum();
        let weights = f64::from((0..TENANTS).map(weight).sum::<u32>());
        let error =
            |tenant| (used[&tenant] / all_use * weights / f64::from(weight(tenant)) - 1.0).abs();
        Figures {
            worst_share_error: (0..TENANTS).map(error).fold(0.0, f64::max),
            memory_in_use: all_use / measured / CARD_BYTES as f64,
            mean_wait_hours: self.waits.iter().sum::<f64>() / JOBS as f64 / 3600.0,
            longest_wait_hours: self.waits.iter().copied().fold(0.0, f64::max) / 3600.0,
            longest_gap_hours: f64::from(self.longest_gap) / 3600.0,
            days: f64::from(self.now) / 86_400.0,
        }
    }
}

fn simulate(policy: Option<Policy>, seed: u64) -> Figures {
    let simulation = Simulation {
        policy,
        rng: Rng::with_seed(seed),
        now: 0,
        free: CARD_BYTES,
        handed_out: 0,
        waiting: BTreeMap::new(),
        running: BinaryHeap::new(),
        waits: Vec::new(),
        last_starts: BTreeMap::new(),
        longest_gap: 0,
    };
    simulation.run()
}

#[test]
fn fifty_tenants_get_their_shares_of_a_busy_card() {
    let half_life = JobConfig::default().share_half_life.as_secs_f64();
    let fair = simulate(Some(Policy::new(Settings { half_life, preempt_after: None })), 1);
    let in_order = simulate(None, 1);
    assert!(fair.days < in_order.days && fair.mean_wait_hours < in_order.mean_wait_hours);
    println!("fair share: {fair:.3?}\nfirst come, first served: {in_order:.3?}");
    assert!(fair.worst_share_error < 0.05 && in_order.worst_share_error > 0.5);
    assert!(fair.memory_in_use > 0.9 && fair.memory_in_use > in_order.memory_in_use);
    // The largest job alone is about five hours of the smallest share.
    assert!(fair.longest_gap_hours < 12.0 && fair.longest_wait_hours < 24.0);
}
