//! A count that keeps an allocator from overcommitting.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::error::Result;

/// A limit on memory whose allocator would hand out more than there is.
pub(crate) struct Budget {
    total: u64,
    used: AtomicU64,
}

/// Part of a [`Budget`], which is refunded on drop.
pub(crate) struct Loan(Arc<Budget>, u64);

impl Drop for Loan {
    fn drop(&mut self) {
        self.0.refund(self.1);
    }
}

impl Budget {
    /// For memory that another process allocates. `None` if it does not fit.
    pub fn lend(self: &Arc<Self>, bytes: u64) -> Option<Loan> {
        self.spend(bytes, || Ok(Some(Loan(self.clone(), bytes)))).ok().flatten()
    }

    pub fn new(total: u64) -> Self {
        Self { total, used: AtomicU64::new(0) }
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    pub fn free(&self) -> u64 {
        self.total - self.used.load(Relaxed)
    }

    /// Calls `allocate` if `bytes` fit, and counts them if it succeeds.
    pub fn spend<T>(
        &self,
        bytes: u64,
        allocate: impl FnOnce() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let fits = |used: u64| used.checked_add(bytes).filter(|&sum| sum <= self.total);
        if self.used.fetch_update(Relaxed, Relaxed, fits).is_err() {
            return Ok(None);
        }
        let outcome = allocate();
        if !matches!(outcome, Ok(Some(_))) {
            self.refund(bytes);
        }
        outcome
    }

    pub fn refund(&self, bytes: u64) {
        self.used.fetch_sub(bytes, Relaxed);
    }
}
