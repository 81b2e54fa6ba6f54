//! `PrintfService`: what kernels have printed, for callers that have no `Execute` stream.

use std::sync::Arc;

use remgpu_proto::v1;
use tonic::{Request, Response};

use super::{Answer, caller};
use crate::describe;
use crate::node::Node;

pub(super) async fn read_printf_output(
    node: Arc<Node>,
    request: Request<v1::ReadPrintfOutputRequest>,
) -> Answer<v1::ReadPrintfOutputResponse> {
    let (tenant, request) = caller(request)?;
    let context = node.contexts.get(&tenant, &request.context)?;
    let worker = context.isolate.as_ref().map(|isolate| &isolate.worker);
    let printed = worker.and_then(|worker| worker.printed_since(request.offset));
    Ok(Response::new(v1::ReadPrintfOutputResponse {
        output: printed.map(describe::kernel::printed),
    }))
}
