//! Pacing the attempts to get through after a connection fails.

use std::time::{Duration, Instant};

use crate::net::link::{Link, lost};
use crate::{Error, Result};

pub(crate) struct Retry {
    patience: Duration,
    failing_since: Option<Instant>,
}

impl Retry {
    pub fn new(patience: Duration) -> Self {
        Self { patience, failing_since: None }
    }

    pub fn succeeded(&mut self) {
        self.failing_since = None;
    }

    /// Pauses before the next attempt, or returns why none should be made.
    pub async fn after(&mut self, error: Error, link: &Link) -> Result<()> {
        let failing_for = self.failing_since.get_or_insert_with(Instant::now).elapsed();
        match error {
            Error::Connection(_) if failing_for < self.patience => {}
            Error::Connection(cause) => {
                return Err(Error::node_lost(format!(
                    "the node has not answered for {:.0?}: {cause}",
                    self.patience
                )));
            }
            error => return Err(error),
        }
        let pause = (failing_for / 2).min(Duration::from_millis(500));
        link.thread.spawn(async move { tokio::time::sleep(pause).await }).await.map_err(lost)
    }
}
