//! A worker's process: ending it, and learning how it ended.

use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{fs, io, mem, thread};

use parking_lot::{Condvar, Mutex};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::in_flight::InFlight;
use crate::error::{Error, error};

/// How long a worker whose channel has broken gets to show how it died.
const TIME_TO_DIE: Duration = Duration::from_secs(5);

type Listener = Box<dyn FnOnce(Error) + Send>;

/// The leader of a process group of its own.
pub(super) struct Process {
    pid: u32,
    pub in_flight: InFlight,
    state: Mutex<State>,
    has_fate: Condvar,
}

#[derive(Default)]
struct State {
    fate: Option<Error>,
    /// Its id may belong to another process from now on.
    is_reaped: bool,
    is_gone: bool,
    listeners: Vec<Listener>,
}

pub(super) fn kill_group(leader: u32) {
    // It fails only for a group that is gone.
    let _ =
        Pid::from_raw(leader.cast_signed()).map(|leader| kill_process_group(leader, Signal::KILL));
}

impl Process {
    /// Watches the child from a new thread, which calls `clean_up` once its group has been ended.
    pub fn adopt(child: Child, clean_up: impl FnOnce() + Send + 'static) -> io::Result<Arc<Self>> {
        let process = Arc::new(Self {
            pid: child.id(),
            in_flight: InFlight::default(),
            state: Mutex::default(),
            has_fate: Condvar::new(),
        });
        let watched = process.clone();
        // The child stays here until there is a thread, so that it is reaped even without one.
        let (hand_over, handed) = mpsc::channel();
        let reaper = thread::Builder::new().name("remgpu-reaper".into()).spawn(move || {
            if let Ok((child, clean_up)) = handed.recv() {
                watched.reap(child, clean_up);
            }
        });
        if let Err(cause) = reaper {
            kill_group(process.pid);
            process.reap(child, clean_up);
            return Err(cause);
        }
        let _ = hand_over.send((child, clean_up));
        Ok(process)
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    pub fn fate(&self) -> Option<Error> {
        self.state.lock().fate.clone()
    }

    /// Kills the group. The first reason stands, and is returned.
    pub fn end(&self, why: Error) -> Error {
        let mut state = self.state.lock();
        if !state.is_reaped {
            kill_group(self.pid);
        }
        self.has_fate.notify_all();
        state.fate.get_or_insert(why).clone()
    }

    /// What to tell a caller whose channel has failed.
    pub fn broken(&self, cause: &io::Error) -> Error {
        if cause.kind() != io::ErrorKind::InvalidData {
            self.has_fate.wait_while_for(
                &mut self.state.lock(),
                |state| state.fate.is_none(),
                TIME_TO_DIE,
            );
        }
        self.end_after_channel_failure(cause)
    }

    pub fn end_after_channel_failure(&self, cause: &io::Error) -> Error {
        self.end(error!(
            WorkerCrashed,
            "the context's worker was ended after its channel failed: {cause}"
        ))
    }

    /// Passes on a worker's refusal. A failure of the device is for good, so it ends the worker.
    pub fn judge(&self, error: impl Into<Error>) -> Error {
        match error.into() {
            refusal if refusal.reason != crate::error::Reason::DeviceFailure => refusal,
            failure => self.end(self.in_flight.blame(&failure.message).unwrap_or(failure)),
        }
    }

    pub fn when_gone(&self, listener: Listener) {
        let mut state = self.state.lock();
        match state.fate.clone().filter(|_| state.is_gone) {
            Some(fate) => {
                drop(state);
                listener(fate);
            }
            None => state.listeners.push(listener),
        }
    }

    /// Its own pages, without the libraries that it shares.
    pub fn resident_bytes(&self) -> Option<u64> {
        let pages = fs::read_to_string(format!("/proc/{}/statm", self.pid)).ok()?;
        let field = |index| pages.split(' ').nth(index)?.parse::<u64>().ok();
        Some(field(1)?.saturating_sub(field(2)?) * rustix::param::page_size() as u64)
    }

    fn reap(&self, mut child: Child, clean_up: impl FnOnce()) {
        // Left unreaped for now, the leader keeps the group's id from being used again.
        let _ = retry_on_intr(|| {
            waitid(
                WaitId::Pid(Pid::from_child(&child)),
                WaitIdOptions::EXITED | WaitIdOptions::NOWAIT,
            )
        });
        kill_group(self.pid);
        clean_up();
        self.state.lock().is_reaped = true;
        let fate = self.end(self.explain(child.wait().ok()));
        let listeners = {
            let mut state = self.state.lock();
            state.is_gone = true;
            mem::take(&mut state.listeners)
        };
        for listener in listeners {
            listener(fate.clone());
        }
    }

    fn explain(&self, status: Option<ExitStatus>) -> Error {
        use libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
        let is_fault = matches!(
            status.and_then(|status| status.signal()),
            Some(SIGSEGV | SIGBUS | SIGILL | SIGFPE | SIGTRAP)
        );
        let status = status.map_or("an unknown status".into(), |status| status.to_string());
        if is_fault && let Some(fault) = self.in_flight.blame(&status) {
            fault.with("status", status)
        } else {
            error!(WorkerCrashed, "the context's worker has died, with {status}", status)
        }
    }
}
