//! A lane: one stream, and the memory that its unfinished work keeps alive.

mod libraries;
mod recycling;
mod zeroing;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use crate::array::bad_index;
use crate::backend::{Edge, STAGING_BYTES, Stream};
use crate::contained::contained;
use crate::cpu;
use crate::data_type::DataType;
use crate::description::Implementation;
use crate::error::{Error, Reason, Result, error};
use crate::memory::{Allocation, Heap, Region, Use};
use crate::op::{Action, Fusion, Op};
use crate::program::Kernel;
use crate::task::{Answer, GivensOperands, ImageTask, MemoryRef, Task, to_usize};
use zeroing::Unzeroed;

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
        from: MemoryRef,
        to: MemoryRef,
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
    /// The last of those, if its zeroing has yet to start.
    unzeroed: Option<Unzeroed>,
    is_busy: bool,
    /// How long it polls for an operation that it must see to its end.
    patience: Duration,
    fuses: bool,
    /// Started, but held back in case the next operation can join them.
    held_back: Fusion,
    launches_saved: u64,
    /// Of earlier work, met while starting later work. Kept for the next wait.
    failure: Option<Error>,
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
            unzeroed: None,
            is_busy: false,
            patience: POLL_BEFORE_SLEEP,
            fuses: false,
            held_back: Fusion::default(),
            launches_saved: 0,
            failure: None,
        }
    }

    /// Starts an operation. It has finished once [`Lane::wait`] returns.
    pub fn start(&mut self, op: &Op, blas: Implementation) -> Result<()> {
        if let Some(unzeroed) = self.unzeroed.take_if(|_| !matches!(op.action, Action::InTurn(_))) {
            return self.start_after(unzeroed, op, blas);
        }
        if let Action::Run(task) = &op.action
            && let Some(data_type) = task.generated_type()
            && data_type.real() == DataType::Float64
            && !self.supports_double
        {
            let feature = "float64";
            return Err(error!(
                Unsupported,
                "this device has no {feature}, which {data_type} routines need", feature
            ));
        }
        if !matches!(op.action, Action::InTurn(_)) && self.hold_back(op, blas)? {
            return Ok(());
        }
        match &op.action {
            Action::Nothing => self.handles(op).map(drop),
            Action::Read(region) if self.is_fetched(region) => self.fetch(region),
            Action::Read(_) | Action::ReadImage(_) => Ok(()),
            Action::InTurn(steps) => steps.iter().try_for_each(|step| self.start(step, blas)),
            Action::Duplicate(source) => self.duplicate(op, source),
            Action::Launch(task, deadline) => {
                self.launched.push(deadline.kernel.clone());
                self.stream.limit_next(deadline);
                self.submit(op, task, blas)
            }
            Action::Allocate { data, bytes } => self.allocate(op, data, *bytes, blas),
            Action::Run(task) if runs_on_host(task, blas).is_some() => Ok(()),
            Action::OnHost(task) => self.run_library(op, task),
            Action::Run(task) if task.checks_indices() => {
                // Waiting here makes a bad index this operation's error, and no other's.
                self.submit(op, task, blas)?;
                self.catch_up(self.patience)?;
                bad_index(bytemuck::cast_slice(&self.stream.answer()?.0))
            }
            Action::Run(task) => self.submit(op, task, blas),
        }
    }

    /// As [`Lane::start`], and has the device time the operation for [`Lane::device_time`].
    pub fn start_timed(&mut self, op: &Op, blas: Implementation) -> Result<()> {
        self.flush()?;
        self.stream.mark(Edge::Start)?;
        let outcome = self.start(op, blas).and(self.flush());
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

    /// Whether the next operation leaves a small part of the device to urgent lanes, if it can.
    pub fn set_leaving_room(&mut self, leaves_room: bool) {
        self.stream.set_leaving_room(leaves_room);
    }

    /// Lets it poll this long before it sleeps, where it waits of its own accord.
    pub fn set_patience(&mut self, patience: Duration) {
        self.patience = patience.max(POLL_BEFORE_SLEEP);
    }

    /// Whether operations that start one after another may run as one.
    pub fn set_fusing(&mut self, fuses: bool) {
        self.fuses = fuses;
    }

    /// How many launches fusion has saved since the last call.
    pub fn take_launches_saved(&mut self) -> u64 {
        std::mem::take(&mut self.launches_saved)
    }

    /// Polls until everything started has finished, `should_stop` says so, or time is up. Work
    /// stays held back while the device is busy, since more may yet join it.
    pub fn linger(&mut self, patience: Duration, should_stop: impl Fn() -> bool) {
        let started = Instant::now();
        while !should_stop() && matches!(self.poll(), Ok(false)) && started.elapsed() < patience {
            // Polls take a lock that other lanes need for their launches, so they thin out.
            let next_poll = started.elapsed() * 257 / 256;
            while !should_stop() && started.elapsed() < next_poll {
                thread::yield_now();
            }
        }
    }

    /// Polls for up to `patience`, and then sleeps, until everything started has finished.
    pub fn wait(&mut self, patience: Duration) -> Result<()> {
        let flushed = self.flush();
        let flushed = self.failure.take().map_or(Ok(()), Err).and(flushed);
        self.linger(patience, || false);
        if !self.is_busy {
            return flushed.and(self.stream.check_alive());
        }
        let outcome = self.stream.wait().inspect_err(|_| self.invalidate_fresh());
        self.retire();
        flushed.and(outcome)
    }

    /// Waits for `op`, the last one started, and returns its elements of [`Op::answer_type`].
    pub fn answer(&mut self, op: &Op, blas: Implementation) -> Result<Vec<u8>> {
        self.wait(Duration::ZERO)?;
        let bytes = to_usize(op.answer_bytes());
        match &op.action {
            Action::Read(region) if self.is_fetched(region) => {
                Ok(self.stream.answer()?.0[..bytes].to_vec())
            }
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

    /// A worker sends a few bytes along with its word that it is idle, which saves a round trip.
    fn is_fetched(&self, region: &Region) -> bool {
        (1..=size_of::<Answer>() as u64).contains(&region.size())
            && self.heap.memory().is_remote()
            && Arc::ptr_eq(&region.held.allocation.heap, &self.heap)
    }

    fn fetch(&mut self, region: &Region) -> Result<()> {
        let memory = region.held.allocation.memory(Some(self.id))?;
        self.in_use.push(region.held.clone());
        self.is_busy = true;
        self.stream.fetch(memory, region.start, to_usize(region.size()))
    }

    fn poll(&mut self) -> Result<bool> {
        if self.unzeroed.as_ref().is_some_and(Unzeroed::can_wait) {
            return Ok(false);
        }
        if let Some(unzeroed) = self.unzeroed.take() {
            // The next wait tells of a failure.
            let _ = self.zero_rest(&unzeroed, 0);
        }
        if self.is_busy && self.stream.is_idle()? {
            self.retire();
        }
        if !self.is_busy
            && let Err(error) = self.flush()
        {
            self.failure = Some(error);
        }
        Ok(!self.is_busy)
    }

    /// Returns false if the operation is to run alone. All before it has then been submitted.
    fn hold_back(&mut self, op: &Op, blas: Implementation) -> Result<bool> {
        let may_fuse = self.fuses
            && blas == Implementation::Auto
            && op.uses.iter().all(|held| held.allocation.memory(Some(self.id)).is_ok());
        if !(may_fuse && self.held_back.absorb(op)) {
            let was_empty = self.held_back.is_empty();
            // The work that failed is earlier work, whose own listeners hear of it at the next wait.
            self.flush().inspect_err(|error| self.failure = Some(error.clone()))?;
            if was_empty || !(may_fuse && self.held_back.absorb(op)) {
                return Ok(false);
            }
        }
        if self.held_back.is_complete() {
            self.flush()?;
        }
        Ok(true)
    }

    /// Submits what is held back. No command need be under way, so a panic must become an error here.
    fn flush(&mut self) -> Result<()> {
        contained(|| {
            if let Some(unzeroed) = self.unzeroed.take() {
                self.zero_rest(&unzeroed, 0)?;
            }
            let Some((op, saved)) = self.held_back.take() else { return Ok(()) };
            self.launches_saved += saved as u64;
            let Action::Run(task) = &op.action else { return Ok(()) };
            self.submit(&op, task, Implementation::Auto)
        })
    }

    fn handles(&self, op: &Op) -> Result<SmallVec<[u64; 5]>> {
        op.uses.iter().map(|held| held.allocation.memory(Some(self.id))).collect()
    }

    fn submit(&mut self, op: &Op, task: &Task, blas: Implementation) -> Result<()> {
        let memory = self.handles(op)?;
        let route = self.route(op, task);
        let task = match &route {
            Route::Stream => task,
            Route::Crossing(copy) => copy,
            Route::Host => return self.run_on_host(task, &memory, blas),
            &Route::Relay { from, to, bytes } => return self.relay(op, [from, to], bytes),
        };
        self.heap.under_pressure(|| self.stream.open().map(Some))?;
        self.in_use.extend(op.uses.iter().cloned());
        self.is_busy = true;
        let outcome = self.stream.submit(task, &memory, blas);
        // Part of the task may have run, so only its client can try again. That then finds room.
        if let Err(Error { reason: Reason::OutOfMemory, .. }) = outcome {
            self.heap.release_caches();
        }
        outcome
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

    fn relay(&mut self, op: &Op, [from, to]: [MemoryRef; 2], bytes: u64) -> Result<()> {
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
            self.stream.wait().map(|()| self.in_use.clear()).inspect_err(|error| {
                self.invalidate_fresh();
                self.failure = Some(error.clone());
            })
        }
    }

    /// Waits in the middle of an operation. Earlier work's listeners hear of a failure at the next wait.
    fn catch_up(&mut self, patience: Duration) -> Result<()> {
        self.wait(patience).inspect_err(|error| self.failure = Some(error.clone()))
    }

    /// After a failure their zeroing may not have happened, so they must never become readable.
    fn invalidate_fresh(&mut self) {
        for allocation in self.fresh.drain(..) {
            allocation.invalidate();
        }
    }

    /// Gives an allocation its memory, and returns whether that is zeroed.
    fn reserve(&mut self, allocation: &Arc<Allocation>) -> Result<bool> {
        let is_zeroed = if allocation.reserve_from_cache(self.id) || self.recycle_for(allocation) {
            false
        } else {
            // Finishing earlier work may put a freed block in the cache.
            self.catch_up(POLL_BEFORE_SLEEP)?;
            !allocation.reserve_from_cache(self.id) && allocation.reserve(self.id)?
        };
        self.fresh.push(allocation.clone());
        self.is_busy = true;
        Ok(is_zeroed)
    }

    /// Needs no zeroing, as no request can reach past the bytes that it copies.
    fn duplicate(&mut self, op: &Op, source: &Region) -> Result<()> {
        self.catch_up(Duration::ZERO)?;
        let allocation = &op.uses[0].allocation;
        self.reserve(allocation)?;
        let memory = self.handles(op)?[0];
        let heap = allocation.heap.memory();
        source
            .copy_to(|offset, data| heap.write(memory, offset, data))
            .inspect_err(|_| allocation.invalidate())
    }

    fn allocate(
        &mut self,
        op: &Op,
        data: &[u8],
        reachable_bytes: u64,
        blas: Implementation,
    ) -> Result<()> {
        let allocation = &op.uses[0].allocation;
        let is_zeroed = self.reserve(allocation)?;
        let to = MemoryRef { allocation: 0, offset: 0 };
        let bytes = allocation.size();
        let mut outcome = Ok(());
        if !is_zeroed && data.is_empty() {
            self.unzeroed = Unzeroed::of(allocation, reachable_bytes);
        }
        if !is_zeroed && self.unzeroed.is_none() {
            let zeroing = match allocation.extent.image {
                None => Task::Fill { to, bytes, pattern: vec![0] },
                Some(shape) => Task::Image(Box::new(ImageTask::clear(shape))),
            };
            outcome = self.submit(op, &zeroing, blas);
        }
        if outcome.is_ok() && !data.is_empty() {
            outcome = self.submit(op, &Task::Write { to, data: data.to_vec() }, blas);
        }
        outcome.inspect_err(|_| allocation.invalidate())
    }

    fn retire(&mut self) {
        for allocation in self.fresh.drain(..) {
            allocation.mark_zeroed(self.id);
        }
        self.in_use.clear();
        self.launched.clear();
        self.is_busy = false;
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        // The memory in `in_use` must outlive the work. An error has nobody left to go to.
        let _ = self.wait(Duration::ZERO);
    }
}

/// Setting up a rotation from literals is a few divisions: a launch would only slow it down.
fn runs_on_host(task: &Task, blas: Implementation) -> Option<Answer> {
    match (task, blas) {
        (
            Task::Givens { routine, data_type, operands: GivensOperands::Literal(state) },
            Implementation::Auto,
        ) => Some(cpu::givens_by_value(*routine, *data_type, *state)),
        _ => None,
    }
}

#[cfg(test)]
mod tests;
