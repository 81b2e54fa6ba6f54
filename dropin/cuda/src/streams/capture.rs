//! Which streams are being captured into graphs. PyTorch asks at every allocation, so it is known here.
//!
//! The worker always captures in CUDA's relaxed mode, since its own threads make calls that the
//! stricter ones forbid. What would wait for captured work is refused here, and spoils the capture.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use remgpu_cuda_calls::wire::Argument;

use super::Stream;
use super::graphs::Graph;
use crate::device::{Device, call, int};
use crate::objects;
use crate::status::{Result, Status, ensure};

const RELAXED: i32 = 2;

pub struct Capture {
    pub id: u64,
    /// The stream that began it.
    origin: u64,
    is_spoilt: AtomicBool,
}

/// By stream.
#[derive(Default)]
struct Captures(Mutex<HashMap<u64, Arc<Capture>>>);

impl Capture {
    /// As `cudaStreamCaptureStatus` has it.
    pub fn status(&self) -> i32 {
        1 + i32::from(self.is_spoilt.load(Ordering::Relaxed))
    }

    pub fn spoil(&self) {
        self.is_spoilt.store(true, Ordering::Relaxed);
    }
}

fn all(device: &Device) -> &'static Mutex<HashMap<u64, Arc<Capture>>> {
    &device.state::<Captures>().0
}

pub fn of(stream: Stream) -> Option<Arc<Capture>> {
    all(stream.device).lock().get(&stream.number).cloned()
}

pub fn is_under_way(device: &Device, capture: &Capture) -> bool {
    all(device).lock().get(&capture.origin).is_some_and(|current| current.id == capture.id)
}

/// For a stream that has waited for a captured event.
pub fn join(stream: Stream, capture: Arc<Capture>) {
    all(stream.device).lock().entry(stream.number).or_insert(capture);
}

pub fn forbid(stream: Stream) -> Result {
    let Some(capture) = of(stream) else { return Ok(()) };
    capture.spoil();
    Err(Status::CAPTURE_UNSUPPORTED)
}

/// For what CUDA could capture, but a graph on another machine cannot do.
pub fn forbid_because(stream: Stream, what: &str) -> Result {
    forbid(stream)
        .map_err(|status| status.because(format_args!("{what} cannot be captured in a graph")))
}

pub fn forbid_any(device: &Device) -> Result {
    let captures = all(device).lock();
    for capture in captures.values() {
        capture.spoil();
    }
    ensure(captures.is_empty(), Status::CAPTURE_UNSUPPORTED)
}

pub fn begin(stream: Stream) -> Result {
    ensure(stream.number != 0, Status::CAPTURE_UNSUPPORTED)?;
    ensure(of(stream).is_none(), Status::ILLEGAL_STATE)?;
    stream
        .device
        .send(stream.work("cuStreamBeginCapture_v2", [stream.argument(), int(RELAXED)]))?;
    let capture =
        Capture { id: objects::new_number(), origin: stream.number, is_spoilt: false.into() };
    join(stream, Arc::new(capture));
    Ok(())
}

pub fn end(stream: Stream) -> Result<Graph> {
    const UNMATCHED: Status = Status(903);
    let capture = of(stream).ok_or(Status::ILLEGAL_STATE)?;
    ensure(capture.origin == stream.number, UNMATCHED)?;
    let number = objects::new_number();
    let ended = stream
        .device
        .ask_driver(call("cuStreamEndCapture", [stream.argument(), Argument::New(number)]));
    all(stream.device).lock().retain(|_, other| other.id != capture.id);
    let graph = ended.map(|_| Graph { device: stream.device, number })?;
    ensure(capture.status() == 1, Status::CAPTURE_INVALIDATED).map(|()| graph)
}
