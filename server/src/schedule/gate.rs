//! Gates: how one queue waits for another, or for a transfer, without holding a lane.

use std::mem;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::Queue;
use crate::fault::Result;

/// Something that work waits for. A queue whose next item has a shut gate gives up its lane.
#[derive(Default)]
pub struct Gate {
    outcome: OnceLock<Result<()>>,
    waiting: Mutex<Vec<Arc<Queue>>>,
}

impl Gate {
    /// The first outcome stands. A failure becomes the failure of the work behind the gate.
    pub fn open(&self, outcome: Result<()>) {
        let _ = self.outcome.set(outcome);
        let waiting = mem::take(&mut *self.waiting.lock());
        waiting.iter().for_each(Queue::wake);
    }

    pub fn outcome(&self) -> Option<&Result<()>> {
        self.outcome.get()
    }

    /// Returns whether the gate is shut, in which case opening it will wake `queue`.
    pub(super) fn holds(&self, queue: &Arc<Queue>) -> bool {
        let mut waiting = self.waiting.lock();
        let is_shut = self.outcome().is_none();
        if is_shut && !waiting.iter().any(|known| Arc::ptr_eq(known, queue)) {
            waiting.push(queue.clone());
        }
        is_shut
    }
}
