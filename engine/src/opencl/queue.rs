//! A stream's command queue, and the routines that it runs.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::{mem, ptr};

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, finish};
use opencl3::event::{CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS, get_event_info};
use opencl3::kernel::set_kernel_arg;
use opencl3::memory::CL_MEM_READ_WRITE;
use smallvec::{SmallVec, smallvec};

use super::kernel_locks::KernelLock;
use super::raw::{Checked, Handle, Owned, Status, enqueue};
use super::session::LazySession;
use crate::address::address;
use crate::backend::Fence;
use crate::error::{Result, error};
use crate::kernels::{self, GeneratedArgument, GeneratedLaunch, GeneratedProgram, Scratch};
use crate::task::{Answer, Fused, Level1, MemoryRef, Routine, Strided, Task, to_usize};

pub(super) struct CommandQueue {
    pub queue: Owned,
    /// Whether that one keeps times, which on NVIDIA's driver doubles what a launch costs.
    is_timed: bool,
    /// Of the other kind, once both have been needed.
    spare: Option<Owned>,
    scratch: Scratch,
    _partials: Owned,
    pub answer: Owned,
    /// A kernel holds its arguments, so each stream has its own.
    kernels: HashMap<GeneratedProgram, (Vec<Owned>, KernelLock)>,
    /// Its routines share kernels, so they share one lock.
    pub clblast: KernelLock,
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

impl CommandQueue {
    pub fn new(session: &LazySession) -> Result<Self> {
        let partials = session.buffer(CL_MEM_READ_WRITE, session.geometry.partials_bytes())?;
        let answer = session.buffer(CL_MEM_READ_WRITE, size_of::<Answer>() as u64)?;
        Ok(Self {
            queue: session.queue(0)?,
            is_timed: false,
            spare: None,
            scratch: Scratch::new(address(partials.raw), address(answer.raw)),
            _partials: partials,
            answer,
            kernels: HashMap::new(),
            clblast: session.kernel_locks.of(|| "libclblast.so".into()),
            events: Events::default(),
        })
    }

    /// Chooses whether later work is timed. A change waits for earlier work, to keep the order.
    pub fn set_timed(&mut self, session: &LazySession, is_timed: bool) -> Result<()> {
        if is_timed != self.is_timed {
            finish(self.queue.raw).checked("clFinish")?;
            let spare = self.spare.take();
            let next = spare.map_or_else(|| session.queue(CL_QUEUE_PROFILING_ENABLE), Ok)?;
            self.spare = Some(mem::replace(&mut self.queue, next));
            self.is_timed = is_timed;
        }
        Ok(())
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
        let program = GeneratedProgram::for_fused(fused);
        let last = fused.last().clone();
        if session.is_ready(program, move |session| Self::new(session)?.warm_up(session, last)) {
            return self.run_generated(session, task, memory);
        }
        fused
            .steps
            .iter()
            .try_for_each(|step| self.run_generated(session, &Task::Level1(step.clone()), memory))
    }

    /// Runs a fusion that ends like `last` on scratch memory, since PoCL compiles at a first launch.
    fn warm_up(&mut self, session: &LazySession, last: Level1) -> Result<()> {
        const N: u64 = 1 << 16;
        let space = session.buffer(CL_MEM_READ_WRITE, N * last.data_type.size())?;
        let vector = Strided { lowest: MemoryRef { allocation: 0, offset: 0 }, stride: 1 };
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

    pub fn launch(
        &mut self,
        session: &LazySession,
        program: GeneratedProgram,
        launches: &[GeneratedLaunch],
    ) -> Result<()> {
        let (kernels, kernel_lock) = match self.kernels.entry(program) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => slot.insert((
                session.kernels(&program)?,
                session.kernel_locks.of(|| session.source(&program)),
            )),
        };
        let queue = self.queue.raw;
        // SAFETY: the plan is this program's. The lane keeps the memory, and `self` the scratch.
        unsafe {
            kernel_lock.in_order(queue, || {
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
pub(super) unsafe fn enqueue_launch(
    queue: Handle,
    kernel: Handle,
    launch: &GeneratedLaunch,
) -> Status<Owned> {
    let local = to_usize(launch.threads.into());
    let global = local * to_usize(launch.blocks.into());
    // SAFETY: the caller's promise. The driver copies the arguments.
    unsafe {
        for (index, bytes) in (0..).zip(launch.arguments.iter().map(GeneratedArgument::bytes)) {
            set_kernel_arg(kernel, index, bytes.len(), bytes.as_ptr().cast())?;
        }
        enqueue!(enqueue_nd_range_kernel(queue, kernel, 1, ptr::null(), &global, &local))
    }
}
