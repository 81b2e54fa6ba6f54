//! Clients' programs: building, loading and launching them. This runs only in workers.

use std::collections::HashMap;
use std::ptr;
use std::sync::Arc;

use opencl3::command_queue::flush;
use opencl3::error_codes::{
    CL_INVALID_VALUE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_MISALIGNED_SUB_BUFFER_OFFSET, error_text,
};
use opencl3::kernel::set_kernel_arg;
use opencl3::memory::{CL_BUFFER_CREATE_TYPE_REGION, create_sub_buffer, release_mem_object};
use opencl3::program::{CL_PROGRAM_BINARIES, CL_PROGRAM_KERNEL_NAMES, create_program_with_binary};
use opencl3::program::{get_program_data, get_program_info, release_program};
use parking_lot::Mutex;

use super::kernel_locks::KernelLock;
use super::properties::text;
use super::raw::{Checked, Handle, Owned, Status, enqueue};
use super::session::{LazySession, kernel};
use super::source::Prepared;
use super::{signature, typedefs};
use crate::address::pointer;
use crate::backend::{Compiler, lacks};
use crate::description::Language;
use crate::error::{Result, error};
use crate::program::{Binary, Build, Source, c_string};
use crate::task::{Launch, LaunchArgument, to_usize};

/// OpenCL's codes for a caller's mistakes run down from `CL_INVALID_VALUE` to this.
const LAST_MISTAKE: i32 = -72;

const DESCRIBE_PARAMETERS: &str = "-cl-kernel-arg-info";
/// With that option, NVIDIA's compiler writes PTX that it cannot read for a kernel with no parameters.
const NVIDIA_SYNTAX_ERROR: &str = "Parsing error near '}'";

pub(super) struct Programs {
    session: Arc<LazySession>,
    /// Each program's kernels, which keep it alive. A kernel holds its arguments, so it is locked
    /// from setting them until the launch.
    loaded: Mutex<HashMap<u64, Vec<(Owned, KernelLock)>>>,
}

/// A refusal that leaves the device usable is the client's mistake, not the device's failure.
fn unless_refused<T>(status: Status<T>, what: impl Fn() -> String) -> Result<T> {
    match status {
        Ok(value) => Ok(value),
        Err(CL_MEM_OBJECT_ALLOCATION_FAILURE) => {
            Err(error!(OutOfMemory, "the device has too little memory for the launch"))
        }
        Err(code @ (LAST_MISTAKE..=CL_INVALID_VALUE | CL_MISALIGNED_SUB_BUFFER_OFFSET)) => {
            let what = what();
            let status = error_text(code);
            Err(error!(ArgumentMismatch, "the driver refused {what} with {status}"))
        }
        failed => failed.checked(&what()),
    }
}

impl Programs {
    pub fn new(session: Arc<LazySession>) -> Self {
        Self { session, loaded: Mutex::default() }
    }

    fn kernel(&self, program: &Owned, name: &str) -> Result<(Owned, KernelLock)> {
        Ok((kernel(program, &c_string(name)?)?, self.session.kernel_locks.of(|| name.into())))
    }

    fn build_with(&self, number: u64, prepared: &Prepared<'_>, options: &str) -> Result<Build> {
        let program = self.session.program(&prepared.text)?;
        let (status, log) = self.session.compile(&program, &c_string(options)?);
        let log = prepared.translate(&log);
        if let Err(code) = status {
            return Ok(Build {
                log: if log.trim().is_empty() { error_text(code).into() } else { log },
                binary: None,
            });
        }
        let names = text(
            get_program_data(program.raw, CL_PROGRAM_KERNEL_NAMES).checked("clGetProgramInfo")?,
        );
        let mut kernels = Vec::new();
        let mut signatures = Vec::new();
        for name in names.split(';').filter(|name| !name.is_empty()) {
            let (kernel, kernel_lock) = self.kernel(&program, name)?;
            signatures.push(signature::read(name, &kernel, self.session.device())?);
            kernels.push((kernel, kernel_lock));
        }
        typedefs::resolve(&mut signatures, &|questions, names| {
            self.probe(&format!("{}{questions}", prepared.text), &prepared.options, names)
        });
        let binaries =
            get_program_info(program.raw, CL_PROGRAM_BINARIES).checked("clGetProgramInfo")?;
        let code = binaries.to_vec_vec_uchar().pop().unwrap_or_default();
        self.loaded.lock().insert(number, kernels);
        let may_print = prepared.may_print();
        Ok(Build { log, binary: Some(Binary { code, may_print, kernels: signatures }) })
    }

    /// The required size of each named kernel's work-group, if the text builds.
    fn probe(&self, text: &str, options: &str, names: &[String]) -> Option<Vec<u64>> {
        let program = self.session.program(text).ok()?;
        self.session.compile(&program, &c_string(&format!("{options} -w")).ok()?).0.ok()?;
        let size = |name: &String| {
            let kernel = kernel(&program, &c_string(name).ok()?).ok()?;
            let required = signature::required_work_group_size(&kernel, self.session.device());
            required.ok()?.map(|sizes| sizes[0])
        };
        names.iter().map(size).collect()
    }

