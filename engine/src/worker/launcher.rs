//! Starts workers.

use std::ffi::OsString;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, fs, io, thread};

use parking_lot::Mutex;
use tempfile::TempDir;

use super::link::Link;
use super::messages::{Groups, HelperRole, Outcome, PORTS, STREAMS, Setup};
use super::parking::Parkable;
use super::printed::Output;
use super::process::Process;
use super::remote::{Remote, RemoteMemory};
use super::{GuestLink, Worker};
use crate::backend::STAGING_BYTES;
use crate::channel::Channel;
use crate::description::{Description, DeviceKind};
use crate::device::Device;
use crate::error::{Error, Reason, Result, error};
use crate::guest::GuestLibraries;
use crate::image::ImageFormat;
use crate::kernels::PRECOMPILED;
use crate::opencl::stacks::STACK_BYTES;
use crate::sandbox::{self, Files, Policy};
use crate::shared_memory::SharedMemory;
use crate::{cuda, environment};

const TIME_TO_START: Duration = Duration::from_secs(120);
/// A worker's host memory besides buffers: mostly its compiler's.
const WORKING_MEMORY: u64 = 8 << 30;

/// How workers are started.
#[derive(Debug, Clone)]
pub struct LauncherSettings {
    /// A program that calls [`crate::run_worker`], and its arguments.
    pub command: Vec<OsString>,
    /// What workers may read besides the system's libraries.
    pub readable: Vec<PathBuf>,
    /// What they must not read, even inside a directory that they may.
    pub hidden: Vec<PathBuf>,
    /// The names of variables that they inherit besides the drivers' own.
    pub environment: Vec<String>,
    /// What their guests can use.
    pub guest_libraries: GuestLibraries,
    /// Start them even where the host cannot sandbox them.
    pub allow_unsandboxed: bool,
    /// How long their threads poll after work, and while a device is busy.
    pub spin: [Duration; 2],
}

/// Starts workers, and sees that none outlives this process.
pub struct Launcher {
    settings: LauncherSettings,
    /// What workers may read besides the system's files. Listing directories takes descriptors,
    /// which a running server may lack for a moment, so it is done once.
    readable: Vec<PathBuf>,
    hidden: Mutex<Vec<PathBuf>>,
    allows_moves: bool,
    scratch: TempDir,
    keeper: Arc<Mutex<Channel>>,
}

