//! Shares the server's capacity for uploads and downloads among tenants, by weight.
//!
//! A tenant that has moved more than its share waits, but only while the server is copying a chunk
//! of one that has moved less. So a client on a slow link holds nobody back.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;

const MIB: f64 = 1_048_576.0;
/// A chunk that takes longer is stuck, perhaps in a worker. It then keeps nobody waiting.
const STUCK_AFTER: Duration = Duration::from_millis(10);
/// A tenant that has moved nothing for this long is no rival.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(1);
/// Beside a rival, more streams than this buy nothing.
const CHUNKS_AT_ONCE: usize = 8;
/// How far ahead a tenant may get, so that equals move side by side.
const LEAD: f64 = 2.0 * MIB;
/// How much a tenant that has been slow may catch up.
const LONGEST_LAG: f64 = 64.0 * MIB;
/// Any chunk takes a thread and a call to the driver.
const LEAST_COST: usize = 256 << 10;

#[derive(Default)]
pub struct Bandwidth {
    shares: Mutex<Shares>,
    chunk_ended: Notify,
}

/// Leave to copy one chunk, until it is dropped.
pub struct Chunk {
    bandwidth: Arc<Bandwidth>,
    tenant: u64,
    began: Instant,
}

impl Bandwidth {
    pub async fn turn(self: &Arc<Self>, tenant: u64, weight: u32, bytes: usize) -> Chunk {
        loop {
            let chunk_ended = self.chunk_ended.notified();
            let began = Instant::now();
            if self.shares.lock().begin(tenant, weight, bytes, began) {
                return Chunk { bandwidth: self.clone(), tenant, began };
            }
            let _ = tokio::time::timeout(STUCK_AFTER, chunk_ended).await;
        }
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        self.bandwidth.shares.lock().end(self.tenant, self.began);
        self.bandwidth.chunk_ended.notify_waiters();
    }
}

/// The policy, by tenant. It reads no clock.
#[derive(Default)]
struct Shares(HashMap<u64, Share>);

struct Share {
    /// Bytes, over its weight.
    progress: f64,
    /// When each of its unfinished chunks began.
    moving: Vec<Instant>,
    last_began: Instant,
}

impl Shares {
    /// Counts a chunk, if it may begin now.
    fn begin(&mut self, tenant: u64, weight: u32, bytes: usize, now: Instant) -> bool {
        let is_lively = |began: &Instant| now.duration_since(*began) < STUCK_AFTER;
        self.0.retain(|_, share| now.duration_since(share.last_began) < FORGOTTEN_AFTER);
        let front = self.0.values().map(|share| share.progress).fold(0.0, f64::max);
        let (mut has_rival, mut hindmost) = (false, f64::INFINITY);
        for (_, rival) in self.0.iter().filter(|(number, _)| **number != tenant) {
            has_rival = true;
            if !rival.moving.is_empty() && rival.moving.iter().all(is_lively) {
                hindmost = hindmost.min(rival.progress);
            }
        }
        let newcomer = Share { progress: front, moving: Vec::new(), last_began: now };
        let own = self.0.entry(tenant).or_insert(newcomer);
        own.progress = own.progress.max(front - LONGEST_LAG);
        let moving = own.moving.iter().filter(|began| is_lively(began)).count();
        if has_rival && moving >= CHUNKS_AT_ONCE || own.progress > hindmost + LEAD {
            return false;
        }
        own.progress += bytes.max(LEAST_COST) as f64 / f64::from(weight.max(1));
        own.moving.push(now);
        own.last_began = now;
        true
    }

    fn end(&mut self, tenant: u64, began: Instant) {
        if let Some(share) = self.0.get_mut(&tenant)
            && let Some(index) = share.moving.iter().position(|&time| time == began)
        {
            share.moving.swap_remove(index);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;

    const CHUNK: usize = 1 << 20;
    const STEP: Duration = Duration::from_micros(100);

    /// The chunks that each tenant moves through a server that copies one in each of 10,000 steps.
    /// A tenant is its weight, its streams, and the steps from one of its chunks to the next at least.
    fn moved<const N: usize>(tenants: [(u32, usize, u32); N]) -> [u32; N] {
        let start = Instant::now();
        let mut shares = Shares::default();
        let mut copying = VecDeque::<(usize, Instant)>::new();
        let mut moved = [0; N];
        for step in 0..10_000 {
            let now = start + STEP * step;
            for (tenant, (weight, streams, pause)) in tenants.into_iter().enumerate() {
                while step % pause == 0
                    && copying.iter().filter(|(own, _)| *own == tenant).count() < streams
                    && shares.begin(tenant as u64, weight, CHUNK, now)
                {
                    copying.push_back((tenant, now));
                }
            }
            if let Some((tenant, began)) = copying.pop_front() {
                shares.end(tenant as u64, began);
                moved[tenant] += 1;
            }
        }
        moved
    }

    #[test]
    fn weights_decide_and_streams_do_not() {
        let [few, many] = moved([(1, 2, 1), (1, 64, 1)]);
        assert!(few.abs_diff(5000) < 50 && many.abs_diff(5000) < 50, "{few} {many}");
        let [heavy, light] = moved([(3, 2, 1), (1, 64, 1)]);
        assert!(heavy.abs_diff(7500) < 50 && light.abs_diff(2500) < 50, "{heavy} {light}");
    }

    #[test]
    fn what_a_slow_client_leaves_goes_to_the_others() {
        assert_eq!(moved([(100, 1, 50), (1, 6, 1)]), [200, 9800]);
    }

    #[test]
    fn a_stuck_chunk_holds_others_up_only_briefly() {
        let start = Instant::now();
        let mut shares = Shares::default();
        assert!(shares.begin(0, 1, CHUNK, start));
        assert_eq!((0..9).filter(|_| shares.begin(1, 1, CHUNK, start)).count(), 3);
        assert!(shares.begin(1, 1, CHUNK, start + STUCK_AFTER));
    }
}
