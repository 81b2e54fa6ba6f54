//! NVML: enough to count the devices and to watch them. Memory is the tenant's own, and the only
//! process is this one.

use std::ffi::{c_char, c_int};

use remgpu_client::proto::v1;

use super::export;
use crate::host::{Out, Pointer, to_usize};
use crate::memory::allocate;
use crate::process::{self, Card};
use crate::status::{Result, Status, ensure};

/// Of `nvmlReturn_t`.
const INSUFFICIENT_SIZE: c_int = 7;

/// A card's index, plus 1.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct CardHandle(u64);

impl CardHandle {
    fn card(self) -> Result<&'static Card> {
        process::get()?.cards.get(to_usize(self.0.wrapping_sub(1))).ok_or(Status::INVALID_VALUE)
    }

    fn find(is_wanted: impl Fn(&Card) -> bool) -> Result<Self> {
        let index = process::get()?.cards.iter().position(is_wanted).ok_or(Status::NOT_FOUND)?;
        Ok(Self(index as u64 + 1))
    }

    fn sensor<T>(self, read: impl FnOnce(v1::Telemetry) -> Option<T>) -> Result<T> {
        self.card()?.describe_now()?.telemetry.and_then(read).ok_or(Status::NOT_SUPPORTED)
    }
}

pub fn status(status: Status) -> c_int {
    match status {
        Status::INVALID_VALUE => 2,
        Status::NOT_SUPPORTED => 3,
        Status::NOT_PERMITTED => 4,
        Status::NOT_FOUND => 6,
        Status::NO_DEVICE => 9,
        Status::UNAVAILABLE => 15,
        _ => 999,
    }
}

#[unsafe(no_mangle)]
extern "C" fn nvmlErrorString(status: c_int) -> *const c_char {
    let text = match status {
        0 => c"no error",
        2 => c"an argument is wrong",
        3 => c"not supported for a remote device",
        4 => c"not permitted",
        6 => c"not found",
        INSUFFICIENT_SIZE => c"too little room for the answer",
        9 => c"no server with a CUDA device was found",
        15 => c"the server is out of reach",
        _ => c"unknown error",
    };
    text.as_ptr()
}

#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the cast saturates")]
fn milliwatts(watts: f64) -> u32 {
    (watts * 1000.0).round() as u32
}

fn store_text(text: &str, place: Pointer, room: u32) -> Result<c_int> {
    if text.len() >= room as usize {
        return Ok(INSUFFICIENT_SIZE);
    }
    place.store_text(text, room.into()).map(|()| 0)
}

/// An entry starts with the process's id and its memory. The later versions then name a MIG instance.
fn processes(card: CardHandle, count: Pointer, entries: Pointer, words: usize) -> Result<c_int> {
    let room: u32 = count.read()?;
    let Some(device) = card.card()?.opened() else { return count.write(0u32).map(|()| 0) };
    count.write(1u32)?;
    if room == 0 {
        return Ok(INSUFFICIENT_SIZE);
    }
    let entry = [std::process::id().into(), allocate::held_bytes(device), u64::MAX];
    entries.store(&entry.map(u64::to_ne_bytes)[..words].concat()).map(|()| 0)
}

