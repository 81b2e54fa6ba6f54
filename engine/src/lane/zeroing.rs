//! A new buffer is most often the output of the very next operation. So its zeroing waits a
//! moment for that, and leaves out what that writes.
//!
//! No other lane can use the buffer meanwhile, and none ever can if the writing fails.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Lane;
use crate::description::Implementation;
use crate::error::{Reason, Result};
use crate::memory::{Access, Allocation, Location, Use};
use crate::op::{Action, Op};
use crate::task::{MemoryRef, Task};

/// About how long a client takes from one command to the next.
const PATIENCE: Duration = Duration::from_micros(100);

pub(super) struct Unzeroed {
    allocation: Arc<Allocation>,
    /// If the next operation writes this much, the rest needs no zeroing.
    reachable_bytes: u64,
    since: Instant,
}

impl Unzeroed {
    /// `None` for an allocation that is to be zeroed at once.
    pub fn of(allocation: &Arc<Allocation>, size_bytes: u64) -> Option<Self> {
        let is_buffer =
            allocation.extent.image.is_none() && allocation.heap.location == Location::Device;
        // A client's kernel can read past the end of its buffer.
        let is_in_worker = allocation.heap.memory().is_remote();
        let reachable_bytes = if is_in_worker { allocation.size() } else { size_bytes };
        is_buffer.then(|| Self {
            allocation: allocation.clone(),
            reachable_bytes,
            since: Instant::now(),
        })
    }

    pub fn can_wait(&self) -> bool {
        self.since.elapsed() < PATIENCE
    }

    /// How many of its first bytes an operation writes without reading any of it.
    fn bytes_written_by(&self, op: &Op) -> u64 {
        let Action::Run(Task::Array(pass)) = &op.action else { return 0 };
        let own = op.uses.iter().position(|held| Arc::ptr_eq(&held.allocation, &self.allocation));
        own.map_or(0, |allocation| pass.overwritten_bytes(allocation))
    }
}

impl Lane {
    /// Zeroes it from byte `offset` on. A failure is also told at the next wait, to its own listeners.
    pub(super) fn zero_rest(&mut self, unzeroed: &Unzeroed, offset: u64) -> Result<()> {
        let allocation = &unzeroed.allocation;
        if offset >= unzeroed.reachable_bytes {
            return Ok(());
        }
        let bytes = allocation.size() - offset;
        let zeroing =
            Task::Fill { to: MemoryRef { allocation: 0, offset }, bytes, pattern: vec![0] };
        let held = Use::new("buffer", allocation, Access::Read).map(Op::holding);
        held.and_then(|op| self.submit(&op, &zeroing, Implementation::Auto)).inspect_err(|error| {
            allocation.invalidate();
            self.failure = Some(error.clone());
        })
    }

    /// Starts the operation that follows an allocation.
    pub(super) fn start_after(
        &mut self,
        unzeroed: Unzeroed,
        op: &Op,
        blas: Implementation,
    ) -> Result<()> {
        let written = unzeroed.bytes_written_by(op);
        self.zero_rest(&unzeroed, written)?;
        if written == 0 {
            // If it has been freed already, `op` may now recycle it.
            drop(unzeroed);
            return self.start(op, blas);
        }
        self.start(op, blas).inspect_err(|error| {
            // A pass with a bad index has still written all of its output.
            if error.reason != Reason::OutOfBounds {
                unzeroed.allocation.invalidate();
            }
        })
    }
}
