//! A stream's command queue, and the routines that it runs.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ptr;
use std::sync::Arc;

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, finish};
use opencl3::event::{CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS, get_event_info};
use opencl3::kernel::set_kernel_arg;
use opencl3::memory::CL_MEM_READ_WRITE;
use opencl3::types::CL_BLOCKING;
use smallvec::{SmallVec, smallvec};

use super::clblast;
use super::raw::{Checked, Handle, Owned, Status, enqueue};
use super::session::LazySession;
use super::turns::Turn;
use crate::backend::Fence;
use crate::cpu::{address, pointer};
use crate::dense::{Dense, Family};
use crate::error::error;
use crate::kernels::{self, Argument, Launch, Program, Scratch};
use crate::task::{
    Answer, Coefficient, Fused, Level1, Packed, Place, Routine, Strided, Task, to_usize,
};
use crate::{DataType, Result};

pub(super) struct Open {
    pub queue: Owned,
    scratch: Scratch,
    _partials: Owned,
    pub answer: Owned,
    /// A kernel holds its arguments, so each stream has its own.
    kernels: HashMap<Program, (Vec<Owned>, Turn)>,
    /// Its routines share kernels, so they all take turns as one.
    clblast: Turn,
    pub events: Events,
}

#[derive(Default)]
pub(super) struct Events {
    /// Since the timing began.
    pub first: Option<Arc<Owned>>,
    pub last: Option<Arc<Owned>>,
}

impl Events {
    pub fn push(&mut self, event: Owned) {
        let event = self.last.insert(Arc::new(event));
        self.first.get_or_insert_with(|| event.clone());
    }
}

pub(super) fn is_complete(event: &Owned) -> Status<bool> {
    match get_event_info(event.raw, CL_EVENT_COMMAND_EXECUTION_STATUS)?.to_int() {
        failure @ ..0 => Err(failure),
        status => Ok(status == CL_COMPLETE),
    }
}

impl Fence for Owned {
    fn has_passed(&self) -> bool {
        is_complete(self).unwrap_or(true)
    }

    fn has_begun(&self) -> bool {
        let status = get_event_info(self.raw, CL_EVENT_COMMAND_EXECUTION_STATUS);
        status.map_or(true, |status| status.to_int() <= opencl3::event::CL_RUNNING)
    }
}

impl Open {
    pub fn new(session: &LazySession) -> Result<Self> {
        let partials = session.buffer(CL_MEM_READ_WRITE, session.geometry.partials_bytes())?;
        let answer = session.buffer(CL_MEM_READ_WRITE, size_of::<Answer>() as u64)?;
        Ok(Self {
            queue: session.queue(CL_QUEUE_PROFILING_ENABLE)?,
            scratch: Scratch::new(address(partials.raw), address(answer.raw)),
            _partials: partials,
            answer,
            kernels: HashMap::new(),
            clblast: session.turns.of(|| "libclblast.so".into()),
            events: Events::default(),
        })
    }

    pub fn run_generated(
        &mut self,
        session: &LazySession,
        task: &Task,
        memory: &[u64],
    ) -> Result<()> {
        let (program, launches) = kernels::plan(task, memory, &session.geometry, &mut self.scratch)
            .ok_or_else(|| {
                error!(Unsupported, "OpenCL devices have no kernel for this operation")
            })?;
        self.launch(session, program, &launches)
    }

    /// Runs the steps one by one until their kernel has been built, which gives the same bits.
    pub fn run_fused(
        &mut self,
        session: &Arc<LazySession>,
        task: &Task,
        fused: &Fused,
        memory: &[u64],
    ) -> Result<()> {
        let program = Program::for_fused(fused);
        let last = fused.last().clone();
        if session.is_ready(program, move |session| Self::new(session)?.rehearse(session, last)) {
            return self.run_generated(session, task, memory);
        }
        fused
            .steps
            .iter()
            .try_for_each(|step| self.run_generated(session, &Task::Level1(step.clone()), memory))
    }

    /// Runs a fusion that ends like `last` on scratch memory, since PoCL compiles at a first launch.
    fn rehearse(&mut self, session: &LazySession, last: Level1) -> Result<()> {
        const N: u64 = 1 << 16;
        let space = session.buffer(CL_MEM_READ_WRITE, N * last.data_type.size())?;
        let vector = Strided { lowest: Place { allocation: 0, offset: 0 }, stride: 1 };
        let vectors = smallvec![vector; 2];
        let coefficients = SmallVec::new();
        let copy =
            Level1 { routine: Routine::Copy, n: N, vectors, coefficients, result: None, ..last };
        let routine = if last.reduces() { last.routine } else { copy.routine };
        let steps = vec![copy.clone(), Level1 { routine, ..copy }];
        let fused = Fused { steps, vectors: smallvec![vector], sources: SmallVec::new() };
        self.run_generated(session, &Task::Fused(Box::new(fused)), &[address(space.raw)])?;
        finish(self.queue.raw).checked("clFinish")
    }

