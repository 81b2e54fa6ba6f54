//! The engine's errors. Only [`Reason::DeviceFailure`] casts doubt on a device: a resource that has
//! run out is [`Reason::OutOfMemory`], whatever the driver calls it.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

/// The result of an engine call.
pub type Result<T> = std::result::Result<T, Error>;

/// The kind of an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Reason {
    MissingField,
    InvalidValue,
    TypeMismatch,
    LengthMismatch,
    Overlap,
    OutOfBounds,
    SizeOverflow,
    OutOfMemory,
    LimitExceeded,
    Unallocated,
    WrongLocation,
    ReadOnly,
    Busy,
    Unsupported,
    DeviceFailure,
    QuotaExceeded,
    UnknownName,
    ArgumentMismatch,
    KernelFault,
    KernelTimeout,
    BuildTimeout,
    WorkerCrashed,
    WorkerUnavailable,
    BadMatrix,
    Internal,
}

/// A refusal or a failure, with the numbers that caused it.
#[derive(Debug, Clone)]
pub struct Error {
    /// The kind of error.
    pub reason: Reason,
    /// What went wrong, for people.
    pub message: String,
    /// The offending values by name, for programs.
    pub details: Vec<(&'static str, String)>,
}

impl Error {
    pub(crate) fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), details: Vec::new() }
    }

    /// For a probe that did not get back what it stored.
    pub(crate) fn forgetful_memory() -> Self {
        Self::new(Reason::DeviceFailure, "its memory does not keep what is stored")
    }

    pub(crate) fn with(mut self, key: &'static str, value: impl Display) -> Self {
        self.details.push((key, value.to_string()));
        self
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Builds an [`Error`] whose listed variables also become its details.
macro_rules! error {
    ($reason:ident, $message:literal $(, $detail:ident)* $(,)?) => {
        $crate::error::Error::new($crate::error::Reason::$reason, format!($message))
            $(.with(stringify!($detail), &$detail))*
    };
}
pub(crate) use error;
