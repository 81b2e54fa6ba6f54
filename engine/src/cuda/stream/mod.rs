//! One lane's stream: hands each task to the driver, cuBLAS or a generated kernel.

mod graphs;
mod vendor;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::answer::AnswerRoom;
use super::array::ArrayKernel;
use super::cublas::{Cublas, Handle};
use super::cufft::Cufft;
use super::cusolver::Cusolver;
use super::driver::{Context, RawStream, Workspace};
use super::loops::Loops;
use super::modules::Modules;
use super::narrow::{MostOfCard, NarrowStream};
use super::programs::Programs;
use super::status::cu;
use super::timing::Event;
use crate::array::Pass;
use crate::backend::{Edge, Fence, Stream, lacks};
use crate::data_type::DataType;
use crate::description::Implementation;
use crate::error::{Result, error};
use crate::kernels::{self, Scratch};
use crate::task::library::{LibraryCall, LibraryRoutine};
use crate::task::{Answer, Level1, Task, to_usize};

pub(super) struct CudaStream {
    context: Context,
    // Declared before the stream, so that it is destroyed first.
    cublas: Option<Handle>,
    cusolver: Cusolver,
    cufft: Cufft,
    generated: Option<Generated>,
    loops: Loops,
    /// Those that its unfinished work runs.
    array_kernels: Vec<Arc<ArrayKernel>>,
    programs: Arc<Programs>,
    /// By [`Edge`].
    marks: [Event; 2],
    /// Oldest first, to be used again: making one for each launch would slow launches down.
    fences: VecDeque<Arc<Event>>,
    answer: AnswerRoom,
    stream: RawStream,
    /// Of the other priority, which is fixed when a stream is made.
    spare: RawStream,
    is_urgent: bool,
    narrow: Option<NarrowStream>,
    leaves_room: bool,
}

struct Generated {
    modules: Arc<Modules>,
    scratch: Scratch,
    _partials: Workspace,
}

impl CudaStream {
    pub fn new(
        context: Context,
        cublas: Option<Arc<Cublas>>,
        modules: Option<Arc<Modules>>,
        programs: Arc<Programs>,
        most_of_card: Option<MostOfCard>,
    ) -> Result<Self> {
        let stream = RawStream::new(context)?;
        let answer = AnswerRoom::new(context)?;
        let with_partials = |modules: Arc<Modules>| -> Result<_> {
            let partials = Workspace::new(context, modules.geometry.partials_bytes())?;
            Ok(Generated {
                modules,
                scratch: Scratch::new(partials.address, answer.address()),
                _partials: partials,
            })
        };
        Ok(Self {
            context,
            cublas: cublas.map(|library| Handle::new(library, context, &stream)).transpose()?,
            cusolver: Cusolver::default(),
            cufft: Cufft::default(),
            generated: modules.map(with_partials).transpose()?,
            loops: Loops::new(context)?,
            array_kernels: Vec::new(),
            programs,
            marks: [Event::timed()?, Event::timed()?],
            fences: VecDeque::new(),
            answer,
            stream,
            spare: RawStream::urgent(context)?,
            is_urgent: false,
            narrow: most_of_card.map(NarrowStream::new).transpose()?,
            leaves_room: false,
        })
    }

    fn fill(&self, address: u64, bytes: u64, pattern: &[u8]) -> Result<()> {
        let stream = self.stream.raw;
        let bytes = to_usize(bytes);
        // SAFETY: every call stays inside the range, which the caller checked.
        unsafe {
            if pattern.iter().all(|&byte| byte == pattern[0]) {
                return cu!(cuMemsetD8Async(address, pattern[0], bytes, stream));
            }
            if let Ok(word) = pattern.try_into() {
                return cu!(cuMemsetD32Async(address, u32::from_le_bytes(word), bytes / 4, stream));
            }
            // The driver has no wider memset: seed the range, then keep doubling what is filled.
            let seed = pattern.repeat(bytes.min(16 << 10) / pattern.len());
            cu!(cuMemcpyHtoDAsync_v2(address, seed.as_ptr().cast(), seed.len(), stream))?;
            let mut filled = seed.len();
            while filled < bytes {
                let part = filled.min(bytes - filled);
                cu!(cuMemcpyDtoDAsync_v2(address + filled as u64, address, part, stream))?;
                filled += part;
            }
        }
        Ok(())
    }

