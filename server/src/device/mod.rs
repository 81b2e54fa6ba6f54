//! The devices served.

mod health;
mod select;

use std::io;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use remgpu_engine::Location;
use remgpu_engine::guest::GuestLibraries;
use remgpu_proto::v1::{self, ErrorReason, Failure};
use tokio::sync::Notify;

use crate::describe;
use crate::fault::Result;
use crate::schedule::{Arbiter, Lanes};

/// How many queues a device serves at once. Others take turns with them.
const LANES: usize = 8;

/// All of a server's devices, by index.
#[derive(Clone)]
pub struct Devices(Arc<[Arc<ServedDevice>]>);

impl Deref for Devices {
    type Target = [Arc<ServedDevice>];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// What devices share that are one card under two backends, or the host's processors.
pub struct Hardware {
    pub arbiter: Arc<Arbiter>,
    pub is_draining: AtomicBool,
}

/// A device, and the threads that run its work.
pub struct ServedDevice {
    pub engine: remgpu_engine::Device,
    pub lanes: Arc<Lanes>,
    pub hardware: Arc<Hardware>,
    /// Without what changes.
    pub description: v1::Device,
    /// Why contexts on it cannot be isolated, if so.
    pub isolation: Result<()>,
    /// The most that it has been seen to have for clients.
    pub capacity_bytes: AtomicU64,
    /// Notified after its driver has reported an error.
    pub probe_request: Arc<Notify>,
    /// Why it no longer works.
    pub lost: OnceLock<String>,
}

impl ServedDevice {
    pub fn is_same_hardware(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.hardware, &other.hardware)
    }

    pub fn check_not_draining(&self) -> Result<()> {
        let index = self.description.index();
        match self.hardware.is_draining.load(Ordering::SeqCst) || self.lost.get().is_some() {
            true => Err(Failure::new(
                ErrorReason::DeviceDraining,
                format!("device {index} is being drained"),
            )
            .with("device", index)),
            false => Ok(()),
        }
    }

    /// What is free and what clients hold: the total, less what the server and other processes
    /// take. May block.
    pub fn measure_capacity(&self) -> u64 {
        let free = self.engine.memory(Location::Device).ok().and_then(|(free, _)| free);
        let held = self.engine.counters(Location::Device, None);
        let total = self.description.total_memory_bytes;
        let resident = held.alloc_bytes + held.worker_bytes - held.parked_bytes;
        let now = free.map_or(total, |free| total.min(free + resident));
        self.capacity_bytes.fetch_max(now, Ordering::Relaxed).max(now)
    }
}

pub fn serve(
    found: Vec<remgpu_engine::Device>,
    check_isolation: impl Fn(&remgpu_engine::Device) -> Result<()>,
    guest_libraries: &GuestLibraries,
    require_gpu: bool,
) -> io::Result<Devices> {
    let mut devices = Vec::<Arc<ServedDevice>>::new();
    for engine in found {
        let index = u32::try_from(devices.len()).map_err(io::Error::other)?;
        let (first, hardware) =
            match devices.iter().find(|other| other.engine.is_same_hardware(&engine)) {
                Some(twin) => (twin.description.index(), twin.hardware.clone()),
                None => (
                    index,
                    Arc::new(Hardware {
                        arbiter: Arbiter::start(engine.clock())?,
                        is_draining: false.into(),
                    }),
                ),
            };
        let isolation = check_isolation(&engine);
        let mut description =
            describe::device::fixed(index, first, engine.description(), isolation.is_ok());
        if isolation.is_ok() && engine.serves_guests() {
            description.capabilities.extend(describe::device::guest_capabilities(guest_libraries));
        }
        if let Ok((_, served)) = engine.memory(Location::Device) {
            description.total_memory_bytes = description.total_memory_bytes.min(served);
        }
        let name = &description.name;
        let toolkit = &description.toolkit;
        match Lanes::start(&engine, LANES) {
            Ok(lanes) => {
                tracing::info!(index, name, toolkit, "serving a device");
                devices.push(Arc::new(ServedDevice {
                    engine,
                    lanes,
                    hardware,
                    description,
                    isolation,
                    capacity_bytes: 0.into(),
                    probe_request: Arc::default(),
                    lost: OnceLock::new(),
                }));
            }
            Err(error) => tracing::warn!(name, %error, "a device is not served"),
        }
    }
    if !devices.iter().any(|device| device.description.r#type() == v1::DeviceType::Gpu) {
        if require_gpu || devices.is_empty() {
            for device in devices.iter() {
                device.lanes.stop();
            }
            let wanted = if require_gpu {
                "a GPU is required, but there is none"
            } else {
                "there is no device"
            };
            return Err(io::Error::other(format!("{wanted} to serve")));
        }
        tracing::warn!("no GPU is served: contexts will run on the CPU");
    }
    Ok(Devices(devices.into()))
}
