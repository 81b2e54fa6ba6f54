//! Clients' programs: building, loading and launching them. This runs only in workers.

use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::Arc;
use std::{ptr, slice};

use cudarc::driver::sys::{self, CUdevice_attribute, CUfunction_attribute, CUjit_option, CUresult};
use parking_lot::RwLock;
use smallvec::SmallVec;

use super::driver::{Context, RawStream};
use super::nvrtc::{self, Compilation, Output};
use super::nvrtc_library::Nvrtc;
use super::ptx;
use super::status::{Status, cu, cu_status};
use crate::address::pointer;
use crate::backend::{Compiler, lacks};
use crate::description::Language;
use crate::error::{Reason, Result, error};
use crate::program::{Binary, Build, Product, Signature, Source, c_string};
use crate::task::{Launch, LaunchArgument};

const LOG_BYTES: usize = 64 << 10;

pub(super) struct Programs {
    context: Context,
    nvrtc: Option<Arc<Nvrtc>>,
    loaded: RwLock<HashMap<u64, Module>>,
}

struct Module {
    raw: sys::CUmodule,
    /// In the order of the signatures.
    functions: Vec<sys::CUfunction>,
}

// SAFETY: any thread may launch a loaded function, or unload its module.
unsafe impl Send for Module {}
// SAFETY: as above.
unsafe impl Sync for Module {}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: it was loaded, and no work uses it now.
        unsafe { cu_status!(cuModuleUnload(self.raw)) };
    }
}

/// A refusal that leaves the card usable is the client's mistake, not the device's failure.
fn unless_refused(call: &str, status: Status) -> Result<()> {
    use CUresult::*;
    let refusals = [
        CUDA_ERROR_INVALID_VALUE,
        CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
        CUDA_ERROR_NO_BINARY_FOR_GPU,
        CUDA_ERROR_INVALID_IMAGE,
        CUDA_ERROR_INVALID_SOURCE,
        CUDA_ERROR_INVALID_PTX,
        CUDA_ERROR_NOT_FOUND,
        CUDA_ERROR_INVALID_CLUSTER_SIZE,
    ];
    if status.is(CUDA_ERROR_OUT_OF_MEMORY) {
        Err(error!(OutOfMemory, "the card has too little memory for the kernel's own variables"))
    } else if refusals.into_iter().any(|refusal| status.is(refusal)) {
        Err(error!(InvalidValue, "{call} was refused with {status}"))
    } else {
        status.checked(call)
    }
}

fn attribute(function: sys::CUfunction, attribute: CUfunction_attribute) -> Result<i32> {
    let mut value = 0;
    // SAFETY: the function is loaded, and the pointer is to a local.
    unsafe { cu!(cuFuncGetAttribute(&mut value, attribute, function)) }.map(|()| value)
}

impl Programs {
    pub fn new(context: Context, nvrtc: Option<Arc<Nvrtc>>) -> Self {
        Self { context, nvrtc, loaded: RwLock::default() }
    }

    fn compile(&self, source: &Source) -> Result<Compilation> {
        match source.language {
            Language::OpenClC => Err(lacks("OpenCL C")),
            Language::Ptx if source.options.is_empty() => assemble(&source.text),
            Language::Ptx => Err(error!(InvalidValue, "PTX takes no build options")),
            Language::CudaCpp => {
                let nvrtc = self.nvrtc.as_ref().ok_or_else(|| lacks("NVRTC"))?;
                match super::source::compile(nvrtc, source)? {
                    Compilation { log, output: Some(Output { cubin, ptx, lowered }) }
                        if cubin.is_empty() =>
                    {
                        let assembled = assemble(&ptx)?;
                        let output = assembled.output.map(|output| Output { lowered, ..output });
                        Ok(Compilation { log: log + &assembled.log, output })
                    }
                    compilation => Ok(compilation),
                }
            }
        }
    }

    /// Loads code, and fills in the limits of its kernels.
    fn keep(&self, number: u64, code: &[u8], kernels: &mut [Signature]) -> Result<()> {
        use CUfunction_attribute::*;
        let most_shared = self
            .context
            .attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        let mut raw = ptr::null_mut();
        let mut function = ptr::null_mut();
        // SAFETY: the pointers are to locals. A damaged image can harm only this worker.
        unless_refused("loading the program", unsafe {
            cu_status!(cuModuleLoadData(&mut raw, code.as_ptr().cast()))
        })?;
        let mut module = Module { raw, functions: Vec::new() };
        for kernel in kernels {
            let symbol = c_string(&kernel.symbol)?;
            // SAFETY: the module is loaded, and the pointer is to a local.
            unless_refused("loading a kernel", unsafe {
                cu_status!(cuModuleGetFunction(&mut function, raw, symbol.as_ptr()))
            })?;
            let declared = attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
            // SAFETY: the function is loaded. Without this, it may use only 48 KiB.
            unsafe {
                cu!(cuFuncSetAttribute(
                    function,
                    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                    most_shared - declared
                ))?
            };
            kernel.local_bytes = declared.cast_unsigned().into();
            kernel.max_work_group_size =
                attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?
                    .cast_unsigned()
                    .into();
            module.functions.push(function);
        }
        self.loaded.write().insert(number, module);
        Ok(())
    }

