//! What a server does unasked: storing usage, expiring it and jobs, and following its configuration.

use std::sync::Arc;
use std::time::Duration;

use super::Node;
use super::reload::fingerprint;
use crate::audit::Actor;
use crate::fault::off_thread;
use crate::labels::Labels;
use crate::store::Amount;

/// Also the most usage that a crash can lose.
const PERIOD: Duration = Duration::from_secs(5);

impl Node {
    pub async fn keep_up(self: Arc<Self>) {
        let mut loaded = self.first_fingerprint.clone();
        let stopping = self.jobs.stopping.clone();
        let mut seen = loaded.clone();
        while stopping.run_until_cancelled(tokio::time::sleep(PERIOD)).await.is_some() {
            let node = self.clone();
            let now = off_thread(move || {
                node.access.revoke_expired();
                node.gather_usage();
                node.contexts.ledger.flush();
                node.audit.flush();
                let retention = node.config.lock().usage_retention;
                if let Some(retention) = retention {
                    node.contexts.ledger.expire(retention);
                }
                node.jobs.store.remove_postponed();
                remgpu_engine::return_freed_memory(node.contexts.all().is_empty());
                Ok(fingerprint(&node.config.lock()))
            });
            let now = now.await.unwrap_or_default();
            // Only once it has stopped changing: half a file could lack half the tenants.
            if std::mem::replace(&mut seen, now.clone()) == now
                && std::mem::replace(&mut loaded, now.clone()) != now
            {
                let node = self.clone();
                let _ =
                    off_thread(move || node.reload(&Actor::server(), "a file has changed")).await;
            }
            if let Err(failure) = self.jobs.expire().await {
                tracing::warn!("old jobs were not deleted: {}", failure.message);
            }
        }
    }

    /// Tells the ledger all that has been used so far.
    pub fn gather_usage(&self) {
        self.contexts.report_usage();
        let ledger = &self.contexts.ledger;
        for tenant in self.access.tenants() {
            for (device, published) in (0..).zip(&tenant.accounts) {
                ledger.add(
                    &tenant,
                    device,
                    &Labels::new(),
                    Amount {
                        memory_byte_seconds: published.take_byte_seconds(),
                        ..Amount::default()
                    },
                );
            }
        }
    }
}
