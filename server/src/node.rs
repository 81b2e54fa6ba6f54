//! What all services share: this server's identity, devices and contexts.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use remgpu_engine::Settings;
use remgpu_proto::v1::{self, ErrorReason, Failure, device_selector::By};

use crate::context::Registry;
use crate::fault::{OrFailure, Result, off_thread};
use crate::schedule::Lanes;
use crate::{Config, describe};

/// A device, and the threads that run its work.
pub struct ServedDevice {
    pub engine: remgpu_engine::Device,
    pub lanes: Arc<Lanes>,
    /// Without its free memory, which only the driver knows.
    pub description: v1::Device,
}

impl ServedDevice {
    pub async fn describe_now(self: &Arc<Self>) -> v1::Device {
        let device = self.clone();
        let free = off_thread(move || device.engine.free_memory().or_failure()).await;
        v1::Device { free_memory_bytes: free.ok().flatten(), ..self.description.clone() }
    }
}

pub struct Node {
    pub identity: v1::Node,
    pub devices: Vec<Arc<ServedDevice>>,
    pub contexts: Arc<Registry>,
}

impl Node {
    /// Opens the devices and warms them up.
    pub fn open(config: &Config, address: SocketAddr) -> io::Result<Self> {
        let settings =
            Settings { kernel_cache: config.state_dir.as_ref().map(|dir| dir.join("kernels")) };
        let mut devices = Vec::new();
        for engine in remgpu_engine::discover(&settings) {
            let index = u32::try_from(devices.len()).map_err(io::Error::other)?;
            let description = describe::device(index, engine.description());
            let (name, toolkit) = (&description.name, &description.toolkit);
            match Lanes::start(&engine) {
                Ok(lanes) => {
                    tracing::info!(index, name, toolkit, "serving a device");
                    devices.push(Arc::new(ServedDevice { engine, lanes, description }));
                }
                Err(error) => tracing::warn!(name, %error, "a device is not served"),
            }
        }
        if devices.is_empty() {
            return Err(io::Error::other("there is no device to serve"));
        }
        if devices.iter().all(|device| device.description.backend() == v1::Backend::Cpu) {
            tracing::warn!("no GPU is available: serving the CPU device only");
        }

        let name = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let port = address.port();
        let address = if address.ip().is_unspecified() {
            format!("{name}:{port}")
        } else {
            address.to_string()
        };
        let contexts = Arc::new(Registry::new(&format!("{name}:{port}")));
        Ok(Self {
            identity: v1::Node { name, instance: contexts.instance().into(), address },
            devices,
            contexts,
        })
    }

    pub fn select(&self, selector: Option<v1::DeviceSelector>) -> Result<&Arc<ServedDevice>> {
        let (found, wanted) = match selector.and_then(|selector| selector.by) {
            None => (self.devices.first(), "device".into()),
            Some(By::Index(index)) => (self.devices.get(index as usize), format!("device {index}")),
            Some(By::Backend(backend)) => {
                let name =
                    v1::Backend::try_from(backend).map_or("such", |known| known.as_str_name());
                let name = name.trim_start_matches("BACKEND_").to_lowercase();
                (
                    self.devices.iter().find(|d| d.description.backend == backend),
                    format!("{name} device"),
                )
            }
        };
        found.ok_or_else(|| {
            let served: Vec<_> = (self.devices.iter().enumerate())
                .map(|(index, device)| format!("{index} ({})", device.description.name))
                .collect();
            let message = format!("there is no {wanted}; this server has {}", served.join(", "));
            Failure::new(ErrorReason::UnknownDevice, message).with("device_count", served.len())
        })
    }
}
