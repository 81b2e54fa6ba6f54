use std::path::PathBuf;
use std::sync::Arc;

use crate::backend::Backend;
use crate::kernels::DiskCache;
use crate::memory::Heap;
use crate::{Counters, Description, FreeMemory, Lane, Pool, Result, cpu, cuda};

/// How devices are opened.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// Where compiled kernels are kept between runs.
    pub kernel_cache: Option<PathBuf>,
}

/// One GPU, or the host's processors.
pub struct Device {
    heap: Arc<Heap>,
}

/// Opens every usable device: GPUs first, the CPU last. What is unusable is logged and left out.
pub fn discover(settings: &Settings) -> Vec<Device> {
    let cache = DiskCache::new(settings.kernel_cache.clone());
    let mut backends = cuda::discover(&cache);
    match cpu::Cpu::new() {
        Ok(cpu) => backends.push(Arc::new(cpu)),
        Err(error) => tracing::warn!(%error, "the CPU device is not served"),
    }
    backends.into_iter().map(Device::new).collect()
}

impl Device {
    pub(crate) fn new(backend: Arc<dyn Backend>) -> Self {
        Self { heap: Arc::new(Heap::new(backend)) }
    }

    /// What does not change about the device.
    pub fn description(&self) -> &Description {
        self.heap.backend().description()
    }

    /// Asks the driver, so it may block.
    pub fn free_memory(&self) -> Result<FreeMemory> {
        self.heap.backend().free_memory()
    }

    /// The counters of all pools together.
    pub fn counters(&self) -> Counters {
        self.heap.counters()
    }

    /// Memory for one context.
    pub fn pool(&self) -> Arc<Pool> {
        Pool::new(&self.heap)
    }

    /// A new stream with its library handles. Slow, and may stall the card: make these at start-up.
    pub fn lane(&self) -> Result<Lane> {
        Ok(Lane::new(self.heap.backend().stream()?))
    }
}
