//! Work that a caller has asked for, but that is held back in case more can join it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use remgpu_proto::v1::{self, command::Kind};

use super::buffer::Buffer;
use crate::net::fork::ProcessBound;

/// A value that nobody has needed yet.
pub(crate) trait Deferred: Send + Sync {
    /// Sends its work if that reads `written` or, without one, in any case. Returns whether it is
    /// still held back.
    fn settle(&self, written: Option<&Arc<Buffer>>) -> bool;
}

/// A context's, oldest first. One that its owner has dropped is never sent.
#[derive(Default)]
pub(crate) struct Deferrals {
    /// Locked while work is being sent, so that no other thread's command overtakes that.
    waiting: ProcessBound<Mutex<Vec<Weak<dyn Deferred>>>>,
    has_any: AtomicBool,
}

impl Deferrals {
    pub fn add(&self, work: Weak<dyn Deferred>) {
        let Ok(waiting) = self.waiting.get() else { return };
        let mut waiting = waiting.lock();
        if waiting.len() == waiting.capacity() {
            waiting.retain(|work| work.strong_count() > 0);
            let room = waiting.len() + 16;
            waiting.reserve(room);
        }
        waiting.push(work);
        self.has_any.store(true, Ordering::Release);
    }

    /// As [`Deferred::settle`], for all.
    pub fn settle(&self, written: Option<&Arc<Buffer>>) {
        if self.has_any.load(Ordering::Acquire)
            && let Ok(waiting) = self.waiting.get()
        {
            let mut waiting = waiting.lock();
            waiting.retain(|work| work.upgrade().is_some_and(|work| work.settle(written)));
            self.has_any.store(!waiting.is_empty(), Ordering::Release);
        }
    }

    /// Sends all of it, unless the command can neither change what it reads nor wait for it.
    pub fn make_way(&self, command: &Kind) {
        let is_harmless = match command {
            Kind::Allocate(_) | Kind::Read(_) | Kind::GetBuffer(_) => true,
            Kind::BeginTransfer(transfer) => transfer.direction() == v1::Direction::Download,
            _ => false,
        };
        if !is_harmless {
            self.settle(None);
        }
    }
}