    /// CLBlast takes scalars only by value, and lets NaN through a scalar of 0.
    pub fn run_dense(&mut self, session: &LazySession, task: &Dense, memory: &[u64]) -> Result<()> {
        let [alpha, beta] = [
            self.fetch(task.scalars[0], task.scale_type(), memory)?,
            self.fetch(task.scalars[1], task.scale_type(), memory)?,
        ];
        let is = |scalar: Packed<16>, real: f64| {
            let parts = task.scale_type().decode(&scalar.0).unwrap_or_default();
            parts[0] == real && parts[1..].iter().all(|&part| part == 0.0)
        };
        let adds_nothing = task.sizes[2] == 0 || is(alpha, 0.0);
        let factor = if matches!(task.family, Family::Triangular { .. }) { alpha } else { beta };
        if (adds_nothing || is(factor, 0.0)) && !is(factor, 1.0) {
            let (program, launch) = kernels::scale_output(task, factor, memory, &session.geometry);
            self.launch(session, program, &[launch])?;
        }
        if adds_nothing {
            return Ok(());
        }
        let queue = self.queue.raw;
        // SAFETY: the lane keeps the memory, and the checks give OpenCL only positive strides.
        unsafe {
            // The markers stand for however many kernels the routine is.
            let marker =
                || enqueue!(enqueue_marker_with_wait_list(queue)).checked("clEnqueueMarker");
            self.clblast.take(queue, || {
                self.events.push(marker()?);
                let outcome = clblast::enqueue(task, [alpha, beta], memory, queue);
                self.events.push(marker()?);
                outcome
            })
        }
    }

    /// Waits for the queue's work, if the scalar is on the device.
    fn fetch(
        &self,
        scalar: Coefficient,
        data_type: DataType,
        memory: &[u64],
    ) -> Result<Packed<16>> {
        let at = match scalar {
            Coefficient::Literal(value) => return Ok(value),
            Coefficient::Device(at) => at,
        };
        let mut value = Packed::new(&[]);
        let buffer = pointer(memory[at.allocation]);
        let bytes = to_usize(data_type.size());
        // SAFETY: the element is inside a live buffer, and the call blocks while it fills `value`.
        unsafe {
            enqueue!(enqueue_read_buffer(
                self.queue.raw,
                buffer,
                CL_BLOCKING,
                to_usize(at.offset),
                bytes,
                value.0.as_mut_ptr().cast()
            ))
        }
        .checked("clEnqueueReadBuffer")?;
        Ok(value)
    }

    fn launch(
        &mut self,
        session: &LazySession,
        program: Program,
        launches: &[Launch],
    ) -> Result<()> {
        let (kernels, turn) = match self.kernels.entry(program) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => slot.insert((
                session.kernels(&program)?,
                session.turns.of(|| session.source(&program)),
            )),
        };
        let queue = self.queue.raw;
        // SAFETY: the plan is this program's. The lane keeps the memory, and `self` the scratch.
        unsafe {
            turn.take(queue, || {
                for launch in launches {
                    let kernel = kernels[launch.entry as usize].raw;
                    let launched = enqueue_launch(queue, kernel, launch);
                    self.events.push(session.acquired(launched, "launching a kernel")?);
                }
                Ok(())
            })
        }
    }
}

/// # Safety
/// The launch is `kernels::plan`'s for this kernel, over buffers that are alive.
unsafe fn enqueue_launch(queue: Handle, kernel: Handle, launch: &Launch) -> Status<Owned> {
    let local = to_usize(launch.threads.into());
    let global = local * to_usize(launch.blocks.into());
    // SAFETY: the caller's promise. The driver copies the arguments.
    unsafe {
        for (index, bytes) in (0..).zip(launch.arguments.iter().map(Argument::bytes)) {
            set_kernel_arg(kernel, index, bytes.len(), bytes.as_ptr().cast())?;
        }
        enqueue!(enqueue_nd_range_kernel(queue, kernel, 1, ptr::null(), &global, &local))
    }
}
