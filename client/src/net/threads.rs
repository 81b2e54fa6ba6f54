//! The network threads, which all of a process's connections share.

use parking_lot::Mutex;
use remgpu_reactor::Reactor;
use tokio::runtime::Handle;

use super::fork::PerProcess;
use crate::{Error, Result};

const MOST_THREADS: usize = 8;

pub(crate) static FOR_CALLS: Threads = Threads::new("remgpu-client");
/// Apart from the others, so that no command waits while a chunk is being encoded.
pub(crate) static FOR_TRANSFERS: Threads = Threads::new("remgpu-transfer");

/// Threads that are started as they are needed, and then used in turn.
pub(crate) struct Threads {
    name: &'static str,
    state: PerProcess<Mutex<State>>,
}

#[derive(Default)]
struct State {
    started: Vec<Reactor>,
    turn: usize,
}

impl Threads {
    const fn new(name: &'static str) -> Self {
        Self { name, state: PerProcess::new() }
    }

    /// The thread for a new connection.
    pub fn next(&self) -> Result<Handle> {
        let mut state = self.state.get().lock();
        if state.started.len() < remgpu_reactor::cores().min(MOST_THREADS) {
            state.started.push(self.start()?);
        }
        let handle = state.started[state.turn % state.started.len()].handle().clone();
        state.turn += 1;
        Ok(handle)
    }

    /// A thread for timers and other small tasks, which takes no connection's turn.
    pub fn any(&self) -> Result<Handle> {
        let mut state = self.state.get().lock();
        if state.started.is_empty() {
            state.started.push(self.start()?);
        }
        Ok(state.started[0].handle().clone())
    }

    fn start(&self) -> Result<Reactor> {
        let reactor = Reactor::start(self.name).map_err(|error| {
            Error::connection(format!("cannot start a network thread: {error}"))
        })?;
        // Its first task, so no connection has written yet.
        #[cfg(unix)]
        reactor.handle().spawn(async { block_sigpipe() });
        Ok(reactor)
    }
}

/// Writing to a connection that has been cut raises this signal in the writing thread. Rust and
/// Python programs ignore it, but it would end a C program that has loaded a drop-in library.
#[cfg(unix)]
#[allow(unsafe_code)]
fn block_sigpipe() {
    let mut signals = std::mem::MaybeUninit::uninit();
    // SAFETY: the first call initialises the set, and only this thread's mask changes.
    unsafe {
        libc::sigemptyset(signals.as_mut_ptr());
        libc::sigaddset(signals.as_mut_ptr(), libc::SIGPIPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, signals.as_ptr(), std::ptr::null_mut());
    }
}

/// Starts a task, which goes on even if nobody waits for it.
pub(crate) fn run_on<T, F>(
    thread: Result<&Handle>,
    task: F,
) -> impl Future<Output = Result<T>> + use<T, F>
where
    T: Send + 'static,
    F: Future<Output = Result<T>> + Send + 'static,
{
    let started = thread.map(|thread| thread.spawn(task));
    let lost = |error| Error::connection(format!("the client's network task failed: {error}"));
    async move { started?.await.map_err(lost)? }
}
