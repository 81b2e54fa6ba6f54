//! A collector behind TLS, and OpenTelemetry's variables.

use std::collections::HashMap;
use std::fs;
use std::sync::{Arc, Mutex};

use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{
    TraceService, TraceServiceServer,
};
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use remgpu_client::Client;
use tempfile::TempDir;
use tokio::runtime::Handle;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Certificate, Identity, ServerTlsConfig};
use tonic::{Request, Response, Status};

use super::line_with;
use crate::support::{Server, ok, remgpu};

/// What the last export said of its sender: the resource's attributes, and the `x-team` header.
type Sender = HashMap<String, String>;

#[derive(Clone, Default)]
struct Inbox(Arc<Mutex<Option<Sender>>>);

#[tonic::async_trait]
impl TraceService for Inbox {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        let mut sender = Sender::new();
        if let Some(team) = request.metadata().get("x-team") {
            sender.insert("x-team".into(), team.to_str().unwrap().into());
        }
        for attribute in request.into_inner().resource_spans.remove(0).resource.unwrap().attributes
        {
            if let Some(Value::StringValue(text)) = attribute.value.and_then(|any| any.value) {
                sender.insert(attribute.key, text);
            }
        }
        *self.0.lock().unwrap() = Some(sender);
        Ok(Response::new(Default::default()))
    }
}

struct Collector {
    url: String,
    inbox: Inbox,
    /// Holds `collector.pem`, and `client.pem` with `client.key`.
    files: TempDir,
}

impl Collector {
    fn start(runtime: &Handle, needs_client_certificate: bool) -> Self {
        let files = tempfile::tempdir().unwrap();
        let certify = |name: &str| {
            let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
            let key = made.signing_key.serialize_pem();
            fs::write(files.path().join(format!("{name}.pem")), made.cert.pem()).unwrap();
            fs::write(files.path().join(format!("{name}.key")), &key).unwrap();
            (made.cert.pem(), key)
        };
        let (certificate, key) = certify("collector");
        let (client, _) = certify("client");
        let mut tls = ServerTlsConfig::new().identity(Identity::from_pem(certificate, key));
        if needs_client_certificate {
            tls = tls.client_ca_root(Certificate::from_pem(client));
        }
        let _entered = runtime.enter();
        let incoming = TcpIncoming::bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let url = format!("https://{}", incoming.local_addr().unwrap());
        let inbox = Inbox::default();
        let server = tonic::transport::Server::builder().tls_config(tls).unwrap();
        runtime.spawn(server.serve_with_incoming(TraceServiceServer::new(inbox.clone()), incoming));
        Self { url, inbox, files }
    }

    /// A value that starts with `./` names one of its files.
    fn serve(&self, variables: &[(&str, &str)]) -> Server {
        let mut command = remgpu();
        for (name, value) in variables {
            match value.strip_prefix("./") {
                Some(file) => command.env(name, self.files.path().join(file)),
                None => command.env(name, value),
            };
        }
        let arguments = ["--devices", "cpu", "--otlp-endpoint", &self.url];
        Server::start_as(command, Server::new_home(), &arguments)
    }

    /// What arrives from a server that answers one call and stops.
    fn hears_from(&self, variables: &[(&str, &str)]) -> Option<Sender> {
        let mut server = self.serve(variables);
        ok(ok(Client::connect(&server.url)).server_info());
        server.terminate();
        assert!(server.exit_status().success());
        self.inbox.0.lock().unwrap().take()
    }
}

/// Runs a test beside the runtime, which carries the collector meanwhile.
async fn with_collector(needs_client_certificate: bool, test: fn(Collector)) {
    let collector = Collector::start(&Handle::current(), needs_client_certificate);
    tokio::task::spawn_blocking(move || test(collector)).await.unwrap();
}

const TRUST: (&str, &str) = ("OTEL_EXPORTER_OTLP_CERTIFICATE", "./collector.pem");

#[tokio::test]
async fn spans_go_only_to_a_collector_that_is_trusted() {
    with_collector(false, |collector| {
        // This is where the host's authorities are looked for first.
        let sender = collector.hears_from(&[("SSL_CERT_FILE", "./collector.pem")]).unwrap();
        assert_eq!(sender["service.name"], "remgpu");
        assert!(collector.hears_from(&[TRUST]).is_some());
        let stranger = ("OTEL_EXPORTER_OTLP_TRACES_CERTIFICATE", "./client.pem");
        assert_eq!(collector.hears_from(&[TRUST, stranger]), None);

        let server = collector.serve(&[("OTEL_EXPORTER_OTLP_CERTIFICATE", "./absent.pem")]);
        let line = line_with(&server, "OTEL_EXPORTER_OTLP_CERTIFICATE");
        assert!(line.contains("absent.pem"), "{line}");
    })
    .await;
}

#[tokio::test]
async fn a_collector_can_demand_a_certificate() {
    with_collector(true, |collector| {
        assert_eq!(collector.hears_from(&[TRUST]), None);
        let certificate = ("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE", "./client.pem");
        let key = ("OTEL_EXPORTER_OTLP_CLIENT_KEY", "./client.key");
        assert!(collector.hears_from(&[TRUST, certificate, key]).is_some());
    })
    .await;
}

#[tokio::test]
async fn opentelemetrys_variables_are_honoured() {
    with_collector(false, |collector| {
        let attributes = ("OTEL_RESOURCE_ATTRIBUTES", "service.name=gpus,host.name=rack-3,zone=b");
        let headers = ("OTEL_EXPORTER_OTLP_HEADERS", "x-team=research");
        let sender = collector.hears_from(&[TRUST, attributes, headers]).unwrap();
        assert_eq!(
            ["service.name", "host.name", "zone", "x-team", "service.version"]
                .map(|key| &sender[key]),
            ["gpus", "rack-3", "b", "research", env!("CARGO_PKG_VERSION")]
        );
        let sender = collector.hears_from(&[TRUST, attributes, ("OTEL_SERVICE_NAME", "pool")]);
        assert_eq!(sender.unwrap()["service.name"], "pool");
        assert_eq!(collector.hears_from(&[TRUST, ("OTEL_TRACES_SAMPLER", "always_off")]), None);
        assert_eq!(collector.hears_from(&[TRUST, ("OTEL_SDK_DISABLED", "true")]), None);
    })
    .await;
}
