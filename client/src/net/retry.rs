//! Pacing the attempts to get through after a connection fails.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::headers::TokenWatch;
use super::link::Link;
use super::threads::{FOR_CALLS, run_on};
use crate::{Error, Result};

/// A pause is a random part of the outage so far, which is taken to be within these bounds.
const SHORTEST_BACKOFF: Duration = Duration::from_millis(2);
const LONGEST_BACKOFF: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(20);
/// A tick that took longer than this was spent suspended.
const LONGEST_TICK: Duration = Duration::from_secs(1);

/// How long a context's node may be out of reach.
#[derive(Clone, Copy, Default)]
pub(crate) struct Patience {
    /// After this, calls fail.
    pub of_calls: Duration,
    /// After this the server has surely dropped the context, and the client stops trying.
    pub of_context: Duration,
}

pub(crate) struct Retry {
    patience: Duration,
    /// How long attempts have been failing, not counting any time that the process was suspended.
    outage: Option<Arc<Mutex<Duration>>>,
    token: TokenWatch,
}

impl Retry {
    pub fn new(patience: Duration) -> Self {
        Self { patience, outage: None, token: TokenWatch::default() }
    }

    /// For streams on a link, which also get another attempt when their token has been replaced.
    pub fn on(link: &Link, patience: Duration) -> Self {
        Self { token: link.headers.watch_token(), ..Self::new(patience) }
    }

    pub fn succeeded(&mut self) {
        self.outage = None;
    }

    pub fn failing_for(&self) -> Duration {
        self.outage.as_ref().map_or(Duration::ZERO, |outage| *outage.lock())
    }

    /// Pauses before the next attempt, or returns why none should be made.
    pub async fn after(&mut self, error: Error) -> Result<()> {
        match &error {
            Error::Connection(outage) if outage.is_lasting => Err(error),
            Error::Connection(_) if self.failing_for() < self.patience => self.pause().await,
            Error::Connection(_) => Err(Error::node_lost(self.patience, &error)),
            _ if self.token.is_replaced_after(&error) => Ok(()),
            _ => Err(error),
        }
    }

    /// Counts a failure, and waits for a random time, so that clients that lost a node together do
    /// not come back together.
    pub async fn pause(&mut self) -> Result<()> {
        let thread = FOR_CALLS.any()?;
        if self.outage.is_none() {
            let outage = Arc::default();
            thread.spawn(count_waking_time(Arc::downgrade(&outage)));
            self.outage = Some(outage);
        }
        let backoff = self.failing_for().clamp(SHORTEST_BACKOFF, LONGEST_BACKOFF);
        let pause = backoff.mul_f64(random().f64());
        let sleep = async move {
            tokio::time::sleep(pause).await;
            Ok(())
        };
        run_on(Ok(&thread), sleep).await
    }
}

/// The system's clocks go on while a process is stopped, and some do while a laptop sleeps.
async fn count_waking_time(total: Weak<Mutex<Duration>>) {
    let mut last = Instant::now();
    loop {
        tokio::time::sleep(TICK).await;
        let Some(total) = total.upgrade() else { return };
        let now = Instant::now();
        *total.lock() += (now - last).min(LONGEST_TICK);
        last = now;
    }
}

/// Seeded afresh, since forked children would inherit one sequence from a generator that was kept.
pub(crate) fn random() -> fastrand::Rng {
    fastrand::Rng::with_seed(RandomState::new().hash_one((std::process::id(), Instant::now())))
}
