//! A fixed set of things that threads take turns with.

use std::panic::{self, AssertUnwindSafe};

use parking_lot::{Condvar, Mutex};

pub(crate) struct Lender<T> {
    idle: Mutex<Vec<T>>,
    returned: Condvar,
}

impl<T> Lender<T> {
    /// Waits until one is idle. It goes back even if `work` panics.
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let mut idle = self.idle.lock();
        let mut lent = loop {
            match idle.pop() {
                Some(lent) => break lent,
                None => self.returned.wait(&mut idle),
            }
        };
        drop(idle);
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(&mut lent)));
        self.idle.lock().push(lent);
        self.returned.notify_one();
        outcome.unwrap_or_else(|payload| panic::resume_unwind(payload))
    }
}

impl<T> FromIterator<T> for Lender<T> {
    fn from_iter<I: IntoIterator<Item = T>>(all: I) -> Self {
        Self { idle: Mutex::new(all.into_iter().collect()), returned: Condvar::new() }
    }
}
