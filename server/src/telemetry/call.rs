//! Follows one gRPC call to its status, for its metrics and its span.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use http_body::Frame;
use remgpu_proto::v1::Failure;
use tonic::body::Body;
use tonic::{Code, Status};

use super::{COUNTERS, Span, Traces};
use crate::schema::{Method, PACKAGE};

/// By number.
const CODES: [&str; 17] = [
    "OK",
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
];

/// It is counted when it is dropped.
pub struct Call {
    method: &'static str,
    began: Instant,
    until_response: Option<Duration>,
    code: Code,
    span: Option<Span>,
}

impl Call {
    pub fn begin(
        method: Option<&'static Method>,
        request: &Request<Body>,
        traces: Option<&Traces>,
    ) -> Self {
        let method = method.map_or("unknown", |method| &method.name);
        let parent = request.headers().get("traceparent").and_then(|header| header.to_str().ok());
        // Renewals would bury the calls that somebody made.
        let span = traces
            .filter(|_| !method.ends_with("/RenewContext"))
            .map(|traces| traces.span(method, parent.unwrap_or_default()));
        Self { method, began: Instant::now(), until_response: None, code: Code::Cancelled, span }
    }

    pub fn is_by(&mut self, tenant: &str) {
        if let Some(span) = &mut self.span {
            span.set("remgpu.tenant", tenant.to_owned());
        }
    }

    /// The status is in the response's headers if it has no body, and in its trailers otherwise.
    pub fn follow(mut self, response: Response<Body>) -> Response<Body> {
        self.until_response = Some(self.began.elapsed());
        self.read_status(response.headers());
        response.map(|body| Body::new(Followed { body, call: self }))
    }

    fn read_status(&mut self, headers: &HeaderMap) {
        let Some(status) = Status::from_header_map(headers) else { return };
        self.code = status.code();
        if let Some(failure) =
            (self.code != Code::Ok).then(|| Failure::from_status(&status)).flatten()
        {
            COUNTERS.error(&failure);
            if let Some(span) = &mut self.span {
                span.fail(&failure);
            }
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let code = CODES[self.code as usize];
        let taken = self.until_response.unwrap_or_else(|| self.began.elapsed());
        COUNTERS.call_ended(self.method.trim_start_matches(PACKAGE), code, taken);
        if let Some(span) = &mut self.span {
            span.set("rpc.system.name", "grpc");
            span.set("rpc.method", self.method);
            span.set("rpc.response.status_code", code);
        }
    }
}

struct Followed {
    body: Body,
    call: Call,
}

impl http_body::Body for Followed {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(task));
        if let Some(trailers) = frame.as_ref().and_then(|frame| frame.as_ref().ok()?.trailers_ref())
        {
            self.call.read_status(trailers);
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }
}
