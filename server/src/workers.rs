//! The workers of isolated contexts: a few kept warm, a cap on all, and none used twice.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Once, Weak};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use remgpu_engine::guest::GuestLibraries;
use remgpu_engine::{Device, DeviceKind, Launcher, LauncherSettings, Worker};
use remgpu_proto::v1::{ErrorReason, Failure};
use tokio::sync::watch;

use crate::config::WorkerConfig;
use crate::device::ServedDevice;
use crate::fault::{self, OrFailure, Result, internal, off_thread};
use crate::limits;
use crate::schedule::Lanes;

/// A starting worker holds the driver's locks, which would delay the context just opened.
const REFILL_DELAY: Duration = Duration::from_millis(200);
/// The pause after a failed start doubles from the first of these to the second.
const FIRST_RETRY_DELAY: Duration = Duration::from_secs(5);
const LONGEST_RETRY_DELAY: Duration = Duration::from_secs(60);
/// What a worker is taken to hold of a GPU whose driver does not tell.
const USUAL_OVERHEAD_BYTES: u64 = 1 << 30;

/// Variables that a client wants its worker to start with.
pub type Variables = Vec<(String, String)>;

/// A worker, and the threads that feed it.
pub struct Isolate {
    pub worker: Worker,
    pub lanes: Arc<Lanes>,
    pub config: Arc<WorkerConfig>,
    pub guest_libraries: Arc<GuestLibraries>,
    /// What it held before any context had it.
    pub first_overhead: u64,
    pub death_report: Once,
    fate: watch::Receiver<Option<Failure>>,
}

impl Isolate {
    /// Waits until the process is gone, and returns why.
    pub async fn gone(&self) -> Failure {
        let fate =
            self.fate.clone().wait_for(Option::is_some).await.ok().and_then(|fate| fate.clone());
        fate.unwrap_or_else(|| internal("a worker was lost"))
    }

    fn is_alive(&self) -> bool {
        self.worker.fate().is_none()
    }
}

pub struct Workers {
    pub config: Arc<WorkerConfig>,
    pub guest_libraries: Arc<GuestLibraries>,
    /// Or why contexts cannot be isolated.
    launcher: std::result::Result<Launcher, String>,
    state: Mutex<State>,
    /// Whether the last attempt to start one succeeded.
    are_healthy: watch::Sender<bool>,
}

#[derive(Default)]
struct State {
    /// By device.
    warm: HashMap<u32, WarmWorkers>,
    started: Vec<Weak<Isolate>>,
    starting: usize,
    is_stopped: bool,
}

#[derive(Default)]
struct WarmWorkers {
    ready: Vec<Arc<Isolate>>,
    is_refilling: bool,
}

impl State {
    fn warm_on(&mut self, device: &ServedDevice) -> &mut WarmWorkers {
        let warm = self.warm.entry(device.description.index()).or_default();
        warm.ready.retain(|isolate| isolate.is_alive());
        warm
    }

    fn count(&mut self) -> usize {
        self.started.retain(|isolate| isolate.upgrade().is_some_and(|isolate| isolate.is_alive()));
        self.started.len() + self.starting
    }
}

fn is_out_of_memory(failure: &Failure) -> bool {
    failure.known_reason() == ErrorReason::OutOfMemory
}

impl Workers {
    /// Workers may read nothing in `hidden`.
    pub fn new(config: &WorkerConfig, hidden: Vec<PathBuf>, devices: &[Device]) -> Arc<Self> {
        let has_guests = devices.iter().any(Device::serves_guests);
        let guest_libraries =
            has_guests.then(remgpu_engine::find_guest_libraries).unwrap_or_default();
        for path in guest_libraries.files.values() {
            tracing::info!(?path, "a library for CUDA programs");
        }
        let settings = LauncherSettings {
            command: config.command.clone(),
            readable: config.readable_paths.clone(),
            hidden,
            environment: config.environment.clone(),
            guest_libraries: guest_libraries.clone(),
            allow_unsandboxed: config.allow_unsandboxed,
            spin: [remgpu_reactor::spin_time(), remgpu_reactor::patient_spin_time()],
        };
        let launcher = if config.command.is_empty() || config.max == 0 {
            Err("this server is set up without workers".into())
        } else {
            let refuse = |cause: &String| {
                tracing::warn!(cause, "isolated contexts and clients' kernels are refused")
            };
            Launcher::new(settings).map_err(|cause| cause.to_string()).inspect_err(refuse)
        };
        let are_healthy = watch::Sender::new(launcher.is_ok());
        Arc::new(Self {
            config: Arc::new(config.clone()),
            guest_libraries: Arc::new(guest_libraries),
            launcher,
            state: Mutex::default(),
            are_healthy,
        })
    }

    pub fn check_offered(&self) -> Result<&Launcher> {
        self.launcher.as_ref().map_err(|cause| {
            Failure::new(ErrorReason::Unsupported, format!("contexts cannot be isolated: {cause}"))
                .with("feature", "isolated")
        })
    }

    /// Fails, and logs why, for a device on which no worker could run. May block.
    pub fn check_device(&self, device: &Device) -> Result<()> {
        self.check_offered()?.check(device).map_err(|cause| {
            let name = &device.description().name;
            tracing::warn!(name, %cause, "isolated contexts are not offered on a device");
            let message = format!("contexts on {name} cannot be isolated: {cause}");
            Failure::new(ErrorReason::Unsupported, message).with("feature", "isolated")
        })
    }

    pub fn usual_overhead(&self, device: &ServedDevice) -> u64 {
        if device.engine.description().kind == DeviceKind::Cpu { 0 } else { USUAL_OVERHEAD_BYTES }
    }

