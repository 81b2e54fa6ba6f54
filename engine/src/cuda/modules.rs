//! The generated kernels of one card. All are loaded at start-up, since loading stalls the card.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr;

use cudarc::driver::sys;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::driver::{Context, RawStream, cu};
use super::nvrtc::Nvrtc;
use crate::Result;
use crate::kernels::{Argument, Dialect, DiskCache, Geometry, Launch, Program, Tile};

/// The best of a sweep on an H200. Element-wise kernels gain 5% from the smallest blocks.
const GEOMETRY: Geometry = Geometry {
    element_wise: Tile { threads: 128, packs: 1 },
    fused: Tile { threads: 128, packs: 2 },
    reducing: Tile { threads: 512, packs: 4 },
    max_partials: 4096,
    merge_threads: 1024,
};

pub(super) struct Modules {
    pub compiler_version: String,
    pub geometry: Geometry,
    /// By program, in the order of its entries. The modules are never unloaded.
    functions: HashMap<Program, Vec<sys::CUfunction>>,
}

// SAFETY: any thread may launch a loaded function.
unsafe impl Send for Modules {}
// SAFETY: as above.
unsafe impl Sync for Modules {}

impl Modules {
    pub fn build(context: Context, capability: (i32, i32), cache: &DiskCache) -> Result<Self> {
        let nvrtc = Nvrtc::load()?;
        let geometry = GEOMETRY;
        context.enter()?;
        let load_one =
            |(program, cubin): (Program, Vec<u8>)| Ok((program, load(&program, &cubin)?));
        let compiled = compile_all(&nvrtc, &geometry, capability, cache)?;
        let functions = compiled.into_iter().map(load_one).collect::<Result<_>>()?;
        Ok(Self { compiler_version: nvrtc.version, geometry, functions })
    }

    /// The kernels do nothing if `guard` is the address of a word that is not 0.
    ///
    /// # Safety
    /// The launches are `kernels::plan`'s for `program`. Their memory and the guard outlive them.
    pub unsafe fn launch(
        &self,
        program: &Program,
        launches: &[Launch],
        stream: &RawStream,
        guard: Option<u64>,
    ) -> Result<()> {
        let (functions, guard) = (&self.functions[program], [Argument::Memory(guard.unwrap_or(0))]);
        for launch in launches {
            let mut arguments: SmallVec<[*mut c_void; 64]> = guard
                .iter()
                .chain(&launch.arguments)
                .map(|argument| argument.bytes().as_ptr().cast_mut().cast())
                .collect();
            // SAFETY: the caller's promise. The driver copies the arguments before it returns.
            unsafe {
                cu!(cuLaunchKernel(
                    functions[launch.entry as usize],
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
                ))?
            };
        }
        Ok(())
    }
}

fn compile_all(
    nvrtc: &Nvrtc,
    geometry: &Geometry,
    (major, minor): (i32, i32),
    cache: &DiskCache,
) -> Result<Vec<(Program, Vec<u8>)>> {
    let options = [format!("--gpu-architecture=sm_{major}{minor}"), "--fmad=false".into()];
    let compile = |program: Program| {
        let source = program.source(Dialect::Cuda, geometry);
        let key = format!("NVRTC {} {options:?}\n{source}", nvrtc.version);
        Ok((program, cache.get_or_compile(&key, || nvrtc.cubin(&source, &options))?))
    };
    [Program::all(), Program::for_loops()].concat().into_par_iter().map(compile).collect()
}

fn load(program: &Program, cubin: &[u8]) -> Result<Vec<sys::CUfunction>> {
    let mut module = ptr::null_mut();
    // SAFETY: the image is NVRTC's whole output; the cache verifies that.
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
        let compiled = compile_all(&Nvrtc::load().unwrap(), &GEOMETRY, (9, 0), &cache).unwrap();
        // BLAS, element-wise products, fusions, scalar arithmetic and loops' tests.
        assert_eq!(compiled.len(), 54 + 12 + 26 + 4 + 5);
        assert!(compiled.iter().all(|(_, cubin)| cubin.starts_with(b"\x7fELF")));
    }
}
