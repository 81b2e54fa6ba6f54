//! Guests: unmodified CUDA programs, whose calls a worker makes for them.
//!
//! The server passes batches of calls on without reading them, and gives the worker turns on the
//! device. The two talk over two sockets, so that a turn never waits behind batches:
//!
//! 1. Before it starts work without a turn, the worker sends [`Report::WantsTurn`] and waits.
//! 2. The server sends [`TurnOrder::Go`] when the scheduler allows.
//! 3. The worker sends [`Report::TurnEnded`] once its work has finished, either because it has had
//!    nothing to do for a moment, or because the server has sent [`TurnOrder::Yield`].

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::channel::{self, Channel};

/// The libraries that guests can use.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct GuestLibraries {
    /// By a name such as `libcudnn.so.9`.
    pub files: BTreeMap<String, PathBuf>,
    /// Differs between installations that might answer the same question differently.
    pub fingerprint: String,
}

/// From the server, in the order in which the client sent them.
#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Calls to make.
    Batch {
        /// What to send its [`Report::Answer`] under, if it gets one.
        answer_as: Option<u64>,
        /// As `remgpu_cuda_calls::wire` has them.
        #[serde(with = "serde_bytes")]
        records: Vec<u8>,
    },
    /// The next piece of a module's image.
    Image {
        /// The object that stands for the image.
        object: u64,
        /// The piece.
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
    },
}

/// From the server, on the other socket.
#[derive(Serialize, Deserialize)]
pub enum TurnOrder {
    /// The worker may start work.
    Go {
        /// Others want the device too, so it should keep little work in flight.
        is_contended: bool,
    },
    /// It is to start no more, and to report when what it has started is done.
    Yield,
}

/// From the worker, which its client may control.
#[derive(Serialize, Deserialize)]
pub enum Report {
    /// All that a batch waits for has happened.
    Answer(u64, #[serde(with = "serde_bytes")] Vec<u8>),
    /// It has work to start.
    WantsTurn,
    /// None of its work is on the device.
    TurnEnded {
        /// It has more to start.
        wants_another: bool,
    },
    /// Some of its work has finished.
    Progress,
    /// The driver has failed its context for good, with this status and its name.
    Faulted(i32, String),
    /// A batch could not be read, for this reason.
    Malformed(String),
}

impl Order {
    /// Replaces `bytes` with what to write to the worker's socket.
    pub fn encode(&self, bytes: &mut Vec<u8>) -> io::Result<()> {
        channel::frame(self, bytes)
    }
}

impl Report {
    /// Reads one from the bytes after its length, which is a little-endian `u32`.
    pub fn decode(bytes: &[u8]) -> io::Result<Self> {
        postcard::from_bytes(bytes)
            .map_err(|cause| io::Error::new(io::ErrorKind::InvalidData, cause))
    }
}

/// All that a worker needs to serve a guest.
pub(crate) struct GuestSetup {
    pub orders: Channel,
    pub turns: Channel,
    pub libraries: GuestLibraries,
    /// How long it polls after work, and while the device is busy.
    pub spin: [Duration; 2],
}

/// A backend that can serve a guest.
pub(crate) trait GuestHost: Sync {
    /// Returns when the server has gone, or after a last report.
    fn serve(&self, setup: GuestSetup) -> io::Result<()>;
}