    fn run_generated(&mut self, task: &Task, memory: &[u64], guard: Option<u64>) -> Result<()> {
        let Generated { modules, scratch, .. } = self.generated.as_mut().ok_or_else(lacks_nvrtc)?;
        let (program, launches) =
            kernels::plan(task, memory, &modules.geometry, scratch).ok_or_else(lacks_nvrtc)?;
        // SAFETY: the plan is this program's. The lane keeps the memory, and `self` the scratch.
        unsafe { modules.launch(&program, &launches, &self.stream, guard) }
    }

    /// For a reduction whose result is the answer.
    fn run_answered(&mut self, task: &Task, memory: &[u64], result: DataType) -> Result<()> {
        let can_watch = self.answer.prepare_for(result.size());
        self.run_generated(task, memory, None)?;
        if can_watch {
            self.answer.watch_for(result.size());
        }
        Ok(())
    }

    /// The kernel of an array pass that has its own, which is kept until the stream is idle.
    fn own_kernel(&mut self, task: &Task, runs: u64) -> Result<Option<Arc<ArrayKernel>>> {
        let (Task::Array(pass), Some(generated)) = (task, &self.generated) else { return Ok(None) };
        let kernel = generated.modules.arrays.own_kernel(pass, runs)?;
        self.array_kernels.extend(kernel.clone());
        Ok(kernel)
    }

    fn run_array(
        &self,
        pass: &Pass,
        own: Option<&ArrayKernel>,
        memory: &[u64],
        guard: Option<u64>,
    ) -> Result<()> {
        let arrays = &self.generated.as_ref().ok_or_else(lacks_nvrtc)?.modules.arrays;
        // SAFETY: the pass is checked. The lane keeps the memory, and `self` the rest.
        unsafe { arrays.launch(pass, own, memory, self.answer.address(), &self.stream, guard) }
    }

    fn note_idle(&mut self) {
        self.array_kernels.clear();
        self.answer.note_idle();
    }

    /// Puts an event that nobody watches at the front of `fences`.
    fn prepare_fence(&mut self) -> Result<()> {
        if self.fences.front().is_none_or(|oldest| Arc::strong_count(oldest) > 1) {
            self.fences.push_front(Arc::new(Event::untimed()?));
        }
        Ok(())
    }
}

fn lacks_nvrtc() -> crate::error::Error {
    error!(Unsupported, "remgpu's own kernels need NVRTC")
}

fn is_generated(task: &Task, blas: Implementation) -> bool {
    match task {
        Task::Fused(_) | Task::Calculate { .. } | Task::Array(_) => true,
        Task::Level1(own) if !own.routine.is_in_blas() => true,
        Task::Level1(_) | Task::Givens { .. } => blas == Implementation::Auto,
        _ => false,
    }
}

