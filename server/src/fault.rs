//! Makes the wire's `Failure` out of the engine's errors and the commonest mistakes.

use std::ops::RangeInclusive;
use std::time::Duration;

use remgpu_engine::Reason;
use remgpu_proto::v1::{ErrorReason, Failure};

pub type Result<T> = std::result::Result<T, Failure>;

pub trait OrFailure<T> {
    fn or_failure(self) -> Result<T>;
}

impl<T> OrFailure<T> for remgpu_engine::Result<T> {
    fn or_failure(self) -> Result<T> {
        self.map_err(failure)
    }
}

pub fn failure(error: remgpu_engine::Error) -> Failure {
    let reason = match error.reason {
        Reason::MissingField => ErrorReason::MissingField,
        Reason::InvalidValue => ErrorReason::InvalidValue,
        Reason::TypeMismatch => ErrorReason::TypeMismatch,
        Reason::LengthMismatch => ErrorReason::LengthMismatch,
        Reason::Overlap => ErrorReason::Overlap,
        Reason::OutOfBounds => ErrorReason::OutOfBounds,
        Reason::SizeOverflow => ErrorReason::SizeOverflow,
        Reason::OutOfMemory => ErrorReason::OutOfMemory,
        Reason::LimitExceeded => ErrorReason::LimitExceeded,
        Reason::Unallocated => ErrorReason::FreedHandle,
        Reason::WrongLocation => ErrorReason::WrongLocation,
        Reason::ReadOnly => ErrorReason::ReadOnly,
        Reason::Busy => ErrorReason::BufferBusy,
        Reason::Unsupported => ErrorReason::Unsupported,
        Reason::DeviceFailure => ErrorReason::DeviceFailure,
        Reason::QuotaExceeded => ErrorReason::QuotaExceeded,
        Reason::UnknownName => ErrorReason::UnknownName,
        Reason::ArgumentMismatch => ErrorReason::ArgumentMismatch,
        Reason::KernelFault => ErrorReason::KernelFault,
        Reason::KernelTimeout => ErrorReason::KernelTimeout,
        Reason::BuildTimeout => ErrorReason::BuildTimeout,
        Reason::WorkerCrashed => ErrorReason::WorkerCrashed,
        Reason::WorkerUnavailable => ErrorReason::WorkerUnavailable,
        Reason::BadMatrix => ErrorReason::BadMatrix,
        Reason::Internal => ErrorReason::Internal,
    };
    let failure = Failure::new(reason, error.message);
    error.details.into_iter().fold(failure, |failure, (key, value)| failure.with(key, value))
}

pub fn missing(field: &str) -> Failure {
    Failure::new(ErrorReason::MissingField, format!("{field} is required")).with("field", field)
}

pub fn invalid(field: &str, problem: impl AsRef<str>) -> Failure {
    Failure::new(ErrorReason::InvalidValue, format!("{field} {}", problem.as_ref()))
        .with("field", field)
}

pub fn required<T>(field: &str, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| missing(field))
}

pub fn duration(field: &str, seconds: f64, allowed: RangeInclusive<Duration>) -> Result<Duration> {
    Duration::try_from_secs_f64(seconds).ok().filter(|given| allowed.contains(given)).ok_or_else(
        || {
            let least = allowed.start().as_secs_f64();
            let most = allowed.end().as_secs();
            invalid(field, format!("must be from {least} to {most}, not {seconds:?}"))
        },
    )
}

pub fn stopping() -> Failure {
    Failure::new(ErrorReason::ShuttingDown, "the server is stopping")
}

pub fn internal(what: &str) -> Failure {
    Failure::new(ErrorReason::Internal, format!("a fault in the server: {what}"))
}

/// Runs a call that may block, such as any call to a device, away from the network threads.
pub fn off_thread<T: Send + 'static>(
    call: impl FnOnce() -> Result<T> + Send + 'static,
) -> impl Future<Output = Result<T>> {
    let started = tokio::task::spawn_blocking(call);
    async { started.await.unwrap_or_else(|_| Err(internal("a device call did not return"))) }
}
