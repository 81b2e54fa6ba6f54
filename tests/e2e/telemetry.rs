//! Metrics and traces.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{
    TraceService, TraceServiceServer,
};
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use opentelemetry_proto::tonic::trace::v1::{Span, status::StatusCode};
use remgpu_client::{Client, ErrorReason};
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status};

use crate::support::{Server, Teams, eventually, ok, options, rejection, token_of};

pub fn scrape(server: &Server) -> HashMap<String, f64> {
    let (status, text) = server.get("/metrics");
    assert!(status == 200 && text.ends_with("# EOF\n"));
    let samples = text
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.rsplit_once(' ').unwrap());
    samples.map(|(series, value)| (series.replace('"', ""), value.parse().unwrap())).collect()
}

#[test]
fn metrics_count_what_happened_and_clients_cannot_add_labels() {
    let teams = Teams::start(
        "[telemetry]\nmetrics_listen = '127.0.0.1:0'\n[tenants.a]\nquota.contexts = 7",
    );
    let (client, gpu) = (
        teams.client("a"),
        ok(teams.client("a").context(options().label("made-up", "by-a-client"))),
    );
    let x = ok(gpu.upload(&vec![1.0f32; 3 << 20]));
    ok(gpu.download(x.slice(..1 << 20)));
    assert_eq!(rejection(gpu.nrm2(x.strided(1, 3 << 20, 1))), ErrorReason::OutOfBounds);
    assert_eq!(rejection(client.job("none")), ErrorReason::UnknownJob);
    assert_eq!(
        rejection(ok(Client::connect(&teams.server.url)).devices()),
        ErrorReason::Unauthenticated
    );
    let mut job = client.new_job(options());
    let mut y = job.input(&[1.0]);
    ok(job.steps().scal(2.0, &mut y));
    ok(client.wait_for_job(&ok(job.submit()).id));
    let _isolated = ok(client.context(
        remgpu_client::ContextOptions::new(remgpu_client::Device::First(
            remgpu_client::Backend::Cpu,
        ))
        .isolated(),
    ));
    eventually("the worker is logged", || {
        teams.server.logs().iter().any(|line| line["worker"].is_i64())
    });
    teams.server.kill_newest_worker();
    eventually("its death is counted", || {
        scrape(&teams.server).keys().any(|series| {
            series.starts_with("remgpu_worker_deaths_total") && series.contains("WORKER_CRASHED")
        })
    });

    let (found, own) = (scrape(&teams.server), format!("tenant=a,device={}", gpu.device().index()));
    for (series, expected) in [
        ("calls_total{method=ContextService/OpenContext,code=OK}".into(), 2),
        ("calls_total{method=JobService/GetJob,code=NOT_FOUND}".into(), 1),
        ("calls_total{method=DeviceService/ListDevices,code=UNAUTHENTICATED}".into(), 1),
        ("call_duration_seconds_count{method=JobService/GetJob}".into(), 1),
        ("errors_total{reason=OUT_OF_BOUNDS}".into(), 1),
        ("errors_total{reason=UNKNOWN_JOB}".into(), 1),
        (format!("transfer_bytes_total{{{own},direction=upload}}"), 12 << 20),
        (format!("transfer_bytes_total{{{own},direction=download}}"), 4 << 20),
        (format!("contexts{{{own}}}"), 1),
        ("quota_limit{tenant=a,quota=contexts}".into(), 7),
        ("jobs{tenant=a,state=running}".into(), 0),
        ("jobs_ended_total{tenant=a,state=succeeded}".into(), 1),
    ] {
        assert_eq!(
            found.get(&format!("remgpu_{series}")),
            Some(&f64::from(expected)),
            "{series} in {found:#?}"
        );
    }
    assert!(found[&format!("remgpu_memory_bytes{{{own},location=device}}")] >= f64::from(12 << 20));
    for name in ["commands_total", "device_seconds_total", "queue_wait_seconds_count"] {
        assert!(found[&format!("remgpu_{name}{{{own}}}")] > 0.0, "{name}");
    }
    assert!(found.keys().all(|series| !series.contains("made-up")
        && !series.contains(&token_of("a"))
        && !series.contains(gpu.id())));
}

