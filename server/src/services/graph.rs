//! The method of `GraphService` that is not served as a command.

use std::sync::Arc;

use remgpu_proto::v1;
use tonic::{Request, Response};

use super::{Answer, caller};
use crate::node::Node;

/// As a command, it would wait for room behind the very run that it is to stop.
pub(super) async fn cancel_graph(
    node: Arc<Node>,
    request: Request<v1::CancelGraphRequest>,
) -> Answer<v1::CancelGraphResponse> {
    let (tenant, request) = caller(request)?;
    let context = node.contexts.get(&tenant, &request.context)?;
    context.handles.lock().graphs.get(request.graph)?.cancel_runs();
    Ok(Response::new(v1::CancelGraphResponse {}))
}
