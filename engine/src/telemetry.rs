//! What NVML says about NVIDIA's cards. Its bindings keep statuses as numbers, so any is safe.

use std::sync::OnceLock;

use nvml_wrapper::Nvml;
use nvml_wrapper::enum_wrappers::device::{
    ComputeMode, EccCounter, MemoryError, TemperatureSensor,
};
use nvml_wrapper::enums::device::UsedGpuMemory;

/// A card's state now. What it does not report is absent.
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs)]
pub struct Telemetry {
    pub utilization_percent: Option<u32>,
    pub memory_utilization_percent: Option<u32>,
    pub temperature_celsius: Option<u32>,
    pub power_watts: Option<f64>,
    pub power_limit_watts: Option<f64>,
    pub ecc_enabled: Option<bool>,
    pub corrected_ecc_errors: Option<u64>,
    pub uncorrected_ecc_errors: Option<u64>,
}

/// A failure to start is not kept: the process may only have been short of descriptors.
fn nvml() -> Option<&'static Nvml> {
    static NVML: OnceLock<Nvml> = OnceLock::new();
    NVML.get().or_else(|| Nvml::init().ok().map(|started| NVML.get_or_init(|| started)))
}

/// A whole card, or one MIG instance of it. CUDA's UUID does not say which.
fn card(uuid: [u8; 16]) -> Option<nvml_wrapper::Device<'static>> {
    let nvml = nvml()?;
    let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&uuid[group])).join("-");
    ["GPU", "MIG"].into_iter().find_map(|kind| nvml.device_by_uuid(format!("{kind}-{groups}")).ok())
}

/// Whether the card's compute mode lets only one process use it.
pub(crate) fn is_exclusive(uuid: [u8; 16]) -> bool {
    card(uuid).is_some_and(|card| matches!(card.compute_mode(), Ok(ComputeMode::ExclusiveProcess)))
}

/// How much of a card a process holds. NVML may not know a process in another PID namespace.
pub(crate) fn bytes_held(uuid: [u8; 16], pid: u32) -> Option<u64> {
    let processes = card(uuid)?.running_compute_processes().ok()?;
    match processes.into_iter().find(|process| process.pid == pid)?.used_gpu_memory {
        UsedGpuMemory::Used(bytes) => Some(bytes),
        UsedGpuMemory::Unavailable => None,
    }
}

impl Telemetry {
    pub(crate) fn read(uuid: [u8; 16]) -> Option<Self> {
        let own = card(uuid)?;
        let load = own.utilization_rates().ok();
        // A MIG instance has no sensors or ECC counters of its own.
        let is_instance = own.mig_is_mig_device_handle().unwrap_or(false);
        let card = if is_instance { own.mig_parent_device().unwrap_or(own) } else { own };
        let watts = |milliwatts: u32| f64::from(milliwatts) / 1e3;
        let errors = |kind| card.total_ecc_errors(kind, EccCounter::Volatile).ok();
        Some(Self {
            utilization_percent: load.as_ref().map(|load| load.gpu),
            memory_utilization_percent: load.as_ref().map(|load| load.memory),
            temperature_celsius: card.temperature(TemperatureSensor::Gpu).ok(),
            power_watts: card.power_usage().ok().map(watts),
            power_limit_watts: card.enforced_power_limit().ok().map(watts),
            ecc_enabled: card.is_ecc_enabled().ok().map(|ecc| ecc.currently_enabled),
            corrected_ecc_errors: errors(MemoryError::Corrected),
            uncorrected_ecc_errors: errors(MemoryError::Uncorrected),
        })
    }
}
