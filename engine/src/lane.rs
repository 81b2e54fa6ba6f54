use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use crate::backend::{Edge, Stream};
use crate::check::Action;
use crate::error::error;
use crate::memory::{Allocation, Heap, Use};
use crate::task::{GivensOperands, Level1, Pixels, Place, Task, to_usize};
use crate::{DataType, Implementation, Kernel, Op, Region, Result, STAGING_BYTES, cpu};

/// Small work finishes sooner than a thread can fall asleep and wake.
const POLL_BEFORE_SLEEP: Duration = Duration::from_micros(100);

/// Where an allocation is, as a lane sees it.
#[derive(Clone, Copy, PartialEq)]
enum Site {
    Host,
    ThisDevice,
    /// Out of its stream's reach.
    Elsewhere,
}

/// Who does a task.
enum Route {
    Stream,
    /// The stream, as this copy between host and device.
    Crossing(Task),
    Host,
    /// This thread, by way of the server's memory: the two ends share no driver.
    Relay {
        from: Place,
        to: Place,
        bytes: u64,
    },
}

/// Runs operations in order on one stream, and keeps their memory alive until they finish.
pub struct Lane {
    id: u64,
    stream: Box<dyn Stream>,
    heap: Arc<Heap>,
    supports_double: bool,
    in_use: Vec<Use>,
    launched: Vec<Kernel>,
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
            launched: Vec::new(),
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
            Action::Read(_) | Action::ReadImage(_) => Ok(()),
            Action::InTurn(steps) => steps.iter().try_for_each(|step| self.start(step, blas)),
            Action::Duplicate(source) => self.duplicate(op, source),
            Action::Launch(task, deadline) => {
                self.launched.push(deadline.kernel.clone());
                self.stream.limit_next(deadline);
                self.submit(op, task, blas)
            }
            Action::Allocate { data } => self.allocate(op, data, blas),
            Action::Run(task) if runs_on_host(task, blas).is_some() => Ok(()),
            Action::Run(task) => self.submit(op, task, blas),
        }
    }

    /// As [`Lane::start`], and has the device time the operation for [`Lane::device_time`].
    pub fn start_timed(&mut self, op: &Op, blas: Implementation) -> Result<()> {
        self.stream.mark(Edge::Start)?;
        let outcome = self.start(op, blas);
        self.is_busy = true;
        outcome.and(self.stream.mark(Edge::Stop))
    }

    /// How long the last timed operation took, where the device has a clock. Only after a wait.
    pub fn device_time(&mut self) -> Result<Option<Duration>> {
        self.stream.marked_time()
    }

    /// Whether its next work goes ahead of other lanes' on the device. Only for an idle lane.
    pub fn set_urgent(&mut self, is_urgent: bool) -> Result<()> {
        self.stream.set_urgent(is_urgent)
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
            return self.stream.check_alive();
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
            Action::ReadImage(pixels) => {
                self.heap.memory().read_image(self.handles(op)?[0], *pixels)
            }
            Action::Run(task) => {
                let answer = runs_on_host(task, blas).map_or_else(|| self.stream.answer(), Ok)?;
                Ok(answer.0[..bytes].to_vec())
            }
            _ => Ok(vec![0; bytes]),
        }
    }

    fn handles(&self, op: &Op) -> Result<SmallVec<[u64; 5]>> {
        op.uses.iter().map(|held| held.allocation.memory(Some(self.id))).collect()
    }

    fn submit(&mut self, op: &Op, task: &Task, blas: Implementation) -> Result<()> {
        let (memory, route) = (self.handles(op)?, self.route(op, task));
        let task = match &route {
            Route::Stream => task,
            Route::Crossing(copy) => copy,
            Route::Host => return self.run_on_host(task, &memory, blas),
            &Route::Relay { from, to, bytes } => return self.relay(op, [from, to], bytes),
        };
        self.in_use.extend(op.uses.iter().cloned());
        self.is_busy = true;
        self.stream.submit(task, &memory, blas)
    }

    fn route(&self, op: &Op, task: &Task) -> Route {
        let site = |held: &Use| match &held.allocation.heap {
            heap if heap.memory().is_host() => Site::Host,
            heap if Arc::ptr_eq(heap, &self.heap) => Site::ThisDevice,
            _ => Site::Elsewhere,
        };
        if !op.uses.is_empty() && op.uses.iter().all(|held| site(held) == Site::Host) {
            return Route::Host;
        }
        let Task::Copy { from, to, bytes } = *task else { return Route::Stream };
        let reaches_host = !self.heap.memory().is_remote();
        match [from, to].map(|at| site(&op.uses[at.allocation])) {
            [Site::ThisDevice, Site::ThisDevice] => Route::Stream,
            [Site::Host, Site::ThisDevice] if reaches_host => {
                Route::Crossing(Task::CopyIn { from, to, bytes })
            }
            [Site::ThisDevice, Site::Host] if reaches_host => {
                Route::Crossing(Task::CopyOut { from, to, bytes })
            }
            _ => Route::Relay { from, to, bytes },
        }
    }

    fn run_on_host(&mut self, task: &Task, memory: &[u64], blas: Implementation) -> Result<()> {
        // The device may still be copying to or from this memory.
        self.wait_for_stream()?;
        self.is_busy = true;
        if self.heap.memory().is_host() {
            self.stream.submit(task, memory, blas)
        } else {
            cpu::CpuStream::default().submit(task, memory, blas)
        }
    }

    fn relay(&mut self, op: &Op, [from, to]: [Place; 2], bytes: u64) -> Result<()> {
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

    /// Gives an allocation its memory, and returns whether that is zeroed.
    fn reserve(&mut self, allocation: &Arc<Allocation>) -> Result<bool> {
        let is_zeroed = if allocation.reserve_from_cache(self.id) {
            false
        } else {
            // Finishing earlier work may put a freed block in the cache.
            let started = Instant::now();
            while matches!(self.poll(), Ok(false)) && started.elapsed() < POLL_BEFORE_SLEEP {}
            self.wait()?;
            !allocation.reserve_from_cache(self.id) && allocation.reserve(self.id)?
        };
        self.fresh.push(allocation.clone());
        self.is_busy = true;
        Ok(is_zeroed)
    }

    /// Needs no zeroing, as no request can reach past the bytes that it copies.
    fn duplicate(&mut self, op: &Op, source: &Region) -> Result<()> {
        self.wait()?;
        let allocation = &op.uses[0].allocation;
        self.reserve(allocation)?;
        let (memory, heap) = (self.handles(op)?[0], allocation.heap.memory());
        source
            .copy_to(|offset, data| heap.write(memory, offset, data))
            .inspect_err(|_| allocation.condemn())
    }

    fn allocate(&mut self, op: &Op, data: &[u8], blas: Implementation) -> Result<()> {
        let allocation = &op.uses[0].allocation;
        let is_zeroed = self.reserve(allocation)?;
        let (to, bytes) = (Place { allocation: 0, offset: 0 }, allocation.size());
        let mut outcome = Ok(());
        if !is_zeroed {
            let zeroing = match allocation.extent.image {
                None => Task::Fill { to, bytes, pattern: vec![0] },
                Some(shape) => Task::ClearImage(Pixels::all(shape)),
            };
            outcome = self.submit(op, &zeroing, blas);
        }
        if outcome.is_ok() && !data.is_empty() {
            outcome = self.submit(op, &Task::Write { to, data: data.to_vec() }, blas);
        }
        outcome.inspect_err(|_| allocation.condemn())
    }

    fn retire(&mut self) {
        self.fresh.drain(..).for_each(|allocation| allocation.mark_zeroed(self.id));
        self.in_use.clear();
        self.launched.clear();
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
        let (account, mut lane) = (device.account(&Arc::default()), device.lane().unwrap());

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