    /// # Safety
    /// The launch was checked against its kernel. What the kernel then does can harm this process.
    pub unsafe fn launch(&self, launch: &Launch, memory: &[u64], stream: &RawStream) -> Result<()> {
        let function = self.loaded.read()[&launch.program].functions[launch.kernel];
        let mut values = SmallVec::<[SmallVec<[u8; 16]>; 8]>::new();
        let mut shared_bytes = 0;
        for argument in &launch.arguments {
            match argument {
                LaunchArgument::Null => values.push([0; 8][..].into()),
                LaunchArgument::Buffer { at, .. } => {
                    values.push(at.address(memory).to_ne_bytes()[..].into())
                }
                LaunchArgument::Value(bytes) => values.push(bytes.clone()),
                LaunchArgument::Local { bytes } => shared_bytes = *bytes,
                LaunchArgument::Image(_) | LaunchArgument::Sampler(_) => {
                    return Err(lacks("images"));
                }
            }
        }
        let mut pointers: SmallVec<[*mut c_void; 8]> =
            values.iter_mut().map(|value| value.as_mut_ptr().cast()).collect();
        let narrow = |number: u64| u32::try_from(number).unwrap_or(u32::MAX);
        let block = launch.local.unwrap_or([1; 3]);
        let [x, y, z] = [0, 1, 2].map(|axis| narrow(launch.global[axis] / block[axis]));
        let [width, height, depth] = block.map(narrow);
        // SAFETY: the caller's promise. The driver copies the arguments before it returns.
        let status = unsafe {
            cu_status!(cuLaunchKernel(
                function,
                x,
                y,
                z,
                width,
                height,
                depth,
                narrow(shared_bytes),
                stream.raw,
                pointers.as_mut_ptr(),
                ptr::null_mut(),
            ))
        };
        unless_refused("the launch", status)
    }
}

/// Has the driver turn PTX into machine code.
pub(super) fn assemble(ptx: &str) -> Result<Compilation> {
    let mut text = c_string(ptx)?.into_bytes_with_nul();
    let mut log = vec![0u8; LOG_BYTES];
    let mut options =
        [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values: [*mut c_void; 2] = [log.as_mut_ptr().cast(), pointer(LOG_BYTES as u64 - 1)];
    let mut link = ptr::null_mut();
    let mut cubin = ptr::null_mut();
    let mut size = 0;
    // SAFETY: the options and the log outlive the link, which owns the cubin until it is destroyed.
    let cubin = unsafe {
        cu!(cuLinkCreate_v2(2, options.as_mut_ptr(), values.as_mut_ptr(), &mut link))?;
        let kind = sys::CUjitInputType::CU_JIT_INPUT_PTX;
        let name = c"program.ptx".as_ptr();
        let linked = cu!(cuLinkAddData_v2(
            link,
            kind,
            text.as_mut_ptr().cast(),
            text.len(),
            name,
            0,
            ptr::null_mut(),
            ptr::null_mut()
        ))
        .and_then(|()| cu!(cuLinkComplete(link, &mut cubin, &mut size)))
        .map(|()| slice::from_raw_parts(cubin.cast::<u8>(), size).to_vec());
        cu_status!(cuLinkDestroy(link));
        linked
    };
    let log = nvrtc::text(&log);
    Ok(match cubin {
        Ok(cubin) => Compilation {
            log,
            output: Some(Output { cubin, ptx: ptx.into(), lowered: Vec::new() }),
        },
        Err(error) if error.reason == Reason::OutOfMemory => return Err(error),
        Err(error) => {
            Compilation { log: if log.is_empty() { error.message } else { log }, output: None }
        }
    })
}

impl Compiler for Programs {
    fn build(&self, number: u64, source: &Source) -> Result<Build> {
        self.context.enter()?;
        let Compilation { log, output } = self.compile(source)?;
        let Some(output) = output else {
            return Ok(Build { log, binary: None });
        };
        let may_print = output.may_print();
        let Output { cubin: code, ptx, lowered } = output;
        let mut kernels = ptx::signatures(&ptx);
        for (name, symbol) in source.instantiations.iter().zip(lowered) {
            if let Some(kernel) = kernels.iter_mut().find(|kernel| kernel.symbol == symbol) {
                kernel.aliases.push(name.clone());
            }
        }
        self.keep(number, &code, &mut kernels)?;
        let product = Product::Executable;
        Ok(Build { log, binary: Some(Binary { code, may_print, product, kernels }) })
    }

    fn load(&self, number: u64, binary: &Binary) -> Result<()> {
        self.context.enter()?;
        self.keep(number, &binary.code, &mut binary.kernels.clone())
    }

    fn unload(&self, number: u64) {
        let module = self.loaded.write().remove(&number);
        if self.context.enter().is_ok() {
            drop(module);
        }
    }
}
