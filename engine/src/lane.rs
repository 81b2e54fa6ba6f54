use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use std::time::{Duration, Instant};

use smallvec::SmallVec;

use crate::backend::Stream;
use crate::check::Action;
use crate::error::error;
use crate::memory::{Allocation, Heap, Use};
use crate::task::{GivensOperands, Level1, Place, Task, to_usize};
use crate::{DataType, Implementation, Op, Result, STAGING_BYTES, cpu};

/// Small work finishes sooner than a thread can fall asleep and wake.
const POLL_BEFORE_SLEEP: Duration = Duration::from_micros(30);

/// Where an allocation is, as a lane sees it.
#[derive(Clone, Copy, PartialEq)]
enum Site {
    Host,
    ThisDevice,
    AnotherDevice,
}

/// Runs operations in order on one stream, and keeps their memory alive until they finish.
pub struct Lane {
    id: u64,
    stream: Box<dyn Stream>,
    heap: Arc<Heap>,
    supports_double: bool,
    in_use: Vec<Use>,
    /// Allocations whose zeroing is still in flight here.
    fresh: Vec<Arc<Allocation>>,
    is_busy: bool,
}

impl Lane {
    pub(crate) fn new(stream: Box<dyn Stream>, heap: Arc<Heap>, supports_double: bool) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self {
            id,
            stream,
            heap,
            supports_double,
            in_use: Vec::new(),
            fresh: Vec::new(),
            is_busy: false,
        }
    }

    /// Starts an operation. It has finished once [`Lane::wait`] returns or [`Lane::poll`] says so.
    pub fn start(&mut self, op: &Op, blas: Implementation) -> Result<()> {
        if let Action::Run(Task::Level1(Level1 { data_type, .. }) | Task::Givens { data_type, .. }) =
            &op.action
            && data_type.real() == DataType::Float64
            && !self.supports_double
        {
            let feature = "float64";
            return Err(error!(
                Unsupported,
                "this device has no {feature}, which {data_type} routines need", feature
            ));
        }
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
        let started = Instant::now();
        while matches!(self.poll(), Ok(false)) && started.elapsed() < POLL_BEFORE_SLEEP {}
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
        op.uses.iter().map(|held| held.allocation.memory(Some(self.id))).collect()
    }

    fn submit(&mut self, op: &Op, task: &Task, blas: Implementation) -> Result<()> {
        let memory = self.handles(op)?;
        let site = |at: &Place| self.site(&op.uses[at.allocation].allocation);
        let crossing;
        let task = match *task {
            Task::Copy { from, to, bytes } => match (site(&from), site(&to)) {
                (Site::Host, Site::ThisDevice) => {
                    crossing = Task::CopyIn { from, to, bytes };
                    &crossing
                }
                (Site::ThisDevice, Site::Host) => {
                    crossing = Task::CopyOut { from, to, bytes };
                    &crossing
                }
                (Site::AnotherDevice, _) | (_, Site::AnotherDevice) => {
                    return self.copy_by_host(op, [from, to], bytes);
                }
                _ => task,
            },
            _ => task,
        };
        if !op.uses.is_empty()
            && op.uses.iter().all(|held| self.site(&held.allocation) == Site::Host)
        {
            // The device may still be copying to or from this memory.
            self.wait_for_stream()?;
            self.is_busy = true;
            let stream: &mut dyn Stream = if self.heap.memory().is_host() {
                &mut *self.stream
            } else {
                &mut cpu::CpuStream::default()
            };
            return stream.submit(task, &memory, blas);
        }
        self.in_use.extend(op.uses.iter().cloned());
        self.is_busy = true;
        self.stream.submit(task, &memory, blas)
    }

    fn site(&self, allocation: &Allocation) -> Site {
        match &allocation.heap {
            heap if heap.memory().is_host() => Site::Host,
            heap if Arc::ptr_eq(heap, &self.heap) => Site::ThisDevice,
            _ => Site::AnotherDevice,
        }
    }

    /// Two backends share no driver, so data between them passes through the server's memory.
    fn copy_by_host(&mut self, op: &Op, [from, to]: [Place; 2], bytes: u64) -> Result<()> {
        let memory = self.handles(op)?;
        self.wait_for_stream()?;
        let [source, destination] =
            [from, to].map(|at| op.uses[at.allocation].allocation.heap.memory());
        (0..bytes).step_by(STAGING_BYTES).try_for_each(|done| {
            let data = source.read(
                memory[from.allocation],
                from.offset + done,
                to_usize(bytes - done).min(STAGING_BYTES),
            )?;
            destination.write(memory[to.allocation], to.offset + done, &data)
        })
    }

    /// Unlike `wait`, this leaves fresh allocations hidden: one may be about to be zeroed.
    fn wait_for_stream(&mut self) -> Result<()> {
        if self.in_use.is_empty() {
            Ok(())
        } else {
            self.stream.wait().map(|()| self.in_use.clear())
        }
    }

    fn allocate(&mut self, op: &Op, data: &[u8], blas: Implementation) -> Result<()> {
        let allocation = &op.uses[0].allocation;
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

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use crate::memory::Budget;
    use crate::{DataType, Device, Implementation, Location, Op, Reason, Reduce, Vector, cpu};

    #[test]
    fn a_device_without_doubles_refuses_them_by_name() {
        let budget = Arc::new(Budget::new(1 << 20));
        let mut backend = cpu::Cpu::new(&cpu::Host::inspect().unwrap(), budget.clone());
        backend.description.supports_double = false;
        let device = Device::new(Arc::new(backend), Arc::default(), &budget, &Arc::default());
        let (account, mut lane) = (device.account("test"), device.lane().unwrap());

        for data_type in DataType::BLAS {
            let (buffer, op) =
                Op::allocate(&account, Location::Device, data_type, &[3], Vec::new()).unwrap();
            lane.start(&op, Implementation::Auto).unwrap();
            let op = Op::reduce(
                Reduce::Asum,
                None,
                Vector { buffer: &buffer, offset: 0, stride: 1 },
                None,
            )
            .unwrap();
            let refusal = lane
                .start(&op, Implementation::Auto)
                .err()
                .map(|error| (error.reason, error.details));
            let expected = (Reason::Unsupported, vec![("feature", "float64".into())]);
            assert_eq!(refusal, (data_type.real() == DataType::Float64).then_some(expected));
        }
    }
}