#[tokio::test]
async fn an_unknown_method_adds_no_series() {
    let server = Server::start_with(&["--metrics-listen", "127.0.0.1:0"]);
    let channel = tonic::transport::Channel::from_shared(server.url.clone())
        .unwrap()
        .connect()
        .await
        .unwrap();
    let request = ExportTraceServiceRequest::default();
    let refusal = opentelemetry_proto::tonic::collector::trace::v1::trace_service_client::TraceServiceClient::new(channel).export(request).await;
    assert_eq!(refusal.unwrap_err().code(), tonic::Code::Unimplemented);
    eventually("it is counted", || {
        scrape(&server).contains_key("remgpu_calls_total{method=unknown,code=UNIMPLEMENTED}")
    });
}

#[derive(Clone, Default)]
struct Collector(Arc<Mutex<Vec<Span>>>);

#[tonic::async_trait]
impl TraceService for Collector {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        let scopes = request
            .into_inner()
            .resource_spans
            .into_iter()
            .flat_map(|resource| resource.scope_spans);
        self.0.lock().unwrap().extend(scopes.flat_map(|scope| scope.spans));
        Ok(Response::new(Default::default()))
    }
}

#[tokio::test]
async fn spans_continue_the_clients_trace() {
    let parent = |trace: u8, flags: &str| {
        format!("00-{}-{}-{flags}", format!("{trace:02x}").repeat(16), "cd".repeat(8))
    };
    let (collector, incoming) =
        (Collector::default(), TcpIncoming::bind("127.0.0.1:0".parse().unwrap()).unwrap());
    let endpoint = format!("http://{}", incoming.local_addr().unwrap());
    tokio::spawn(
        tonic::transport::Server::builder()
            .serve_with_incoming(TraceServiceServer::new(collector.clone()), incoming),
    );
    let work = tokio::task::spawn_blocking(move || {
        let mut server = Server::start_with(&["--otlp-endpoint", &endpoint]);
        let gpu = ok(ok(Client::connect(&server.url)).traced(&parent(1, "01")).context(options()));
        let mut x = ok(gpu.upload(&[3.0, 4.0]));
        ok(gpu.traced(&parent(2, "01")).scal(2.0, &mut x));
        ok(gpu.traced(&parent(3, "00")).asum(&x));
        ok(gpu.traced("nonsense").iamax(&x));
        rejection(gpu.nrm2(x.strided(0, 3, 1)));
        ok(gpu.close());
        crate::support::output_of(
            crate::support::remgpu()
                .args(["devices", "--server", &server.url])
                .env("TRACEPARENT", parent(4, "01")),
        )
        .unwrap();
        server.terminate();
        assert!(server.exit_status().success());
    });
    work.await.unwrap();

    let spans = collector.0.lock().unwrap();
    let named = |name: &str| spans.iter().find(|span| span.name.ends_with(name));
    for (name, trace) in
        [("/OpenContext", 1), ("Allocate", 1), ("Nrm2", 1), ("Scal", 2), ("/ListDevices", 4)]
    {
        let span = named(name).unwrap_or_else(|| panic!("no {name} in {spans:#?}"));
        assert_eq!(
            (&span.trace_id[..], &span.parent_span_id[..]),
            (&[trace; 16][..], &[0xcd; 8][..]),
            "{name}"
        );
        assert_eq!(
            span.status.as_ref().is_some_and(|status| status.code() == StatusCode::Error),
            name == "Nrm2"
        );
        assert!(span.attributes.iter().any(|attribute| attribute.key == "remgpu.tenant"));
    }
    assert!(named("Asum").is_none(), "the client chose not to sample it");
    assert!(named("Iamax").unwrap().parent_span_id.is_empty());
}

#[test]
fn a_collector_that_never_answers_holds_nothing_up() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut server = Server::start_with(&[
        "--otlp-endpoint",
        &format!("http://{}", silent.local_addr().unwrap()),
    ]);
    let client = ok(Client::connect(&server.url));
    (0..3000).for_each(|_| drop(ok(client.server_info())));
    server.terminate();
    assert!(server.exit_status().success());
}