impl Stream for CudaStream {
    fn submit(&mut self, task: &Task, memory: &[u64], blas: Implementation) -> Result<()> {
        self.context.enter()?;
        self.answer.note_submitted(task.has_answer());
        let stream = self.stream.raw;
        let answer = self.answer.address();
        // SAFETY: the task's ranges are checked and its memory outlives the work. The driver has
        // taken its own copy of pageable data by the time it returns.
        unsafe {
            match (task, blas) {
                (Task::Write { to, data }, _) => {
                    cu!(cuMemcpyHtoDAsync_v2(
                        to.address(memory),
                        data.as_ptr().cast(),
                        data.len(),
                        stream
                    ))
                }
                (Task::Fill { to, bytes, pattern }, _) => {
                    self.fill(to.address(memory), *bytes, pattern)
                }
                (
                    Task::Copy { from, to, bytes }
                    | Task::CopyIn { from, to, bytes }
                    | Task::CopyOut { from, to, bytes },
                    _,
                ) => {
                    cu!(cuMemcpyAsync(
                        to.address(memory),
                        from.address(memory),
                        to_usize(*bytes),
                        stream
                    ))
                }
                (Task::CopyRows(rows), _) => {
                    rows.one_by_one().try_for_each(|row| self.submit(&row, memory, blas))
                }
                (Task::Image(_), _) => Err(lacks("images")),
                (Task::Launch(launch), _) => {
                    // A launch without a fence would escape its deadline, so this fails first.
                    self.prepare_fence()?;
                    self.programs.launch(launch, memory, &self.stream)
                }
                (Task::Loop(task), _) => self.run_loop(task, memory, blas),
                (Task::Array(pass), _) => {
                    if pass.checks_indices() {
                        self.answer.clear();
                    }
                    let own = self.own_kernel(task, 1)?;
                    self.run_array(pass, own.as_deref(), memory, None)
                }
                (Task::Dense(task), _) => self.run_dense(task, memory, blas),
                (Task::Level1(routine), _) if !is_generated(task, blas) => {
                    self.with_cublas(|cublas| cublas.level1(routine, memory, answer))
                }
                (Task::Level1(Level1 { routine, data_type, result: None, .. }), _) => {
                    match routine.result(*data_type) {
                        Some(result) => self.run_answered(task, memory, result),
                        None => self.run_generated(task, memory, None),
                    }
                }
                (Task::Givens { routine, data_type, operands }, Implementation::Vendor) => {
                    self.vendor_givens(*routine, *data_type, operands, memory)
                }
                (
                    Task::Level1(_) | Task::Givens { .. } | Task::Fused(_) | Task::Calculate { .. },
                    _,
                ) => self.run_generated(task, memory, None),
            }
        }
    }

    fn run_library(&mut self, call: &LibraryCall, memory: &[u64]) -> Result<bool> {
        self.context.enter()?;
        self.answer.note_submitted(false);
        // SAFETY: the memory is the call's, and the lane keeps it.
        Ok(unsafe {
            match call.routine {
                LibraryRoutine::Fourier { .. } => self.cufft.run(call, memory, &self.stream),
                LibraryRoutine::Factorize { .. } => self.cusolver.run(call, memory, &self.stream),
            }
        })
    }

    fn is_idle(&mut self) -> Result<bool> {
        let is_idle = self.answer.shows_idle().map_or_else(|| self.stream.is_idle(), Ok)?;
        if is_idle {
            self.note_idle();
        }
        Ok(is_idle)
    }

    fn wait(&mut self) -> Result<()> {
        self.context.enter()?;
        self.stream.sleep_until_idle().inspect(|()| self.note_idle())
    }

    fn answer(&mut self) -> Result<Answer> {
        Ok(self.answer.read())
    }

    fn set_urgent(&mut self, is_urgent: bool) -> Result<()> {
        if std::mem::replace(&mut self.is_urgent, is_urgent) != is_urgent {
            std::mem::swap(&mut self.stream, &mut self.spare);
        }
        Ok(())
    }

    fn set_leaving_room(&mut self, leaves_room: bool) {
        self.leaves_room = leaves_room;
    }

    /// A query does not flush the driver's buffer, but a synchronisation does, even one that fails.
    fn flush_output(&mut self) {
        let _ = self.context.enter().and_then(|()| self.stream.finish());
    }

    fn fence(&mut self) -> Result<Arc<dyn Fence>> {
        self.prepare_fence()?;
        let event = self.fences[0].clone();
        self.fences.rotate_left(1);
        event.record(&self.stream).map(|()| event as _)
    }

    fn mark(&mut self, edge: Edge) -> Result<()> {
        self.context.enter()?;
        self.answer.note_submitted(false);
        self.marks[edge as usize].record(&self.stream)
    }

    fn marked_time(&mut self) -> Result<Option<Duration>> {
        self.marks[1].since(&self.marks[0]).map(Some)
    }
}
