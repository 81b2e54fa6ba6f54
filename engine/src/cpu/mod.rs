//! The host's processors as a device.

mod element;
mod givens;
mod level1;
mod loops;
mod reductions;
mod stream;

use std::alloc::{self, Layout};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{ptr, slice};

use sysinfo::{CpuRefreshKind, MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate};
use sysinfo::{RefreshKind, System};

use crate::backend::{Backend, Reserved, Stream};
use crate::error::error;
use crate::task::to_usize;
use crate::{BackendKind, Description, FreeMemory, Implementation, Result};

pub(crate) use givens::by_value as givens_by_value;

pub(crate) struct Cpu {
    description: Description,
    used: AtomicU64,
}

impl Cpu {
    pub fn new() -> Result<Self> {
        let wanted = RefreshKind::nothing()
            .with_memory(MemoryRefreshKind::nothing().with_ram())
            .with_cpu(CpuRefreshKind::nothing());
        let mut system = System::new_with_specifics(wanted).map_err(|cause| {
            error!(DeviceFailure, "cannot read the host's memory size: {cause}")
        })?;
        // The rest is for the server itself and its neighbours: overcommitting gets it killed.
        let limit = memory_ceiling(&mut system) / 4 * 3;
        Ok(Self::with_limit(system.cpus().first().map_or("CPU", |cpu| cpu.brand().trim()), limit))
    }

    pub fn with_limit(name: &str, total_memory: u64) -> Self {
        let description = Description {
            backend: BackendKind::Cpu,
            name: name.into(),
            platform: "Host".into(),
            toolkit: format!("{} threads", rayon::current_num_threads()),
            compute_capability: None,
            uuid: None,
            total_memory,
            supports_double: true,
            implementations: vec![Implementation::Auto],
        };
        Self { description, used: AtomicU64::new(0) }
    }
}

/// The least of the host's memory and the limits of the container and of this process's cgroup.
fn memory_ceiling(system: &mut System) -> u64 {
    let own = sysinfo::get_current_pid().ok().and_then(|pid| {
        let only = ProcessesToUpdate::Some(&[pid]);
        system.refresh_processes_specifics(only, false, ProcessRefreshKind::nothing());
        system.process(pid)?.cgroup_limits()
    });
    let limits = [own, system.cgroup_limits()].into_iter().flatten();
    limits.map(|limit| limit.total_memory).fold(system.total_memory(), u64::min)
}

/// With no more alignment than this, large zeroed blocks come straight from the kernel, untouched.
fn layout(bytes: u64) -> Option<Layout> {
    Layout::from_size_align(to_usize(bytes), 16).ok().filter(|layout| layout.size() > 0)
}

fn pointer<T>(address: u64) -> *mut T {
    ptr::with_exposed_provenance_mut(to_usize(address))
}

fn address<T>(pointer: *mut T) -> u64 {
    pointer.expose_provenance() as u64
}

impl Backend for Cpu {
    fn description(&self) -> &Description {
        &self.description
    }

    fn free_memory(&self) -> Result<FreeMemory> {
        Ok(Some(self.description.total_memory - self.used.load(Ordering::Relaxed)))
    }

    fn allocate(&self, bytes: u64) -> Result<Option<Reserved>> {
        let fits =
            |used: u64| used.checked_add(bytes).filter(|&sum| sum <= self.description.total_memory);
        let Some(layout) = layout(bytes) else { return Ok(None) };
        if self.used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, fits).is_err() {
            return Ok(None);
        }
        // SAFETY: the layout is not empty.
        let memory = address(unsafe { alloc::alloc_zeroed(layout) });
        if memory == 0 {
            self.used.fetch_sub(bytes, Ordering::Relaxed);
            return Ok(None);
        }
        Ok(Some(Reserved { memory, is_zeroed: true }))
    }

    fn release(&self, memory: u64, bytes: u64) {
        if let Some(layout) = layout(bytes) {
            // SAFETY: `allocate` made this block with the same layout, and nothing uses it now.
            unsafe { alloc::dealloc(pointer(memory), layout) };
            self.used.fetch_sub(bytes, Ordering::Relaxed);
        }
    }

    fn write(&self, memory: u64, offset: u64, data: &[u8]) -> Result<()> {
        // SAFETY: the range is inside a live block, which `data` is not part of.
        unsafe { ptr::copy_nonoverlapping(data.as_ptr(), pointer(memory + offset), data.len()) };
        Ok(())
    }

    fn read(&self, memory: u64, offset: u64, bytes: usize) -> Result<Vec<u8>> {
        // SAFETY: the range is inside a live, initialised block.
        Ok(unsafe { slice::from_raw_parts(pointer::<u8>(memory + offset), bytes) }.to_vec())
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        Ok(Box::new(stream::CpuStream::default()))
    }
}
