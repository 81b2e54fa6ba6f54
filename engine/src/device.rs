//! A device as the server sees it: its description, its three kinds of memory, and its lanes.

use std::sync::Arc;

use crate::backend::{Backend, Clock, FreeMemory, Memory};
use crate::contained::Contained;
use crate::cpu::HostMemory;
use crate::description::Description;
use crate::error::{Reason, Result};
use crate::lane::Lane;
use crate::memory::{Account, Budget, Counters, Heap, Location, Owner, Parker, PhysicalMemory};
use crate::telemetry::Telemetry;

/// One GPU or the host's processors, as one backend sees it.
pub struct Device {
    pub(crate) backend: Arc<dyn Backend>,
    /// By [`Location`].
    heaps: [Arc<Heap>; 3],
    pub(crate) host_budget: Arc<Budget>,
}

impl Device {
    pub(crate) fn new(
        backend: Arc<dyn Backend>,
        physical: Arc<PhysicalMemory>,
        budget: &Arc<Budget>,
        host: &Arc<PhysicalMemory>,
    ) -> Self {
        let on_host = |pinner| Arc::new(HostMemory::new(budget.clone(), pinner)) as Arc<dyn Memory>;
        let heaps = [
            Heap::new(Location::Device, backend.memory(), physical),
            Heap::new(Location::Pinned, on_host(backend.pinner()), host.clone()),
            Heap::new(Location::Host, on_host(None), host.clone()),
        ];
        Self { backend, heaps, host_budget: budget.clone() }
    }

    /// The same device through a worker. Host buffers stay in the server's process.
    pub(crate) fn through(&self, backend: Arc<dyn Backend>) -> Self {
        let mut heaps = self.heaps.clone();
        heaps[Location::Device as usize] = self.heap(Location::Device).through(backend.memory());
        Self { backend, heaps, host_budget: self.host_budget.clone() }
    }

    /// What does not change about the device.
    pub fn description(&self) -> &Description {
        self.backend.description()
    }

    /// Whether its workers make the calls of unmodified CUDA programs.
    pub fn serves_guests(&self) -> bool {
        self.backend.guest_host().is_some()
    }

    /// Whether both are one piece of hardware, with one memory.
    pub fn is_same_hardware(&self, other: &Self) -> bool {
        Arc::ptr_eq(self.physical(), other.physical())
    }

    /// Free and total bytes, within any cap. Asks the driver, so it may block.
    pub fn memory(&self, location: Location) -> Result<(FreeMemory, u64)> {
        self.heap(location).served_memory()
    }

    /// Serves no more than this of its hardware's memory. The first cap stands.
    pub fn cap_memory(&self, bytes: u64) {
        let _ = self.physical().cap.set(bytes);
    }

    /// Who is asked when its hardware lacks memory, before any is allocated. The first stands.
    pub fn set_parker(&self, parker: Box<dyn Parker>) {
        let _ = self.physical().parker.set(parker);
    }

    /// `None` unless contexts on it can be parked.
    pub fn parker(&self) -> Option<&dyn Parker> {
        self.heap(Location::Device).parker()
    }

    /// Device memory that is reserved, but that the driver still shows as free.
    pub fn promised_bytes(&self) -> u64 {
        self.heap(Location::Device).promised()
    }

    /// Fails if the device can no longer store and return a few bytes. Running out of anything is no
    /// failure. Blocks.
    pub fn probe(&self) -> Result<()> {
        match self.heap(Location::Device).memory().probe() {
            Err(error) if error.reason == Reason::DeviceFailure => Err(error),
            _ => Ok(()),
        }
    }

    /// Gives the driver all that contexts have cached on this hardware, and returns whether there
    /// was any. May block.
    pub fn release_caches(&self) -> bool {
        self.heap(Location::Device).release_caches()
    }

    /// The counters of one owner's accounts, or of all.
    pub fn counters(&self, location: Location, owner: Option<&Arc<Owner>>) -> Counters {
        self.heap(location).counters(owner)
    }

    /// A clock to share its time out by.
    pub fn clock(&self) -> Clock {
        self.backend.clock()
    }

    /// Load, temperature and the like, where NVML knows the card. May block.
    pub fn telemetry(&self) -> Option<Telemetry> {
        Telemetry::read(self.description().uuid?)
    }

    /// Memory for one context of `owner`.
    pub fn account(&self, owner: &Arc<Owner>) -> Account {
        Account::new(&self.heaps, owner)
    }

    /// A new stream with its library handles. Slow, and may stall the card: make these at start-up.
    pub fn lane(&self) -> Result<Lane> {
        let heap = self.heap(Location::Device).clone();
        let stream = Box::new(Contained(self.backend.clone().stream()?));
        Ok(Lane::new(stream, heap, self.description().supports_double))
    }

    pub(crate) fn physical(&self) -> &Arc<PhysicalMemory> {
        self.heap(Location::Device).physical()
    }

    fn heap(&self, location: Location) -> &Arc<Heap> {
        &self.heaps[location as usize]
    }
}
