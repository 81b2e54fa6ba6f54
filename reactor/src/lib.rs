//! Network threads for the client and the server.
//!
//! Waking a sleeping thread costs more than a whole gRPC message does. So each connection stays
//! on one single-threaded runtime, which keeps polling for a moment after it has had work.
//!
//! This crate is a part of remgpu, and its API may change in any release.

use std::cell::Cell;
use std::env;
use std::io::{self, Write};
use std::num::NonZero;
use std::sync::LazyLock;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

const FEWEST_CORES_TO_POLL: usize = 8;

/// A thread that runs a single-threaded runtime until this value is dropped.
#[derive(Debug)]
pub struct Reactor {
    handle: Handle,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Reactor {
    /// Starts the thread.
    pub fn start(name: &str) -> io::Result<Self> {
        let runtime = Builder::new_current_thread()
            .enable_all()
            .thread_name(format!("{name}-wait"))
            .build()?;
        let handle = runtime.handle().clone();
        let (stop, stopped) = oneshot::channel();
        let run = move || drop(runtime.block_on(stopped));
        let thread = thread::Builder::new().name(name.into()).spawn(run)?;
        Ok(Self { handle, running: Some((stop, thread)) })
    }

    /// Spawns tasks on the thread.
    pub fn handle(&self) -> &Handle {
        &self.handle
    }
}

impl Drop for Reactor {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

/// How many cores this process may use.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));
    *CORES
}

/// How long a thread polls before it sleeps.
///
/// It is zero on small hosts, where polling would take the core from the thread that is being waited
/// for. `REMGPU_POLL=on` or `off` overrides that.
pub fn spin_time() -> Duration {
    static POLLS: LazyLock<bool> = LazyLock::new(|| {
        let setting = env::var("REMGPU_POLL").unwrap_or_default();
        match setting.trim().to_ascii_lowercase().as_str() {
            "on" | "1" | "true" => true,
            "off" | "0" | "false" => false,
            "" | "auto" => cores() >= FEWEST_CORES_TO_POLL,
            _ => {
                let _ = writeln!(
                    io::stderr(),
                    "remgpu: REMGPU_POLL is on, off or auto, not {setting:?}"
                );
                cores() >= FEWEST_CORES_TO_POLL
            }
        }
    });
    Duration::from_millis(u64::from(*POLLS))
}

/// How long a thread polls for work that it knows is running. Waking a chain of sleeping threads
/// takes up to a millisecond, which is small only beside work longer than this.
pub fn patient_spin_time() -> Duration {
    spin_time() * 25
}

/// Keeps the calling reactor polling its sockets for a while: longer if a reply is due.
pub fn stay_awake(is_reply_due: bool) {
    thread_local!(static AWAKE_UNTIL: Cell<Option<Instant>> = const { Cell::new(None) });

    let time = if is_reply_due { patient_spin_time() } else { spin_time() };
    if time.is_zero() || AWAKE_UNTIL.replace(Some(Instant::now() + time)).is_some() {
        return;
    }
    tokio::spawn(async {
        while AWAKE_UNTIL.get().is_some_and(|until| Instant::now() < until) {
            thread::yield_now();
            tokio::task::yield_now().await;
        }
        AWAKE_UNTIL.set(None);
    });
}
