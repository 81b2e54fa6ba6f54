//! A device's OpenCL context, and the programs built in it.

use std::collections::HashMap;
use std::ffi::CStr;
use std::ptr;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use opencl3::command_queue::{create_command_queue, release_command_queue};
use opencl3::context::context::{create_context, release_context};
use opencl3::device::{CL_DEVICE_AVAILABLE, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, get_device_data};
use opencl3::kernel::{create_kernel, release_kernel};
use opencl3::memory::{CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, create_buffer, release_mem_object};
use opencl3::program::{CL_PROGRAM_BUILD_LOG, build_program, create_program_with_source};
use opencl3::program::{get_program_build_data, release_program};
use parking_lot::Mutex;

use super::array::ArrayKernels;
use super::kernel_locks::KernelLocks;
use super::precompile::Precompiler;
use super::probe::Probe;
use super::raw::{Checked, Handle, Owned, Status, is_ambiguous, shortage};
use crate::address::{address, pointer};
use crate::description::{Description, DeviceKind};
use crate::error::{Error, Result, error};
use crate::kernels::{Dialect, GeneratedProgram, Geometry, Tile};
use crate::task::to_usize;

/// How long after a failure an optional program is built again.
const REBUILD_DELAY: Duration = Duration::from_secs(10);

/// A program that is built at its first use. A failure leaves it empty, as the cause may pass.
type ProgramSlot = Mutex<Option<Owned>>;

/// How far an optional program has come.
enum Progress {
    Building,
    Ready,
    FailedAt(Instant),
}

pub(super) struct LazySession {
    /// A root device's id, which needs no release.
    device: u64,
    pub geometry: Geometry,
    pub kernel_locks: KernelLocks,
    pub precompiler: Precompiler,
    pub arrays: ArrayKernels,
    options: &'static CStr,
    /// Empty after a failure, which may have been a passing lack of memory.
    context: Mutex<Option<Arc<Owned>>>,
    /// Made with the context.
    probe: OnceLock<Mutex<Probe>>,
    /// Each is built at its first use: all of them take PoCL many seconds. Drivers cache them on disk.
    programs: Mutex<HashMap<GeneratedProgram, Arc<ProgramSlot>>>,
    /// Programs that no request waits for.
    optional: Mutex<HashMap<GeneratedProgram, Progress>>,
    /// Lets those be built one at a time.
    background_build: Mutex<()>,
}

impl LazySession {
    pub fn new(device: Handle, description: &Description) -> Self {
        let most = u32::try_from(description.number("max_work_group_size").unwrap_or(1))
            .unwrap_or(u32::MAX);
        let threads = |wanted: u32| wanted.min(1 << most.max(1).ilog2());
        let tile = |wanted, packs| Tile { threads: threads(wanted), packs };
        let geometry = match description.kind {
            DeviceKind::Cpu => Geometry {
                element_wise: tile(256, 2),
                fused: tile(256, 2),
                reducing: tile(64, 4),
                max_partials: 256,
                merge_threads: threads(16),
            },
            _ => Geometry {
                element_wise: tile(128, 1),
                fused: tile(128, 2),
                reducing: tile(256, 8),
                max_partials: 2048,
                merge_threads: threads(256),
            },
        };
        let rounds_well = description.number("single_fp_config").unwrap_or(0)
            & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
            != 0;
        let options =
            if rounds_well { c"-w -cl-fp32-correctly-rounded-divide-sqrt" } else { c"-w" };
        Self {
            device: address(device),
            geometry,
            kernel_locks: KernelLocks::new(description),
            precompiler: Precompiler::new(description),
            arrays: ArrayKernels::new(description),
            options,
            context: Mutex::default(),
            probe: OnceLock::new(),
            programs: Mutex::default(),
            optional: Mutex::default(),
            background_build: Mutex::default(),
        }
    }

    pub fn device(&self) -> Handle {
        pointer(self.device)
    }

    /// Opens the device at the first call. That takes hundreds of MiB of a card, and drivers differ
    /// in the code for their lack, so any failure on a device that is still there is a shortage.
    pub fn context(&self) -> Result<Arc<Owned>> {
        let mut kept = self.context.lock();
        if let Some(context) = &*kept {
            return Ok(context.clone());
        }
        let refusal = |call, code| self.check_available().err().unwrap_or(shortage(call, code));
        let raw = create_context(&[self.device()], ptr::null(), None, ptr::null_mut())
            .map_err(|code| refusal("clCreateContext", code))?;
        // SAFETY: it is a new context.
        let context = unsafe { Owned::new(raw, release_context) };
        // SAFETY: the context was made for this device.
        let probe = unsafe { Probe::new(&context, self.device()) }
            .map_err(|code| refusal("a new context's first command", code))?;
        self.probe.get_or_init(|| Mutex::new(probe));
        Ok(kept.insert(Arc::new(context)).clone())
    }

    /// Fails if the device has stopped working. Takes no memory, and opens nothing.
    pub fn probe(&self) -> Result<()> {
        let Some(probe) = self.probe.get() else { return self.check_available() };
        match probe.lock().run().checked("storing a few bytes")? {
            true => Ok(()),
            false => Err(Error::forgetful_memory()),
        }
    }

    fn check_available(&self) -> Result<()> {
        match get_device_data(self.device(), CL_DEVICE_AVAILABLE) {
            Ok(flag) if flag.iter().all(|&byte| byte == 0) => {
                Err(error!(DeviceFailure, "the driver says that the device is not available"))
            }
            _ => Ok(()),
        }
    }

