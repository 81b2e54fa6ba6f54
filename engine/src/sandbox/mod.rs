//! What a worker gives up before it runs a client's code. docs/security.md has the threat model.
//!
//! It happens in two steps. Landlock binds only the calling thread and its later children, so it
//! comes before any driver starts. seccomp binds all threads at once, and comes after: drivers
//! make calls while they start that no client's code should have.

mod files;
mod syscalls;

use std::{fs, io, thread};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
use serde::{Deserialize, Serialize};

pub(crate) use files::{Files, allows_moves, libraries};

const LARGEST_FILE_BYTES: u64 = 1 << 30;
const OPEN_FILES: u64 = 1024;

#[derive(Serialize, Deserialize)]
pub(crate) struct Policy {
    /// `None` where the operator prefers a driver that works to the host's Landlock.
    pub files: Option<Files>,
    /// The most private, writable memory.
    pub memory_bytes: u64,
    /// How much the server may add to that while the worker is parked.
    pub parked_bytes: u64,
    /// OpenCL on a CPU runs the system's linker.
    pub may_start_programs: bool,
    /// The operator has chosen to go on without what the host lacks.
    pub is_optional: bool,
}

/// Says why workers cannot be sandboxed on this host, if so.
pub(crate) fn probe() -> io::Result<()> {
    // Both bind only the thread that asks, which then ends.
    let trial = thread::Builder::new()
        .spawn(|| Files::default().enforce().map(drop).and(syscalls::probe()))?;
    trial.join().unwrap_or_else(|_| Err(io::Error::other("the trial panicked")))
}

/// Closes whatever the server's libraries left open across the exec.
pub(crate) fn close_inherited() -> io::Result<()> {
    let open: Vec<_> = fs::read_dir("/proc/self/fd")?
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse::<i32>().ok())
        .collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor > libc::STDERR_FILENO) {
        // SAFETY: this comes first in a helper's `main`, where nothing owns a descriptor yet. The
        // listing's own is closed already, and closing it again does nothing.
        unsafe { libc::close(descriptor) };
    }
    Ok(())
}

/// Writes out what drivers have left in the C library's buffer of standard output.
pub(crate) fn flush_c_output() {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: the stream is never closed, and the library locks it.
    unsafe { libc::fflush(stdout) };
}

impl Policy {
    /// The soft and the hard limit on its private memory.
    pub fn memory_limits(&self) -> [u64; 2] {
        [self.memory_bytes, self.memory_bytes.saturating_add(self.parked_bytes)]
    }

    /// Must be called while the process has one thread.
    pub fn before_drivers(&self) -> io::Result<()> {
        // When the host runs out of memory, a worker should go before the server does.
        let _ = fs::write("/proc/self/oom_score_adj", "1000");
        for (resource, wanted) in [
            (Resource::Core, [0; 2]),
            (Resource::Fsize, [LARGEST_FILE_BYTES; 2]),
            (Resource::Nofile, [OPEN_FILES; 2]),
            (Resource::Data, self.memory_limits()),
        ] {
            let most = getrlimit(resource).maximum.unwrap_or(u64::MAX);
            let [current, maximum] = wanted.map(|wanted| Some(wanted.min(most)));
            setrlimit(resource, Rlimit { current, maximum })?;
        }
        if let Some(files) = &self.files {
            // A rule on /proc holds only while its directory stays open.
            self.unless_optional(files.enforce().map(std::mem::forget))?;
        }
        let none = CapabilitySet::empty();
        Ok(set_capabilities(
            None,
            CapabilitySets { effective: none, permitted: none, inheritable: none },
        )?)
    }

    pub fn after_drivers(&self) -> io::Result<()> {
        self.unless_optional(syscalls::enforce(self.may_start_programs))
    }

    fn unless_optional(&self, outcome: io::Result<()>) -> io::Result<()> {
        if self.is_optional { Ok(()) } else { outcome }
    }
}
