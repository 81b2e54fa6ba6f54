//! The threads on which a large task runs.
//!
//! A pool of rayon's finishes what it has begun before it takes other work, and faer keeps all its
//! threads for a whole product. So tasks that run at once each get a pool, and the operating system
//! divides the processors among them. There are never more pools than tasks have run at once.

use std::sync::LazyLock;

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

enum Pool {
    /// rayon's own, which is all that a lone task needs.
    Global,
    Extra(ThreadPool),
}

static IDLE: LazyLock<Mutex<Vec<Pool>>> = LazyLock::new(|| Mutex::new(vec![Pool::Global]));

/// A pool that goes back among the idle ones when dropped, even by a panic.
struct Borrowed(Option<Pool>);

impl Borrowed {
    /// Holds nothing if no more threads can be started. The task then shares the global pool.
    fn new() -> Self {
        let idle = IDLE.lock().pop();
        Self(idle.or_else(|| {
            let built = ThreadPoolBuilder::new().thread_name(|_| "remgpu-compute".into()).build();
            let warn = |error: &ThreadPoolBuildError| tracing::warn!(%error, "a task must share another's threads");
            built.inspect_err(warn).ok().map(Pool::Extra)
        }))
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        IDLE.lock().extend(self.0.take());
    }
}

/// Runs `work`, whose calls of rayon go to a pool that no other task is using.
pub(crate) fn in_own_pool<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    let is_in_a_pool = rayon::current_thread_index().is_some();
    if is_in_a_pool {
        return work();
    }
    let borrowed = Borrowed::new();
    match &borrowed.0 {
        Some(Pool::Extra(pool)) => pool.install(work),
        Some(Pool::Global) | None => rayon::scope(|_| work()),
    }
}