    /// How many are warm, and how many there are in all.
    pub fn counts(&self) -> (usize, usize) {
        let mut state = self.state.lock();
        let ready = state.warm.values().flat_map(|warm| &warm.ready);
        (ready.filter(|isolate| isolate.is_alive()).count(), state.count())
    }

    pub fn health(&self) -> watch::Receiver<bool> {
        self.are_healthy.subscribe()
    }

    /// Starts the CUDA cards' warm workers. Other devices wait for a first use, as they do in the server.
    pub fn warm_up(self: &Arc<Self>, devices: &[Arc<ServedDevice>]) {
        let cards = devices.iter().filter(|device| {
            device.engine.description().capabilities.workers.start_ahead && device.isolation.is_ok()
        });
        thread::scope(|scope| {
            for card in cards {
                scope.spawn(|| self.fill(card).inspect_err(|_| self.refill_later(card)));
            }
        });
    }

    /// A worker that no context has had. With `variables` it cannot be a warm one.
    pub async fn take(
        self: &Arc<Self>,
        device: &Arc<ServedDevice>,
        variables: Variables,
    ) -> Result<Arc<Isolate>> {
        self.check_offered()?;
        let warm = self.state.lock().warm_on(device).ready.pop_if(|_| variables.is_empty());
        let workers = self.clone();
        let wanted = device.clone();
        let taken = match warm {
            Some(isolate) => Ok(isolate),
            None => off_thread(move || workers.start_for_context(&wanted, &variables)).await,
        };
        self.refill_later(device);
        taken
    }

    pub fn stop(&self) {
        let mut state = self.state.lock();
        state.is_stopped = true;
        state.warm.clear();
    }

    /// A context's need comes before the memory that caches and idle contexts hold.
    fn start_for_context(
        &self,
        device: &ServedDevice,
        variables: &Variables,
    ) -> Result<Arc<Isolate>> {
        let attempt = || self.make_room().and_then(|()| self.start(device, variables));
        let park =
            || device.engine.parker().is_some_and(|parker| parker.make_room(USUAL_OVERHEAD_BYTES));
        match attempt() {
            Err(failure)
                if is_out_of_memory(&failure) && device.engine.release_caches() | park() =>
            {
                attempt()
            }
            outcome => outcome,
        }
    }

    /// Counts one more as starting. A context's need comes before another device's warm worker.
    fn make_room(&self) -> Result<()> {
        let mut state = self.state.lock();
        if state.count() >= self.config.max {
            drop(state.warm.values_mut().find_map(|warm| warm.ready.pop()));
        }
        limits::check("workers for isolated contexts", state.count() + 1, self.config.max)?;
        state.starting += 1;
        Ok(())
    }

    /// It must have been counted as starting.
    fn start(&self, device: &ServedDevice, variables: &[(String, String)]) -> Result<Arc<Isolate>> {
        let started = self.check_offered().and_then(|launcher| {
            let worker = launcher.start(&device.engine, variables).or_failure()?;
            let lanes = Lanes::start(worker.device(), Worker::LANES).map_err(|cause| {
                let message = format!("a worker's lanes did not start: {cause}");
                Failure::new(ErrorReason::WorkerUnavailable, message)
            })?;
            let first_overhead = worker.bytes_held().unwrap_or_else(|| self.usual_overhead(device));
            let (report, fate) = watch::channel(None);
            worker.when_gone(move |why| drop(report.send(Some(fault::failure(why)))));
            Ok(Arc::new(Isolate {
                worker,
                lanes,
                config: self.config.clone(),
                guest_libraries: self.guest_libraries.clone(),
                first_overhead,
                death_report: Once::new(),
                fate,
            }))
        });
        let index = device.description.index;
        match &started {
            // Any tenant can fill a card, which says nothing of the workers' health.
            Err(failure) if is_out_of_memory(failure) => {
                tracing::info!(device = index, "{}", failure.message);
            }
            Err(failure) => {
                tracing::error!(device = index, "{}", failure.message);
                self.are_healthy.send_replace(false);
            }
            Ok(_) => {
                self.are_healthy.send_replace(true);
            }
        }
        let mut state = self.state.lock();
        state.starting -= 1;
        state.started.extend(started.as_ref().map(Arc::downgrade));
        started
    }

    /// Where none are kept warm, it still tries one after a failure, so that health can recover.
    fn fill(&self, device: &ServedDevice) -> Result<()> {
        loop {
            let mut state = self.state.lock();
            let is_full =
                state.warm_on(device).ready.len() >= self.config.warm && *self.are_healthy.borrow();
            if is_full || state.is_stopped || state.count() >= self.config.max {
                return Ok(());
            }
            state.starting += 1;
            drop(state);
            let isolate = self.start(device, &[])?;
            let mut state = self.state.lock();
            let is_wanted =
                !state.is_stopped && state.warm_on(device).ready.len() < self.config.warm;
            state.warm_on(device).ready.extend(is_wanted.then_some(isolate));
        }
    }

    fn refill_later(self: &Arc<Self>, device: &Arc<ServedDevice>) {
        if std::mem::replace(&mut self.state.lock().warm_on(device).is_refilling, true) {
            return;
        }
        let workers = self.clone();
        let refilled = device.clone();
        let refill = move || {
            thread::sleep(REFILL_DELAY);
            let mut delay = FIRST_RETRY_DELAY;
            while workers.fill(&refilled).is_err() {
                thread::sleep(delay);
                delay = LONGEST_RETRY_DELAY.min(delay * 2);
            }
            workers.state.lock().warm_on(&refilled).is_refilling = false;
        };
        if thread::Builder::new().name("remgpu-refill".into()).spawn(refill).is_err() {
            self.state.lock().warm_on(device).is_refilling = false;
        }
    }
}
