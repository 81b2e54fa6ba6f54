//! The methods of `ContextService` that are not commands: opening, renewing and closing contexts.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::future::OptionFuture;
use remgpu_proto::v1::{self, ErrorReason, Failure};
use tokio::time::Instant;
use tonic::{Request, Response, Streaming};

use super::{Answer, Responses, actor, caller, execute};
use crate::audit::Actor;
use crate::context::ContextOptions;
use crate::describe;
use crate::device::ServedDevice;
use crate::fault::{OrFailure, Result, duration, internal, stopping};
use crate::labels::check_labels;
use crate::limits::{DEFAULT_LEASE, DEFAULT_RESERVATION_WAIT, LONGEST_LEASE, SHORTEST_LEASE};
use crate::node::Node;
use crate::reservations::{Claim, Grant, Rank, Terms, Waiting};
use crate::tenant::Tenant;

pub(super) async fn open_context(
    node: Arc<Node>,
    request: Request<v1::OpenContextRequest>,
) -> Answer<v1::OpenContextResponse> {
    let opener = actor(&request)?;
    let (tenant, request) = caller(request)?;
    Ok(Response::new(open(&node, &tenant, opener, request).await?))
}

pub(super) async fn renew_context(
    node: Arc<Node>,
    request: Request<v1::RenewContextRequest>,
) -> Answer<v1::RenewContextResponse> {
    let (tenant, request) = caller(request)?;
    node.contexts.get(&tenant, &request.context)?;
    Ok(Response::new(v1::RenewContextResponse {}))
}

pub(super) async fn close_context(
    node: Arc<Node>,
    request: Request<v1::CloseContextRequest>,
) -> Answer<v1::CloseContextResponse> {
    let (tenant, request) = caller(request)?;
    node.contexts.get(&tenant, &request.context)?;
    node.contexts.end(&request.context, ErrorReason::ContextClosed).await?;
    Ok(Response::new(v1::CloseContextResponse {}))
}

pub(super) async fn execute(
    node: Arc<Node>,
    request: Request<Streaming<v1::ExecuteRequest>>,
) -> Answer<Responses<v1::ExecuteResponse>> {
    let connection = request.extensions().get().cloned();
    let connection = connection.ok_or_else(|| internal("a stream came by no connection"))?;
    let (tenant, requests) = caller(request)?;
    Ok(Response::new(execute::serve(node, &tenant, connection, requests).await?))
}

async fn open(
    node: &Node,
    tenant: &Arc<Tenant>,
    opener: Actor,
    request: v1::OpenContextRequest,
) -> Result<v1::OpenContextResponse> {
    let v1::OpenContextRequest {
        device,
        lease_seconds,
        blas,
        required_features,
        isolated,
        mut labels,
        reservation,
        disable_fusion,
        silent_lease_seconds,
        worker_environment,
    } = request;
    let device = node.devices.select(tenant, device)?;
    check_labels(&labels)?;
    opener.sign(&mut labels);
    let options = ContextOptions {
        required_features,
        blas,
        disable_fusion,
        is_isolated: isolated,
        worker_environment: worker_environment.into_iter().collect(),
        labels,
        job: None,
    };
    let blas = describe::implementation(options.choose_blas(&device)?).0.into();
    let longest = tenant.setting(|settings| settings.max_lease).unwrap_or(LONGEST_LEASE);
    let lease = |seconds| duration("lease_seconds", seconds, SHORTEST_LEASE..=LONGEST_LEASE);
    let lease = lease_seconds.map_or(Ok(DEFAULT_LEASE), lease)?.min(longest);
    let silence =
        |seconds| duration("silent_lease_seconds", seconds, SHORTEST_LEASE..=LONGEST_LEASE);
    let silence = silent_lease_seconds.map(silence).transpose()?.map(|asked| asked.min(longest));

    let wanted = reservation.filter(|reservation| reservation.bytes > 0);
    let reserved = OptionFuture::from(wanted.map(|wanted| reserve(node, tenant, &device, wanted)))
        .await
        .transpose()?;
    let (reserved, hold) = reserved.map(|grant| (grant.account, grant.hold)).unzip();
    let (context, opened) = node
        .contexts
        .open(options.acquire(&node.workers, tenant, &device, reserved).await?, lease)?;
    if let Some(hold) = hold {
        let activity = opened.activity.clone();
        tokio::spawn(async move {
            activity.ended().await;
            drop(hold);
        });
    }
    opened.opener.get_or_init(|| opener);
    if let Some(silence) = silence {
        opened.activity.allow_silence(silence);
    }
    let device = Some(device.description.clone());
    let node = Some(node.identity.clone());
    Ok(v1::OpenContextResponse {
        context,
        device,
        lease_seconds: lease.as_secs_f64(),
        blas,
        node,
        isolated,
        silent_lease_seconds: silence.map(|silence| silence.as_secs_f64()),
    })
}

async fn reserve(
    node: &Node,
    tenant: &Arc<Tenant>,
    device: &Arc<ServedDevice>,
    wanted: v1::Reservation,
) -> Result<Grant> {
    let patience = |seconds| duration("wait_seconds", seconds, Duration::ZERO..=LONGEST_LEASE);
    let patience = wanted.wait_seconds.map_or(Ok(DEFAULT_RESERVATION_WAIT), patience)?;
    let deadline = Instant::now() + patience;
    // A context that waits counts already, which bounds a tenant's part of the line.
    let _counted = tenant.contexts.charge(1).or_failure()?;
    let claim = Claim {
        tenant: tenant.clone(),
        devices: vec![device.clone()],
        bytes: wanted.bytes,
        rank: Rank::new(SystemTime::now(), wanted.priority)?,
    };
    let waits = |why| match why {
        _ if Instant::now() < deadline => tenant.check_not_suspended(),
        Waiting::ForQuota(refusal) => Err(refusal),
        why => {
            let message =
                format!("{} bytes were not reserved within {patience:?}: {why}", wanted.bytes);
            Err(Failure::new(ErrorReason::ReservationTimeout, message)
                .with("requested_bytes", wanted.bytes))
        }
    };
    let reserved = node.reservations.wait(&claim, Terms::default(), Some(deadline), waits);
    node.jobs.stopping.run_until_cancelled(reserved).await.ok_or_else(stopping)?
}
