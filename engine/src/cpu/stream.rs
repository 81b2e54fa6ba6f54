//! Runs tasks on the host's processors.

use std::time::Instant;
use std::{ptr, slice};

use rayon::prelude::*;

use super::element::with_element;
use super::threads::in_own_pool;
use super::{address, array, calculate, dense, givens, level1, mixed, pointer};
use crate::backend::{Stream, lacks};
use crate::description::Implementation;
use crate::error::Result;
use crate::speed::HOST_SPEED;
use crate::task::dense::{Dense, Family};
use crate::task::{Answer, GivensOperands, Level1, Task, to_usize};

/// Bytes that one thread fills or copies at a time. Every element size divides it.
const CHUNK_BYTES: usize = 1 << 20;

/// Runs each task at once, a small one on the calling thread and a large one on a pool of threads.
pub(crate) struct CpuStream {
    answer: Answer,
}

impl Default for CpuStream {
    fn default() -> Self {
        Self { answer: Answer::new(&[]) }
    }
}

impl CpuStream {
    /// # Safety
    /// The steps are one checked routine, or those of a [`crate::task::Fused`], live in `memory`.
    unsafe fn run_in_one_pass(&mut self, steps: &[Level1], memory: &[u64]) {
        let Some(last) = steps.last() else { return };
        let result = last.result.map_or(address(&raw mut self.answer), |to| to.address(memory));
        // SAFETY: the caller's promise, and an answer has room for any result.
        unsafe { with_element!(last.data_type, T => level1::run::<T>(steps, memory, result)) }
    }
}

impl Stream for CpuStream {
    fn submit(&mut self, task: &Task, memory: &[u64], _: Implementation) -> Result<()> {
        // SAFETY: the task's references are aligned and inside live blocks, and what it writes
        // overlaps nothing else of it. Two queues that a client failed to order may race on the
        // same elements; that garbles those numbers only, as any index in them is bounded once read.
        unsafe {
            match task {
                Task::Write { to, data } => {
                    ptr::copy_nonoverlapping(
                        data.as_ptr(),
                        pointer(to.address(memory)),
                        data.len(),
                    );
                }
                Task::Fill { to, bytes, pattern } => {
                    let to =
                        slice::from_raw_parts_mut(pointer(to.address(memory)), to_usize(*bytes));
                    fill(to, pattern);
                }
                Task::Copy { from, to, bytes }
                | Task::CopyIn { from, to, bytes }
                | Task::CopyOut { from, to, bytes } => {
                    let bytes = to_usize(*bytes);
                    let from = slice::from_raw_parts(pointer::<u8>(from.address(memory)), bytes);
                    let to = slice::from_raw_parts_mut(pointer::<u8>(to.address(memory)), bytes);
                    copy(from, to);
                }
                Task::Level1(task) => self.run_in_one_pass(slice::from_ref(task), memory),
                Task::Fused(fused) => self.run_in_one_pass(&fused.steps, memory),
                Task::Calculate { data_type, steps } => {
                    for &step in steps {
                        with_element!(data_type, T => calculate::run::<T>(step, memory));
                    }
                }
                Task::Loop(_) => return Err(lacks("loops")),
                Task::Givens { routine, data_type, operands } => match operands {
                    GivensOperands::Literal(state) => {
                        self.answer = givens::by_value(*routine, *data_type, *state);
                    }
                    GivensOperands::Device(references) => {
                        let at: Vec<_> =
                            references.iter().map(|reference| reference.address(memory)).collect();
                        givens::in_place(*routine, *data_type, &at);
                    }
                },
                Task::Dense(task) => run_dense(task, memory),
                Task::Array(pass) => self.answer = array::run(pass, memory),
                Task::CopyRows(rows) => {
                    rows.one_by_one()
                        .try_for_each(|row| self.submit(&row, memory, Implementation::Auto))?;
                }
                Task::Image(_) => return Err(lacks("images")),
                Task::Launch(_) => return Err(lacks("kernels")),
            }
        }
        Ok(())
    }

    fn is_idle(&mut self) -> Result<bool> {
        Ok(true)
    }

    fn wait(&mut self) -> Result<()> {
        Ok(())
    }

    fn answer(&mut self) -> Result<Answer> {
        Ok(self.answer)
    }
}

/// # Safety
/// The task's references are live in `memory`.
unsafe fn run_dense(task: &Dense, memory: &[u64]) {
    // SAFETY: the caller's promise, and each is given the task's own type.
    let run = || unsafe {
        match task.family {
            Family::Gemm { transforms, batches, mixed: Some(types) } => {
                mixed::gemm(task, transforms, batches, types, memory)
            }
            _ => with_element!(task.data_type, T => dense::run::<T>(task, memory)),
        }
    };
    if dense::is_parallel(task.sizes) {
        let started = Instant::now();
        in_own_pool(run);
        HOST_SPEED.record(task, started.elapsed());
    } else {
        run();
    }
}

fn copy(from: &[u8], to: &mut [u8]) {
    if to.len() <= CHUNK_BYTES {
        return to.copy_from_slice(from);
    }
    let chunks = to.par_chunks_mut(CHUNK_BYTES).zip(from.par_chunks(CHUNK_BYTES));
    in_own_pool(|| chunks.for_each(|(to, from)| to.copy_from_slice(from)));
}

fn fill(to: &mut [u8], pattern: &[u8]) {
    if to.len() > CHUNK_BYTES {
        return in_own_pool(|| {
            to.par_chunks_mut(CHUNK_BYTES).for_each(|chunk| fill(chunk, pattern))
        });
    }
    let tile: [u8; 64] = std::array::from_fn(|index| pattern[index % pattern.len()]);
    let (tiles, rest) = to.as_chunks_mut();
    tiles.fill(tile);
    rest.copy_from_slice(&tile[..rest.len()]);
}
