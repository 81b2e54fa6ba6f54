//! Spans for calls and commands, sent by OTLP.

use std::collections::HashMap;
use std::io;
use std::time::Duration;

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Span as _, SpanKind, Status, Tracer, TracerProvider};
use opentelemetry::{Context, KeyValue, Value};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};
use remgpu_proto::v1::{self, Failure};
use remgpu_reactor::Reactor;

use super::exporter::{exporter, is_disabled, resource};

const LAST_EXPORT: Duration = Duration::from_secs(2);

pub struct Traces {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
    /// Carries the connection to the collector.
    _network: Reactor,
}

/// It ends when it is dropped.
pub struct Span(Box<opentelemetry_sdk::trace::Span>);

impl Traces {
    /// Connects only when there is something to send. A collector that is away costs spans, and
    /// delays nothing. A mistake in OpenTelemetry's variables, too, costs only the spans.
    pub fn start(endpoint: &str, node: &v1::Node) -> Option<Self> {
        if is_disabled() {
            tracing::info!("no traces are sent, since OTEL_SDK_DISABLED is set");
            return None;
        }
        let warn = |error: &io::Error| tracing::warn!(%error, "no traces are sent");
        Self::try_start(endpoint, node).inspect_err(warn).ok()
    }

    fn try_start(endpoint: &str, node: &v1::Node) -> io::Result<Self> {
        let network = Reactor::start("remgpu-otlp")?;
        let exporter = {
            let _runtime = network.handle().enter();
            exporter(endpoint)?
        };
        let provider = SdkTracerProvider::builder()
            .with_batch_exporter(exporter)
            .with_resource(resource(node))
            .build();
        Ok(Self { tracer: provider.tracer("remgpu"), provider, _network: network })
    }

    /// Without a well-formed `traceparent`, it begins a trace of its own.
    pub fn span(&self, name: &'static str, traceparent: &str) -> Span {
        let carrier = HashMap::from([("traceparent".to_owned(), traceparent.to_owned())]);
        let parent = TraceContextPropagator::new().extract_with_context(&Context::new(), &carrier);
        Span(Box::new(
            self.tracer
                .span_builder(name)
                .with_kind(SpanKind::Server)
                .start_with_context(&self.tracer, &parent),
        ))
    }

    /// Sends what is left. Blocks.
    pub fn stop(&self) {
        if let Err(error) = self.provider.shutdown_with_timeout(LAST_EXPORT) {
            tracing::warn!(%error, "the last spans were not sent");
        }
    }
}

impl Span {
    pub fn set(&mut self, key: &'static str, value: impl Into<Value>) {
        self.0.set_attribute(KeyValue::new(key, value));
    }

    pub fn note(&mut self, event: &'static str) {
        self.0.add_event(event, Vec::new());
    }

    pub fn fail(&mut self, failure: &Failure) {
        self.set("error.type", failure.reason.clone());
        self.0.set_status(Status::error(failure.message.clone()));
    }
}
