//! Finds the devices to serve.

use std::cell::RefCell;
use std::ffi::OsString;
use std::fmt::{self, Display};
use std::io;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use crate::backend::Backend;
use crate::description::{BackendKind, DeviceKind, Implementation};
use crate::device::Device;
use crate::error::Result;
use crate::kernels::DiskCache;
use crate::memory::{Budget, PhysicalMemory};
use crate::{cpu, cuda, opencl};

/// How devices are opened.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// Where compiled kernels are kept between runs.
    pub kernel_cache: Option<PathBuf>,
    /// Where to look for NVIDIA's libraries before anywhere else.
    pub cuda_library_paths: Vec<PathBuf>,
    /// Only devices that one of these matches. Empty means all.
    pub only: Vec<DevicePattern>,
    /// The most host memory for buffers. By default it follows the host's or the cgroup's.
    pub host_memory: Option<u64>,
    /// For tests: it stands in for the CPU device.
    #[cfg(feature = "fake")]
    pub fake_device: Option<crate::fake::FakeDevice>,
    /// A program that calls [`crate::run_worker`], and its arguments. It compiles for drivers that
    /// can run nothing while they do. Without one, they compile in this process.
    pub helper_command: Vec<OsString>,
}

/// `BACKEND`, or `BACKEND:N` for that backend's Nth device from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DevicePattern {
    backend: BackendKind,
    ordinal: Option<usize>,
}

impl FromStr for DevicePattern {
    type Err = io::Error;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let usage =
            || io::Error::other("give cuda, opencl or cpu, alone or with a number as in cuda:0");
        let (name, ordinal) =
            text.split_once(':').map_or((text, None), |(name, n)| (name, Some(n)));
        let backend = match name.trim().to_lowercase().as_str() {
            "cuda" => BackendKind::Cuda,
            "opencl" => BackendKind::OpenCl,
            "cpu" => BackendKind::Cpu,
            _ => return Err(usage()),
        };
        Ok(Self { backend, ordinal: ordinal.map(str::parse).transpose().map_err(|_| usage())? })
    }
}

impl Display for DevicePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.backend {
            BackendKind::Cuda => "cuda",
            BackendKind::OpenCl => "opencl",
            BackendKind::Cpu => "cpu",
        })?;
        self.ordinal.map_or(Ok(()), |ordinal| write!(f, ":{ordinal}"))
    }
}

impl DevicePattern {
    /// Whether it names that backend's Nth device.
    #[doc(hidden)]
    pub fn matches(&self, backend: BackendKind, ordinal: usize) -> bool {
        self.backend == backend && self.ordinal.is_none_or(|own| own == ordinal)
    }
}

impl Settings {
    /// With no ordinal: whether any of the backend's devices might be wanted.
    fn wants(&self, backend: BackendKind, ordinal: Option<usize>) -> bool {
        let matches = |pattern: &DevicePattern| {
            pattern.matches(backend, ordinal.or(pattern.ordinal).unwrap_or(0))
        };
        self.only.is_empty() || self.only.iter().any(matches)
    }
}

/// This host's devices of the backends that the patterns name, each as its backend and its number
/// there. Loads those drivers, but opens no device.
pub fn list_devices(patterns: &[DevicePattern]) -> Vec<(BackendKind, usize)> {
    let is_named = |backend| patterns.iter().any(|pattern| pattern.backend == backend);
    let found = RefCell::new(vec![(BackendKind::Cpu, 0)]);
    let note_and_decline = |backend, ordinal| {
        found.borrow_mut().push((backend, ordinal));
        false
    };
    if is_named(BackendKind::Cuda) {
        let cache = DiskCache::new(None);
        cuda::discover(&cache, &|ordinal| note_and_decline(BackendKind::Cuda, ordinal));
    }
    if is_named(BackendKind::OpenCl) {
        let budget = Arc::new(Budget::new(0));
        opencl::discover(&budget, &|ordinal| note_and_decline(BackendKind::OpenCl, ordinal));
    }
    found.into_inner()
}

/// Opens every wanted device that is usable: GPUs first, with CUDA before OpenCL. What is unusable
/// is logged and left out. A driver that is not wanted is never loaded.
pub fn discover(settings: &Settings) -> Result<Vec<Device>> {
    LazyLock::force(&crate::environment::ENVIRONMENT);
    opencl::set_helper_command(&settings.helper_command);
    let host = cpu::Host::inspect()?;
    // Every device's host buffers use this pool, and rayon would never get over failing to start it.
    rayon::current_num_threads();
    // The rest is for the server itself and its neighbours: overcommitting gets it killed.
    let budget = Arc::new(Budget::new(settings.host_memory.unwrap_or(host.memory / 4 * 3)));

    let mut backends: Vec<Arc<dyn Backend>> = Vec::new();
    if settings.wants(BackendKind::Cuda, None) {
        let cache = DiskCache::new(settings.kernel_cache.clone());
        cuda::prefer_libraries_in(&settings.cuda_library_paths);
        backends.extend(cuda::discover(&cache, &|ordinal| {
            settings.wants(BackendKind::Cuda, Some(ordinal))
        }));
    }
    if settings.wants(BackendKind::OpenCl, None) {
        backends.extend(opencl::discover(&budget, &|ordinal| {
            settings.wants(BackendKind::OpenCl, Some(ordinal))
        }));
    }
    if settings.wants(BackendKind::Cpu, Some(0)) {
        let cpu = Arc::new(cpu::Cpu::new(&host, budget.clone()));
        #[cfg(feature = "fake")]
        let cpu = match &settings.fake_device {
            Some(fake) => fake.wrap(cpu),
            None => cpu,
        };
        backends.push(cpu);
    }
    backends.sort_by_key(|backend| (backend.description().kind, backend.description().backend));

    let host_memory = Arc::new(PhysicalMemory::default());
    let mut devices = Vec::<Device>::new();
    for backend in backends {
        let description = backend.description();
        let twin = devices.iter().find(|other| {
            description.uuid.is_some() && other.description().uuid == description.uuid
        });
        let physical = match (description.kind, twin) {
            (DeviceKind::Cpu, _) => host_memory.clone(),
            (_, Some(twin)) => twin.physical().clone(),
            (_, None) => Arc::default(),
        };
        devices.push(Device::new(backend, physical, &budget, &host_memory));
    }
    Ok(devices)
}

/// For a worker: devices among which is the one that the server means.
pub(crate) fn candidates(
    backend: BackendKind,
    ordinal: usize,
    implementations: &[Implementation],
    host_memory: u64,
) -> Result<Vec<Arc<dyn Backend>>> {
    let budget = Arc::new(Budget::new(host_memory));
    Ok(match backend {
        BackendKind::Cuda => vec![cuda::open(ordinal, implementations)?],
        BackendKind::OpenCl => opencl::discover(&budget, &|_| true),
        BackendKind::Cpu => vec![Arc::new(cpu::Cpu::new(&cpu::Host::default(), budget)) as _],
    })
}
