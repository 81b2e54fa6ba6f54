//! A graph's iterations as CUDA graphs, with a kernel that makes the test.
//!
//! CUDA's own WHILE node is not used. With driver 580 it can start a short body again while that is
//! still running, which fails the whole context with Xid 13.

use std::collections::VecDeque;
use std::mem::offset_of;
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::sys::{self, CUgraph, CUstream};

use super::array::ArrayKernel;
use super::driver::{Context, Pinned, RawStream, Workspace};
use super::status::{cu, cu_status};
use crate::data_type::DataType;
use crate::error::Result;
use crate::kernels::GeneratedArgument;
use crate::task::{Body, Loop};

/// A stream keeps this many. They name its scratch memory, so no other stream can run them.
const KEPT: usize = 16;
/// For work that takes longer, a launch and a look at the test cost little.
const SHORT: Duration = Duration::from_micros(100);
const MOST_COPIES: u64 = 8;
/// How many iterations are launched before the first look at their test. It doubles from there.
const FIRST_STRIDE: u64 = 16;

/// As `progress` in `kernels/c/repeat.h`.
#[derive(Default)]
#[repr(C)]
struct Progress {
    has_stopped: u64,
    /// As of the iteration before, for the kernels that come after the test.
    had_stopped: u64,
    done: u64,
    limit: u64,
    is_tested: u64,
    between: [f64; 2],
}

/// For each task of a body: the kernel of an array pass that has its own.
pub(super) type OwnKernels = [Option<Arc<ArrayKernel>>];

/// How a body becomes a CUDA graph.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// Whether its kernels do nothing once the run has stopped, so that more may be launched.
    is_guarded: bool,
    /// Iterations in one launch.
    pub copies: u64,
}

impl Layout {
    /// Only remgpu's own kernels have a guard.
    pub fn new(body: &Body, is_all_generated: bool) -> Self {
        let fitting = u64::try_from(SHORT.as_nanos() / body.time.as_nanos().max(1)).unwrap_or(0);
        let is_guarded = is_all_generated && fitting > 0;
        Self { is_guarded, copies: if is_guarded { fitting.min(MOST_COPIES) } else { 1 } }
    }
}

/// One stream's loops.
pub(super) struct Loops {
    /// By the id of the body, most recently used first.
    ready: VecDeque<(u64, Executable)>,
    progress: Workspace,
}

impl Loops {
    pub fn new(context: Context) -> Result<Self> {
        let progress = Workspace::new(context, size_of::<Progress>() as u64)?;
        Ok(Self { ready: VecDeque::new(), progress })
    }

    /// Takes out the body's loop, if it has one that runs these kernels on this memory. Parking moves memory.
    pub fn take(
        &mut self,
        body: &Body,
        memory: &[u64],
        kernels: &OwnKernels,
    ) -> Option<Executable> {
        let index = self.ready.iter().position(|&(id, _)| id == body.id)?;
        let (_, executable) = self.ready.remove(index)?;
        let address = |kernel: &Option<Arc<_>>| kernel.as_ref().map(Arc::as_ptr);
        let has_kernels = executable.kernels.iter().map(address).eq(kernels.iter().map(address));
        (has_kernels && *executable.memory == *memory).then_some(executable)
    }

    /// The flag that makes a kernel before or after the test do nothing.
    pub fn guard(&self, layout: Layout, is_after_test: bool) -> Option<u64> {
        let offset = match is_after_test {
            false => offset_of!(Progress, has_stopped),
            true => offset_of!(Progress, had_stopped),
        };
        layout.is_guarded.then_some(self.progress.address + offset as u64)
    }

    /// The last arguments of the kernel that makes the body's test.
    pub fn test(&self, body: &Body, memory: &[u64], answer: u64) -> [GeneratedArgument; 4] {
        let (watch, is_double) = body.watch.map_or((0, false), |(at, data_type)| {
            (at.address(memory), data_type == DataType::Float64)
        });
        [self.progress.address, watch, is_double.into(), answer].map(GeneratedArgument::Word)
    }

    /// Launches iterations until the last is under way, and keeps the loop for next time.
    ///
    /// # Safety
    /// It was captured from the task's body, whose memory outlives the work. Its test writes to
    /// `answer`, which holds zeros.
    pub unsafe fn launch(
        &mut self,
        executable: Executable,
        task: &Loop,
        stream: &RawStream,
        answer: &Pinned,
    ) -> Result<()> {
        let progress = Progress {
            limit: task.iterations,
            is_tested: task.between.is_some().into(),
            between: task.between.unwrap_or_default(),
            ..Progress::default()
        };
        let raw = executable.raw;
        let Layout { is_guarded, copies } = executable.layout;
        self.ready.truncate(KEPT - 1);
        self.ready.push_front((task.body.id, executable));
        // SAFETY: the caller's promise. The driver has copied pageable data by the time it returns,
        // and the answer is read only while the stream is idle.
        unsafe {
            let from = (&raw const progress).cast();
            let bytes = size_of::<Progress>();
            cu!(cuMemcpyHtoDAsync_v2(self.progress.address, from, bytes, stream.raw))?;
            let mut next_look = if is_guarded { FIRST_STRIDE } else { 1 };
            for launched in (0..task.iterations.div_ceil(copies)).map(|count| count * copies) {
                if task.between.is_some() && launched >= next_look {
                    stream.finish()?;
                    if answer.pointer.cast::<u64>().read_volatile() != 0 {
                        break;
                    }
                    next_look = if is_guarded { 2 * launched } else { launched + 1 };
                }
                cu!(cuGraphLaunch(raw, stream.raw))?;
            }
        }
        Ok(())
    }
}

/// While this lives, the stream's work becomes a graph instead of running.
pub(super) struct Capture {
    /// Present until the capture has ended.
    stream: Option<CUstream>,
    graph: CUgraph,
}

impl Capture {
    /// # Safety
    /// The stream outlives the capture.
    pub unsafe fn begin(stream: CUstream) -> Result<Self> {
        // Any other mode would make some calls of other lanes fail meanwhile.
        let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the caller's promise.
        unsafe { cu!(cuStreamBeginCapture_v2(stream, mode))? };
        Ok(Self { stream: Some(stream), graph: ptr::null_mut() })
    }

    pub fn finish(
        mut self,
        layout: Layout,
        memory: &[u64],
        kernels: &OwnKernels,
    ) -> Result<Executable> {
        self.end()?;
        let mut raw = ptr::null_mut();
        // SAFETY: the graph is alive, and the pointer is to a local.
        unsafe { cu!(cuGraphInstantiateWithFlags(&mut raw, self.graph, 0))? };
        Ok(Executable { raw, layout, memory: memory.into(), kernels: kernels.into() })
    }

    fn end(&mut self) -> Result<()> {
        let Some(stream) = self.stream.take() else { return Ok(()) };
        // SAFETY: the stream is being captured. If that has failed, the graph stays null.
        unsafe { cu!(cuStreamEndCapture(stream, &mut self.graph)) }
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        let _ = self.end();
        if !self.graph.is_null() {
            // SAFETY: the capture made it. An executable does not need its graph.
            unsafe { cu_status!(cuGraphDestroy(self.graph)) };
        }
    }
}

pub(super) struct Executable {
    raw: sys::CUgraphExec,
    layout: Layout,
    /// The addresses that it was captured with.
    memory: Box<[u64]>,
    kernels: Box<OwnKernels>,
}

// SAFETY: any one thread at a time may use it.
unsafe impl Send for Executable {}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: it is destroyed once. The driver lets a launch of it finish.
        unsafe { cu_status!(cuGraphExecDestroy(self.raw)) };
    }
}
