//! Graphs as CUDA graphs: one WHILE node, whose body has a kernel that makes the test.

use std::collections::VecDeque;
use std::{mem, ptr};

use cudarc::driver::sys::{self, CUgraph, CUstream};

use super::driver::{Context, Workspace, cu};
use crate::kernels::Argument;
use crate::task::{Body, Loop};
use crate::{DataType, Result};

/// A stream keeps this many. They name its scratch memory, so no other stream can run them.
const KEPT: usize = 16;

/// As `progress` in `kernels/c/repeat.h`.
#[repr(C)]
struct Progress {
    done: u64,
    limit: u64,
    is_tested: u64,
    between: [f64; 2],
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

    /// Takes out the body's loop, if it has one.
    pub fn take(&mut self, body: &Body) -> Option<Executable> {
        let index = self.ready.iter().position(|&(id, _)| id == body.id)?;
        self.ready.remove(index).map(|(_, executable)| executable)
    }

    /// The last arguments of the kernel that makes the body's test.
    pub fn test(
        &self,
        capture: &Capture,
        body: &Body,
        memory: &[u64],
        answer: u64,
    ) -> [Argument; 5] {
        let (watch, is_double) = body.watch.map_or((0, false), |(at, data_type)| {
            (at.address(memory), data_type == DataType::Float64)
        });
        [capture.condition, self.progress.address, watch, is_double.into(), answer]
            .map(Argument::Word)
    }

    /// Starts a loop, and keeps it for next time.
    ///
    /// # Safety
    /// It was captured from the task's body, whose memory outlives the work.
    pub unsafe fn launch(
        &mut self,
        executable: Executable,
        task: &Loop,
        stream: CUstream,
    ) -> Result<()> {
        let progress = Progress {
            done: 0,
            limit: task.iterations,
            is_tested: task.between.is_some().into(),
            between: task.between.unwrap_or_default(),
        };
        let raw = executable.0;
        self.ready.truncate(KEPT - 1);
        self.ready.push_front((task.body.id, executable));
        // SAFETY: the caller's promise. The driver has copied pageable data by the time it returns.
        unsafe {
            cu!(cuMemcpyHtoDAsync_v2(
                self.progress.address,
                (&raw const progress).cast(),
                size_of::<Progress>(),
                stream
            ))?;
            cu!(cuGraphLaunch(raw, stream))
        }
    }
}

/// While this lives, the stream's work becomes the body of a loop instead of running.
pub(super) struct Capture {
    graph: CUgraph,
    condition: sys::CUgraphConditionalHandle,
    /// Present until the capture has ended.
    stream: Option<CUstream>,
}

impl Capture {
    /// # Safety
    /// The driver has conditional nodes, and the stream outlives the capture.
    pub unsafe fn begin(context: Context, stream: CUstream) -> Result<Self> {
        let (mut graph, mut node) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the pointers are to locals, and zeros are valid parameters. The driver points
        // `phGraph_out` at the body's graph, which belongs to the node.
        unsafe {
            cu!(cuGraphCreate(&mut graph, 0))?;
            let mut capture = Self { graph, condition: 0, stream: None };
            cu!(cuGraphConditionalHandleCreate(
                &mut capture.condition,
                graph,
                context.raw,
                1,
                sys::CU_GRAPH_COND_ASSIGN_DEFAULT
            ))?;
            let mut parameters: sys::CUgraphNodeParams = mem::zeroed();
            parameters.type_ = sys::CUgraphNodeType::CU_GRAPH_NODE_TYPE_CONDITIONAL;
            parameters.__bindgen_anon_1.conditional = sys::CUDA_CONDITIONAL_NODE_PARAMS {
                handle: capture.condition,
                type_: sys::CUgraphConditionalNodeType::CU_GRAPH_COND_TYPE_WHILE,
                size: 1,
                phGraph_out: ptr::null_mut(),
                ctx: context.raw,
            };
            cu!(cuGraphAddNode_v2(&mut node, graph, ptr::null(), ptr::null(), 0, &mut parameters))?;
            let body = *parameters.__bindgen_anon_1.conditional.phGraph_out;
            // Any other mode would make some calls of other lanes fail meanwhile.
            let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
            cu!(cuStreamBeginCaptureToGraph(stream, body, ptr::null(), ptr::null(), 0, mode))?;
            capture.stream = Some(stream);
            Ok(capture)
        }
    }

    pub fn finish(mut self) -> Result<Executable> {
        let (body, mut raw) = (self.end()?, ptr::null_mut());
        // SAFETY: both graphs are alive, and the pointer is to a local.
        unsafe {
            forbid_overlap(body)?;
            cu!(cuGraphInstantiateWithFlags(&mut raw, self.graph, 0)).map(|()| Executable(raw))
        }
    }

    /// Returns the body, the first time.
    fn end(&mut self) -> Result<CUgraph> {
        let mut body = ptr::null_mut();
        let Some(stream) = self.stream.take() else { return Ok(body) };
        // SAFETY: the stream is being captured, and the pointer is to a local.
        let ended = unsafe { cu!(cuStreamEndCapture(stream, &mut body)) };
        // A failed capture frees the body, and the driver then crashes if its parent is destroyed.
        ended.map(|()| body).inspect_err(|_| self.graph = ptr::null_mut())
    }
}

/// Makes each node wait for the end of those before it, which a library's kernels may not ask for.
/// With driver 580, a loop whose kernels overlap (programmatic dependent launch) soon fails the
/// whole context, with Xid 13, if other streams are busy.
///
/// # Safety
/// The graph is alive.
unsafe fn forbid_overlap(graph: CUgraph) -> Result<()> {
    let (none, mut count) = (ptr::null_mut(), 0);
    // SAFETY: each array has room for `count` edges, and zeros describe an ordinary edge.
    unsafe {
        cu!(cuGraphGetEdges_v2(graph, none, none, ptr::null_mut(), &mut count))?;
        if count == 0 {
            return Ok(());
        }
        let ordinary: sys::CUgraphEdgeData = mem::zeroed();
        let (mut from, mut to) = (vec![ptr::null_mut(); count], vec![ptr::null_mut(); count]);
        let mut kinds = vec![ordinary; count];
        cu!(cuGraphGetEdges_v2(
            graph,
            from.as_mut_ptr(),
            to.as_mut_ptr(),
            kinds.as_mut_ptr(),
            &mut count
        ))?;
        for ((from, to), kind) in from.iter().zip(&to).zip(&kinds) {
            if *kind != ordinary {
                tracing::debug!("two kernels of a loop were kept from overlapping");
                cu!(cuGraphRemoveDependencies_v2(graph, from, to, kind, 1))?;
                cu!(cuGraphAddDependencies_v2(graph, from, to, &ordinary, 1))?;
            }
        }
    }
    Ok(())
}

impl Drop for Capture {
    fn drop(&mut self) {
        let _ = self.end();
        if !self.graph.is_null() {
            // SAFETY: `begin` created it. An executable does not need its graph.
            unsafe { sys::cuGraphDestroy(self.graph) };
        }
    }
}

pub(super) struct Executable(sys::CUgraphExec);

// SAFETY: any one thread at a time may use it.
unsafe impl Send for Executable {}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: it is destroyed once. The driver lets a launch of it finish.
        unsafe { sys::cuGraphExecDestroy(self.0) };
    }
}
