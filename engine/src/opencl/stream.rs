use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ptr;
use std::sync::Arc;

use opencl3::command_queue::{finish, flush};
use opencl3::event::{CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS, get_event_info};
use opencl3::kernel::set_kernel_arg;
use opencl3::memory::CL_MEM_READ_WRITE;
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};

use super::raw::{Checked, Handle, Owned, enqueue};
use super::session::LazySession;
use crate::backend::Stream;
use crate::cpu::{address, pointer};
use crate::error::error;
use crate::kernels::{self, Argument, Launch, Program, Scratch};
use crate::task::{Answer, Place, Task, to_usize};
use crate::{Implementation, Result};

pub(super) struct OpenClStream {
    session: Arc<LazySession>,
    open: Option<Open>,
}

struct Open {
    queue: Owned,
    scratch: Scratch,
    _partials: Owned,
    answer: Owned,
    /// A kernel holds its arguments, so each stream has its own.
    kernels: HashMap<Program, Vec<Owned>>,
    last_event: Option<Owned>,
}

impl OpenClStream {
    pub fn new(session: Arc<LazySession>) -> Self {
        Self { session, open: None }
    }
}

impl Open {
    fn new(session: &LazySession) -> Result<Self> {
        let buffer = |bytes| session.buffer(CL_MEM_READ_WRITE, bytes)?.checked("clCreateBuffer");
        let (partials, answer) =
            (buffer(session.geometry.partials_bytes())?, buffer(size_of::<Answer>() as u64)?);
        Ok(Self {
            queue: session.queue()?,
            scratch: Scratch::new(address(partials.raw), address(answer.raw)),
            _partials: partials,
            answer,
            kernels: HashMap::new(),
            last_event: None,
        })
    }

    fn run_generated(&mut self, session: &LazySession, task: &Task, memory: &[u64]) -> Result<()> {
        let (program, launches) = kernels::plan(task, memory, &session.geometry, &mut self.scratch)
            .ok_or_else(|| {
                error!(Unsupported, "OpenCL devices have no kernel for this operation")
            })?;
        let kernels = match self.kernels.entry(program) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => {
                let kernels = session.kernels(slot.key())?;
                slot.insert(kernels)
            }
        };
        for launch in &launches {
            // SAFETY: the plan is this program's. The lane keeps the memory, and `self` the scratch.
            self.last_event = Some(unsafe {
                enqueue_launch(self.queue.raw, kernels[launch.entry as usize].raw, launch)
            }?);
        }
        Ok(())
    }
}

/// # Safety
/// The launch is `kernels::plan`'s for this kernel, over buffers that are alive.
unsafe fn enqueue_launch(queue: Handle, kernel: Handle, launch: &Launch) -> Result<Owned> {
    let local = to_usize(launch.threads.into());
    let global = local * to_usize(launch.blocks.into());
    // SAFETY: the caller's promise. A buffer's handle and a word are both eight bytes, and the
    // driver copies them.
    unsafe {
        for (index, Argument::Memory(word) | Argument::Word(word)) in (0..).zip(&launch.arguments) {
            set_kernel_arg(kernel, index, size_of::<u64>(), ptr::from_ref(word).cast())
                .checked("clSetKernelArg")?;
        }
        enqueue!(enqueue_nd_range_kernel(queue, kernel, 1, ptr::null(), &global, &local))
            .checked("clEnqueueNDRangeKernel")
    }
}

impl Stream for OpenClStream {
    fn submit(&mut self, task: &Task, memory: &[u64], _: Implementation) -> Result<()> {
        let open = match &mut self.open {
            Some(open) => open,
            unopened => unopened.insert(Open::new(&self.session)?),
        };
        let queue = open.queue.raw;
        let (buffer, offset) =
            (|at: &Place| pointer(memory[at.allocation]), |at: &Place| to_usize(at.offset));
        let on_host = |at: &Place| pointer::<std::ffi::c_void>(at.address(memory));
        // SAFETY: the task's ranges are checked, and its memory outlives the work. `data` does
        // not, so that write blocks.
        let event = unsafe {
            match task {
                Task::Write { to, data } => enqueue!(enqueue_write_buffer(
                    queue,
                    buffer(to),
                    CL_BLOCKING,
                    offset(to),
                    data.len(),
                    data.as_ptr().cast()
                )),
                Task::Fill { to, bytes, pattern } => enqueue!(enqueue_fill_buffer(
                    queue,
                    buffer(to),
                    pattern.as_ptr().cast(),
                    pattern.len(),
                    offset(to),
                    to_usize(*bytes)
                )),
                Task::Copy { from, to, bytes } => enqueue!(enqueue_copy_buffer(
                    queue,
                    buffer(from),
                    buffer(to),
                    offset(from),
                    offset(to),
                    to_usize(*bytes)
                )),
                Task::CopyIn { from, to, bytes } => enqueue!(enqueue_write_buffer(
                    queue,
                    buffer(to),
                    CL_NON_BLOCKING,
                    offset(to),
                    to_usize(*bytes),
                    on_host(from)
                )),
                Task::CopyOut { from, to, bytes } => enqueue!(enqueue_read_buffer(
                    queue,
                    buffer(from),
                    CL_NON_BLOCKING,
                    offset(from),
                    to_usize(*bytes),
                    on_host(to)
                )),
                Task::Level1(_) | Task::Givens { .. } => {
                    return open.run_generated(&self.session, task, memory);
                }
            }
        };
        open.last_event = Some(event.checked("an OpenCL memory command")?);
        Ok(())
    }

    fn is_idle(&mut self) -> Result<bool> {
        let Some(Open { queue, last_event: Some(event), .. }) = &self.open else { return Ok(true) };
        flush(queue.raw).checked("clFlush")?;
        match get_event_info(event.raw, CL_EVENT_COMMAND_EXECUTION_STATUS)
            .checked("clGetEventInfo")?
            .to_int()
        {
            failure @ ..0 => Err(failure).checked("an OpenCL command"),
            status => Ok(status == CL_COMPLETE),
        }
    }

    fn wait(&mut self) -> Result<()> {
        let Some(open) = &self.open else { return Ok(()) };
        finish(open.queue.raw).checked("clFinish")?;
        self.is_idle().map(drop)
    }

    fn answer(&mut self) -> Result<Answer> {
        let mut answer = Answer::new(&[]);
        if let Some(Open { queue, answer: buffer, .. }) = &self.open {
            let (bytes, to) = (size_of::<Answer>(), answer.0.as_mut_ptr().cast());
            // SAFETY: both sides have the size of an `Answer`, and the call blocks.
            unsafe {
                enqueue!(enqueue_read_buffer(queue.raw, buffer.raw, CL_BLOCKING, 0, bytes, to))
            }
            .checked("clEnqueueReadBuffer")?;
        }
        Ok(answer)
    }
}
