//! Where a server is, and how to get in.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use remgpu_proto::wire;
use tonic::transport::{Endpoint, Uri};

use crate::error::root_cause;
use crate::net::credentials::Headers;
use crate::{Credentials, Error, ErrorReason, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const KEEPALIVE: Duration = Duration::from_secs(10);

pub(crate) struct Address {
    /// With the IP address in place of a name that has been resolved.
    pub url: String,
    pub endpoint: Endpoint,
    pub headers: Headers,
}

impl Address {
    /// `pinned` is the one of the host's addresses to connect to. Certificates are still checked
    /// against its name.
    pub fn new(url: &str, pinned: Option<SocketAddr>, credentials: &Credentials) -> Result<Self> {
        let invalid = |problem: &str| {
            Error::rejected(ErrorReason::InvalidValue, format!("{url:?} {problem}"))
        };
        let parse = |url: &str| {
            Endpoint::from_shared(url.to_owned())
                .map_err(|_| invalid("is not a URL like http://host:50051"))
        };
        let given = if url.contains("://") || url.starts_with("unix:") {
            url.into()
        } else {
            format!("http://{url}")
        };
        let (scheme, named) = (given.split(':').next().unwrap_or_default(), parse(&given)?);
        let url = pinned.map_or_else(|| given.clone(), |address| format!("{scheme}://{address}"));
        let endpoint =
            if pinned.is_some() { parse(&url)?.origin(named.uri().clone()) } else { named.clone() };
        let endpoint = match scheme {
            "http" | "unix" => endpoint,
            "https" => endpoint
                .tls_config(credentials.tls().domain_name(host(named.uri())))
                .map_err(|error| {
                    invalid(&format!(
                        "cannot be reached with these certificates: {}",
                        root_cause(&error)
                    ))
                })?,
            _ => return Err(invalid("does not start with http://, https:// or unix://")),
        };
        let endpoint = endpoint
            .connect_timeout(CONNECT_TIMEOUT)
            .http2_keep_alive_interval(KEEPALIVE)
            .keep_alive_timeout(KEEPALIVE)
            .initial_stream_window_size(wire::STREAM_WINDOW_BYTES)
            .initial_connection_window_size(wire::CONNECTION_WINDOW_BYTES)
            .max_frame_size(wire::FRAME_BYTES);
        Ok(Self { url, endpoint, headers: credentials.headers()? })
    }

    /// Its host and port, if the host is a name that could stand for several servers.
    pub fn name(&self) -> Option<(String, u16)> {
        let (uri, host) = (self.endpoint.uri(), host(self.endpoint.uri()));
        let is_one =
            self.url.starts_with("unix:") || host == "localhost" || host.parse::<IpAddr>().is_ok();
        let usual_port = if uri.scheme_str() == Some("https") { 443 } else { 80 };
        (!is_one).then(|| (host.into(), uri.port_u16().unwrap_or(usual_port)))
    }
}

fn host(uri: &Uri) -> &str {
    uri.host().unwrap_or_default().trim_matches(['[', ']'])
}
