//! Finding the server's devices, and opening them.

use std::collections::BTreeMap;
use std::process;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use remgpu_client::proto::v1::{self, device_selector::By};
use remgpu_client::{Blocking, Client, Error, ErrorReason, Result, raw};
use remgpu_dropin::{Devices, Settings};

/// An isolated context on the server. All of a process's OpenCL contexts on one device share it,
/// as each takes one of the server's workers.
pub struct Link {
    /// Its default queue makes objects. Commands go to other queues.
    pub gpu: raw::Context,
    /// Programs expect no limit on a kernel's time, so they get the most that the server allows.
    pub kernel_seconds: f64,
    /// By kind of image, as far as they have been asked for.
    pub formats: Mutex<BTreeMap<u32, Vec<v1::ImageFormat>>>,
}

pub struct ServedDevice {
    /// With the process that it was connected in.
    node: (Client, u32),
    index: u32,
    labels: BTreeMap<String, String>,
    kernel_seconds: f64,
    link: Mutex<Weak<Link>>,
}

/// A device, and what its own driver says of it.
type Described = (ServedDevice, BTreeMap<u32, Vec<u8>>);

/// The OpenCL devices on the hardware that is wanted. A card may be named as CUDA sees it.
fn offered<'a>(devices: &'a [v1::Device], wanted: &Devices) -> Vec<&'a v1::Device> {
    let is_usable = |device: &&v1::Device| {
        device.capabilities.iter().any(|name| name == "kernels.opencl") && !device.draining
    };
    let usable = || devices.iter().filter(is_usable);
    let beside = |named: &v1::Device| usable().find(|device| device.hardware == named.hardware);
    let at = |index: &u32| devices.iter().find(|device| device.index() == *index);
    match wanted {
        Devices::Usual | Devices::All => usable().collect(),
        Devices::First(backend) => {
            let of_backend = devices.iter().filter(|device| device.backend() == *backend);
            of_backend.filter_map(beside).take(1).collect()
        }
        Devices::Listed(indices) => {
            let own = |named| Some(named).filter(is_usable).or_else(|| beside(named));
            indices.iter().filter_map(at).filter_map(own).collect()
        }
    }
}

/// Those of one node: in a pool, the one whose first such device has the most memory available.
pub fn devices() -> Result<Vec<Described>> {
    let settings =
        Settings::from_env().map_err(|cause| Error::rejected(ErrorReason::InvalidValue, cause))?;
    let survey = raw::survey(&settings.connect()?).wait()?;
    let wanted = &settings.devices;
    let nodes = survey.nodes.iter().map(|(node, listed)| (node, offered(&listed.devices, wanted)));
    let best =
        nodes.max_by_key(|(_, devices)| devices.first().map(|first| first.available_memory_bytes));
    let Some((node, devices)) = best.filter(|(_, devices)| !devices.is_empty()) else {
        let message =
            "the server has no such OpenCL device that runs kernels; see `remgpu devices`";
        return Err(Error::rejected(ErrorReason::UnknownDevice, message));
    };
    let kernel_seconds = node.server_info().wait()?.limits.unwrap_or_default().max_kernel_seconds;
    let describe = |device: &v1::Device| {
        let node = (node.clone(), process::id());
        let served = ServedDevice {
            node,
            index: device.index(),
            labels: settings.labels.clone(),
            kernel_seconds,
            link: Mutex::default(),
        };
        let request = v1::QueryOpenClDeviceRequest { device: served.selector() };
        let response: v1::QueryOpenClDeviceResponse =
            raw::unary(&served.node.0, "OpenClService/QueryOpenClDevice", request).wait()?;
        Ok((served, response.answers))
    };
    devices.into_iter().map(describe).collect()
}

impl ServedDevice {
    fn selector(&self) -> Option<v1::DeviceSelector> {
        Some(v1::DeviceSelector { by: Some(By::Index(self.index)) })
    }

    /// One that has ended, as after a kernel's fault or in a forked child, is replaced.
    pub fn link(&self) -> Result<Arc<Link>> {
        let mut current = self.link.lock();
        // Asked, since one queue may have met a fault that the context has yet to report.
        let works =
            |link: &Arc<Link>| link.gpu.call(v1::SynchronizeRequest::default()).wait().is_ok();
        if let Some(link) = current.upgrade().filter(works) {
            return Ok(link);
        }
        let node = match &self.node {
            (node, process) if *process == process::id() => node.clone(),
            (inherited, _) => Client::connect(&inherited.url()).wait()?,
        };
        let request = v1::OpenContextRequest {
            device: self.selector(),
            isolated: true,
            labels: self.labels.clone(),
            ..Default::default()
        };
        let gpu = raw::Context::open(&node, request).wait()?;
        let link =
            Arc::new(Link { gpu, kernel_seconds: self.kernel_seconds, formats: Mutex::default() });
        *current = Arc::downgrade(&link);
        Ok(link)
    }
}
