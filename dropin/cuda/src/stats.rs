//! `remgpu run --stats`: what each function has cost, as a table when the process exits.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{self, Write as _};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use remgpu_client::Blocking;
use remgpu_dropin::Settings;

#[derive(Clone, Copy, Default)]
struct Cost {
    calls: u64,
    bytes: u64,
    round_trips: u64,
    waiting: Duration,
}

const NOTHING: Cost = Cost { calls: 0, bytes: 0, round_trips: 0, waiting: Duration::ZERO };

thread_local! {
    /// Of the exported function that this thread is in.
    static CURRENT: Cell<Cost> = const { Cell::new(NOTHING) };
}

static BY_FUNCTION: Mutex<BTreeMap<&'static str, Cost>> = Mutex::new(BTreeMap::new());

/// The process that prints, if one is to. A forked child has only a copy of its parent's counts.
static PRINTER: LazyLock<Option<u32>> = LazyLock::new(|| {
    Settings::from_env().ok().filter(|settings| settings.wants_stats)?;
    // SAFETY: the handler does not unwind, and this library is never unloaded.
    unsafe { libc::atexit(print) };
    Some(std::process::id())
});

impl Cost {
    fn plus(self, other: Self) -> Self {
        Self {
            calls: self.calls + other.calls,
            bytes: self.bytes + other.bytes,
            round_trips: self.round_trips + other.round_trips,
            waiting: self.waiting + other.waiting,
        }
    }
}

pub fn note_bytes(bytes: usize) {
    CURRENT.set(CURRENT.get().plus(Cost { bytes: bytes as u64, ..NOTHING }));
}

/// Blocks until the server has answered, and counts that as one round trip.
pub fn round_trip<T>(
    answer: impl Future<Output = remgpu_client::Result<T>>,
) -> remgpu_client::Result<T> {
    waiting(1, || answer.wait())
}

/// Counts the time of something that blocks.
pub fn waiting<T>(round_trips: u64, wait: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let outcome = wait();
    CURRENT.set(CURRENT.get().plus(Cost { round_trips, waiting: started.elapsed(), ..NOTHING }));
    outcome
}

/// Ends one call of an exported function.
pub fn count(function: &'static str) {
    if PRINTER.is_some() {
        let cost = Cost { calls: 1, ..CURRENT.replace(NOTHING) };
        let mut all = BY_FUNCTION.lock();
        let total = all.entry(function).or_default();
        *total = total.plus(cost);
    }
}

extern "C" fn print() {
    if *PRINTER != Some(std::process::id()) {
        return;
    }
    let mut rows: Vec<_> = BY_FUNCTION.lock().clone().into_iter().collect();
    rows.sort_by_key(|(_, cost)| std::cmp::Reverse((cost.waiting, cost.calls)));
    let total = rows.iter().fold(NOTHING, |total, &(_, cost)| total.plus(cost));
    if total.round_trips == 0 {
        return;
    }
    rows.push(("total", total));
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let mut table = format!("remgpu: the CUDA calls of process {}\n", std::process::id());
    let _ = writeln!(
        table,
        "{:width$}       CALLS          BYTES  ROUND TRIPS  WAITING (s)",
        "FUNCTION"
    );
    for (name, Cost { calls, bytes, round_trips, waiting }) in rows {
        let seconds = waiting.as_secs_f64();
        let _ = writeln!(
            table,
            "{name:width$} {calls:>11} {bytes:>14} {round_trips:>12} {seconds:>12.3}"
        );
    }
    let _ = io::stderr().write_all(table.as_bytes());
}
