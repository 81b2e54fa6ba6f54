//! Stream capture, and the graphs that it makes.

use std::cell::Cell;
use std::sync::Arc;

use super::export;
use crate::host::{Out, Pointer};
use crate::objects;
use crate::status::{Result, Status, ensure};
use crate::streams::graphs::{Executable, Graph};
use crate::streams::{StreamHandle, capture};

thread_local! {
    static CAPTURE_MODE: Cell<i32> = const { Cell::new(0) };
}

fn no_nodes(function: &str) -> Status {
    Status::NOT_SUPPORTED
        .because(format_args!("{function} cannot give a graph's nodes, which stay on the server"))
}

/// `wants_nodes` is for the graph so far, and for what the stream's next work depends on.
fn capture_info(
    stream: StreamHandle,
    status: &Out<i32>,
    id: &Out<u64>,
    wants_nodes: bool,
) -> Result {
    let Some(capture) = capture::of(stream.resolve()?) else { return status.set(0) };
    if wants_nodes {
        return Err(no_nodes("cudaStreamGetCaptureInfo"));
    }
    id.offer(capture.id);
    status.set(capture.status())
}

export! {
    fn cudaStreamBeginCapture | cuStreamBeginCapture_v2(stream: StreamHandle, _mode: i32) {
        capture::begin(stream.resolve()?)
    }

    fn cudaStreamEndCapture | cuStreamEndCapture(stream: StreamHandle, handle: Out<u64>) {
        handle.offer(0);
        let graph = capture::end(stream.resolve()?)?;
        handle.set(objects::insert(graph.number, Arc::new(graph)))
    }

    fn cudaStreamIsCapturing | cuStreamIsCapturing(stream: StreamHandle, status: Out<i32>) {
        status.set(capture::of(stream.resolve()?).map_or(0, |capture| capture.status()))
    }

    fn cudaStreamGetCaptureInfo | cudaStreamGetCaptureInfo_v2 | cudaStreamGetCaptureInfo_v3
        | cuStreamGetCaptureInfo_v2 | cuStreamGetCaptureInfo_v3(
        stream: StreamHandle, status: Out<i32>, id: Out<u64>, graph: Pointer, dependencies: Pointer,
    ) {
        capture_info(stream, &status, &id, !graph.is_null() || !dependencies.is_null())
    }

    fn cudaThreadExchangeStreamCaptureMode | cuThreadExchangeStreamCaptureMode(mode: Pointer) {
        mode.write(CAPTURE_MODE.replace(mode.read()?))
    }

    fn cudaGraphGetNodes | cuGraphGetNodes(graph: u64, nodes: Pointer, count: Out<u64>) {
        if !nodes.is_null() {
            return Err(no_nodes("cudaGraphGetNodes"));
        }
        count.set(objects::get::<Graph>(graph)?.node_count()?)
    }

    fn cudaGraphInstantiate | cudaGraphInstantiateWithFlags | cuGraphInstantiateWithFlags(handle: Out<u64>, graph: u64, flags: u64) {
        // A graph that kernels launch could run outside its tenant's turns.
        const DEVICE_LAUNCH: u64 = 4;
        if flags & DEVICE_LAUNCH != 0 {
            return Err(Status::NOT_SUPPORTED.because("graphs cannot be launched from the device"));
        }
        ensure(handle.is_wanted(), Status::INVALID_VALUE)?;
        let executable = objects::get::<Graph>(graph)?.instantiate(flags)?;
        handle.set(objects::insert(executable.number, Arc::new(executable)))
    }

    fn cudaGraphLaunch | cuGraphLaunch(executable: u64, stream: StreamHandle) {
        objects::get::<Executable>(executable)?.start("cuGraphLaunch", stream.resolve()?)
    }

    fn cudaGraphUpload | cuGraphUpload(executable: u64, stream: StreamHandle) {
        objects::get::<Executable>(executable)?.start("cuGraphUpload", stream.resolve()?)
    }

    // The result is a reason, and two nodes that it is about.
    fn cudaGraphExecUpdate | cuGraphExecUpdate_v2(executable: u64, graph: u64, result: Out<[u64; 3]>) {
        let (status, reason) = objects::get::<Executable>(executable)?.update(&*objects::get::<Graph>(graph)?)?;
        result.offer([reason.into(), 0, 0]);
        Status::check(status)
    }

    fn cudaGraphDestroy | cuGraphDestroy(graph: u64) {
        objects::remove::<Graph>(graph).map(drop)
    }

    fn cudaGraphExecDestroy | cuGraphExecDestroy(executable: u64) {
        objects::remove::<Executable>(executable).map(drop)
    }
}
