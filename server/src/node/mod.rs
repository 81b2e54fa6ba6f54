//! What all services share: this server's identity, devices, tenants, contexts and jobs.

mod control;
mod health;
mod reload;
mod upkeep;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::SystemTime;

use parking_lot::Mutex;
use remgpu_engine::Settings;
use remgpu_proto::v1;
use tokio_util::sync::CancellationToken;

use crate::access::{Access, Connections};
use crate::audit::Audit;
use crate::config::Config;
use crate::context::Registry;
use crate::device::{self, Devices};
use crate::jobs::{self, Jobs};
use crate::ledger::Ledger;
use crate::reservations::Reservations;
use crate::store::Store;
use crate::telemetry::Traces;
use crate::workers::Workers;

pub struct Node {
    pub identity: v1::Node,
    pub devices: Devices,
    pub access: Arc<Access>,
    pub audit: Arc<Audit>,
    pub connections: Arc<Connections>,
    pub contexts: Arc<Registry>,
    pub reservations: Arc<Reservations>,
    pub workers: Arc<Workers>,
    pub jobs: Arc<Jobs>,
    pub traces: Option<Arc<Traces>>,
    pub started: SystemTime,
    pub has_lost_device: CancellationToken,
    /// Of the start, or of the last reload that succeeded.
    pub config_warnings: Mutex<Vec<String>>,
    /// Whether the last reload was refused.
    pub has_failed_reload: AtomicBool,
    /// Held while a suspension or a drain is changed and stored, so that the two agree.
    changing_holds: Mutex<()>,
    address: SocketAddr,
    /// As it was last loaded.
    config: Mutex<Config>,
    /// From before the devices were opened, so that a change meanwhile is seen.
    first_fingerprint: Vec<u8>,
}

impl Node {
    /// Opens the state and the devices, and warms them up.
    pub fn open(config: &Config, address: SocketAddr) -> io::Result<Self> {
        let first_fingerprint = reload::fingerprint(config);
        let store = Arc::new(Store::open(config.state_dir.as_deref())?);
        let settings = Settings {
            kernel_cache: config
                .kernel_cache
                .clone()
                .or_else(|| Some(config.state_dir.as_ref()?.join("kernels"))),
            cuda_library_paths: config.workers.cuda_library_paths.clone(),
            only: config.devices.clone(),
            host_memory: config.host_memory,
            #[cfg(feature = "fake")]
            fake_device: config.fake_device.clone(),
            helper_command: config.workers.command.clone(),
        };
        let found = remgpu_engine::discover(&settings).map_err(io::Error::other)?;
        if let Some(bytes) = config.max_device_memory {
            found.iter().for_each(|device| device.cap_memory(bytes));
        }
        let workers = Workers::new(&config.workers, config.private_paths(), &found);
        let check_isolation = |device: &_| workers.check_device(device);
        let devices =
            device::serve(found, check_isolation, &workers.guest_libraries, config.require_gpu)?;
        let config_warnings = reload::doubts(config, &devices);
        reload::log_warnings(&config_warnings);
        workers.warm_up(&devices);
        let audit = Arc::new(Audit::new(store.clone()));
        let access = Arc::new(Access::new(&devices, audit.clone()));
        access.apply(config).map_err(io::Error::other)?;

        let name = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let port = address.port();
        let bound = if address.ip().is_unspecified() {
            format!("{name}:{port}")
        } else {
            address.to_string()
        };
        let contexts = Arc::new(Registry::new(
            &format!("{name}:{port}"),
            devices.clone(),
            Ledger::new(store.clone()),
            audit.clone(),
            config.max_shared_time,
        ));
        contexts.start_parking(config);
        let identity = v1::Node {
            name,
            instance: contexts.instance().into(),
            address: config.advertise.clone().unwrap_or(bound),
        };
        let traces = config
            .telemetry
            .otlp_endpoint
            .as_ref()
            .and_then(|endpoint| Traces::start(endpoint, &identity).map(Arc::new));
        let reservations = Arc::new(Reservations::new(&config.jobs));
        let host = jobs::Host {
            devices: devices.clone(),
            access: access.clone(),
            contexts: contexts.clone(),
            reservations: reservations.clone(),
            workers: workers.clone(),
        };
        Ok(Self {
            identity,
            traces,
            started: SystemTime::now(),
            has_lost_device: CancellationToken::new(),
            devices,
            access,
            audit,
            has_failed_reload: AtomicBool::new(false),
            changing_holds: Mutex::default(),
            connections: Connections::new(config.max_connections),
            contexts,
            reservations,
            workers,
            jobs: Arc::new(Jobs::new(config.jobs.clone(), store, host)),
            address,
            config: Mutex::new(config.clone()),
            config_warnings: Mutex::new(config_warnings),
            first_fingerprint,
        })
    }
}
