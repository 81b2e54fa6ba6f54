//! OpenCL 1.2 devices, through the system's loader at run time.
//!
//! A device is only described at start-up. Its context is made at first use, because a card that
//! is also served through CUDA should not pay memory for one that nobody wants. This uses opencl3's
//! plain functions: its owning types panic in `Drop` when a driver has failed.

mod arguments;
mod array;
mod build;
mod clblast;
mod dense;
mod image;
mod kernel_locks;
mod memory;
mod precompile;
mod probe;
mod programs;
mod properties;
mod queue;
mod raw;
mod rows;
mod session;
mod signature;
mod source;
pub(crate) mod stacks;
mod stream;
mod typedefs;

use std::sync::Arc;

use opencl3::device::{CL_DEVICE_TYPE_ALL, get_device_ids};
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::platform::get_platform_ids;

use crate::backend::{Backend, Compiler, Memory, Pinner, Stream};
use crate::description::{Description, DeviceKind};
use crate::error::Result;
use crate::memory::Budget;
use memory::OpenClMemory;
pub(crate) use precompile::{is_precompiling_helper, precompile, set_helper_command};
use programs::Programs;
use raw::Checked;
use session::LazySession;

struct OpenCl {
    description: Description,
    session: Arc<LazySession>,
    memory: Arc<OpenClMemory>,
    programs: Arc<Programs>,
}

/// Describes the wanted devices. They are numbered across platforms, in the loader's order.
pub(crate) fn discover(host: &Arc<Budget>, wants: &dyn Fn(usize) -> bool) -> Vec<Arc<dyn Backend>> {
    let platforms = match get_platform_ids() {
        Err(CL_PLATFORM_NOT_FOUND_KHR | DLOPEN_RUNTIME_LOAD_FAILED) => Ok(Vec::new()),
        found => found.checked("clGetPlatformIDs"),
    };
    let platforms = platforms.map(|mut found| {
        found.retain(|&platform| !properties::is_own_platform(platform));
        found
    });
    match &platforms {
        Ok(found) if found.is_empty() => {
            tracing::info!("no OpenCL devices: no loader or no working platform is installed")
        }
        Ok(_) => {}
        Err(error) => tracing::warn!(%error, "no OpenCL devices: the loader is unusable"),
    }
    let devices = platforms.unwrap_or_default().into_iter().flat_map(|platform| {
        let found = get_device_ids(platform, CL_DEVICE_TYPE_ALL).checked("clGetDeviceIDs");
        let found =
            found.inspect_err(|error| tracing::warn!(%error, "an OpenCL platform is not served"));
        found.unwrap_or_default().into_iter().enumerate().map(move |device| (platform, device))
    });
    let open = |(ordinal, (platform, (place, device)))| {
        let described = properties::describe(platform, place, device);
        let mut description = described
            .inspect_err(|error| tracing::warn!(ordinal, %error, "an OpenCL device is not served"))
            .ok()?;
        // Drivers commit memory lazily, so they cannot be left to say when it has run out.
        let budget = match description.kind {
            DeviceKind::Cpu => host.clone(),
            _ => Arc::new(Budget::new(description.total_memory)),
        };
        description.total_memory = budget.total();
        description.backend_ordinal = ordinal;
        let session = Arc::new(LazySession::new(device, &description));
        let memory = Arc::new(OpenClMemory::new(session.clone(), budget, &description));
        let programs = Arc::new(Programs::new(session.clone()));
        Some(Arc::new(OpenCl { description, session, memory, programs }) as Arc<dyn Backend>)
    };
    devices.enumerate().filter(|&(ordinal, _)| wants(ordinal)).filter_map(open).collect()
}

impl Backend for OpenCl {
    fn description(&self) -> &Description {
        &self.description
    }

    fn memory(&self) -> Arc<dyn Memory> {
        self.memory.clone()
    }

    fn pinner(&self) -> Option<Arc<dyn Pinner>> {
        (self.description.kind != DeviceKind::Cpu).then(|| self.memory.clone() as _)
    }

    fn stream(self: Arc<Self>) -> Result<Box<dyn Stream>> {
        Ok(Box::new(stream::OpenClStream::new(self.session.clone(), self.programs.clone())))
    }

    fn compiler(&self) -> Option<&dyn Compiler> {
        Some(&*self.programs)
    }
}
