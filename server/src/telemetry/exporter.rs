//! The connection to a collector, and how this server names itself there. OpenTelemetry's SDK reads
//! most of its standard variables; those that it leaves to the program are read here.

use std::path::PathBuf;
use std::{env, fs, io};

use opentelemetry::KeyValue;
use opentelemetry_otlp::tonic_types::transport::{Certificate, ClientTlsConfig, Identity};
use opentelemetry_otlp::{SpanExporter, WithExportConfig, WithTonicConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::resource::{EnvResourceDetector, TelemetryResourceDetector};
use remgpu_proto::v1;

pub fn is_disabled() -> bool {
    env::var("OTEL_SDK_DISABLED").is_ok_and(|value| value.eq_ignore_ascii_case("true"))
}

/// Must be called inside the runtime that is to carry the connection.
pub fn exporter(endpoint: &str) -> io::Result<SpanExporter> {
    let mut builder = SpanExporter::builder().with_tonic().with_endpoint(endpoint);
    if endpoint.parse::<http::Uri>().is_ok_and(|url| url.scheme_str() == Some("https")) {
        builder = builder.with_tls_config(tls()?);
    }
    builder.build().map_err(io::Error::other)
}

/// Each source overrides those before it.
pub fn resource(node: &v1::Node) -> Resource {
    let defaults = [
        ("service.name", "remgpu"),
        ("service.version", env!("CARGO_PKG_VERSION")),
        ("service.instance.id", &node.instance),
        ("host.name", &node.name),
    ];
    let name = env::var("OTEL_SERVICE_NAME").ok().filter(|name| !name.is_empty());
    Resource::builder_empty()
        .with_attributes(defaults.map(|(key, value)| KeyValue::new(key, value.to_owned())))
        .with_detector(Box::new(TelemetryResourceDetector))
        .with_detector(Box::new(EnvResourceDetector::new()))
        .with_attributes(name.map(|name| KeyValue::new("service.name", name)))
        .build()
}

fn tls() -> io::Result<ClientTlsConfig> {
    let tls = match named_file("CERTIFICATE")? {
        Some(authorities) => {
            ClientTlsConfig::new().ca_certificate(Certificate::from_pem(authorities))
        }
        None => ClientTlsConfig::new().with_native_roots(),
    };
    match (named_file("CLIENT_CERTIFICATE")?, named_file("CLIENT_KEY")?) {
        (Some(certificate), Some(key)) => Ok(tls.identity(Identity::from_pem(certificate, key))),
        (None, None) => Ok(tls),
        _ => Err(io::Error::other(
            "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and OTEL_EXPORTER_OTLP_CLIENT_KEY go together",
        )),
    }
}

/// The file that the exporter's variable names. The one for traces comes before the general one.
fn named_file(setting: &str) -> io::Result<Option<Vec<u8>>> {
    for prefix in ["OTEL_EXPORTER_OTLP_TRACES", "OTEL_EXPORTER_OTLP"] {
        let variable = format!("{prefix}_{setting}");
        if let Some(path) = env::var_os(&variable).filter(|path| !path.is_empty()) {
            let path = PathBuf::from(path);
            let explain =
                |error| io::Error::other(format!("{variable}: {}: {error}", path.display()));
            return fs::read(&path).map(Some).map_err(explain);
        }
    }
    Ok(None)
}
