//! Ends a worker that overruns. Deadlines are kept here, in the server, where no kernel can reach.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::messages::{PORTS, Progress, STREAMS, StreamProgress};
use super::process::Process;
use crate::backend::Deadline;
use crate::channel::Channel;
use crate::error::{Error, error};

/// How often a deadline is looked at, and so how late it may be enforced.
const TICK: Duration = Duration::from_millis(20);
/// How long a worker gets to say that an overdue launch has finished.
const TIME_TO_ANSWER: Duration = Duration::from_secs(1);
/// For work of remgpu's own, which always ends.
const STALL: Duration = Duration::from_secs(600);

/// How long the server waits for something.
pub(super) enum TimeLimit {
    Build(Duration),
    Launch(Deadline),
    Stall,
}

impl TimeLimit {
    fn time(&self) -> Duration {
        match self {
            Self::Build(timeout) | Self::Launch(Deadline { timeout, .. }) => *timeout,
            Self::Stall => STALL,
        }
    }

    fn overrun(&self) -> Error {
        let timeout_seconds = self.time().as_secs_f64();
        match self {
            Self::Build(_) => error!(
                BuildTimeout,
                "a build took more than its {timeout_seconds} s, which has ended its context",
                timeout_seconds
            ),
            Self::Launch(Deadline { kernel, .. }) => {
                let kernel =
                    format!("{:.100}", kernel.signature().name).replace(char::is_control, " ");
                error!(
                    KernelTimeout,
                    "{kernel} ran for more than its {timeout_seconds} s, which has ended its context",
                    kernel,
                    timeout_seconds
                )
            }
            Self::Stall => {
                error!(WorkerCrashed, "the context's worker stopped answering, and was ended")
            }
        }
    }
}

/// What one stream or port is waited for.
#[derive(Default)]
struct Line {
    /// Only the first one's time runs.
    limits: VecDeque<TimeLimit>,
    /// When the first began, as far as is known. `None` while the line is idle.
    since: Option<Instant>,
    /// How many limits have been taken off.
    finished: u64,
    /// How long the first has waited for the driver to start it, which its own time leaves out.
    prepared_for: Duration,
}

#[derive(Default)]
struct State {
    /// The streams, then the ports.
    lines: [Line; STREAMS + PORTS],
    is_ticking: bool,
    is_stopped: bool,
}

#[derive(Default)]
pub(super) struct Watchdog {
    state: Mutex<State>,
    woken: Condvar,
}

impl Watchdog {
    pub fn start(process: &Arc<Process>, control: Channel) -> io::Result<Arc<Self>> {
        control.limit_sends(TIME_TO_ANSWER)?;
        let watchdog = Arc::new(Self::default());
        let running = watchdog.clone();
        let stopped = watchdog.clone();
        let watched = process.clone();
        process.when_gone(Box::new(move |_| {
            stopped.state.lock().is_stopped = true;
            stopped.woken.notify_one();
        }));
        thread::Builder::new().name("remgpu-watch".into()).spawn(move || {
            match running.watch(control) {
                Ok(overrun) => overrun.map(|why| watched.end(why)),
                Err(cause) => Some(watched.broken(&cause)),
            }
        })?;
        Ok(watchdog)
    }

    /// The line has been given more to do.
    pub fn expect(&self, line: usize, limit: TimeLimit) {
        let mut state = self.state.lock();
        let needs_ticks = !matches!(limit, TimeLimit::Stall);
        let line = &mut state.lines[line];
        if line.since.is_none() || needs_ticks && line.limits.is_empty() {
            line.since = Some(Instant::now());
        }
        line.limits.extend(needs_ticks.then_some(limit));
        if needs_ticks && !state.is_ticking {
            state.is_ticking = true;
            self.woken.notify_one();
        }
    }

    /// The line has done all that it was given.
    pub fn rest(&self, line: usize) {
        let line = &mut self.state.lock().lines[line];
        line.finished += line.limits.drain(..).count() as u64;
        line.since = None;
        line.prepared_for = Duration::ZERO;
    }

    /// Returns an overrun, or nothing once the worker is gone.
    fn watch(&self, mut control: Channel) -> io::Result<Option<Error>> {
        let mut asked = None;
        let mut known_until = Instant::now();
        loop {
            let mut state = self.state.lock();
            if state.is_stopped {
                return Ok(None);
            }
            let pause = if state.is_ticking { TICK } else { STALL / 10 };
            self.woken.wait_for(&mut state, pause);
            if let Some(progress) = control.try_receive::<Progress>()? {
                known_until = asked.take().unwrap_or(known_until);
                for (line, progress) in state.lines.iter_mut().zip(progress) {
                    line.advance(progress);
                }
            }
            let now = Instant::now();
            if asked.is_some_and(|asked| now > asked + TIME_TO_ANSWER) {
                known_until = now;
            }
            for line in &state.lines {
                let limit = line.limits.front().unwrap_or(&TimeLimit::Stall);
                let seen_busy =
                    if matches!(limit, TimeLimit::Launch(_)) { known_until } else { now };
                if line.since.is_some_and(|since| seen_busy > since + limit.time()) {
                    return Ok(Some(limit.overrun()));
                }
            }
            state.is_ticking = state.lines.iter().any(|line| !line.limits.is_empty());
            let is_launching = state.lines[..STREAMS].iter().any(|line| !line.limits.is_empty());
            drop(state);
            if is_launching && asked.is_none() {
                asked = Some(now);
                control.send(&())?;
            }
        }
    }
}

impl Line {
    fn advance(&mut self, StreamProgress { finished, is_preparing }: StreamProgress) {
        let now = Instant::now();
        while self.finished < finished && self.limits.pop_front().is_some() {
            self.finished += 1;
            self.since = Some(now);
            self.prepared_for = Duration::ZERO;
        }
        if let Some(since) = &mut self.since
            && is_preparing
            && self.finished == finished
            && self.prepared_for < STALL
        {
            self.prepared_for += now - std::mem::replace(since, now);
        }
    }
}