    /// # Safety
    /// The launch was checked against its kernel. What the kernel then does can harm this process.
    pub unsafe fn launch(&self, launch: &Launch, memory: &[u64], queue: Handle) -> Result<Owned> {
        let loaded = self.loaded.lock();
        let (Owned { raw: kernel, .. }, kernel_lock) = &loaded[&launch.program][launch.kernel];
        // The launch keeps these alive once it is queued.
        let mut parts = Vec::new();
        for (index, argument) in (0..).zip(&launch.arguments) {
            // SAFETY: the caller's promise.
            let status = unsafe { set_argument(*kernel, index, argument, memory, &mut parts) };
            unless_refused(status, || format!("argument {index}"))?;
        }
        let [global, offset] = [launch.global, launch.offset].map(|sizes| sizes.map(to_usize));
        let local = launch.local.map(|sizes| sizes.map(to_usize));
        let local = local.as_ref().map_or(ptr::null(), |sizes| sizes.as_ptr());
        // SAFETY: the caller's promise, and each array has room for three dimensions.
        let event = unsafe {
            kernel_lock.in_order(queue, || {
                let status = enqueue!(enqueue_nd_range_kernel(
                    queue,
                    *kernel,
                    launch.dimensions,
                    offset.as_ptr(),
                    global.as_ptr(),
                    local
                ));
                unless_refused(status, || "the launch".into())
            })
        }?;
        drop(loaded);
        // Its deadline runs from now.
        flush(queue).checked("clFlush").map(|()| event)
    }
}

/// # Safety
/// The argument's memory is alive.
unsafe fn set_argument(
    kernel: Handle,
    index: u32,
    argument: &LaunchArgument,
    memory: &[u64],
    parts: &mut Vec<Owned>,
) -> Status<()> {
    // SAFETY: the caller's promise. The driver copies what it is pointed to.
    unsafe {
        let object: Handle = match *argument {
            LaunchArgument::Value(ref bytes) => {
                return set_kernel_arg(kernel, index, bytes.len(), bytes.as_ptr().cast());
            }
            LaunchArgument::Local { bytes } => {
                return set_kernel_arg(kernel, index, to_usize(bytes), ptr::null());
            }
            LaunchArgument::Null => ptr::null_mut(),
            LaunchArgument::Image { allocation } => pointer(memory[allocation]),
            LaunchArgument::Buffer { at, .. } if at.offset == 0 => pointer(memory[at.allocation]),
            LaunchArgument::Buffer { at, bytes } => {
                let region = [at.offset, bytes].map(to_usize);
                let part = create_sub_buffer(
                    pointer(memory[at.allocation]),
                    0,
                    CL_BUFFER_CREATE_TYPE_REGION,
                    region.as_ptr().cast(),
                )?;
                parts.push(Owned::new(part, release_mem_object));
                part
            }
        };
        set_kernel_arg(kernel, index, size_of::<Handle>(), (&raw const object).cast())
    }
}

impl Compiler for Programs {
    fn build(&self, number: u64, source: &Source) -> Result<Build> {
        if source.language != Language::OpenClC {
            return Err(lacks("CUDA"));
        }
        let prepared = Prepared::new(source);
        let described = format!("{DESCRIBE_PARAMETERS} {}", prepared.options);
        let first = self.build_with(number, &prepared, &described)?;
        if first.binary.is_some() || !first.log.contains(NVIDIA_SYNTAX_ERROR) {
            return Ok(first);
        }
        // Signatures can be read without that option only if no kernel has parameters.
        match self.build_with(number, &prepared, &prepared.options) {
            Ok(second) => Ok(second),
            Err(_) => {
                let advice = "\nThis driver cannot describe a kernel that has no parameters beside one that has; give it an unused one.";
                Ok(Build { log: first.log + advice, binary: None })
            }
        }
    }

    fn load(&self, number: u64, binary: &Binary) -> Result<()> {
        let context = self.session.context()?;
        // SAFETY: the device is the context's, and the result is a new program. A damaged binary
        // can harm only this worker.
        let program = unsafe {
            let raw =
                create_program_with_binary(context.raw, &[self.session.device()], &[&binary.code]);
            Owned::new(unless_refused(raw, || "the binary".into())?, release_program)
        };
        unless_refused(self.session.compile(&program, c"").0, || "the binary".into())?;
        let kernels =
            binary.kernels.iter().map(|signature| self.kernel(&program, &signature.symbol));
        let kernels = kernels.collect::<Result<_>>()?;
        self.loaded.lock().insert(number, kernels);
        Ok(())
    }

    fn unload(&self, number: u64) {
        self.loaded.lock().remove(&number);
    }
}
