//! The generated kernels of one card. All are loaded at start-up, since loading stalls the card.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::array::{self, ArrayKernels};
use super::driver::{self, Context, RawStream};
use super::nvrtc::{Compilation, Output};
use super::nvrtc_library::Nvrtc;
use super::programs::assemble;
use super::status::cu;
use crate::error::{Result, error};
use crate::kernels::{
    Dialect, DiskCache, GeneratedArgument, GeneratedLaunch, GeneratedProgram, Geometry, Tile,
};

/// The best of a sweep on an H200. Element-wise kernels gain 5% from the smallest blocks.
const GEOMETRY: Geometry = Geometry {
    element_wise: Tile { threads: 128, packs: 1 },
    fused: Tile { threads: 128, packs: 2 },
    reducing: Tile { threads: 512, packs: 4 },
    max_partials: 4096,
    merge_threads: 1024,
};

pub(super) struct Modules {
    pub geometry: Geometry,
    pub arrays: ArrayKernels,
    /// By program, in the order of its entries. The modules are never unloaded.
    functions: HashMap<GeneratedProgram, Vec<sys::CUfunction>>,
}

// SAFETY: any thread may launch a loaded function.
unsafe impl Send for Modules {}
// SAFETY: as above.
unsafe impl Sync for Modules {}

impl Modules {
    pub fn build(
        context: Context,
        capability: (i32, i32),
        nvrtc: &Arc<Nvrtc>,
        cache: &DiskCache,
    ) -> Result<Self> {
        let driver_version = driver::version_number()?;
        // The driver's work is cached too: it would take each worker as long as it took the server.
        let assemble_for_card = |ptx: &str| {
            let key = format!("driver {driver_version} {capability:?}\n{ptx}");
            cache.get_or_compile(&key, || {
                context.enter()?;
                Ok(output_of(assemble(ptx)?)?.cubin)
            })
        };
        let (cubins, interpreter) = compile_all(nvrtc, cache, assemble_for_card)?;
        context.enter()?;
        let mut functions = HashMap::new();
        for (program, cubin) in cubins {
            functions.insert(program, load(&program, &cubin)?);
        }
        let arrays = ArrayKernels::new(context, nvrtc.clone(), &interpreter)?;
        Ok(Self { geometry: GEOMETRY, arrays, functions })
    }

    /// The kernels do nothing if `guard` is the address of a word that is not 0.
    ///
    /// # Safety
    /// The launches are `kernels::plan`'s for `program`. Their memory and the guard outlive them.
    pub unsafe fn launch(
        &self,
        program: &GeneratedProgram,
        launches: &[GeneratedLaunch],
        stream: &RawStream,
        guard: Option<u64>,
    ) -> Result<()> {
        let functions = &self.functions[program];
        // SAFETY: the caller's promise.
        launches.iter().try_for_each(|each| unsafe {
            launch(functions[each.entry as usize], each, stream, guard)
        })
    }

    /// Runs all of a launch's blocks at once, so that they may wait for each other. Fails, and starts
    /// nothing, if the card cannot.
    ///
    /// # Safety
    /// The launch has the program's arguments after the guard. Their memory outlives the work.
    pub unsafe fn launch_cooperatively(
        &self,
        program: &GeneratedProgram,
        launch: &GeneratedLaunch,
        stream: &RawStream,
    ) -> Result<()> {
        let function = self.functions[program][launch.entry as usize];
        let no_guard = GeneratedArgument::Memory(0);
        let mut arguments = argument_pointers(&no_guard, launch);
        // SAFETY: the caller's promise. The driver copies the arguments before it returns.
        unsafe {
            cu!(cuLaunchCooperativeKernel(
                function,
                launch.blocks,
                1,
                1,
                launch.threads,
                1,
                1,
                0,
                stream.raw,
                arguments.as_mut_ptr()
            ))
        }
    }
}

fn argument_pointers(
    guard: &GeneratedArgument,
    launch: &GeneratedLaunch,
) -> SmallVec<[*mut c_void; 64]> {
    let arguments = [guard].into_iter().chain(&launch.arguments);
    arguments.map(|argument| argument.bytes().as_ptr().cast_mut().cast()).collect()
}

