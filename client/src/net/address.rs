//! Where a server is, and how to get in.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use remgpu_proto::{v1, wire};
use tonic::transport::{Endpoint, Uri};

use super::headers::Headers;
use super::scheme::SchemeCheck;
use crate::error::root_cause;
use crate::{Credentials, Error, ErrorReason, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const KEEPALIVE: Duration = Duration::from_secs(10);

pub(crate) struct Address {
    /// With the IP address in place of a name that has been resolved.
    pub url: String,
    /// For messages: the URL as it was listed, and then any address that its name stands for.
    pub label: String,
    pub endpoint: Endpoint,
    pub headers: Headers,
    pub(super) scheme: Arc<SchemeCheck>,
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
        let scheme = given.split(':').next().unwrap_or_default();
        let named = parse(&given)?;
        let port = named.uri().authority().and_then(|authority| {
            authority.as_str().rsplit([']', '@']).next()?.split_once(':').map(|(_, port)| port)
        });
        let is_whole = match scheme {
            "unix" => !given["unix:".len()..].trim_start_matches('/').is_empty(),
            _ => port.is_none_or(|port| port.is_empty() || port.parse::<u16>().is_ok()),
        };
        if !is_whole {
            return Err(invalid("is not a URL like http://host:50051 or unix:///path"));
        }
        let listed = given.trim_end_matches('/');
        let label = pinned.map_or(listed.into(), |address| format!("{listed} at {}", address.ip()));
        let url = pinned.map_or_else(|| given.clone(), |address| format!("{scheme}://{address}"));
        let endpoint =
            if pinned.is_some() { parse(&url)?.origin(named.uri().clone()) } else { named.clone() };
        let endpoint = match scheme {
            "http" => endpoint,
            "unix" if cfg!(unix) => endpoint,
            "unix" => return Err(invalid("is a Unix socket, which this system does not have")),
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
        let socket = (scheme != "unix").then(|| host_and_port(endpoint.uri()));
        let scheme = Arc::new(SchemeCheck::new(&label, socket));
        Ok(Self { url, label, endpoint, headers: credentials.headers()?, scheme })
    }

    /// Its host and port, if the host is a name that could stand for several servers.
    pub fn name(&self) -> Option<(String, u16)> {
        let (host, port) = host_and_port(self.endpoint.uri());
        let is_one =
            self.url.starts_with("unix:") || host == "localhost" || host.parse::<IpAddr>().is_ok();
        (!is_one).then_some((host, port))
    }

    /// Whether the node runs on this host, and this is its own socket and not a proxy's or a tunnel's.
    pub fn is_local_socket_of(&self, node: &v1::Node) -> bool {
        let (_, port) = host_and_port(self.endpoint.uri());
        let is_its_own =
            self.url.starts_with("unix:") || node.address.ends_with(&format!(":{port}"));
        is_its_own && is_this_host(&node.name)
    }
}

#[cfg(unix)]
fn is_this_host(name: &str) -> bool {
    rustix::system::uname().nodename().to_bytes() == name.as_bytes()
}

/// No server runs on such a system.
#[cfg(not(unix))]
fn is_this_host(_: &str) -> bool {
    false
}

fn host_and_port(uri: &Uri) -> (String, u16) {
    let usual_port = if uri.scheme_str() == Some("https") { 443 } else { 80 };
    (host(uri).into(), uri.port_u16().unwrap_or(usual_port))
}

fn host(uri: &Uri) -> &str {
    uri.host().unwrap_or_default().trim_matches(['[', ']'])
}
