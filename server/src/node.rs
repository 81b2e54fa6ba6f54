//! What all services share: this server's identity, devices and contexts.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use remgpu_engine::Settings;
use remgpu_proto::v1::{self, ErrorReason, Failure, device_selector::By};

use crate::context::Registry;
use crate::fault::Result;
use crate::schedule::Lanes;
use crate::tenant::Tenant;
use crate::workers::Workers;
use crate::{Config, describe};

/// How many queues a device serves at once. Others take turns with them.
const LANES: usize = 8;

/// A device, and the threads that run its work.
pub struct ServedDevice {
    pub engine: remgpu_engine::Device,
    pub lanes: Arc<Lanes>,
    /// Without what changes.
    pub description: v1::Device,
}

pub struct Node {
    pub identity: v1::Node,
    pub devices: Vec<Arc<ServedDevice>>,
    pub contexts: Arc<Registry>,
    pub tenant: Arc<Tenant>,
    pub workers: Arc<Workers>,
}

impl Node {
    /// Opens the devices and warms them up.
    pub fn open(config: &Config, address: SocketAddr) -> io::Result<Self> {
        let settings = Settings {
            kernel_cache: config.state_dir.as_ref().map(|dir| dir.join("kernels")),
            only: config.devices.clone(),
            host_memory: config.host_memory_bytes,
        };
        let found = remgpu_engine::discover(&settings).map_err(io::Error::other)?;
        let workers = Workers::new(&config.workers, config.state_dir.iter().cloned().collect());
        let mut devices = Vec::<Arc<ServedDevice>>::new();
        for engine in found {
            let index = u32::try_from(devices.len()).map_err(io::Error::other)?;
            let twin = devices.iter().find(|other| other.engine.is_same_hardware(&engine));
            let hardware = twin.map_or(index, |twin| twin.description.index());
            let description = describe::device::fixed(
                index,
                hardware,
                engine.description(),
                workers.check_offered().is_ok(),
            );
            let (name, toolkit) = (&description.name, &description.toolkit);
            match Lanes::start(&engine, LANES) {
                Ok(lanes) => {
                    tracing::info!(index, name, toolkit, "serving a device");
                    devices.push(Arc::new(ServedDevice { engine, lanes, description }));
                }
                Err(error) => tracing::warn!(name, %error, "a device is not served"),
            }
        }
        if !devices.iter().any(|device| device.description.r#type() == v1::DeviceType::Gpu) {
            if config.require_gpu || devices.is_empty() {
                devices.iter().for_each(|device| device.lanes.stop());
                let wanted = if config.require_gpu {
                    "a GPU is required, but there is none"
                } else {
                    "there is no device"
                };
                return Err(io::Error::other(format!("{wanted} to serve")));
            }
            tracing::warn!("no GPU is served: contexts will run on the CPU");
        }

        workers.warm_up(&devices);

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
            tenant: Arc::new(Tenant::new("anonymous", &devices)),
            devices,
            contexts,
            workers,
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
