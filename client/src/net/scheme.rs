//! Explains a failure that comes from `http://` to a TLS port, or `https://` to a plain one.
//!
//! Such a failure reads as a bad frame, a reset or a broken pipe, by chance. So when a server that
//! has never answered fails, it is greeted once more, and its first bytes show what it speaks.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::Error;

/// How HTTP/2 begins. It holds no credentials, so it may go to a port that should have had TLS.
const GREETING: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const PATIENCE: Duration = Duration::from_secs(1);
const TLS_ALERT: u8 = 21;
const HTTP2_SETTINGS: u8 = 4;

/// One for each address, shared by its connections.
pub(crate) struct SchemeCheck {
    /// The address as messages give it, which starts with its scheme.
    label: String,
    /// A Unix socket has none.
    host_and_port: Option<(String, u16)>,
    has_answered: AtomicBool,
}

impl SchemeCheck {
    pub fn new(label: &str, host_and_port: Option<(String, u16)>) -> Self {
        Self { label: label.into(), host_and_port, has_answered: false.into() }
    }

    /// The scheme is right, so later failures need no check.
    pub fn answered(&self) {
        self.has_answered.store(true, Ordering::Relaxed);
    }

    /// The true cause if that is the scheme, and otherwise the same error. It needs a Tokio runtime.
    pub async fn explain(&self, error: Error) -> Error {
        let is_in_doubt = error.reason().is_none() && !self.has_answered.load(Ordering::Relaxed);
        let Some((host, port)) = self.host_and_port.as_ref().filter(|_| is_in_doubt) else {
            return error;
        };
        let Ok(Ok(first_bytes)) = tokio::time::timeout(PATIENCE, greet(host, *port)).await else {
            return error;
        };
        let advice = match (self.label.starts_with("https:"), &first_bytes) {
            (false, [TLS_ALERT, 3, ..]) => "uses TLS, so its URL must start with https://",
            (false, b"HTTP") => {
                "answers in HTTP/1, which gRPC cannot use; if it is a proxy with TLS, its URL must \
                 start with https://"
            }
            (true, [0, _, _, HTTP2_SETTINGS]) => {
                "does not use TLS, so its URL must start with http://"
            }
            _ => return error,
        };
        Error::wrong_scheme(format!("cannot connect to {}: the server {advice}", self.label))
    }
}

async fn greet(host: &str, port: u16) -> io::Result<[u8; 4]> {
    let mut socket = TcpStream::connect((host, port)).await?;
    socket.write_all(GREETING).await?;
    let mut first_bytes = [0; 4];
    socket.read_exact(&mut first_bytes).await?;
    Ok(first_bytes)
}
