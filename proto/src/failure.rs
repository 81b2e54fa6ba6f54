//! Errors in their two wire forms: a gRPC status, and a `Failure` inside a stream.

use std::collections::HashMap;
use std::fmt::Display;

use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::v1::{ErrorReason, Failure};

const DOMAIN: &str = "remgpu";
const PREFIX: &str = "ERROR_REASON_";

impl ErrorReason {
    /// The name that `ErrorInfo.reason` carries.
    pub fn name(self) -> &'static str {
        self.as_str_name().trim_start_matches(PREFIX)
    }

    /// The gRPC code that goes with this reason.
    pub fn code(self) -> Code {
        use ErrorReason::*;
        match self {
            MissingField | InvalidValue | TypeMismatch | LengthMismatch | Overlap | SequenceGap
            | WrongLocation | BuildFailed | ArgumentMismatch | BadMatrix => Code::InvalidArgument,
            OutOfBounds | SizeOverflow => Code::OutOfRange,
            Unauthenticated => Code::Unauthenticated,
            PermissionDenied | TenantSuspended => Code::PermissionDenied,
            IdleTimeout => Code::NotFound,
            JobCancelled => Code::Cancelled,
            OutOfMemory | LimitExceeded | QuotaExceeded | ReservationTimeout | StorageFull => {
                Code::ResourceExhausted
            }
            UnknownHandle | FreedHandle | UnknownDevice | UnknownContext | ContextClosed
            | LeaseExpired | ServerRestarted | UnknownName | ContextEnded | UnknownJob => {
                Code::NotFound
            }
            HandleInUse | IdempotencyConflict => Code::AlreadyExists,
            WrongNode | ReadOnly | BufferBusy | NotIsolated | NotBuilt | InvalidConfig
            | WrongJobState | Forked => Code::FailedPrecondition,
            Unsupported | UnknownCommand => Code::Unimplemented,
            Skipped | StaleEpoch | KernelFault | WorkerCrashed | EventFailed | TooManyAttempts
            | DependencyFailed => Code::Aborted,
            KernelTimeout | BuildTimeout | JobTimeout | RunTimeExceeded => Code::DeadlineExceeded,
            UploadIncomplete => Code::DataLoss,
            ShuttingDown | WorkerUnavailable | DeviceDraining => Code::Unavailable,
            DeviceFailure | Internal | StorageFailure => Code::Internal,
            Unspecified => Code::Unknown,
        }
    }
}

impl Failure {
    /// A failure with no metadata yet.
    pub fn new(reason: ErrorReason, message: impl Into<String>) -> Self {
        Self {
            code: reason.code().into(),
            reason: reason.name().into(),
            message: message.into(),
            metadata: Default::default(),
        }
    }

    /// Adds one of the offending values.
    #[must_use]
    pub fn with(mut self, key: &str, value: impl Display) -> Self {
        self.metadata.insert(key.into(), value.to_string());
        self
    }

    /// The reason, or `Unspecified` if it is newer than this build.
    pub fn known_reason(&self) -> ErrorReason {
        ErrorReason::from_str_name(&format!("{PREFIX}{}", self.reason)).unwrap_or_default()
    }

    /// Reads a status that a remgpu server made. Transports' and proxies' statuses give `None`.
    pub fn from_status(status: &Status) -> Option<Self> {
        let info = status.get_details_error_info().filter(|info| info.domain == DOMAIN)?;
        Some(Self {
            code: status.code().into(),
            reason: info.reason,
            message: status.message().into(),
            metadata: info.metadata.into_iter().collect(),
        })
    }
}

impl From<Failure> for Status {
    fn from(failure: Failure) -> Self {
        let metadata: HashMap<_, _> = failure.metadata.into_iter().collect();
        let details = ErrorDetails::with_error_info(failure.reason, DOMAIN, metadata);
        Status::with_error_details(failure.code.into(), failure.message, details)
    }
}
