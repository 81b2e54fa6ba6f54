//! Clients' programs: keeping, loading and launching them. This runs only in workers.

use std::collections::HashMap;
use std::ptr;
use std::sync::Arc;

use opencl3::error_codes::{
    CL_INVALID_VALUE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_MISALIGNED_SUB_BUFFER_OFFSET, error_text,
};
use opencl3::program::{create_program_with_binary, release_program};
use parking_lot::Mutex;

use super::arguments::{self, Objects, Samplers};
use super::build::Builder;
use super::kernel_locks::KernelLock;
use super::raw::{Checked, Handle, Owned, Status, enqueue};
use super::session::{LazySession, kernel};
use crate::backend::{Compiler, lacks};
use crate::description::Language;
use crate::error::{Result, error};
use crate::program::{Binary, Build, Product, Source, c_string};
use crate::task::{Launch, to_usize};

/// OpenCL's codes for a caller's mistakes run down from `CL_INVALID_VALUE` to this.
const LAST_MISTAKE: i32 = -72;

pub(super) struct Programs {
    session: Arc<LazySession>,
    /// Each program's kernels, which keep it alive. A kernel holds its arguments, so it is locked
    /// from setting them until the launch.
    loaded: Mutex<HashMap<u64, Vec<(Owned, KernelLock)>>>,
    /// Taken after `loaded`.
    samplers: Mutex<Samplers>,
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
        Self { session, loaded: Mutex::default(), samplers: Mutex::default() }
    }

    /// `kernels` are those of the binary's signatures.
    fn keep(&self, number: u64, binary: &Binary, kernels: Vec<Owned>) {
        let names = binary.kernels.iter().map(|signature| &signature.symbol);
        let locks = names.map(|name| self.session.kernel_locks.of(|| name.clone()));
        let locked = kernels.into_iter().zip(locks).collect();
        self.loaded.lock().insert(number, locked);
    }

    /// # Safety
    /// The launch was checked against its kernel. What the kernel then does can harm this process.
    pub unsafe fn launch(&self, launch: &Launch, memory: &[u64], queue: Handle) -> Result<Owned> {
        let context = self.session.context()?;
        let loaded = self.loaded.lock();
        let (Owned { raw: kernel, .. }, kernel_lock) = &loaded[&launch.program][launch.kernel];
        // SAFETY: the caller's promise.
        let mut objects = unsafe { Objects::new(&context, memory) };
        let mut samplers = self.samplers.lock();
        for (index, argument) in (0..).zip(&launch.arguments) {
            // SAFETY: the kernel is locked.
            let status =
                unsafe { arguments::set(*kernel, index, argument, &mut objects, &mut samplers) };
            unless_refused(status, || format!("argument {index}"))?;
        }
        drop(samplers);
        let [global, offset] = [launch.global, launch.offset].map(|sizes| sizes.map(to_usize));
        let local = launch.local.map(|sizes| sizes.map(to_usize));
        let local = local.as_ref().map_or(ptr::null(), |sizes| sizes.as_ptr());
        // SAFETY: the caller's promise, and each array has room for three dimensions.
        unsafe {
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
        }
    }
}

impl Compiler for Programs {
    fn build(&self, number: u64, source: &Source) -> Result<Build> {
        if source.language != Language::OpenClC {
            return Err(lacks("CUDA"));
        }
        let (build, kernels) = Builder { session: &self.session, source }.build()?;
        if let Some(binary) = &build.binary {
            self.keep(number, binary, kernels);
        }
        Ok(build)
    }

    fn load(&self, number: u64, binary: &Binary) -> Result<()> {
        if binary.product != Product::Executable {
            return Ok(());
        }
        let context = self.session.context()?;
        // SAFETY: the device is the context's, and the result is a new program. A damaged binary
        // can harm only this worker.
        let program = unsafe {
            let raw =
                create_program_with_binary(context.raw, &[self.session.device()], &[&binary.code]);
            Owned::new(unless_refused(raw, || "the binary".into())?, release_program)
        };
        unless_refused(self.session.compile(&program, c"").0, || "the binary".into())?;
        let names = binary.kernels.iter().map(|signature| c_string(&signature.symbol));
        let kernels = names.map(|name| kernel(&program, &name?)).collect::<Result<_>>()?;
        self.keep(number, binary, kernels);
        Ok(())
    }

    fn unload(&self, number: u64) {
        self.loaded.lock().remove(&number);
    }
}
