//! Why calls fail.

use std::fmt;
use std::time::Duration;

use remgpu_proto::v1::{ErrorReason, Failure};
use tonic::Status;

/// The result of a call.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Error {
    /// The call was refused, or failed on the server.
    Rejected(Rejection),
    /// The server could not be reached, or the connection broke during a call.
    Connection(Outage),
    /// The node of a context or a job could not be reached again in time. Queued work may or may not
    /// have run. A new context will be on another node, if the client has one. With the default
    /// lease, the old one works again if its node is reached within ten minutes.
    NodeLost(Outage),
}

/// What went wrong with a connection, in words.
#[derive(Debug, Clone)]
pub struct Outage {
    message: String,
    /// Another attempt would fail in the same way.
    pub(crate) is_lasting: bool,
}

impl fmt::Display for Outage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// A refusal or failure with a stable reason.
#[derive(Debug, Clone)]
pub struct Rejection(pub(crate) Box<Failure>);

impl Rejection {
    /// `Unspecified` if the reason is newer than this client.
    pub fn reason(&self) -> ErrorReason {
        self.0.known_reason()
    }

    /// All that is known of it: its gRPC code, reason, message and offending values.
    pub fn failure(&self) -> &Failure {
        &self.0
    }

    /// One of the offending values, by the name that the server gave it.
    pub fn detail(&self, name: &str) -> Option<&str> {
        self.0.metadata.get(name).map(String::as_str)
    }
}

impl Error {
    /// The reason for a rejection.
    pub fn reason(&self) -> Option<ErrorReason> {
        match self {
            Self::Rejected(rejection) => Some(rejection.reason()),
            Self::Connection(_) | Self::NodeLost(_) => None,
        }
    }

    /// A refusal of the caller's own, for a layer that checks more than this one.
    pub fn rejected(reason: ErrorReason, message: impl Into<String>) -> Self {
        Self::from_failure(Failure::new(reason, message))
    }

    pub(crate) fn connection(message: impl Into<String>) -> Self {
        Self::Connection(Outage { message: message.into(), is_lasting: false })
    }

    pub(crate) fn wrong_scheme(message: String) -> Self {
        Self::Connection(Outage { message, is_lasting: true })
    }

    pub(crate) fn node_lost(patience: Duration, cause: &Self) -> Self {
        let message = format!("nothing has got through for {patience:.0?}: {cause}");
        Self::NodeLost(Outage { message, is_lasting: false })
    }

    pub(crate) fn malformed_reply() -> Self {
        Self::rejected(ErrorReason::Internal, "the server's reply does not fit the request")
    }

    pub(crate) fn from_failure(failure: Failure) -> Self {
        Self::Rejected(Rejection(Box::new(failure)))
    }

    pub(crate) fn from_status(status: Status, server: &str) -> Self {
        if let Some(failure) = Failure::from_status(&status) {
            return Self::from_failure(failure);
        }
        if status.code() == tonic::Code::Unimplemented {
            return Self::rejected(ErrorReason::Unsupported, "the server does not have this call");
        }
        let cause =
            std::error::Error::source(&status).map_or_else(|| status.message().into(), root_cause);
        Self::connection(format!("cannot reach {server}: {cause}"))
    }
}

/// The outer layers of a transport error say only "transport error".
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rejected(rejection) => {
                if let Some(command) = rejection.detail("command") {
                    write!(f, "{command}: ")?;
                }
                write!(f, "{} [{}]", rejection.0.message, rejection.0.reason)
            }
            Self::Connection(outage) | Self::NodeLost(outage) => outage.fmt(f),
        }
    }
}

impl std::error::Error for Error {}
