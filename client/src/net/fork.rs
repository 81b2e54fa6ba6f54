//! Keeping a forked child away from what it has inherited.
//!
//! A child has its parent's sockets but none of its threads, and a lock that one of those held
//! stays held. So the child must neither use nor drop the parent's connections and the state that
//! their threads share. It starts threads and connections of its own.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Error, ErrorReason, Result};

/// How many forks lie between this process and the first that used the client.
static GENERATION: AtomicU64 = AtomicU64::new(0);

/// Counting in a handler spares each call the system call that asking for the process id would be.
#[cfg(unix)]
#[allow(unsafe_code)]
fn count_forks() {
    extern "C" fn in_child() {
        GENERATION.fetch_add(1, Ordering::Relaxed);
    }
    static REGISTERED: std::sync::Once = std::sync::Once::new();
    REGISTERED.call_once(|| {
        // SAFETY: the handler only changes an atomic, which is allowed between fork and exec.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    });
}

#[cfg(not(unix))]
fn count_forks() {}

fn generation() -> u64 {
    count_forks();
    GENERATION.load(Ordering::Relaxed)
}

/// A value that only the process that made it may use. A forked child leaks it.
pub(crate) struct ProcessBound<T> {
    /// Absent only while it is dropped.
    value: Option<T>,
    generation: u64,
}

impl<T> ProcessBound<T> {
    pub fn new(value: T) -> Self {
        Self { value: Some(value), generation: generation() }
    }

    pub fn get(&self) -> Result<&T> {
        self.value.as_ref().filter(|_| !self.is_inherited()).ok_or_else(inherited)
    }

    fn is_inherited(&self) -> bool {
        self.generation != GENERATION.load(Ordering::Relaxed)
    }
}

impl<T: Default> Default for ProcessBound<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> Drop for ProcessBound<T> {
    fn drop(&mut self) {
        if self.is_inherited() {
            std::mem::forget(self.value.take());
        }
    }
}

#[cold]
fn inherited() -> Error {
    Error::rejected(
        ErrorReason::Forked,
        "this process is a fork of the one that made this connection, and may not use it or anything \
         opened through it; connect again in the child",
    )
}

/// A static that starts afresh in a forked child.
pub(crate) struct PerProcess<T>(OnceLock<Box<Entry<T>>>);

/// One process's value, and then those of its descendants.
struct Entry<T> {
    generation: u64,
    value: T,
    later: PerProcess<T>,
}

impl<T: Default> PerProcess<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn get(&self) -> &T {
        let generation = generation();
        let fresh = || Box::new(Entry { generation, value: T::default(), later: Self::new() });
        let entry = self.0.get_or_init(fresh);
        if entry.generation == generation { &entry.value } else { entry.later.get() }
    }
}
