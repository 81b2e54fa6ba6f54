//! The devices that this process sees, which of them each thread is using, and what a fork does.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::sync::{Once, OnceLock};
use std::{env, ptr};

use parking_lot::RwLock;
use remgpu_client::proto::v1;
use remgpu_client::{Client, raw};
use remgpu_dropin::{Devices, Settings};

use crate::device::Device;
use crate::stats;
use crate::status::{Result, Status};

/// A device that the program may use. It gets a context at its first use.
pub struct Card {
    /// Of its node alone.
    pub client: Client,
    pub description: v1::Device,
    opened: RwLock<Option<Result<&'static Device>>>,
}

pub struct Process {
    settings: Settings,
    /// As NVML counts them.
    pub cards: Vec<Card>,
    /// As CUDA does: indices into `cards`. A program may set the variable after it has used NVML.
    visible: OnceLock<Vec<usize>>,
}

/// A forked child starts again from null, and never touches what its parent had here.
static PROCESS: AtomicPtr<OnceLock<Result<Process>>> = AtomicPtr::new(ptr::null_mut());
static HAS_CONTEXTS: AtomicBool = AtomicBool::new(false);
static HAS_INHERITED_CONTEXTS: AtomicBool = AtomicBool::new(false);

thread_local! {
    static ORDINAL: Cell<usize> = const { Cell::new(0) };
    /// The driver API can tell a thread that has yet to use any device from one that is on the first.
    static HAS_CURRENT: Cell<bool> = const { Cell::new(false) };
}

/// As with the real driver, a child cannot use CUDA if its parent had begun to. Its tensors would
/// be its parent's.
pub fn has_inherited_contexts() -> bool {
    HAS_INHERITED_CONTEXTS.load(Ordering::Relaxed)
}

extern "C" fn in_forked_child() {
    PROCESS.store(ptr::null_mut(), Ordering::Relaxed);
    HAS_INHERITED_CONTEXTS.store(HAS_CONTEXTS.load(Ordering::Relaxed), Ordering::Relaxed);
}

/// Connects at the first call.
pub fn get() -> Result<&'static Process> {
    if PROCESS.load(Ordering::Acquire).is_null() {
        static REGISTERED: Once = Once::new();
        REGISTERED.call_once(|| {
            // SAFETY: the handler only uses atomics, which is allowed in a forked child.
            unsafe { libc::pthread_atfork(None, None, Some(in_forked_child)) };
        });
        let fresh = Box::into_raw(Box::default());
        let _ =
            PROCESS.compare_exchange(ptr::null_mut(), fresh, Ordering::AcqRel, Ordering::Acquire);
    }
    // SAFETY: it points to a box that is never freed, and only a fork makes it null again.
    let slot = unsafe { &*PROCESS.load(Ordering::Acquire) };
    slot.get_or_init(Process::connect).as_ref().map_err(|&status| status)
}

pub fn card(ordinal: i32) -> Result<&'static Card> {
    let process = get()?;
    Ok(&process.cards[process.index_of(usize::try_from(ordinal).unwrap_or(usize::MAX))?])
}

/// Opens its context if need be.
pub fn device(ordinal: i32) -> Result<&'static Device> {
    get()?.open(usize::try_from(ordinal).unwrap_or(usize::MAX))
}

/// This thread's device.
pub fn current() -> Result<&'static Device> {
    let device = get()?.open(ORDINAL.get())?;
    HAS_CURRENT.set(true);
    Ok(device)
}

pub fn current_ordinal() -> i32 {
    i32::try_from(ORDINAL.get()).unwrap_or(0)
}

pub fn has_current() -> bool {
    HAS_CURRENT.get()
}

pub fn make_current(ordinal: Option<i32>) -> Result {
    if let Some(ordinal) = ordinal {
        device(ordinal)?;
        ORDINAL.set(usize::try_from(ordinal).unwrap_or(0));
    }
    HAS_CURRENT.set(ordinal.is_some());
    Ok(())
}

