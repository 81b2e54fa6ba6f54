//! A device with a context: its line to the worker, what that has said before, and its libraries.

mod attributes;
mod held;
mod libraries;
mod line;
mod memo;
mod progress;

use std::env;
use std::sync::Arc;
use std::time::Duration;

use remgpu_client::proto::v1;
use remgpu_client::{Client, ErrorReason, raw};
use remgpu_cuda_calls::wire::{self, Argument, Call, Outcome, Record};
use remgpu_cuda_calls::{Library, VARIABLES};

use crate::stats;
use crate::status::{Result, Status};
pub use attributes::{Attributes, Layout};
pub use held::out_of_order;
use libraries::Libraries;
pub use libraries::own_versions;
pub use line::{HostRows, Line};
pub use memo::{Key, Keyer, Memo};
pub use progress::{Moment, Progress};

/// How long a call outside a context's stream keeps trying. The stream has its lease, which is as long.
pub const PATIENCE: Duration = Duration::from_secs(20);
/// Each device's memory gets a range of addresses from here on. Linux maps nothing there unasked.
const FIRST_ADDRESS: u64 = 0x2000_0000_0000;
const ADDRESS_BYTES: u64 = 1 << 40;
const MOST_DEVICES: u64 = 32;

/// Whether an address can only be a device's.
pub fn is_device_range(address: u64) -> bool {
    (FIRST_ADDRESS..FIRST_ADDRESS + MOST_DEVICES * ADDRESS_BYTES).contains(&address)
}

/// It is never freed, so that handles can refer to it whatever the program's threads are doing.
pub struct Device {
    pub ordinal: i32,
    /// The device's memory, or the tenant's quota if that is less.
    pub total_bytes: u64,
    pub attributes: Attributes,
    pub line: &'static Line,
    pub memo: Memo,
    /// `CUDA_LAUNCH_BLOCKING`.
    pub waits_for_launches: bool,
    libraries: Libraries,
    states: parking_lot::RwLock<Vec<&'static (dyn std::any::Any + Send + Sync)>>,
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// A call that starts no work on the device.
pub fn call(function: &str, arguments: impl Into<Vec<Argument>>) -> Call<'_> {
    Call { function, arguments: arguments.into(), stream: None, is_answered: false }
}

pub fn answered(call: Call<'_>) -> Record<'_> {
    Record::Call(Call { is_answered: true, ..call })
}

pub fn int(value: i32) -> Argument {
    Argument::Value(value.cast_unsigned().into())
}

pub fn output(bytes: usize) -> Argument {
    Argument::Output(vec![0; bytes])
}

pub fn input(bytes: &[u8]) -> Argument {
    Argument::Input(bytes.into(), Vec::new())
}

impl Device {
    pub fn open(
        client: &Client,
        request: v1::OpenContextRequest,
        ordinal: usize,
        total_bytes: u64,
    ) -> Result<&'static Self> {
        let given = |&name: &&str| Some((name.to_owned(), env::var(name).ok()?));
        let worker_environment = VARIABLES.iter().filter_map(given).collect();
        let request = v1::OpenContextRequest { isolated: true, worker_environment, ..request };
        let mut installation = Keyer::new("installation");
        installation.text(&format!("{:?}", request.worker_environment));
        let context = stats::round_trip(raw::Context::open(client, request)).map_err(refusal)?;
        let start = v1::StartCudaRequest { encoding: wire::ENCODING, ..Default::default() };
        let started = stats::round_trip(context.call(start)).map_err(refusal)?;

        let line = Line::start(context)?;
        let first = FIRST_ADDRESS + ordinal as u64 % MOST_DEVICES * ADDRESS_BYTES;
        let attributes =
            Attributes::fetch(line, Record::PlaceMemory { first, bytes: ADDRESS_BYTES })?;
        let description = line.context.device();
        installation.text(&description.name).text(&description.toolkit).text(&started.fingerprint);
        attributes.identify(&mut installation);
        Ok(Box::leak(Box::new(Self {
            ordinal: i32::try_from(ordinal).unwrap_or(0),
            total_bytes,
            attributes,
            line,
            memo: Memo::open(installation.finish()),
            waits_for_launches: env::var("CUDA_LAUNCH_BLOCKING").is_ok_and(|value| value == "1"),
            libraries: Libraries::new(started.libraries),
            states: Default::default(),
        })))
    }

    /// What another module keeps for each device. It starts afresh with a new context.
    pub fn state<T: Default + Send + Sync + 'static>(&self) -> &'static T {
        let find = |states: &[&'static (dyn std::any::Any + Send + Sync)]| {
            states.iter().find_map(|&state| state.downcast_ref::<T>())
        };
        if let Some(state) = find(&self.states.read()) {
            return state;
        }
        let mut states = self.states.write();
        find(&states).unwrap_or_else(|| {
            let state: &'static T = Box::leak(Box::default());
            states.push(state);
            state
        })
    }

    /// Must come before any call to the library.
    pub fn require(&self, library: Library) -> Result {
        self.libraries.require(library, self.line)
    }

    /// Sends a call without waiting.
    pub fn send(&self, call: Call<'_>) -> Result {
        self.line.push(&[Record::Call(call)])
    }

    /// Makes a call, and waits for its outcome.
    pub fn ask(&self, call: Call<'_>) -> Result<Outcome> {
        self.line.ask(&[answered(call)])?.pop().ok_or(Status::UNKNOWN)
    }

    /// As `ask`, for a driver's function that must succeed.
    pub fn ask_driver(&self, call: Call<'_>) -> Result<Outcome> {
        let outcome = self.ask(call)?;
        Status::check(outcome.status).map(|()| outcome)
    }

    /// As `ask`, for a call whose outcome follows from the key. It is made only if that is unknown.
    pub fn recall(&self, key: Key, call: Call<'_>) -> Result<Arc<Outcome>> {
        if let Some(known) = self.memo.get(key) {
            return Ok(known);
        }
        let library = Library::of_function(call.function);
        Ok(self.memo.put(key, library, self.ask(call)?))
    }

    /// Makes a call whose status follows from the key, and waits unless that is known to be success.
    /// A refused call is made each time, as a library may print why.
    pub fn send_checked(&self, key: Key, call: Call<'_>) -> Result<i32> {
        if self.memo.has_succeeded(key) {
            return self.send(call).map(|()| 0);
        }
        let status = self.ask(call)?.status;
        self.memo.note_status(key, status);
        Ok(status)
    }

    /// Has a function end an object. A device that has failed has nothing left to end.
    pub fn destroy(&self, function: &str, object: u64) {
        let destroy = Record::Call(call(function, [Argument::Object(object)]));
        let _ = self.line.push(&[destroy, Record::Forget(object)]);
    }
}

fn refusal(error: remgpu_client::Error) -> Status {
    let is_memory = matches!(&error, remgpu_client::Error::Rejected(refusal)
        if refusal.reason() == ErrorReason::QuotaExceeded && refusal.detail("quota") == Some("device_memory"));
    let status = Status::from(error);
    if is_memory { Status::OUT_OF_MEMORY } else { status }
}
