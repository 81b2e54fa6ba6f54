//! Errors, as the CUDA runtime numbers them. `api::entry` turns them into each library's own.

use std::fmt::Display;

use remgpu_client::{Error, ErrorReason};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Status(pub i32);

pub type Result<T = ()> = std::result::Result<T, Status>;

impl Status {
    pub const INVALID_VALUE: Self = Self(1);
    pub const OUT_OF_MEMORY: Self = Self(2);
    pub const NOT_INITIALIZED: Self = Self(3);
    /// The process is exiting, and its contexts have been closed.
    pub const UNLOADING: Self = Self(4);
    pub const INVALID_PITCH: Self = Self(12);
    pub const INVALID_SYMBOL: Self = Self(13);
    pub const INVALID_DIRECTION: Self = Self(21);
    pub const UNAVAILABLE: Self = Self(46);
    pub const NO_DEVICE: Self = Self(100);
    pub const INVALID_DEVICE: Self = Self(101);
    pub const INVALID_IMAGE: Self = Self(200);
    pub const INVALID_CONTEXT: Self = Self(201);
    pub const NO_PEER_ACCESS: Self = Self(217);
    pub const FILE_NOT_FOUND: Self = Self(301);
    pub const INVALID_HANDLE: Self = Self(400);
    pub const ILLEGAL_STATE: Self = Self(401);
    pub const NOT_FOUND: Self = Self(500);
    pub const NOT_READY: Self = Self(600);
    pub const TIMEOUT: Self = Self(702);
    pub const CONTEXT_DESTROYED: Self = Self(709);
    pub const ALREADY_REGISTERED: Self = Self(712);
    pub const NOT_REGISTERED: Self = Self(713);
    pub const LAUNCH_FAILED: Self = Self(719);
    pub const NOT_PERMITTED: Self = Self(800);
    pub const NOT_SUPPORTED: Self = Self(801);
    pub const CAPTURE_UNSUPPORTED: Self = Self(900);
    pub const CAPTURE_INVALIDATED: Self = Self(901);
    pub const CAPTURED_EVENT: Self = Self(907);
    pub const UNKNOWN: Self = Self(999);

    /// From the driver's status.
    pub fn check(status: i32) -> Result {
        if status == 0 { Ok(()) } else { Err(Self(status)) }
    }

    /// Also writes the line that says why, since a status alone cannot.
    pub fn because(self, cause: impl Display) -> Self {
        remgpu_dropin::say_once(cause);
        self
    }
}

pub fn ensure(condition: bool, otherwise: Status) -> Result {
    if condition { Ok(()) } else { Err(otherwise) }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let reported = match &error {
            Error::Rejected(refusal) => refusal.detail("cuda_status"),
            _ => None,
        };
        let status = match error.reason() {
            Some(ErrorReason::ContextClosed) => return Self::UNLOADING,
            Some(ErrorReason::KernelFault) => {
                reported.and_then(|status| status.parse().ok()).map_or(Self::LAUNCH_FAILED, Self)
            }
            Some(ErrorReason::KernelTimeout) => Self::TIMEOUT,
            Some(ErrorReason::OutOfMemory) => Self::OUT_OF_MEMORY,
            Some(ErrorReason::PermissionDenied | ErrorReason::Unauthenticated) => {
                Self::NOT_PERMITTED
            }
            _ => Self::UNAVAILABLE,
        };
        status.because(error)
    }
}
