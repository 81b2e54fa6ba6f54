//! Parks a worker whole: its driver moves all that it has of the card into its own host memory.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, prlimit};

use super::Worker;
use crate::backend::{Checkpointer, lacks};
use crate::error::{Error, Result, error};
use crate::memory::{Account, Loan, Location, Promise};

/// Others wait while a worker is moved, so one that hangs is ended. A move takes about 0.6 s a GiB.
const LONGEST_MOVE: Duration = Duration::from_secs(300);

/// What it takes to park a worker.
#[derive(Clone, Copy)]
pub(super) struct Parkable {
    pub driver: &'static dyn Checkpointer,
    /// Its limit on private memory: while it runs, and at the most.
    pub memory_bytes: [u64; 2],
}

/// A parked worker's part of the host's memory.
pub struct ParkedWorker {
    _loan: Loan,
}

impl Worker {
    /// Whether its driver can park it.
    pub fn can_park(&self) -> bool {
        self.parkable.is_some()
    }

    /// Takes it off the device. It must have no work. After a failure it goes on as it was or, if
    /// its driver cannot undo the attempt, has been ended. Blocks.
    pub fn park(&self, account: &Account) -> Result<ParkedWorker> {
        let Parkable { driver, memory_bytes: [usual, most] } = self.parkable()?;
        account.collect();
        let held = account.counters(Location::Device);
        let requested_bytes = held.alloc_bytes + held.worker_bytes;
        let loan = self.device.host_budget.lend(requested_bytes).ok_or_else(|| {
            error!(
                OutOfMemory,
                "the host lacks {requested_bytes} bytes to park in", requested_bytes
            )
        })?;
        self.in_time(|pid| {
            driver.pause(pid)?;
            self.link.set_paused(true);
            let saved = self.limit_memory([most, most]).and_then(|()| driver.save(pid));
            if let Err(cause) = &saved {
                let undone = self.limit_memory([usual, most]).and_then(|()| self.resume(driver));
                undone.map_err(|_| self.lost("parked", cause))?;
            }
            saved
        })?;
        account.set_worker_parked(true);
        Ok(ParkedWorker { _loan: loan })
    }

    /// Puts it back on the device. A failure is for good, and has ended it. Blocks.
    pub fn unpark(&self, _parked: ParkedWorker, room: Promise<'_>) -> Result<()> {
        let Parkable { driver, memory_bytes } = self.parkable()?;
        let restored = self.in_time(|pid| driver.restore(pid).and_then(|()| self.resume(driver)));
        restored
            .and_then(|()| self.limit_memory(memory_bytes))
            .map_err(|cause| self.lost("put back on its device", &cause))?;
        room.account().set_worker_parked(false);
        Ok(())
    }

    fn parkable(&self) -> Result<Parkable> {
        // The id of a process that has gone may be another's.
        self.fate().map_or(Ok(()), Err)?;
        self.parkable.ok_or_else(|| lacks("parking of workers"))
    }

    fn resume(&self, driver: &dyn Checkpointer) -> Result<()> {
        driver.resume(self.pid()).map(|()| self.link.set_paused(false))
    }

    fn limit_memory(&self, [current, maximum]: [u64; 2]) -> Result<()> {
        self.fate().map_or(Ok(()), Err)?;
        // The worker could not go beyond the limit that it inherited.
        let inherited = rustix::process::getrlimit(Resource::Data).maximum.unwrap_or(u64::MAX);
        let [current, maximum] = [current, maximum].map(|bytes| Some(bytes.min(inherited)));
        prlimit(
            Pid::from_raw(self.pid().cast_signed()),
            Resource::Data,
            Rlimit { current, maximum },
        )
        .map(drop)
        .map_err(|cause| error!(Internal, "a worker's memory limit was not set: {cause}"))
    }

    fn lost(&self, how: &str, cause: &Error) -> Error {
        let why = error!(WorkerCrashed, "the context's worker could not be {how}: {cause}");
        self.link.process.end(why)
    }

    /// Ends the worker if `act`, which is given its process id, takes too long.
    fn in_time(&self, act: impl FnOnce(u32) -> Result<()>) -> Result<()> {
        let (_acting, has_acted) = mpsc::channel::<()>();
        let process = self.link.process.clone();
        let watch = move || {
            if has_acted.recv_timeout(LONGEST_MOVE) == Err(mpsc::RecvTimeoutError::Timeout) {
                process.end(error!(WorkerCrashed, "the context's worker hung while it was moved"));
            }
        };
        // The move is worth making even if no thread can be had to watch it.
        let _ = thread::Builder::new().name("remgpu-park".into()).spawn(watch);
        act(self.pid())
    }
}