impl Launcher {
    /// Fails, saying why, on a host that cannot sandbox. Devices must have been opened before.
    pub fn new(settings: LauncherSettings) -> io::Result<Self> {
        match sandbox::probe() {
            Err(cause) if settings.allow_unsandboxed => {
                tracing::warn!(%cause, "workers are not fully sandboxed")
            }
            probed => probed.map_err(|cause| {
                io::Error::other(format!("workers cannot be sandboxed: {cause}"))
            })?,
        }
        let scratch = private_directory(&env::temp_dir())?;
        let (mut process, mut keeper) =
            spawn(&settings, &[], scratch.path(), &[], [Stdio::null(), Stdio::null()])?;
        keeper.send(&HelperRole::Keeper { scratch: scratch.path().into() })?;
        thread::Builder::new().name("remgpu-reaper".into()).spawn(move || process.wait())?;
        let mut readable = settings.readable.clone();
        readable.extend(sandbox::libraries(settings.guest_libraries.files.values().cloned()));
        readable.extend(cuda::header_directories());
        for vendors in ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"] {
            readable.extend(env::var_os(vendors).map(PathBuf::from));
        }
        let launcher = Self {
            settings,
            readable,
            hidden: Mutex::default(),
            allows_moves: sandbox::allows_moves(),
            scratch,
            keeper: Arc::new(Mutex::new(keeper)),
        };
        launcher.hide(&[]);
        Ok(launcher)
    }

    /// Keeps later workers from these as well as from what the settings hide.
    pub fn hide(&self, more: &[PathBuf]) {
        *self.hidden.lock() =
            [&self.settings.hidden[..], more, &[self.scratch.path().into()]].concat();
    }

    /// Fails, saying why, for a device on which no worker could run. May block.
    pub fn check(&self, device: &Device) -> Result<()> {
        let description = device.description();
        if device.backend.is_exclusive() {
            return Err(error!(
                Unsupported,
                "the card is in exclusive compute mode, which admits one process; `nvidia-smi --compute-mode DEFAULT` lets workers in"
            ));
        }
        if self.landlock_would_break(description) && !self.settings.allow_unsandboxed {
            return Err(error!(
                Unsupported,
                "PoCL moves files between directories, which Landlock forbids before Linux 5.19 (ABI 2); use a newer kernel, or --allow-unsandboxed-workers"
            ));
        }
        Ok(())
    }

    fn landlock_would_break(&self, device: &Description) -> bool {
        !self.allows_moves && device.capabilities.workers.move_files
    }

    /// Starts a worker on `device`, and waits until it is warm and sandboxed. It gets `variables`
    /// besides the usual ones.
    pub fn start(&self, device: &Device, variables: &[(String, String)]) -> Result<Worker> {
        self.try_start(device, variables).map_err(|cause| match cause.downcast::<Error>() {
            Ok(cause) if cause.reason == Reason::OutOfMemory => {
                let needed_for = "worker";
                error!(
                    OutOfMemory,
                    "the device has no room for a {needed_for}: {cause}", needed_for
                )
            }
            Ok(cause) => error!(WorkerUnavailable, "a worker did not start: {cause}"),
            Err(cause) => error!(WorkerUnavailable, "a worker did not start: {cause}"),
        })
    }

    fn try_start(&self, device: &Device, variables: &[(String, String)]) -> io::Result<Worker> {
        let scratch = private_directory(self.scratch.path())?;
        let (slots, shared) = SharedMemory::create(PORTS * STAGING_BYTES)?;
        let (mut streams, far_ends): (Vec<_>, Vec<_>) =
            (0..STREAMS + PORTS).map(|_| Channel::pair()).collect::<io::Result<_>>()?;
        let mut ports = streams.split_off(STREAMS);
        for port in &mut ports {
            port.spin = self.settings.spin[0];
        }

        let setup = self.setup(device, scratch.path());
        let memory_bytes = setup.policy.memory_limits();
        let parkable =
            device.backend.checkpointer().map(|driver| Parkable { driver, memory_bytes });
        let (guest_orders, far_orders) = UnixStream::pair()?;
        let (guest_turns, far_turns) = UnixStream::pair()?;
        let mut descriptors: Vec<_> = [shared].into_iter().chain(far_ends).collect();
        if device.serves_guests() {
            descriptors.extend([far_orders.into(), far_turns.into()]);
        }
        let (output, stdout) = Output::open()?;
        let keeps_stderr = device.description().capabilities.workers.report_on_stderr;
        let stderr = if keeps_stderr { stdout.try_clone()?.into() } else { Stdio::null() };
        let (child, mut control) = spawn(
            &self.settings,
            variables,
            scratch.path(),
            &descriptors,
            [stdout.into(), stderr],
        )?;
        drop(descriptors);
        let group = child.id();
        let keeper = self.keeper.clone();
        let kept = keeper.lock().send(&Groups::Add(group));
        let process = Process::adopt(child, move || {
            let _ = keeper.lock().send(&Groups::Remove(group));
            drop(scratch);
        })?;
        let greeted = kept.and_then(|()| greet(&process, &mut control, setup));
        let linked = greeted.and_then(|formats| {
            let link = Link::new(process.clone(), control, ports, slots)?;
            Ok((formats, link, GuestLink::new(guest_turns, process.clone())?))
        });
        let (image_formats, link, guest_link) =
            linked.inspect_err(|cause| drop(process.end(error!(WorkerUnavailable, "{cause}"))))?;

        let guest = Mutex::new(device.serves_guests().then_some((guest_orders, guest_link)));
        let description = Arc::new(device.description().clone());
        let budget = (description.kind == DeviceKind::Cpu).then(|| device.host_budget.clone());
        let memory =
            Arc::new(RemoteMemory { link: link.clone(), local: device.backend.memory(), budget });
        let channels = Mutex::new(streams.into_iter().enumerate().collect());
        let device =
            device.through(Arc::new(Remote { description: description.clone(), memory, channels }));
        let programs_so_far = 0.into();
        Ok(Worker {
            link,
            output,
            device,
            description,
            image_formats,
            programs_so_far,
            parkable,
            guest,
        })
    }

    fn setup(&self, device: &Device, scratch: &Path) -> Setup {
        let description = device.description();
        let is_cpu = description.kind == DeviceKind::Cpu;
        let traits = description.capabilities.workers;
        let hidden = self.hidden.lock().clone();
        let files =
            Files::readable(self.readable.iter().cloned(), &hidden).for_worker(scratch, !is_cpu);
        let skips_landlock =
            self.settings.allow_unsandboxed && self.landlock_would_break(description);
        let runs_kernels_itself = traits.run_kernels_natively;
        let copies = if traits.keep_buffers_on_host { description.total_memory } else { 0 };
        // The limit counts stacks whole, though they are seldom used. A driver has a few threads of its own.
        let threads = description.number("max_compute_units").filter(|_| runs_kernels_itself);
        let stacks = threads.map_or(0, |threads| (threads + 2) * STACK_BYTES as u64);
        let policy = Policy {
            files: (!skips_landlock).then_some(files),
            memory_bytes: (WORKING_MEMORY + stacks).saturating_add(copies),
            parked_bytes: device.backend.checkpointer().map_or(0, |_| description.total_memory),
            may_start_programs: runs_kernels_itself,
            is_optional: self.settings.allow_unsandboxed,
        };
        let [spin, patient_spin] = self.settings.spin;
        let precompiled = if traits.take_compiled_kernels {
            PRECOMPILED.lock().clone()
        } else {
            Default::default()
        };
        Setup {
            device: description.into(),
            policy,
            precompiled,
            preferred_directories: cuda::preferred_directories(),
            guest_libraries: self.settings.guest_libraries.clone(),
            host_memory: device.host_budget.total(),
            runs_kernels_itself,
            spin,
            patient_spin,
        }
    }
}

