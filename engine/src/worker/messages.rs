//! What the server and its helpers say to each other. Both ends are the same binary.
//!
//! A worker has a control channel, a channel for each stream, and ports. A port takes one blocking
//! call at a time, and has a slot of shared memory for that call's data. Two more channels are for a
//! guest, as `crate::guest` describes.

use std::borrow::Cow;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::backend::{Edge, STAGING_BYTES};
use crate::description::{BackendKind, Description, Implementation};
use crate::error::{Error, Reason};
use crate::guest::GuestLibraries;
use crate::image::ImageShape;
use crate::kernels::Precompiled;
use crate::program::{Binary, Source};
use crate::sandbox::Policy;
use crate::task::{Answer, Pixels, Task};

pub(super) const STREAMS: usize = 4;
pub(super) const PORTS: usize = 8;
/// The most of a worker's error message that is passed on.
const MESSAGE_BYTES: usize = 1000;

/// The first message to a helper.
#[derive(Serialize, Deserialize)]
pub(super) enum HelperRole {
    /// Then come [`Groups`].
    Keeper { scratch: PathBuf },
    /// Answered with the image formats. After that, each `()` is answered with a [`Progress`].
    Worker(Box<Setup>),
}

/// Changes to the process groups that a keeper ends when the server is gone.
#[derive(Serialize, Deserialize)]
pub(super) enum Groups {
    Add(u32),
    Remove(u32),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    pub device: Identity,
    pub policy: Policy,
    pub precompiled: Precompiled,
    pub preferred_directories: Vec<PathBuf>,
    pub guest_libraries: GuestLibraries,
    pub host_memory: u64,
    /// Whether kernels run on threads of the worker's own, as they do under OpenCL on a CPU.
    pub runs_kernels_itself: bool,
    pub spin: Duration,
    pub patient_spin: Duration,
}

/// Enough for a worker to find the device that the server means.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Identity {
    pub backend: BackendKind,
    pub ordinal: usize,
    platform: String,
    uuid: Option<[u8; 16]>,
    pub implementations: Vec<Implementation>,
}

impl From<&Description> for Identity {
    fn from(device: &Description) -> Self {
        let platform = device.platform.name.clone();
        let implementations = device.implementations.clone();
        Self {
            backend: device.backend,
            ordinal: device.ordinal,
            platform,
            uuid: device.uuid,
            implementations,
        }
    }
}

pub(super) type Progress = [StreamProgress; STREAMS];

#[derive(Serialize, Deserialize)]
pub(super) struct StreamProgress {
    /// How many launches it has finished or refused.
    pub finished: u64,
    /// Whether the driver has yet to start the next. PoCL first compiles it for its work-group's size.
    pub is_preparing: bool,
}

/// For a port. Each is answered with an [`Outcome`] of what the backend's method returns.
#[derive(Serialize, Deserialize)]
pub(super) enum Call {
    Allocate { bytes: u64, image: Option<ImageShape> },
    Release { memory: u64, bytes: u64 },
    Trim,
    Write { memory: u64, offset: u64, bytes: usize },
    Read { memory: u64, offset: u64, bytes: usize },
    ReadImage { memory: u64, pixels: Pixels },
    Build(u64, Source),
    Load(u64, Binary),
    Unload(u64),
}

impl Call {
    /// How long each end polls for the message after it. During a large transfer, the threads that
    /// carry the other chunks need the cores.
    pub fn spin(&self, usual: Duration) -> Duration {
        match *self {
            Self::Write { bytes, .. } | Self::Read { bytes, .. } if bytes >= STAGING_BYTES / 4 => {
                Duration::ZERO
            }
            _ => usual,
        }
    }
}

/// For a stream.
#[derive(Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "the large one is the usual one")]
pub(super) enum Order<'a> {
    Submit {
        task: Cow<'a, Task>,
        memory: SmallVec<[u64; 5]>,
        blas: Implementation,
        wants_receipt: bool,
        may_print: bool,
    },
    Mark(Edge),
    /// Has the next report answer with these bytes.
    Fetch {
        memory: u64,
        offset: u64,
        bytes: usize,
    },
    /// Asks for a report once the stream is idle. Any later order withdraws the request.
    Settle(u64),
}

/// From a stream.
#[derive(Serialize, Deserialize)]
pub(super) enum Report {
    Receipt(Outcome<()>),
    /// With the number of the request.
    Idle(u64, Outcome<Results>),
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Results {
    pub answer: Option<Answer>,
    pub marked_time: Option<Duration>,
}

pub(super) type Outcome<T> = Result<T, WireError>;

/// An error on its way from a worker.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct WireError(Reason, String);

impl From<Error> for WireError {
    fn from(error: Error) -> Self {
        Self(error.reason, error.message)
    }
}

impl From<WireError> for Error {
    fn from(WireError(reason, message): WireError) -> Self {
        use Reason::*;
        let is_refusal =
            matches!(reason, InvalidValue | ArgumentMismatch | OutOfMemory | Unsupported);
        Self::new(if is_refusal { reason } else { DeviceFailure }, one_line(&message))
    }
}

/// A worker's text, made fit for an error and the log.
pub(super) fn one_line(text: &str) -> String {
    text[..text.floor_char_boundary(MESSAGE_BYTES)].replace(char::is_control, " ")
}
