use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::SmallVec;

use crate::backend::Stream;
use crate::check::Action;
use crate::memory::Allocation;
use crate::task::{GivensOperands, Place, Task, to_usize};
use crate::{Implementation, Op, Result, cpu};

/// Runs operations in order on one stream, and keeps their memory alive until they finish.
pub struct Lane {
    id: u64,
    stream: Box<dyn Stream>,
    in_use: Vec<Arc<Allocation>>,
    /// Allocations whose zeroing is still in flight here.
    fresh: Vec<Arc<Allocation>>,
    is_busy: bool,
}

impl Lane {
    pub(crate) fn new(stream: Box<dyn Stream>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self { id, stream, in_use: Vec::new(), fresh: Vec::new(), is_busy: false }
    }

    /// Starts an operation. It has finished once [`Lane::wait`] returns or [`Lane::poll`] says so.
    pub fn start(&mut self, op: &Op, blas: Implementation) -> Result<()> {
        match &op.action {
            Action::Nothing => self.handles(op).map(drop),
            Action::Read(_) => Ok(()),
            Action::Allocate { data } => self.allocate(op, data, blas),
            Action::Run(task) if runs_on_host(task, blas).is_some() => Ok(()),
            Action::Run(task) => self.submit(op, task, blas),
        }
    }

    /// Whether everything started has finished. Never blocks.
    pub fn poll(&mut self) -> Result<bool> {
        if self.is_busy && self.stream.is_idle()? {
            self.retire();
        }
        Ok(!self.is_busy)
    }

    /// Sleeps until everything started has finished.
    pub fn wait(&mut self) -> Result<()> {
        if !self.is_busy {
            return Ok(());
        }
        let outcome = self.stream.wait();
        if outcome.is_err() {
            // Their zeroing may not have happened, so they must never become readable.
            self.fresh.drain(..).for_each(|allocation| allocation.condemn());
        }
        self.retire();
        outcome
    }

    /// Waits for `op`, the last one started, and returns its elements of [`Op::answer_type`].
    pub fn answer(&mut self, op: &Op, blas: Implementation) -> Result<Vec<u8>> {
        self.wait()?;
        let bytes = to_usize(op.answer_bytes());
        match &op.action {
            Action::Read(region) => region.read(0, bytes),
            Action::Run(task) => {
                let answer = runs_on_host(task, blas).map_or_else(|| self.stream.answer(), Ok)?;
                Ok(answer.0[..bytes].to_vec())
            }
            Action::Nothing | Action::Allocate { .. } => Ok(vec![0; bytes]),
        }
    }

    fn handles(&self, op: &Op) -> Result<SmallVec<[u64; 5]>> {
        op.allocations.iter().map(|allocation| allocation.memory(Some(self.id))).collect()
    }

    fn submit(&mut self, op: &Op, task: &Task, blas: Implementation) -> Result<()> {
        let memory = self.handles(op)?;
        self.in_use.extend(op.allocations.iter().cloned());
        self.is_busy = true;
        self.stream.submit(task, &memory, blas)
    }

    fn allocate(&mut self, op: &Op, data: &[u8], blas: Implementation) -> Result<()> {
        let allocation = &op.allocations[0];
        let is_zeroed = if allocation.reserve_from_cache(self.id) {
            false
        } else {
            // Finishing earlier work may put a freed block in the cache.
            self.wait()?;
            !allocation.reserve_from_cache(self.id) && allocation.reserve(self.id)?
        };
        self.fresh.push(allocation.clone());
        self.is_busy = true;

        let (to, bytes) = (Place { allocation: 0, offset: 0 }, allocation.size());
        let mut outcome = Ok(());
        if !is_zeroed {
            outcome = self.submit(op, &Task::Fill { to, bytes, pattern: vec![0] }, blas);
        }
        if outcome.is_ok() && !data.is_empty() {
            outcome = self.submit(op, &Task::Write { to, data: data.to_vec() }, blas);
        }
        outcome.inspect_err(|_| allocation.condemn())
    }

    fn retire(&mut self) {
        self.fresh.drain(..).for_each(|allocation| allocation.mark_zeroed(self.id));
        self.in_use.clear();
        self.is_busy = false;
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        // The memory in `in_use` must outlive the work. An error has nobody left to go to.
        let _ = self.wait();
    }
}

/// Setting up a rotation from literals is a few divisions: a launch would only slow it down.
fn runs_on_host(task: &Task, blas: Implementation) -> Option<crate::task::Answer> {
    match (task, blas) {
        (
            Task::Givens { routine, data_type, operands: GivensOperands::Literal(state) },
            Implementation::Auto,
        ) => Some(cpu::givens_by_value(*routine, *data_type, *state)),
        _ => None,
    }
}
