//! Quotas: a count that cannot pass its limit, whatever the threads do.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use crate::error::{Error, Result, error};

/// How much of something a tenant has, and may have.
#[derive(Debug)]
pub struct Meter {
    name: &'static str,
    limit: AtomicU64,
    used: AtomicU64,
}

impl Meter {
    /// With no limit yet.
    pub fn new(name: &'static str) -> Arc<Self> {
        Arc::new(Self { name, limit: u64::MAX.into(), used: 0.into() })
    }

    /// What errors call it.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// A lower limit takes nothing away, but refuses more.
    pub fn set_limit(&self, limit: Option<u64>) {
        self.limit.store(limit.unwrap_or(u64::MAX), SeqCst);
    }

    /// Its limit, if it has one.
    pub fn limit(&self) -> Option<u64> {
        Some(self.limit.load(SeqCst)).filter(|&limit| limit != u64::MAX)
    }

    /// How much is charged now.
    pub fn used(&self) -> u64 {
        self.used.load(SeqCst)
    }

    /// Counts `amount` until the charge is dropped.
    pub fn charge(self: &Arc<Self>, amount: u64) -> Result<Charge> {
        self.take(amount).map(|()| Charge { meter: self.clone(), amount })
    }

    /// As `charge`, for what is held already and so cannot be refused.
    pub fn impose(self: &Arc<Self>, amount: u64) -> Charge {
        self.adjust(0, amount);
        Charge { meter: self.clone(), amount }
    }

    /// Refuses what could not be charged even if nothing else were.
    pub fn check_possible(&self, requested: u64) -> Result<()> {
        if requested > self.limit.load(SeqCst) {
            Err(self.refusal(self.used(), requested))
        } else {
            Ok(())
        }
    }

    pub(crate) fn take(&self, requested: u64) -> Result<()> {
        let fits = |used: u64| {
            used.checked_add(requested)
                .filter(|&sum| requested == 0 || sum <= self.limit.load(SeqCst))
        };
        self.used
            .fetch_update(SeqCst, SeqCst, fits)
            .map(drop)
            .map_err(|used| self.refusal(used, requested))
    }

    pub(crate) fn adjust(&self, from: u64, to: u64) {
        self.used.fetch_add(to.wrapping_sub(from), SeqCst);
    }

    fn refusal(&self, used: u64, requested: u64) -> Error {
        let quota = self.name;
        let limit = self.limit.load(SeqCst);
        error!(
            QuotaExceeded,
            "the tenant's {quota} quota is {limit}, of which it uses {used}, and this needs {requested} more",
            quota,
            limit,
            used,
            requested
        )
    }
}

/// Part of a [`Meter`]'s count, which is given back on drop.
#[derive(Debug)]
pub struct Charge {
    meter: Arc<Meter>,
    amount: u64,
}

impl Charge {
    /// Makes it a smaller amount.
    pub fn reduce_to(&mut self, amount: u64) {
        self.meter.adjust(self.amount, amount.min(self.amount));
        self.amount = amount.min(self.amount);
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.reduce_to(0);
    }
}