    /// As [`Checked::checked`], for a call that takes resources. If its code could mean a full
    /// device or a broken one, the probe decides.
    pub fn acquired<T>(&self, status: Status<T>, call: &str) -> Result<T> {
        match status {
            Err(code) if is_ambiguous(code) && self.probe().is_ok() => Err(shortage(call, code)),
            other => other.checked(call),
        }
    }

    pub fn queue(&self, properties: u64) -> Result<Owned> {
        // SAFETY: the device is the context's, and the result is a new queue.
        unsafe {
            let raw = create_command_queue(self.context()?.raw, self.device(), properties);
            Ok(Owned::new(self.acquired(raw, "clCreateCommandQueue")?, release_command_queue))
        }
    }

    pub fn buffer(&self, flags: u64, bytes: u64) -> Result<Owned> {
        // SAFETY: no host pointer is given, and the result is a new buffer.
        unsafe {
            let raw = create_buffer(self.context()?.raw, flags, to_usize(bytes), ptr::null_mut());
            Ok(Owned::new(self.acquired(raw, "clCreateBuffer")?, release_mem_object))
        }
    }

    /// A buffer for kernels to read, with a copy of `content`.
    pub fn constant_buffer(&self, content: &[u8]) -> Result<Owned> {
        let flags = CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR;
        // SAFETY: the driver only reads the content, before it returns. The result is a new buffer.
        unsafe {
            let from = content.as_ptr().cast_mut().cast();
            let raw = create_buffer(self.context()?.raw, flags, content.len(), from);
            Ok(Owned::new(self.acquired(raw, "clCreateBuffer")?, release_mem_object))
        }
    }

    /// New kernels for each of the program's entries.
    pub fn kernels(&self, program: &GeneratedProgram) -> Result<Vec<Owned>> {
        let slot = self.programs.lock().entry(*program).or_default().clone();
        let mut slot = slot.lock();
        let built = match &mut *slot {
            Some(built) => built,
            unbuilt => unbuilt.insert(self.build_source(&self.source(program))?),
        };
        let kernels = program.entries().iter().map(|entry| new_kernel(built, entry.name()));
        self.acquired(kernels.collect(), "clCreateKernel")
    }

    /// Whether a program that work can do without is ready. The first call has a thread of its own
    /// call `prepare`, and so does one that comes a while after a failure.
    pub fn is_ready(
        self: &Arc<Self>,
        program: GeneratedProgram,
        prepare: impl FnOnce(&Self) -> Result<()> + Send + 'static,
    ) -> bool {
        let mut optional = self.optional.lock();
        match optional.get(&program) {
            Some(Progress::Ready) => return true,
            Some(Progress::Building) => return false,
            Some(Progress::FailedAt(time)) if time.elapsed() < REBUILD_DELAY => return false,
            Some(Progress::FailedAt(_)) | None => {}
        }
        let session = self.clone();
        let build = move || {
            let _one_at_a_time = session.background_build.lock();
            if let Err(error) = prepare(&session) {
                session.optional.lock().insert(program, Progress::FailedAt(Instant::now()));
                tracing::warn!(?program, %error, "a fused kernel was not built");
            } else {
                session.optional.lock().insert(program, Progress::Ready);
                tracing::debug!(?program, "a fused kernel is ready");
            }
        };
        let progress = match thread::Builder::new().name("remgpu-build".into()).spawn(build) {
            Ok(_) => Progress::Building,
            Err(_) => Progress::FailedAt(Instant::now()),
        };
        optional.insert(program, progress);
        false
    }

    pub fn source(&self, program: &GeneratedProgram) -> String {
        program.source(Dialect::OpenCl, &self.geometry)
    }

    /// Builds one of remgpu's own programs.
    pub fn build_source(&self, source: &str) -> Result<Owned> {
        let unbuilt = self.program(source)?;
        let (status, log) = self.compile(&unbuilt, self.options);
        self.acquired(status, "clBuildProgram").map_err(|error| Error {
            message: format!("{error}; its log: {log:.1000}"),
            ..error
        })?;
        Ok(unbuilt)
    }

    pub fn program(&self, source: &str) -> Result<Owned> {
        let raw = create_program_with_source(self.context()?.raw, &[source]);
        let raw = self.acquired(raw, "clCreateProgramWithSource")?;
        // SAFETY: it is a new program.
        Ok(unsafe { Owned::new(raw, release_program) })
    }

    /// Builds a program, and returns the driver's answer and its log.
    pub fn compile(&self, program: &Owned, options: &CStr) -> (Status<()>, String) {
        let status = build_program(program.raw, &[self.device()], options, None, ptr::null_mut());
        (status, self.log(program))
    }

    pub fn log(&self, program: &Owned) -> String {
        let log = get_program_build_data(program.raw, self.device(), CL_PROGRAM_BUILD_LOG);
        super::properties::text(log.unwrap_or_default())
    }
}

pub(super) fn kernel(program: &Owned, name: &CStr) -> Result<Owned> {
    new_kernel(program, name).checked("clCreateKernel")
}

fn new_kernel(program: &Owned, name: &CStr) -> Status<Owned> {
    let raw = create_kernel(program.raw, name)?;
    // SAFETY: it is a new kernel.
    Ok(unsafe { Owned::new(raw, release_kernel) })
}
