//! Streams, and waiting for them.

pub mod capture;
pub mod events;
pub mod graphs;

use std::cell::{Cell, RefCell};
use std::sync::{Arc, OnceLock};

use remgpu_cuda_calls::wire::{Argument, Awaited, Call, Record};

use crate::device::{Device, Progress, call, int, out_of_order};
use crate::status::{Result, Status, ensure};
use crate::{objects, process};

const NON_BLOCKING: u32 = 1;

thread_local! {
    /// Set during a call of a program that was built with a default stream for each thread.
    pub static HAS_OWN_DEFAULT: Cell<bool> = const { Cell::new(false) };
    static OWN_DEFAULTS: RefCell<Vec<OwnDefault>> = const { RefCell::new(Vec::new()) };
}

/// A stream as a program names it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct StreamHandle(pub u64);

#[derive(Clone, Copy, PartialEq)]
pub struct Stream {
    pub device: &'static Device,
    /// 0 for the default stream.
    pub number: u64,
    pub flags: u32,
    pub priority: i32,
}

/// A thread's default stream on one device, which ends with the thread.
struct OwnDefault(Stream);

impl Drop for OwnDefault {
    fn drop(&mut self) {
        if !process::has_inherited_contexts() {
            let _ = self.0.destroy();
        }
    }
}

impl StreamHandle {
    pub const DEFAULT: Self = Self(0);
    const LEGACY: u64 = 1;
    const PER_THREAD: u64 = 2;

    /// A default stream is the current device's.
    pub fn resolve(self) -> Result<Stream> {
        self.resolve_on(process::current)
    }

    pub fn resolve_on(self, device: impl FnOnce() -> Result<&'static Device>) -> Result<Stream> {
        match self.0 {
            0 if HAS_OWN_DEFAULT.get() => own_default(device()?),
            0 | Self::LEGACY => Ok(Stream::default_of(device()?)),
            Self::PER_THREAD => own_default(device()?),
            handle => objects::get(handle).map(|stream: Arc<Stream>| *stream),
        }
    }
}

fn own_default(device: &'static Device) -> Result<Stream> {
    OWN_DEFAULTS.with_borrow_mut(|streams| {
        if let Some(OwnDefault(known)) = streams.iter().find(|known| known.0.device == device) {
            return Ok(*known);
        }
        let stream = Stream::create(device, 0, 0)?;
        streams.push(OwnDefault(stream));
        Ok(stream)
    })
}

impl Stream {
    pub fn default_of(device: &'static Device) -> Self {
        Self { device, number: 0, flags: 0, priority: 0 }
    }

    /// One that the program does not know, and that waits for no other.
    pub fn private(device: &'static Device) -> Result<Self> {
        #[derive(Default)]
        struct Private(OnceLock<Result<Stream>>);
        let create = || out_of_order(|| Self::create(device, NON_BLOCKING, 0));
        *device.state::<Private>().0.get_or_init(create)
    }

    pub fn create(device: &'static Device, flags: u32, priority: i32) -> Result<Self> {
        ensure(flags <= NON_BLOCKING, Status::INVALID_VALUE)?;
        let [least, most] = device.attributes.priorities;
        let priority = priority.min(least).max(most);
        let number = objects::new_number();
        let arguments = [Argument::New(number), Argument::Value(flags.into()), int(priority)];
        device.send(call("cuStreamCreateWithPriority", arguments))?;
        Ok(Self { device, number, flags, priority })
    }

    pub fn destroy(self) -> Result {
        let destroy = self.work("cuStreamDestroy_v2", [self.argument()]);
        let was_idle = self.device.line.progress(|known| known.is_idle(self.number));
        let records = [Record::Call(destroy), Record::Forget(self.number)];
        let moment = self.device.line.push_counted(&records)?;
        self.device.line.progress(|known| match was_idle {
            true => known.finish(Some(self.number), moment),
            false => known.orphan(self.number),
        });
        Ok(())
    }

    pub fn argument(self) -> Argument {
        Argument::Object(self.number)
    }

    /// A call that starts work in it.
    pub fn work(self, function: &str, arguments: impl Into<Vec<Argument>>) -> Call<'_> {
        Call { stream: Some(self.number), ..call(function, arguments) }
    }

    pub fn synchronize(self) -> Result {
        capture::forbid(self)?;
        let line = self.device.line;
        let look = |known: &mut Progress| {
            (known.is_idle(self.number), known.has_only_uploads(self.number))
        };
        match line.progress(look) {
            (true, _) => line.check(),
            // The uploads have taken their data already. All that the program could notice is later
            // work that overtook them, so it is enough that the worker waits. Moving a model to the
            // device is hundreds of these.
            (false, true) => {
                let wait = Record::Call(call("cuStreamSynchronize", [self.argument()]));
                let before = line.progress(|known| known.now());
                line.push(&[wait])?;
                line.note_finished(Some(self.number), before);
                Ok(())
            }
            (false, false) => line.wait(Awaited::Stream(self.number)),
        }
    }

    /// Unlike `synchronize`, this leaves the stream idle for calls outside the line too.
    pub fn drain(self) -> Result {
        capture::forbid(self)?;
        self.device.line.wait(Awaited::Stream(self.number))
    }

    pub fn query(self) -> Result {
        capture::forbid(self)?;
        let line = self.device.line;
        let (is_idle, moment) = line.progress(|known| (known.is_idle(self.number), known.now()));
        if is_idle {
            return line.check();
        }
        ensure(!line.is_holding(), Status::NOT_READY)?;
        self.device.ask_driver(call("cuStreamQuery", [self.argument()]))?;
        line.note_finished(Some(self.number), moment);
        Ok(())
    }

    /// The callback is told how the work before it has ended.
    pub fn add_callback(self, callback: impl FnOnce(Result) + Send + 'static) -> Result {
        capture::forbid_because(self, "a host callback")?;
        let line = self.device.line;
        line.in_turn(self.number, move || {
            let outcome = line.wait(Awaited::Stream(self.number));
            callback(outcome);
            outcome
        })
    }
}

pub fn synchronize_device(device: &'static Device) -> Result {
    capture::forbid_any(device)?;
    device.line.wait(Awaited::Device)
}
