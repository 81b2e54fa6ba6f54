//! A device's OpenCL context, and the programs built in it.

use std::collections::HashMap;
use std::ffi::CStr;
use std::ptr;
use std::sync::{Arc, OnceLock};

use opencl3::command_queue::{create_command_queue, release_command_queue};
use opencl3::context::context::{create_context, release_context};
use opencl3::device::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
use opencl3::kernel::{create_kernel, release_kernel};
use opencl3::memory::{create_buffer, release_mem_object};
use opencl3::program::{CL_PROGRAM_BUILD_LOG, build_program, create_program_with_source};
use opencl3::program::{get_program_build_data, release_program};
use parking_lot::Mutex;

use super::raw::{Checked, Handle, Owned, Status};
use super::turns::Turns;
use crate::cpu::{address, pointer};
use crate::error::error;
use crate::kernels::{Dialect, Geometry, Program, Tile};
use crate::task::to_usize;
use crate::{Description, DeviceKind, Result};

pub(super) struct LazySession {
    /// A root device's id, which needs no release.
    device: u64,
    pub geometry: Geometry,
    pub turns: Turns,
    options: &'static CStr,
    /// Empty after a failure, which may have been a passing lack of memory.
    context: Mutex<Option<Arc<Owned>>>,
    /// Each is built at its first use: all of them take PoCL many seconds. Drivers cache them on disk.
    programs: Mutex<HashMap<Program, Arc<OnceLock<Result<Owned>>>>>,
    /// Programs that no request waits for, and whether each is ready.
    optional: Mutex<HashMap<Program, bool>>,
    /// Lets those be built one at a time.
    building_aside: Mutex<()>,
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
            turns: Turns::new(description),
            options,
            context: Mutex::default(),
            programs: Mutex::default(),
            optional: Mutex::default(),
            building_aside: Mutex::default(),
        }
    }

    pub fn device(&self) -> Handle {
        pointer(self.device)
    }

    pub fn context(&self) -> Result<Arc<Owned>> {
        let mut context = self.context.lock();
        if let Some(context) = &*context {
            return Ok(context.clone());
        }
        let raw = create_context(&[pointer(self.device)], ptr::null(), None, ptr::null_mut())
            .checked("clCreateContext")?;
        // SAFETY: it is a new context.
        Ok(context.insert(Arc::new(unsafe { Owned::new(raw, release_context) })).clone())
    }

    pub fn queue(&self, properties: u64) -> Result<Owned> {
        // SAFETY: the device is the context's, and the result is a new queue.
        unsafe {
            let raw = create_command_queue(self.context()?.raw, self.device(), properties);
            Ok(Owned::new(raw.checked("clCreateCommandQueue")?, release_command_queue))
        }
    }

    /// The inner error is the driver's answer, which may mean out of memory.
    pub fn buffer(&self, flags: u64, bytes: u64) -> Result<Status<Owned>> {
        // SAFETY: no host pointer is given, and the result is a new buffer.
        unsafe {
            let raw = create_buffer(self.context()?.raw, flags, to_usize(bytes), ptr::null_mut());
            Ok(raw.map(|raw| Owned::new(raw, release_mem_object)))
        }
    }

    /// New kernels for each of the program's entries.
    pub fn kernels(&self, program: &Program) -> Result<Vec<Owned>> {
        // A context that cannot be made now must not be remembered as a failed build.
        self.context()?;
        let slot = self.programs.lock().entry(*program).or_default().clone();
        let built = slot.get_or_init(|| self.build(program)).as_ref().map_err(Clone::clone)?;
        program.entries().iter().map(|entry| kernel(built, entry.name())).collect()
    }

    /// Whether a program that work can do without is ready. The first call has a thread of its own
    /// call `prepare`. If that fails, the program is never ready.
    pub fn is_ready(
        self: &Arc<Self>,
        program: Program,
        prepare: impl FnOnce(&Self) -> Result<()> + Send + 'static,
    ) -> bool {
        *self.optional.lock().entry(program).or_insert_with(|| {
            let session = self.clone();
            let prepare = move || {
                let _turn = session.building_aside.lock();
                let outcome = prepare(&session).inspect_err(
                    |error| tracing::warn!(?program, %error, "a fused kernel was not built"),
                );
                session.optional.lock().insert(program, outcome.is_ok());
                outcome.inspect(|()| tracing::debug!(?program, "a fused kernel is ready"))
            };
            drop(std::thread::Builder::new().name("remgpu-build".into()).spawn(prepare));
            false
        })
    }

    pub fn source(&self, program: &Program) -> String {
        program.source(Dialect::OpenCl, &self.geometry)
    }

    fn build(&self, program: &Program) -> Result<Owned> {
        let unbuilt = self.program(&self.source(program))?;
        let (status, log) = self.compile(&unbuilt, self.options);
        status
            .checked("clBuildProgram")
            .map_err(|error| error!(DeviceFailure, "{error}: {log:.1000}"))?;
        Ok(unbuilt)
    }

    pub fn program(&self, source: &str) -> Result<Owned> {
        let raw = create_program_with_source(self.context()?.raw, &[source])
            .checked("clCreateProgramWithSource")?;
        // SAFETY: it is a new program.
        Ok(unsafe { Owned::new(raw, release_program) })
    }

    /// Builds a program, and returns the driver's answer and its log.
    pub fn compile(&self, program: &Owned, options: &CStr) -> (Status<()>, String) {
        let status = build_program(program.raw, &[self.device()], options, None, ptr::null_mut());
        let log = get_program_build_data(program.raw, self.device(), CL_PROGRAM_BUILD_LOG);
        (status, super::properties::text(log.unwrap_or_default()))
    }
}

pub(super) fn kernel(program: &Owned, name: &CStr) -> Result<Owned> {
    let raw = create_kernel(program.raw, name).checked("clCreateKernel")?;
    // SAFETY: it is a new kernel.
    Ok(unsafe { Owned::new(raw, release_kernel) })
}
