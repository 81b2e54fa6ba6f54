//! Which idle context leaves a device that lacks memory, and in which order parked ones return.

use std::cmp::Reverse;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use remgpu_engine::{Device, DeviceKind, Location, Parker};
use remgpu_proto::v1::{ErrorReason, Failure};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::{Context, Registry};
use crate::config::{Config, ParkingConfig};
use crate::fault::{Result, internal, off_thread};
use crate::tenant::MEMORY_FREED;

/// Contexts become idle, and other processes free memory, without telling anybody.
const LOOK_AGAIN: Duration = Duration::from_millis(200);
/// A try calls the driver, and a neighbour may free a buffer every few microseconds.
const BETWEEN_TRIES: Duration = Duration::from_millis(10);

pub(super) struct Parking {
    config: ParkingConfig,
    /// By the index of a card's first device: held by the context whose turn it is to return.
    lines: Vec<tokio::sync::Mutex<()>>,
}

/// Makes room on one card.
struct Evictor {
    registry: Weak<Registry>,
    hardware: u32,
    idle: Duration,
    /// Held while a context is being parked.
    at_work: Mutex<()>,
}

impl Registry {
    /// Does nothing unless the operator has turned it on.
    pub fn start_parking(self: &Arc<Self>, config: &Config) {
        if !config.parking.enabled {
            return;
        }
        let lines = self.devices.iter().map(|_| Default::default()).collect();
        let _ = self.parking.set(Parking { config: config.parking.clone(), lines });
        // A CPU's memory is the host's, so parking there helps only against a cap.
        let is_capped = config.max_device_memory.is_some();
        for device in self.devices.iter() {
            if is_capped || device.engine.description().kind != DeviceKind::Cpu {
                device.engine.set_parker(Box::new(Evictor {
                    registry: Arc::downgrade(self),
                    hardware: device.description.hardware(),
                    idle: config.parking.idle,
                    at_work: Mutex::default(),
                }));
            }
        }
    }
}

impl Evictor {
    /// Those that the host has room for, longest idle first, each with what it would free.
    fn candidates(&self) -> Vec<(Arc<Context>, u64)> {
        let mut all = self.registry.upgrade().map(|registry| registry.all()).unwrap_or_default();
        all.retain(|context| context.device.description.hardware() == self.hardware);
        all.sort_by_cached_key(|context| Reverse(context.activity.unused_for()));
        let mut host_bytes = all.first().map_or(0, |any| room_on_host(&any.device.engine));
        let fitting = |context: Arc<Context>| {
            let bytes = context.parkable_bytes(self.idle)?;
            host_bytes = host_bytes.checked_sub(bytes)?;
            Some((context, bytes))
        };
        all.into_iter().filter_map(fitting).collect()
    }
}

/// With what the caches of the device's host buffers would give up. May block.
fn room_on_host(device: &Device) -> u64 {
    let free = device.memory(Location::Host).ok().and_then(|(free, _)| free).unwrap_or(0);
    let held = [Location::Pinned, Location::Host].map(|location| device.counters(location, None));
    free + held.iter().map(|held| held.alloc_bytes - held.lock_bytes).sum::<u64>()
}

impl Parker for Evictor {
    fn parkable_bytes(&self) -> u64 {
        self.candidates().iter().map(|(_, bytes)| bytes).sum()
    }

    fn make_room(&self, bytes: u64) -> bool {
        let Some(_at_work) = self.at_work.try_lock() else {
            // What another thread is freeing may be enough for both.
            drop(self.at_work.lock());
            return true;
        };
        let candidates = self.candidates();
        candidates.iter().map(|(_, bytes)| bytes).sum::<u64>() >= bytes
            && candidates.iter().any(|(context, _)| context.park(self.idle))
    }
}

/// Brings a parked context back when its turn has come and there is room.
pub(super) async fn bring_back(context: &Arc<Context>) -> Result<()> {
    let registry = context.registry()?;
    let parking = registry.parking.get().ok_or_else(|| internal("a context was parked unasked"))?;
    let deadline = Instant::now() + parking.config.wait;
    let gave_up = || {
        let (wait, why) = (parking.config.wait, context.waiting_for());
        let message = format!(
            "the context is parked, and has waited {wait:?} for {why}; its data is safe, so try again"
        );
        Failure::new(ErrorReason::OutOfMemory, message).with("parked", true)
    };
    let line = &parking.lines[context.device.description.hardware() as usize];
    context.set_waiting_for("its turn, after other parked contexts".into());
    let _turn = timeout_at(deadline, line.lock()).await.map_err(|_| gave_up())?;
    context.set_waiting_for(String::new());
    loop {
        // Made before the attempt, so that it hears of what is freed meanwhile.
        let freed = MEMORY_FREED.notified();
        let returning = context.clone();
        if off_thread(move || returning.unpark()).await? {
            return Ok(());
        }
        let bytes = bytesize::ByteSize(context.account.counters(Location::Device).parked_bytes);
        context.set_waiting_for(format!("{bytes} of device memory, which others are using"));
        if Instant::now() >= deadline {
            return Err(gave_up());
        }
        sleep(BETWEEN_TRIES).await;
        let _ = timeout(LOOK_AGAIN, freed).await;
    }
}