fn private_directory(parent: &Path) -> io::Result<TempDir> {
    tempfile::Builder::new()
        .prefix("remgpu-")
        .permissions(fs::Permissions::from_mode(0o700))
        .tempdir_in(parent)
}

/// Starts a helper in a process group of its own, with a clean environment.
fn spawn(
    settings: &LauncherSettings,
    variables: &[(String, String)],
    home: &Path,
    descriptors: &[OwnedFd],
    [stdout, stderr]: [Stdio; 2],
) -> io::Result<(Child, Channel)> {
    let (program, arguments) = settings.command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let (control, far_end) = Channel::pair()?;
    control.send_descriptors(&descriptors.iter().map(AsFd::as_fd).collect::<Vec<_>>())?;
    let child = Command::new(program)
        .arg0("remgpu")
        .args(arguments)
        .env_clear()
        .envs([("PATH", "/usr/bin:/bin"), ("CUDA_CACHE_DISABLE", "1")])
        .envs(environment::inherited(&settings.environment))
        .envs(variables.iter().cloned())
        .envs(["HOME", "TMPDIR", "POCL_CACHE_DIR"].map(|name| (name, home)))
        .current_dir(home)
        .process_group(0)
        .stdin(far_end)
        .stdout(stdout)
        .stderr(stderr)
        .spawn()?;
    Ok((child, control))
}

/// Sets a new worker up, and returns its image formats.
fn greet(process: &Process, control: &mut Channel, setup: Setup) -> io::Result<Vec<ImageFormat>> {
    let (done, is_done) = mpsc::channel::<()>();
    let answer = thread::scope(|scope| {
        thread::Builder::new().name("remgpu-greet".into()).spawn_scoped(scope, move || {
            if is_done.recv_timeout(TIME_TO_START) == Err(RecvTimeoutError::Timeout) {
                process.end(error!(WorkerUnavailable, "it took more than {TIME_TO_START:?}"));
            }
        })?;
        let _done = done;
        let sent = control.send(&HelperRole::Worker(Box::new(setup)));
        io::Result::Ok(sent.and_then(|()| control.receive::<Outcome<Vec<ImageFormat>>>()))
    })?;
    let formats = answer.map_err(|cause| process.broken(&cause)).and_then(|outcome| Ok(outcome?));
    let mut formats = formats.map_err(io::Error::other)?;
    formats.retain(|format| format.pixel_bytes().is_some());
    Ok(formats)
}
