//! One lane's stream: hands each task to the driver, cuBLAS or a generated kernel.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::array::ArrayKernel;
use super::cublas::{Cublas, Handle};
use super::cufft::Cufft;
use super::cusolver::Cusolver;
use super::driver::{Context, Pinned, RawStream, Workspace};
use super::loops::{Capture, Executable, Layout, Loops, OwnKernels};
use super::modules::Modules;
use super::programs::Programs;
use super::status::cu;
use super::timing::Event;
use crate::array::Pass;
use crate::backend::{Edge, Fence, Stream, lacks};
use crate::cpu;
use crate::data_type::DataType;
use crate::description::Implementation;
use crate::error::{Result, error};
use crate::kernels::{self, GeneratedLaunch, GeneratedProgram, Scratch, calculation_arguments};
use crate::task::library::{LibraryCall, LibraryRoutine};
use crate::task::{
    Answer, Body, Coefficient, Givens, GivensOperands, Level1, Loop, MemoryRef, Packed, Routine,
    Strided, Task, to_usize,
};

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
    /// Kernels write results straight into host memory, which saves a copy per round trip.
    answer: Pinned,
    stream: RawStream,
    /// Of the other priority, which is fixed when a stream is made.
    spare: RawStream,
    is_urgent: bool,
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
    ) -> Result<Self> {
        let stream = RawStream::new(context)?;
        let answer = Pinned::new(context, size_of::<Answer>())?;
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
        })
    }

    /// cuBLAS loads each kernel at its first use, which would stall the card during a request.
    pub fn warm_up_vendor(&mut self) -> Result<()> {
        const N: u64 = 1024;
        const VECTOR_BYTES: u64 = N * 16;
        let space = Workspace::new(self.context, 2 * VECTOR_BYTES)?;
        let start = MemoryRef { allocation: 0, offset: 0 };
        let memory = [space.address];
        self.fill(space.address, 2 * VECTOR_BYTES, &[0])?;
        for data_type in DataType::BLAS {
            let two = Coefficient::Literal(Packed::new(&data_type.real().encode(&[2.0])?));
            for routine in Routine::of_blas(data_type) {
                let vectors = (0..routine.writes().len() as u64)
                    .map(|index| Strided { lowest: start.plus(index * VECTOR_BYTES), stride: 1 })
                    .collect();
                let coefficients = routine.coefficients(data_type).iter().map(|_| two).collect();
                let task = Level1 { routine, data_type, n: N, vectors, coefficients, result: None };
                self.submit(&Task::Level1(task), &memory, Implementation::Vendor)?;
            }
        }
        self.wait()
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

    /// Returns whether one kernel is running all its iterations.
    fn run_whole_loop(&self, task: &Loop, memory: &[u64]) -> Result<bool> {
        let Some(Generated { modules, scratch, .. }) = &self.generated else { return Ok(false) };
        let planned = kernels::plan_whole_loop(task, memory, &modules.geometry, scratch);
        let Some((program, launch)) = planned else { return Ok(false) };
        self.fill(scratch.partials, size_of::<u64>() as u64, &[0])?;
        // SAFETY: the launch is this program's. The lane keeps the memory, and `self` the scratch.
        let launched = unsafe { modules.launch_cooperatively(&program, &launch, &self.stream) };
        let tell = |error: &_| tracing::debug!(%error, "a loop does not run as one kernel");
        Ok(launched.inspect_err(tell).is_ok())
    }

    /// Answers that no iteration ran, if the body cannot be a CUDA graph.
    fn run_loop(&mut self, task: &Loop, memory: &[u64], blas: Implementation) -> Result<()> {
        // SAFETY: the buffer holds an `Answer`, and any earlier one has been waited for.
        unsafe { self.answer.pointer.write_bytes(0, size_of::<Answer>()) };
        if blas == Implementation::Auto && self.run_whole_loop(task, memory)? {
            return Ok(());
        }
        let kernels =
            task.body.tasks.iter().map(|(step, _)| self.own_kernel(step, task.iterations));
        let kernels = kernels.collect::<Result<Vec<_>>>()?;
        let known = self.loops.take(&task.body, memory, &kernels).map(Some);
        let captured = known.map_or_else(|| self.capture(&task.body, &kernels, memory, blas), Ok);
        match captured.inspect_err(|error| tracing::warn!(%error, "a graph runs step by step")) {
            // SAFETY: it is this body's loop, and the lane keeps the memory.
            Ok(Some(executable)) => unsafe {
                self.loops.launch(executable, task, &self.stream, &self.answer)
            },
            _ => Ok(()),
        }
    }

    fn capture(
        &mut self,
        body: &Body,
        kernels: &OwnKernels,
        memory: &[u64],
        blas: Implementation,
    ) -> Result<Option<Executable>> {
        let modules = self.generated.as_ref().map(|generated| generated.modules.clone());
        let Some(modules) = modules else { return Ok(None) };
        let layout = Layout::new(body, body.tasks.iter().all(|(task, _)| is_generated(task, blas)));
        let test = self.loops.test(body, memory, self.answer.address());
        let run_test = |stream: &RawStream, calculated, before: Vec<_>| {
            let launch = GeneratedLaunch::on_one_thread(before.into_iter().chain(test.clone()));
            // SAFETY: those are the program's arguments, and `self` keeps what is not the lane's.
            unsafe {
                modules.launch(&GeneratedProgram::Repeat(calculated), &[launch], stream, None)
            }
        };
        // SAFETY: the stream lives as long as `self`.
        let capture = unsafe { Capture::begin(self.stream.raw)? };
        for _ in 0..layout.copies {
            let mut is_tested = false;
            for (count, (task, allocations)) in (1..).zip(&body.tasks) {
                let own: Vec<_> = allocations.iter().map(|&index| memory[index]).collect();
                match (task, self.loops.guard(layout, is_tested)) {
                    // A launch takes as long as a small kernel does, so the test shares one if it can.
                    (Task::Calculate { data_type, steps }, _)
                        if !is_tested && count >= body.tasks_before_test =>
                    {
                        run_test(
                            &self.stream,
                            Some(*data_type),
                            calculation_arguments(steps, &own),
                        )?;
                        is_tested = true;
                    }
                    (Task::Array(pass), guard) => {
                        self.run_array(pass, kernels[count - 1].as_deref(), &own, guard)?
                    }
                    (_, guard @ Some(_)) => self.run_generated(task, &own, guard)?,
                    (_, None) => self.submit(task, &own, blas)?,
                }
            }
            if !is_tested {
                run_test(&self.stream, None, Vec::new())?;
            }
        }
        capture.finish(layout, memory, kernels).map(Some)
    }

    /// # Safety
    /// Device operands are checked references, live in `memory`.
    unsafe fn vendor_givens(
        &mut self,
        routine: Givens,
        data_type: DataType,
        operands: &GivensOperands,
        memory: &[u64],
    ) -> Result<()> {
        let stream = self.stream.raw;
        let size = to_usize(data_type.size());
        let state = self.answer.pointer;
        let on_host: Vec<_> = (0..routine.operand_count())
            .map(|i| self.answer.address() + i * data_type.size())
            .collect();
        // SAFETY: the caller's promise, and an `Answer` has room for all operands side by side.
        unsafe {
            let on_device = match operands {
                GivensOperands::Device(references) => {
                    Some(references.iter().map(|at| at.address(memory)).collect::<Vec<_>>())
                }
                GivensOperands::Literal(given) => {
                    state.cast::<Answer>().write(*given);
                    None
                }
            };
            // The usual rescaling loop of rotmg never ends on an infinite weight, and a shared
            // lane cannot be killed. So cuBLAS gets only inputs whose results are finite.
            if routine == Givens::Rotmg {
                if let Some(at) = &on_device {
                    state.write_bytes(0, size_of::<Answer>());
                    for (&to, &from) in on_host.iter().zip(at).take(4) {
                        cu!(cuMemcpyAsync(to, from, size, stream))?;
                    }
                    self.stream.sleep_until_idle()?;
                }
                let own = cpu::givens_by_value(routine, data_type, self.answer()?);
                if !data_type.decode(&own.0)?.iter().all(|value| value.is_finite()) {
                    state.cast::<Answer>().write(own);
                    let Some(at) = &on_device else { return Ok(()) };
                    for (index, count) in [(0, 1), (1, 1), (2, 1), (4, 5)] {
                        cu!(cuMemcpyAsync(at[index], on_host[index], count * size, stream))?;
                    }
                    return self.stream.finish();
                }
            }
            let at = on_device.as_ref().unwrap_or(&on_host);
            self.with_cublas(|cublas| cublas.givens(routine, data_type, at, on_device.is_some()))
        }
    }

    fn with_cublas(&mut self, call: impl FnOnce(&mut Handle) -> Result<()>) -> Result<()> {
        let missing = || error!(Unsupported, "the vendor implementation needs cuBLAS");
        let handle = self.cublas.as_mut().ok_or_else(missing)?;
        handle.set_stream(&self.stream)?;
        call(handle).map_err(|failure| self.context.blame_full_card(failure))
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
                        // Any earlier answer has been waited for.
                        self.answer.pointer.write_bytes(0, size_of::<Answer>());
                    }
                    let own = self.own_kernel(task, 1)?;
                    self.run_array(pass, own.as_deref(), memory, None)
                }
                (Task::Dense(task), _) => {
                    self.with_cublas(|cublas| cublas.dense(task, memory, blas))
                }
                (Task::Level1(routine), _) if !is_generated(task, blas) => {
                    self.with_cublas(|cublas| cublas.level1(routine, memory, answer))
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
        // SAFETY: the memory is the call's, and the lane keeps it.
        Ok(unsafe {
            match call.routine {
                LibraryRoutine::Fourier { .. } => self.cufft.run(call, memory, &self.stream),
                LibraryRoutine::Factorize { .. } => self.cusolver.run(call, memory, &self.stream),
            }
        })
    }

    fn is_idle(&mut self) -> Result<bool> {
        let is_idle = self.stream.is_idle()?;
        if is_idle {
            self.array_kernels.clear();
        }
        Ok(is_idle)
    }

    fn wait(&mut self) -> Result<()> {
        self.context.enter()?;
        self.stream.sleep_until_idle().inspect(|()| self.array_kernels.clear())
    }

    fn answer(&mut self) -> Result<Answer> {
        // SAFETY: the buffer holds an `Answer`, and the stream is idle.
        Ok(unsafe { self.answer.pointer.cast::<Answer>().read_volatile() })
    }

    fn set_urgent(&mut self, is_urgent: bool) -> Result<()> {
        if std::mem::replace(&mut self.is_urgent, is_urgent) != is_urgent {
            std::mem::swap(&mut self.stream, &mut self.spare);
        }
        Ok(())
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
        self.marks[edge as usize].record(&self.stream)
    }

    fn marked_time(&mut self) -> Result<Option<Duration>> {
        self.marks[1].since(&self.marks[0]).map(Some)
    }
}
