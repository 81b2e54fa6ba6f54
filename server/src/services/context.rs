use futures_util::future::OptionFuture;
use futures_util::stream::BoxStream;
use remgpu_engine::Implementation;
use remgpu_proto::v1::context_service_server::ContextService;
use remgpu_proto::v1::{self, BlasImplementation, ErrorReason, Failure};
use tonic::{Request, Response, Status, Streaming};

use super::{Answer, execute};
use crate::context::Terms;
use crate::describe;
use crate::fault::{Result, duration, invalid};
use crate::limits::{DEFAULT_LEASE, LONGEST_LEASE, SHORTEST_LEASE};
use crate::node::{Node, ServedDevice};

super::service!(ContextService {
        create_queue: CreateQueueRequest,
        release_queue: ReleaseQueueRequest,
        synchronize: SynchronizeRequest,
        acknowledge_error: AcknowledgeErrorRequest,
        flush: FlushRequest,
        record_event: RecordEventRequest,
        barrier: BarrierRequest,
        wait_for_events: WaitForEventsRequest,
        get_event: GetEventRequest,
        release_event: ReleaseEventRequest,
    }

    async fn open_context(&self, request: Request<v1::OpenContextRequest>) -> Answer<v1::OpenContextResponse> {
        Ok(Response::new(open(&self.node, request.into_inner()).await?))
    }

    async fn renew_context(&self, request: Request<v1::RenewContextRequest>) -> Answer<v1::RenewContextResponse> {
        self.node.contexts.get(&request.get_ref().context)?;
        Ok(Response::new(v1::RenewContextResponse {}))
    }

    async fn close_context(&self, request: Request<v1::CloseContextRequest>) -> Answer<v1::CloseContextResponse> {
        self.node.contexts.end(&request.get_ref().context, ErrorReason::ContextClosed).await?;
        Ok(Response::new(v1::CloseContextResponse {}))
    }

    type ExecuteStream = BoxStream<'static, std::result::Result<v1::ExecuteResponse, Status>>;

    async fn execute(&self, request: Request<Streaming<v1::ExecuteRequest>>) -> Answer<Self::ExecuteStream> {
        Ok(Response::new(execute::serve(self.node.contexts.clone(), request.into_inner()).await?))
    }
);

async fn open(node: &Node, request: v1::OpenContextRequest) -> Result<v1::OpenContextResponse> {
    let device = node.select(request.device)?;
    request.required_features.iter().try_for_each(|feature| require(device, feature))?;
    let blas = match BlasImplementation::try_from(request.blas) {
        Ok(BlasImplementation::Unspecified) => device.engine.description().implementations[0],
        Ok(BlasImplementation::Auto) => Implementation::Auto,
        Ok(BlasImplementation::Vendor) => Implementation::Vendor,
        Err(_) => return Err(invalid("blas", "is not an implementation that this server knows")),
    };
    let (blas_on_wire, capability) = describe::implementation(blas);
    require(device, capability)?;
    let lease = |seconds| duration("lease_seconds", seconds, SHORTEST_LEASE..=LONGEST_LEASE);
    let lease = request.lease_seconds.map_or(Ok(DEFAULT_LEASE), lease)?;
    let isolate = OptionFuture::from(request.isolated.then(|| node.workers.take(device)))
        .await
        .transpose()?;
    let terms = Terms { tenant: node.tenant.clone(), device: device.clone(), isolate, blas };
    Ok(v1::OpenContextResponse {
        context: node.contexts.open(terms, lease)?,
        isolated: request.isolated,
        device: Some(device.description.clone()),
        lease_seconds: lease.as_secs_f64(),
        blas: blas_on_wire.into(),
        node: Some(node.identity.clone()),
    })
}

fn require(device: &ServedDevice, feature: &str) -> Result<()> {
    let v1::Device { name, capabilities, .. } = &device.description;
    if describe::FEATURES.contains(&feature) || capabilities.iter().any(|has| has == feature) {
        return Ok(());
    }
    // The echo travels in a header, whose size is limited.
    let feature = format!("{feature:.64}");
    let message =
        format!("{feature:?} is not offered on {name}, which has {}", capabilities.join(", "));
    Err(Failure::new(ErrorReason::Unsupported, message).with("feature", feature))
}
