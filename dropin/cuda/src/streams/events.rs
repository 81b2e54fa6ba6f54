//! Events. One is known to be complete once a wait has covered the place where it was recorded.

use std::sync::Arc;

use parking_lot::Mutex;
use remgpu_cuda_calls::wire::{Argument, Awaited, Record};

use super::Stream;
use super::capture::{self, Capture};
use crate::device::{Device, Moment, call, output};
use crate::host::low_half;
use crate::objects;
use crate::status::{Result, Status, ensure};

const INTERPROCESS: u32 = 4;
/// In a capture: the graph itself records the event, or waits for it.
const EXTERNAL: u32 = 1;

#[derive(Clone)]
enum Recording {
    Never,
    InStream {
        stream: u64,
        moment: Moment,
    },
    Captured(Arc<Capture>),
    /// Any launch of a graph may record it, so only the worker can tell.
    ByGraph,
}

/// The worker's event is destroyed with the last reference, which a thread that waits holds.
pub struct Event {
    device: &'static Device,
    pub number: u64,
    recording: Mutex<Recording>,
}

impl Event {
    pub fn create(device: &'static Device, flags: u32) -> Result<Self> {
        ensure(flags < 2 * INTERPROCESS, Status::INVALID_VALUE)?;
        if flags & INTERPROCESS != 0 {
            return Err(
                Status::NOT_SUPPORTED.because("an event cannot be shared with another process")
            );
        }
        let number = objects::new_number();
        device
            .send(call("cuEventCreate", [Argument::New(number), Argument::Value(flags.into())]))?;
        Ok(Self { device, number, recording: Mutex::new(Recording::Never) })
    }

    pub fn record(&self, stream: Stream, flags: u32) -> Result {
        ensure(stream.device == self.device, Status::INVALID_HANDLE)?;
        let capture = capture::of(stream);
        ensure(flags <= EXTERNAL, Status::INVALID_VALUE)?;
        ensure(flags == 0 || capture.is_some(), Status::ILLEGAL_STATE)?;
        let arguments = [self.argument(), stream.argument(), Argument::Value(flags.into())];
        let mut recording = self.recording.lock();
        let record = Record::Call(stream.work("cuEventRecordWithFlags", arguments));
        let moment = self.device.line.push_counted(&[record])?;
        *recording = match capture {
            _ if flags == EXTERNAL || matches!(*recording, Recording::ByGraph) => {
                Recording::ByGraph
            }
            Some(capture) => Recording::Captured(capture),
            None => Recording::InStream { stream: stream.number, moment },
        };
        Ok(())
    }

    pub fn query(&self) -> Result {
        self.finish_by(|| {
            ensure(!self.device.line.is_holding(), Status::NOT_READY)?;
            self.device.ask_driver(call("cuEventQuery", [self.argument()])).map(drop)
        })
    }

    pub fn synchronize(&self) -> Result {
        self.finish_by(|| self.device.line.wait(Awaited::Event(self.number)))
    }

    /// Makes a stream's later work wait for it.
    pub fn precede(&self, stream: Stream, flags: u32) -> Result {
        ensure(flags <= EXTERNAL, Status::INVALID_VALUE)?;
        if stream.device != self.device {
            // Two workers know nothing of each other's events.
            capture::forbid_because(stream, "a wait for another device")?;
            return self.synchronize();
        }
        let recording = self.recording.lock().clone();
        if let Recording::Captured(capture) = recording {
            ensure(capture::is_under_way(self.device, &capture), Status::INVALID_VALUE)?;
            ensure(stream.number != 0, Status::CAPTURE_UNSUPPORTED)?;
            capture::join(stream, capture);
        }
        let arguments = [stream.argument(), self.argument(), Argument::Value(flags.into())];
        self.device.send(stream.work("cuStreamWaitEvent", arguments))
    }

    pub fn milliseconds_until(&self, end: &Self) -> Result<f32> {
        ensure(self.device == end.device, Status::INVALID_HANDLE)?;
        let arguments = [output(4), self.argument(), end.argument()];
        let outcome = self.device.ask_driver(call("cuEventElapsedTime", arguments))?;
        Ok(f32::from_bits(low_half(outcome.number(0))))
    }

    fn argument(&self) -> Argument {
        Argument::Object(self.number)
    }

    /// `ask` succeeds only if the event is complete.
    fn finish_by(&self, ask: impl FnOnce() -> Result) -> Result {
        let line = self.device.line;
        let recording = self.recording.lock().clone();
        match recording {
            Recording::Never => line.check(),
            Recording::InStream { stream, moment } => {
                if line.progress(|known| known.has_finished(stream, moment)) {
                    return line.check();
                }
                ask()?;
                line.note_finished(Some(stream), moment);
                Ok(())
            }
            Recording::Captured(capture) if capture::is_under_way(self.device, &capture) => {
                capture.spoil();
                Err(Status::CAPTURED_EVENT)
            }
            Recording::Captured(_) | Recording::ByGraph => ask(),
        }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        self.device.destroy("cuEventDestroy_v2", self.number);
    }
}
