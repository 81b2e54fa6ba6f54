//! Stands before every service, so that none can be added without it.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::SystemTime;

use bytes::Bytes;
use futures_util::future::{self, BoxFuture};
use http::{HeaderMap, Request, Response, header};
use http_body::Frame;
use http_body_util::BodyExt;
use remgpu_proto::v1::{ErrorReason, Failure};
use remgpu_proto::wire::MAX_MESSAGE_BYTES;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tonic::Status;
use tonic::body::Body;
use tonic::service::Routes;
use tower::Service;

use super::intake::{self, Charges};
use super::{Access, Credential, Peer};
use crate::fault::internal;
use crate::limits;
use crate::schema::Method;
use crate::telemetry::{Call, Traces};

/// Gives each request its `Arc<Tenant>`, `Actor` and `Arc<ConnectionState>`,
/// and ends the call if its credential is revoked or expires.
#[derive(Clone)]
pub struct Guard {
    access: Arc<Access>,
    traces: Option<Arc<Traces>>,
    routes: Routes,
    reflection: Arc<Semaphore>,
}

type Answer = BoxFuture<'static, Result<Response<Body>, Infallible>>;

impl Guard {
    pub fn new(access: Arc<Access>, traces: Option<Arc<Traces>>, routes: Routes) -> Self {
        Self {
            access,
            traces,
            routes,
            reflection: Arc::new(Semaphore::new(limits::REFLECTION_STREAMS)),
        }
    }

    /// Probes have no credentials, and the schema is no secret.
    fn answer_anyone(&mut self, request: Request<Body>, is_reflection: bool) -> Answer {
        let Ok(place) = self.reflection.clone().try_acquire_many_owned(is_reflection.into()) else {
            let refusal = limits::exceeded(
                "reflection streams",
                limits::REFLECTION_STREAMS + 1,
                limits::REFLECTION_STREAMS,
            );
            return Box::pin(future::ok(Status::from(refusal).into_http()));
        };
        let answer = self
            .routes
            .call(request.map(|body| intake::checked(body, limits::OPEN_MESSAGE_BYTES, None)));
        let keep_place = move |frame| {
            let _place = &place;
            frame
        };
        Box::pin(async { Ok(answer.await?.map(|body| Body::new(body.map_frame(keep_place)))) })
    }
}

fn revocation() -> Status {
    Failure::new(
        ErrorReason::Unauthenticated,
        "the credential of this call has been revoked, or has expired",
    )
    .into()
}

async fn until_invalid(revoked: CancellationToken, expires: Option<SystemTime>) {
    let Some(expires) = expires else { return revoked.cancelled().await };
    let left = expires.duration_since(SystemTime::now()).unwrap_or_default();
    let _ = tokio::time::timeout(left, revoked.cancelled()).await;
}

impl Service<Request<Body>> for Guard {
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = Answer;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        let path = request.uri().path();
        let method = Method::at(request.uri().path());
        let is_reflection = ["/grpc.reflection.v1.", "/grpc.reflection.v1alpha."]
            .iter()
            .any(|package| path.starts_with(package));
        if is_reflection || path.starts_with("/grpc.health.v1.") {
            return self.answer_anyone(request, is_reflection);
        }
        let mut call = Call::begin(method, &request, self.traces.as_deref());
        // Taken out, so that nothing further in can log it.
        let authorization = request.headers_mut().remove(header::AUTHORIZATION);
        let peer = request
            .extensions_mut()
            .remove::<Peer>()
            .ok_or_else(|| internal("a call came by no connection"));
        let found = peer.and_then(|peer| {
            request.extensions_mut().insert(peer.state.clone());
            self.access.admit(authorization.as_ref().map(|value| value.as_bytes()), &peer, method)
        });
        let (Credential { tenant, revoked, call_ends, .. }, actor) = match found {
            Ok(credential) => credential,
            Err(refusal) => {
                tracing::debug!(reason = refusal.reason, "{}", refusal.message);
                return Box::pin(future::ok(call.follow(Status::from(refusal).into_http())));
            }
        };
        call.is_by(&tenant.name);
        let held = Charges::default();
        let payer = method.map(|method| (method, tenant.call_bytes.clone(), held.clone()));
        let mut request = request.map(|body| intake::checked(body, MAX_MESSAGE_BYTES, payer));
        request.extensions_mut().insert(tenant);
        request.extensions_mut().insert(actor);
        let answer = self.routes.call(request);
        let mut revoked = Box::pin(until_invalid(revoked, call_ends));
        Box::pin(async move {
            let response = tokio::select! {
                biased;
                Ok(response) = answer => response.map(|body| Body::new(Revocable { body: Some(body), revoked })),
                () = &mut revoked => revocation().into_http(),
            };
            drop(held);
            Ok(call.follow(response))
        })
    }
}

struct Revocable {
    body: Option<Body>,
    revoked: BoxFuture<'static, ()>,
}

impl http_body::Body for Revocable {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        if self.body.is_some() && self.revoked.as_mut().poll(task).is_ready() {
            self.body = None;
            let mut trailers = HeaderMap::new();
            return Poll::Ready(Some(
                revocation().add_header(&mut trailers).map(|()| Frame::trailers(trailers)),
            ));
        }
        self.body.as_mut().map_or(Poll::Ready(None), |body| Pin::new(body).poll_frame(task))
    }

    fn is_end_stream(&self) -> bool {
        self.body.as_ref().is_none_or(Body::is_end_stream)
    }
}
