//! Libraries' handles and descriptors.
//!
//! One is kept here as the calls that have made it what it is. A descriptor belongs to no device, so
//! those go to a worker only with the first call there that uses it. Their hash stands for its
//! content in the keys of remembered answers.

use parking_lot::{Mutex, MutexGuard};
use remgpu_cuda_calls::Library;
use remgpu_cuda_calls::wire::{self, Call, Record};

use crate::device::{Device, Key, Keyer};
use crate::status::Result;
use crate::streams::Stream;

pub struct Object {
    pub number: u64,
    library: Library,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    /// The only device that can use it, if there is one.
    pub home: Option<&'static Device>,
    /// Of a handle. `None` is the default stream.
    pub stream: Option<Stream>,
    pub has_device_scalars: bool,
    pub scalar_bytes: u64,
    pub fingerprint: Key,
    steps: Vec<Step>,
    steps_so_far: u64,
    /// The devices that have it, and the last step that each was sent.
    sent: Vec<(&'static Device, u64)>,
}

/// A call that made or changed an object.
struct Step {
    serial: u64,
    /// A later step with the same function and attribute takes its place.
    slot: Slot,
    key: Key,
    /// Empty if it has been sent to the only device that will ever need it.
    record: Vec<u8>,
}

pub type Slot = (&'static str, u32);

impl Object {
    pub fn new(number: u64, library: Library, home: Option<&'static Device>) -> Self {
        Self {
            number,
            library,
            state: Mutex::new(State { home, scalar_bytes: 4, ..State::default() }),
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Brings a device's copy up to date.
    pub fn send_to(&self, device: &'static Device) -> Result {
        let mut state = self.state();
        let sent = state.sent_to(device);
        if sent < state.steps_so_far {
            device.require(self.library)?;
            let unsent = state.steps.iter().filter(|step| step.serial > sent);
            device
                .line
                .push_encoded(&unsent.flat_map(|step| &step.record).copied().collect::<Vec<_>>())?;
            state.note_sent(device);
        }
        Ok(())
    }

    pub fn destroy(&self, function: &str) {
        for (device, _) in std::mem::take(&mut self.state().sent) {
            device.destroy(function, self.number);
        }
    }
}

impl State {
    /// Adds a change. `unsent` is its call, if some device may still need that.
    pub fn add_step(&mut self, slot: Slot, key: Key, unsent: Option<Call<'_>>) {
        let mut record = Vec::new();
        if let Some(call) = unsent {
            wire::encode(&Record::Call(call), &mut record);
        }
        self.steps_so_far += 1;
        self.steps.retain(|step| step.slot != slot);
        self.steps.push(Step { serial: self.steps_so_far, slot, key, record });
        let mut all = Keyer::new("object");
        for step in &self.steps {
            all.key(step.key);
        }
        self.fingerprint = all.finish();
    }

    /// The device has had every step so far.
    pub fn note_sent(&mut self, device: &'static Device) {
        self.sent.retain(|&(other, _)| other != device);
        self.sent.push((device, self.steps_so_far));
    }

    fn sent_to(&self, device: &Device) -> u64 {
        self.sent.iter().find(|&&(other, _)| other == device).map_or(0, |&(_, serial)| serial)
    }
}
