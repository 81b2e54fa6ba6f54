//! An OpenCL command queue as a stream. It is made at its first use.

use std::sync::Arc;
use std::time::Duration;

use opencl3::command_queue::{finish, flush};
use opencl3::event::{
    CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_START, get_event_profiling_info,
};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};

use super::image;
use super::programs::Programs;
use super::queue::{CommandQueue, Events, is_complete};
use super::raw::{Checked, Owned, enqueue};
use super::rows;
use super::session::LazySession;
use crate::address::pointer;
use crate::backend::{Edge, Fence, Stream, lacks};
use crate::description::Implementation;
use crate::error::{Result, error};
use crate::task::{Answer, MemoryRef, Task, to_usize};

/// A launch's deadline runs from its submission, so the driver must not hold it back for long.
const LAUNCHES_PER_FLUSH: u64 = 16;

pub(super) struct OpenClStream {
    session: Arc<LazySession>,
    programs: Arc<Programs>,
    open: Option<CommandQueue>,
    /// Between the two marks.
    is_timed: bool,
    /// Since it was last polled, which also flushes it.
    launches: u64,
}

impl OpenClStream {
    pub fn new(session: Arc<LazySession>, programs: Arc<Programs>) -> Self {
        Self { session, programs, open: None, is_timed: false, launches: 0 }
    }
}

impl Stream for OpenClStream {
    fn open(&mut self) -> Result<()> {
        if self.open.is_none() {
            self.open = Some(CommandQueue::new(&self.session)?);
        }
        Ok(())
    }

    fn submit(&mut self, task: &Task, memory: &[u64], _: Implementation) -> Result<()> {
        self.open()?;
        let open = self.open.as_mut().expect("it has just been opened");
        open.set_timed(&self.session, self.is_timed)?;
        let queue = open.queue.raw;
        let buffer = |at: &MemoryRef| pointer(memory[at.allocation]);
        let offset = |at: &MemoryRef| to_usize(at.offset);
        let on_host = |at: &MemoryRef| pointer::<std::ffi::c_void>(at.address(memory));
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
                Task::CopyRows(copy) if rows::is_native(copy) => rows::copy(queue, memory, copy),
                Task::CopyRows(copy) => {
                    return copy
                        .one_by_one()
                        .try_for_each(|row| self.submit(&row, memory, Implementation::Auto));
                }
                Task::Image(task) => image::run(&*self.session.context()?, queue, memory, task),
                Task::Launch(launch) => {
                    open.events.push(self.programs.launch(launch, memory, queue)?);
                    self.launches += 1;
                    let is_due = self.launches % LAUNCHES_PER_FLUSH == 1;
                    return if is_due { flush(queue).checked("clFlush") } else { Ok(()) };
                }
                Task::Dense(task) => return open.run_dense(&self.session, task, memory),
                Task::Fused(fused) => return open.run_fused(&self.session, task, fused, memory),
                Task::Array(pass) => return open.run_array(&self.session, pass, memory),
                Task::Loop(_) => return Err(lacks("loops")),
                Task::Level1(_) | Task::Calculate { .. } | Task::Givens { .. } => {
                    return open.run_generated(&self.session, task, memory);
                }
            }
        };
        open.events.push(event.checked("an OpenCL memory command")?);
        Ok(())
    }

    fn is_idle(&mut self) -> Result<bool> {
        self.launches = 0;
        let Some(CommandQueue { queue, events: Events { last: Some(event), .. }, .. }) = &self.open
        else {
            return Ok(true);
        };
        flush(queue.raw).checked("clFlush")?;
        is_complete(event).checked("an OpenCL command")
    }

    fn wait(&mut self) -> Result<()> {
        let Some(open) = &self.open else { return Ok(()) };
        let finished = finish(open.queue.raw).checked("clFinish");
        let outcome = finished.and_then(|()| self.is_idle().map(drop));
        // A queue may stay unusable after a failure, and its next user may be another tenant.
        if outcome.is_err() {
            self.open = None;
        }
        outcome
    }

    fn answer(&mut self) -> Result<Answer> {
        let mut answer = Answer::new(&[]);
        if let Some(CommandQueue { queue, answer: buffer, .. }) = &self.open {
            let bytes = size_of::<Answer>();
            let to = answer.0.as_mut_ptr().cast();
            // SAFETY: both sides have the size of an `Answer`, and the call blocks.
            unsafe {
                enqueue!(enqueue_read_buffer(queue.raw, buffer.raw, CL_BLOCKING, 0, bytes, to))
            }
            .checked("clEnqueueReadBuffer")?;
        }
        Ok(answer)
    }

    fn fence(&mut self) -> Result<Arc<dyn Fence>> {
        let last = self.open.as_ref().and_then(|open| open.events.last.clone());
        Ok(last.ok_or_else(|| error!(InvalidValue, "nothing has been submitted"))?)
    }

    fn mark(&mut self, edge: Edge) -> Result<()> {
        self.is_timed = edge == Edge::Start;
        if let (Edge::Start, Some(open)) = (edge, &mut self.open) {
            open.events.first = None;
        }
        Ok(())
    }

    fn marked_time(&mut self) -> Result<Option<Duration>> {
        let Some(CommandQueue { events: Events { first: Some(first), last: Some(last) }, .. }) =
            &self.open
        else {
            return Ok(None);
        };
        let time = |event: &Owned, which| {
            get_event_profiling_info(event.raw, which)
                .map(|time| time.to_ulong())
                .checked("clGetEventProfilingInfo")
        };
        let start = time(first, CL_PROFILING_COMMAND_START)?;
        let end = time(last, CL_PROFILING_COMMAND_END)?;
        Ok(Some(Duration::from_nanos(end.saturating_sub(start))))
    }
}
