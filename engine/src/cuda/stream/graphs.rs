//! A graph's iterations: as one kernel if the graph is small, and otherwise as CUDA graphs.

use super::{CudaStream, Generated, is_generated};
use crate::backend::Stream;
use crate::cuda::driver::RawStream;
use crate::cuda::loops::{Capture, Executable, Layout, OwnKernels};
use crate::description::Implementation;
use crate::error::Result;
use crate::kernels::{self, GeneratedLaunch, GeneratedProgram, calculation_arguments};
use crate::task::{Body, Loop, Task};

impl CudaStream {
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
    pub(super) fn run_loop(
        &mut self,
        task: &Loop,
        memory: &[u64],
        blas: Implementation,
    ) -> Result<()> {
        self.answer.clear();
        // A CUDA graph would keep to the narrow stream's multiprocessors for good.
        self.leaves_room = false;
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
                self.loops.launch(executable, task, &self.stream, &self.answer.memory)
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
}
