//! The server's end of a worker's ports.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak, mpsc};
use std::thread;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::messages::{Call, Outcome, STREAMS};
use super::process::Process;
use super::watchdog::{TimeLimit, Watchdog};
use crate::backend::STAGING_BYTES;
use crate::channel::Channel;
use crate::error::Result;
use crate::lender::Lender;
use crate::shared_memory::SharedMemory;

/// Another tenant's allocation may be waiting for a trim, and must not wait on a stuck worker.
const TRIM_WAIT: Duration = Duration::from_secs(2);

/// How often a chore looks whether its parked worker is back.
const PARKED_POLL: Duration = Duration::from_millis(100);

/// A call that nobody has to wait for, and whom to tell when it is done.
type Chore = (Call, Option<mpsc::Sender<()>>);

pub(super) struct Link {
    pub process: Arc<Process>,
    pub watchdog: Arc<Watchdog>,
    slots: SharedMemory,
    /// With their numbers.
    ports: Lender<(usize, Channel)>,
    chores: mpsc::Sender<Chore>,
    is_paused: AtomicBool,
}

impl Link {
    pub fn new(
        process: Arc<Process>,
        control: Channel,
        ports: Vec<Channel>,
        slots: SharedMemory,
    ) -> io::Result<Arc<Self>> {
        let (chores, to_do) = mpsc::channel();
        let link = Arc::new(Self {
            watchdog: Watchdog::start(&process, control)?,
            process,
            slots,
            ports: ports.into_iter().enumerate().collect(),
            chores,
            is_paused: AtomicBool::new(false),
        });
        let weak = Arc::downgrade(&link);
        thread::Builder::new()
            .name("remgpu-chores".into())
            .spawn(move || do_chores(&weak, &to_do))?;
        Ok(link)
    }

    pub fn call<T: DeserializeOwned>(&self, call: &Call, limit: TimeLimit) -> Result<T> {
        self.with_port(|port| port.call(call, limit))
    }

    /// Makes a call whose data is in the port's slot. It fits one.
    pub fn call_with(&self, call: &Call, data: &[u8]) -> Result<()> {
        self.with_port(|port| {
            self.slots.write(port.slot(), data);
            port.call(call, TimeLimit::Stall)
        })
    }

    /// Makes a call that leaves `bytes` in the port's slot.
    pub fn call_for(&self, call: &Call, bytes: usize) -> Result<Vec<u8>> {
        self.with_port(|port| {
            let slot = port.slot();
            let mut data = Vec::new();
            port.call::<()>(call, TimeLimit::Stall)?;
            self.slots.read(slot, bytes, &mut data);
            Ok(data)
        })
    }

    /// Never blocks. Such calls are made in order.
    pub fn call_later(&self, call: Call) {
        let _ = self.chores.send((call, None));
    }

    /// Keeps chores back from a parked worker, which would seem to have stalled.
    pub fn set_paused(&self, is_paused: bool) {
        self.is_paused.store(is_paused, Ordering::Release);
    }

    fn is_paused(&self) -> bool {
        self.is_paused.load(Ordering::Acquire) && self.process.fate().is_none()
    }

    pub fn trim(&self) {
        let (done, is_done) = mpsc::channel();
        let _ = self.chores.send((Call::Trim, Some(done)));
        let _ = is_done.recv_timeout(TRIM_WAIT);
    }

    fn with_port<T>(&self, work: impl FnOnce(Port<'_>) -> Result<T>) -> Result<T> {
        self.ports.with(|(number, channel)| work(Port { link: self, number: *number, channel }))
    }
}

fn do_chores(link: &Weak<Link>, to_do: &mpsc::Receiver<Chore>) {
    for (call, _done) in to_do {
        while link.upgrade().is_some_and(|link| link.is_paused()) {
            thread::sleep(PARKED_POLL);
        }
        // Only a dead worker fails these, and it has nothing left to free.
        let _ = link.upgrade().map(|link| link.call::<()>(&call, TimeLimit::Stall));
    }
}

struct Port<'a> {
    link: &'a Link,
    number: usize,
    channel: &'a mut Channel,
}

impl Port<'_> {
    fn slot(&self) -> usize {
        self.number * STAGING_BYTES
    }

    fn call<T: DeserializeOwned>(self, call: &Call, limit: TimeLimit) -> Result<T> {
        let Link { process, watchdog, .. } = self.link;
        process.fate().map_or(Ok(()), Err)?;
        watchdog.expect(STREAMS + self.number, limit);
        let usual_spin = self.channel.spin;
        self.channel.spin = call.spin(usual_spin);
        let outcome = self.channel.send(call).and_then(|()| self.channel.receive::<Outcome<T>>());
        self.channel.spin = usual_spin;
        watchdog.rest(STREAMS + self.number);
        outcome.map_err(|cause| process.broken(&cause))?.map_err(|fault| process.judge(fault))
    }
}
