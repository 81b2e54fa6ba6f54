//! Blocking on a call in a way that a signal can cut short.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.0.unpark();
    }
}

/// Blocks this thread until the future is done, and calls `check` once in each `period`. An error
/// from that, as for Ctrl-C, drops the future and is returned.
pub fn wait<F: Future, E>(
    future: F,
    period: Duration,
    mut check: impl FnMut() -> Result<(), E>,
) -> Result<F::Output, E> {
    // A Tokio task that has spent its budget must yield before it is woken, and this cannot yield.
    let mut future = pin!(tokio::task::coop::unconstrained(future));
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut last_check = Instant::now();
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Ok(output);
        }
        match period.checked_sub(last_check.elapsed()) {
            Some(left) => thread::park_timeout(left),
            None => {
                check()?;
                last_check = Instant::now();
            }
        }
    }
}