impl Card {
    /// Its device, if it has a context.
    pub fn opened(&self) -> Option<&'static Device> {
        self.opened.read().and_then(Result::ok)
    }

    /// Its next use opens a new context.
    pub fn take_opened(&self) -> Option<&'static Device> {
        self.opened.write().take()?.ok()
    }

    pub fn selector(&self) -> Option<v1::DeviceSelector> {
        Some(v1::DeviceSelector {
            by: Some(v1::device_selector::By::Index(self.description.index())),
        })
    }

    /// Its memory, as far as the tenant can use it.
    pub fn tenant_memory(&self) -> Result<v1::GetTenantMemoryResponse> {
        self.ask(
            "CudaService/GetTenantMemory",
            v1::GetTenantMemoryRequest { device: self.selector() },
        )
    }

    /// With its load and temperature as they are now.
    pub fn describe_now(&self) -> Result<v1::Device> {
        let request = v1::GetDeviceRequest { device: self.selector() };
        let response: v1::GetDeviceResponse = self.ask("DeviceService/GetDevice", request)?;
        response.device.ok_or(Status::UNKNOWN)
    }

    /// As in 13000 for CUDA 13.0.
    pub fn driver_version(&self) -> Result<i32> {
        let listed: v1::ListPlatformsResponse =
            self.ask("DeviceService/ListPlatforms", v1::ListPlatformsRequest {})?;
        let number = |platform: &v1::Platform| {
            let (major, minor) = platform.version.split_once('.')?;
            Some(major.parse::<i32>().ok()? * 1000 + minor.parse::<i32>().ok()? * 10)
        };
        let mut own = listed.platforms.iter().filter(|each| each.backend() == v1::Backend::Cuda);
        own.find_map(number).ok_or(Status::UNKNOWN)
    }

    pub fn uuid(&self) -> [u8; 16] {
        let digits = self.description.uuid.replace('-', "");
        u128::from_str_radix(&digits, 16).unwrap_or(0).to_be_bytes()
    }

    fn ask<Request: prost::Message + Clone, Response: prost::Message + Default>(
        &self,
        method: &str,
        request: Request,
    ) -> Result<Response> {
        let attempt = || raw::unary(&self.client, method, request.clone());
        Ok(stats::round_trip(raw::retrying(crate::device::PATIENCE, attempt))?)
    }
}

impl Process {
    fn connect() -> Result<Self> {
        let no_device = |cause: &dyn std::fmt::Display| {
            Status::NO_DEVICE.because(format_args!("no CUDA device: {cause}"))
        };
        let settings = Settings::from_env().map_err(|cause| no_device(&cause))?;
        let client = stats::waiting(1, || settings.connect()).map_err(|cause| no_device(&cause))?;
        let survey = stats::round_trip(raw::survey(&client)).map_err(|cause| no_device(&cause))?;
        let mut offered = Vec::new();
        for (node, listing) in survey.nodes {
            let runs_cuda =
                |device: &v1::Device| device.capabilities.iter().any(|has| has == "cuda.calls");
            offered.extend(
                listing.devices.into_iter().filter(runs_cuda).map(|each| (node.clone(), each)),
            );
        }
        let chosen = choose(offered, &settings.devices).map_err(|wanted| {
            no_device(&format_args!("{} has no {wanted}; see `remgpu devices`", client.name()))
        })?;
        let card = |(client, description)| Card { client, description, opened: RwLock::default() };
        Ok(Self {
            settings,
            cards: chosen.into_iter().map(card).collect(),
            visible: OnceLock::new(),
        })
    }

    pub fn visible(&self) -> &[usize] {
        self.visible.get_or_init(|| {
            let Ok(list) = env::var("CUDA_VISIBLE_DEVICES") else {
                return (0..self.cards.len()).collect();
            };
            let find = |entry: &str| match entry.trim().strip_prefix("GPU-") {
                Some(start) => {
                    self.cards.iter().position(|card| card.description.uuid.starts_with(start))
                }
                None => entry.trim().parse().ok().filter(|&index| index < self.cards.len()),
            };
            // As in CUDA, the list ends at its first entry that names no device.
            list.split(',').map_while(find).collect()
        })
    }

    fn index_of(&self, ordinal: usize) -> Result<usize> {
        let missing =
            if self.visible().is_empty() { Status::NO_DEVICE } else { Status::INVALID_DEVICE };
        self.visible().get(ordinal).copied().ok_or(missing)
    }

    fn open(&'static self, ordinal: usize) -> Result<&'static Device> {
        let card = &self.cards[self.index_of(ordinal)?];
        if let Some(opened) = *card.opened.read() {
            return opened;
        }
        HAS_CONTEXTS.store(true, Ordering::Relaxed);
        let request = v1::OpenContextRequest {
            device: card.selector(),
            labels: self.settings.labels.clone(),
            ..Default::default()
        };
        let open =
            || Device::open(&card.client, request, ordinal, card.tenant_memory()?.total_bytes);
        *card.opened.write().get_or_insert_with(open)
    }
}

/// Fails with a description of what is missing.
fn choose(
    mut offered: Vec<(Client, v1::Device)>,
    wanted: &Devices,
) -> std::result::Result<Vec<(Client, v1::Device)>, String> {
    const KIND: &str = "that runs CUDA programs and takes new work";
    offered.retain(|(_, device)| !device.draining);
    if *wanted != Devices::All {
        offered.sort_by_key(|(_, device)| std::cmp::Reverse(device.available_memory_bytes()));
    }
    let mut chosen = Vec::new();
    match wanted {
        Devices::All => chosen = offered,
        Devices::Usual | Devices::First(v1::Backend::Cuda) => {
            chosen.extend(offered.into_iter().take(1))
        }
        Devices::First(_) => return Err("CUDA device among those that --device names".into()),
        // In a pool, an index that is listed twice stands for that device on two nodes.
        Devices::Listed(indices) => {
            for index in indices {
                let found = offered.iter().position(|(_, device)| device.index() == *index);
                chosen.push(offered.remove(found.ok_or_else(|| format!("device {index} {KIND}"))?));
            }
        }
    }
    if chosen.is_empty() { Err(format!("device {KIND}")) } else { Ok(chosen) }
}