export! {
    fn nvmlInit | nvmlInit_v2 | nvmlInitWithFlags() {
        process::get().map(drop)
    }

    fn nvmlShutdown() {
        Ok(())
    }

    fn nvmlSystemGetCudaDriverVersion | nvmlSystemGetCudaDriverVersion_v2(version: Out<i32>) {
        version.set(CardHandle(1).card()?.driver_version()?)
    }

    fn nvmlDeviceGetCount | nvmlDeviceGetCount_v2(count: Out<u32>) {
        count.set(u32::try_from(process::get()?.cards.len()).unwrap_or(0))
    }

    fn nvmlDeviceGetHandleByIndex | nvmlDeviceGetHandleByIndex_v2(index: u32, place: Out<CardHandle>) {
        let handle = CardHandle(u64::from(index) + 1);
        handle.card()?;
        place.set(handle)
    }

    fn nvmlDeviceGetHandleByUUID(uuid: Pointer, place: Out<CardHandle>) {
        let wanted = uuid.text()?.to_string_lossy();
        place.set(CardHandle::find(|card| wanted.strip_prefix("GPU-") == Some(&card.description.uuid))?)
    }

    // A program learns a device's place from CUDA, so that device has a context.
    fn nvmlDeviceGetHandleByPciBusId | nvmlDeviceGetHandleByPciBusId_v2(place_on_bus: Pointer, place: Out<CardHandle>) {
        let wanted = place_on_bus.text()?.to_string_lossy().to_uppercase();
        let is_there = |card: &Card| card.opened().is_some_and(|device| wanted.ends_with(&device.attributes.pci_bus_id()));
        place.set(CardHandle::find(is_there)?)
    }

    fn nvmlDeviceGetIndex(card: CardHandle, index: Out<u32>) {
        card.card()?;
        index.set(u32::try_from(card.0 - 1).unwrap_or(0))
    }

    fn nvmlDeviceGetName(card: CardHandle, name: Pointer, room: u32) {
        store_text(&card.card()?.description.name, name, room)
    }

    fn nvmlDeviceGetUUID(card: CardHandle, uuid: Pointer, room: u32) {
        store_text(&format!("GPU-{}", card.card()?.description.uuid), uuid, room)
    }

    fn nvmlDeviceGetCudaComputeCapability(card: CardHandle, major: Out<i32>, minor: Out<i32>) {
        let parts = card.card()?.description.compute_capability.split_once('.').ok_or(Status::UNKNOWN)?;
        major.set(parts.0.parse().map_err(|_| Status::UNKNOWN)?)?;
        minor.set(parts.1.parse().map_err(|_| Status::UNKNOWN)?)
    }

    fn nvmlDeviceGetMemoryInfo(card: CardHandle, memory: Out<[u64; 3]>) {
        let share = card.card()?.tenant_memory()?;
        memory.set([share.total_bytes, share.free_bytes, share.used_bytes])
    }

    // After its version come the total, and what is reserved, free and used.
    fn nvmlDeviceGetMemoryInfo_v2(card: CardHandle, memory: Pointer) {
        ensure(!memory.is_null(), Status::INVALID_VALUE)?;
        let v1::GetTenantMemoryResponse { total_bytes, free_bytes, used_bytes } = card.card()?.tenant_memory()?;
        let reserved_bytes = total_bytes.saturating_sub(free_bytes + used_bytes);
        memory.plus(8).write([total_bytes, reserved_bytes, free_bytes, used_bytes])
    }

    fn nvmlDeviceGetUtilizationRates(card: CardHandle, rates: Out<[u32; 2]>) {
        rates.set(card.sensor(|now| Some([now.utilization_percent?, now.memory_utilization_percent?]))?)
    }

    fn nvmlDeviceGetTemperature(card: CardHandle, _sensor: i32, celsius: Out<u32>) {
        celsius.set(card.sensor(|now| now.temperature_celsius)?)
    }

    fn nvmlDeviceGetPowerUsage(card: CardHandle, power: Out<u32>) {
        power.set(milliwatts(card.sensor(|now| now.power_watts)?))
    }

    fn nvmlDeviceGetPowerManagementLimit | nvmlDeviceGetEnforcedPowerLimit(card: CardHandle, power: Out<u32>) {
        power.set(milliwatts(card.sensor(|now| now.power_limit_watts)?))
    }

    fn nvmlDeviceGetComputeRunningProcesses(card: CardHandle, count: Pointer, entries: Pointer) {
        processes(card, count, entries, 2)
    }

    fn nvmlDeviceGetComputeRunningProcesses_v2 | nvmlDeviceGetComputeRunningProcesses_v3(card: CardHandle, count: Pointer, entries: Pointer) {
        processes(card, count, entries, 3)
    }
}
