//! The kernels for array expressions on one card: the interpreter, and those of hot programs.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys;

use super::driver::{Context, RawStream};
use super::modules::{compile, launch, output_of};
use super::nvrtc_library::Nvrtc;
use super::programs::assemble;
use super::status::{cu, cu_status};
use crate::array::{Pass, Program};
use crate::error::Result;
use crate::kernels::array::{self, HotKernels};
use crate::kernels::{Dialect, Entry, GeneratedArgument};

/// What `block_threads` gives for any card.
const THREADS: u64 = 256;

/// The interpreter's, without a program.
pub(super) fn source(program: Option<&Program>) -> String {
    array::source(Dialect::Cuda, THREADS, program)
}

/// A loaded module of one kernel. No work may still use it when it is dropped.
pub(super) struct ArrayKernel {
    context: Context,
    module: sys::CUmodule,
    function: sys::CUfunction,
}

// SAFETY: any thread may launch a loaded function, or unload its module.
unsafe impl Send for ArrayKernel {}
// SAFETY: as above.
unsafe impl Sync for ArrayKernel {}

impl ArrayKernel {
    fn load(context: Context, cubin: &[u8]) -> Result<Self> {
        context.enter()?;
        let mut module = ptr::null_mut();
        // SAFETY: the image is a compiler's whole output, and the pointers are to locals.
        unsafe {
            cu!(cuModuleLoadData(&mut module, cubin.as_ptr().cast::<c_void>()))?;
            let mut kernel = Self { context, module, function: ptr::null_mut() };
            cu!(cuModuleGetFunction(&mut kernel.function, module, Entry::Main.name().as_ptr()))?;
            Ok(kernel)
        }
    }
}

impl Drop for ArrayKernel {
    fn drop(&mut self) {
        if self.context.enter().is_ok() {
            // SAFETY: `load` loaded it, and streams keep it until their work has finished.
            unsafe { cu_status!(cuModuleUnload(self.module)) };
        }
    }
}

pub(super) struct ArrayKernels {
    nvrtc: Arc<Nvrtc>,
    interpreter: ArrayKernel,
    hot: Arc<HotKernels<ArrayKernel>>,
}

impl ArrayKernels {
    pub fn new(context: Context, nvrtc: Arc<Nvrtc>, interpreter: &[u8]) -> Result<Self> {
        let interpreter = ArrayKernel::load(context, interpreter)?;
        Ok(Self { nvrtc, interpreter, hot: HotKernels::new(true) })
    }

    /// The own kernel of a pass that is about to run this many times, if it has one.
    pub fn own_kernel(&self, pass: &Pass, runs: u64) -> Result<Option<Arc<ArrayKernel>>> {
        let context = self.interpreter.context;
        let nvrtc = self.nvrtc.clone();
        self.hot.get(pass, runs, move |program| {
            let output = compile(&nvrtc, &source(Some(program)))?;
            context.enter()?;
            let output =
                if nvrtc.stops_at_ptx() { output_of(assemble(&output.ptx)?)? } else { output };
            ArrayKernel::load(context, &output.cubin)
        })
    }

    /// Runs a pass in its `own` kernel, or else in the interpreter. `answer` is for bad indices.
    ///
    /// # Safety
    /// The pass has been checked. Its memory, its kernel, the answer and the guard outlive the work.
    pub unsafe fn launch(
        &self,
        pass: &Pass,
        own: Option<&ArrayKernel>,
        memory: &[u64],
        answer: u64,
        stream: &RawStream,
        guard: Option<u64>,
    ) -> Result<()> {
        let words = array::words(pass, own.is_none());
        let plan = GeneratedArgument::Bytes(bytemuck::cast_slice(&words).into());
        let planned = array::launch(pass, plan, answer, memory, own.is_none());
        // SAFETY: the caller's promise, and those are that kernel's arguments.
        unsafe { launch(own.unwrap_or(&self.interpreter).function, &planned, stream, guard) }
    }
}
