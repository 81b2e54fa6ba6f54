//! `GraphService`, whose methods are all commands.

use remgpu_proto::v1::{self, graph_service_server::GraphService};
use tonic::{Request, Response};

use super::{Answer, caller};

super::service!(GraphService {
    create_graph: CreateGraphRequest,
    run_graph: RunGraphRequest,
    release_graph: ReleaseGraphRequest,
}
    /// Not as a command, which would wait for room behind the very run that it is to stop.
    async fn cancel_graph(&self, request: Request<v1::CancelGraphRequest>) -> Answer<v1::CancelGraphResponse> {
        let (tenant, request) = caller(request)?;
        let context = self.node.contexts.get(&tenant, &request.context)?;
        context.handles.lock().graphs.get(request.graph)?.cancel_runs();
        Ok(Response::new(v1::CancelGraphResponse {}))
    }
);