/// # Safety
/// The launch has the function's arguments after the guard. Their memory outlives the work.
pub(super) unsafe fn launch(
    function: sys::CUfunction,
    launch: &GeneratedLaunch,
    stream: &RawStream,
    guard: Option<u64>,
) -> Result<()> {
    let guard = GeneratedArgument::Memory(guard.unwrap_or(0));
    let mut arguments = argument_pointers(&guard, launch);
    // SAFETY: the caller's promise. The driver copies the arguments before it returns.
    unsafe {
        cu!(cuLaunchKernel(
            function,
            launch.blocks,
            1,
            1,
            launch.threads,
            1,
            1,
            0,
            stream.raw,
            arguments.as_mut_ptr(),
            ptr::null_mut()
        ))
    }
}

type Cubin = Vec<u8>;

fn options(nvrtc: &Nvrtc) -> [String; 2] {
    [format!("--gpu-architecture={}", nvrtc.architecture), "--fmad=false".into()]
}

pub(super) fn compile(nvrtc: &Nvrtc, source: &str) -> Result<Output> {
    output_of(nvrtc.compile(source, &options(nvrtc))?)
}

/// Machine code for every program, and for the interpreter of array expressions. `assemble` makes it
/// from PTX, where NVRTC stops at that.
fn compile_all(
    nvrtc: &Nvrtc,
    cache: &DiskCache,
    assemble: impl Fn(&str) -> Result<Cubin> + Sync,
) -> Result<(Vec<(GeneratedProgram, Cubin)>, Cubin)> {
    let cubin = |source: String| {
        let key = format!("NVRTC {} {:?}\n{source}", nvrtc.version, options(nvrtc));
        if nvrtc.stops_at_ptx() {
            let ptx =
                cache.get_or_compile(&key, || Ok(compile(nvrtc, &source)?.ptx.into_bytes()))?;
            return assemble(&String::from_utf8_lossy(&ptx));
        }
        cache.get_or_compile(&key, || Ok(compile(nvrtc, &source)?.cubin))
    };
    let routines = || {
        let programs = [GeneratedProgram::all(), GeneratedProgram::for_loops()].concat();
        let each = |program: GeneratedProgram| {
            Ok((program, cubin(program.source(Dialect::Cuda, &GEOMETRY))?))
        };
        programs.into_par_iter().map(each).collect::<Result<_>>()
    };
    // The interpreter takes the longest, and so starts first.
    let (interpreter, routines) = rayon::join(|| cubin(array::source(None)), routines);
    Ok((routines?, interpreter?))
}

pub(super) fn output_of(Compilation { log, output }: Compilation) -> Result<Output> {
    output.ok_or_else(|| error!(DeviceFailure, "a kernel did not compile: {log}"))
}

fn load(program: &GeneratedProgram, cubin: &[u8]) -> Result<Vec<sys::CUfunction>> {
    let mut module = ptr::null_mut();
    // SAFETY: the image is a compiler's whole output; the cache verifies that.
    unsafe { cu!(cuModuleLoadData(&mut module, cubin.as_ptr().cast()))? };
    let find = |name: &std::ffi::CStr| {
        let mut function = ptr::null_mut();
        // SAFETY: the module is loaded, and the pointer is to a local.
        unsafe { cu!(cuModuleGetFunction(&mut function, module, name.as_ptr())) }.map(|()| function)
    };
    program.entries().iter().map(|entry| find(entry.name())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs libnvrtc"]
    fn all_routines_compile() {
        let cache = DiskCache::new(std::env::var_os("REMGPU_TEST_CUBINS").map(Into::into));
        let nvrtc = Nvrtc::choose((9, 0), 13_000).unwrap();
        let (compiled, interpreter) =
            compile_all(&nvrtc, &cache, |_| panic!("NVRTC knows the card")).unwrap();
        // BLAS, element-wise products, fusions, scalar arithmetic, loops' tests and whole loops.
        assert_eq!(compiled.len(), 54 + 12 + 26 + 4 + 5 + 4);
        assert!(interpreter.starts_with(b"\x7fELF"));
        assert!(compiled.iter().all(|(_, cubin)| cubin.starts_with(b"\x7fELF")));
    }
}
