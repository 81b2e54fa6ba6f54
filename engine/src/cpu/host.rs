//! What the operating system says of this machine.

use sysinfo::{CpuRefreshKind, MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate};
use sysinfo::{RefreshKind, System};

use crate::error::{Result, error};

/// The machine that the server runs on.
#[derive(Default)]
pub(crate) struct Host {
    pub processor: String,
    pub vendor: String,
    /// The least of its memory and the limits of the container and of this process's cgroup.
    pub memory: u64,
}

impl Host {
    pub fn inspect() -> Result<Self> {
        let wanted = RefreshKind::nothing()
            .with_memory(MemoryRefreshKind::nothing().with_ram())
            .with_cpu(CpuRefreshKind::nothing());
        let mut system = System::new_with_specifics(wanted).map_err(|cause| {
            error!(DeviceFailure, "cannot read the host's memory size: {cause}")
        })?;
        let own_limits = sysinfo::get_current_pid().ok().and_then(|pid| {
            let only = ProcessesToUpdate::Some(&[pid]);
            system.refresh_processes_specifics(only, false, ProcessRefreshKind::nothing());
            system.process(pid)?.cgroup_limits()
        });
        let limits = [own_limits, system.cgroup_limits()].into_iter().flatten();
        let cpu = system.cpus().first();
        Ok(Self {
            processor: cpu
                .map(|cpu| cpu.brand().trim())
                .filter(|brand| !brand.is_empty())
                .unwrap_or("CPU")
                .into(),
            vendor: cpu.map_or("", |cpu| cpu.vendor_id()).into(),
            memory: limits.map(|limit| limit.total_memory).fold(system.total_memory(), u64::min),
        })
    }
}
