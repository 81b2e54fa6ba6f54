//! The card's part of the `floor` baseline: one kernel, whose result the host polls in mapped memory.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use cudarc::driver::result::{free_host, malloc_host};
use cudarc::driver::sys::CU_MEMHOSTALLOC_DEVICEMAP;
use cudarc::driver::{CudaFunction, CudaSlice, CudaStream, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;

use super::Cublas;

/// The kernel takes just this many.
const ELEMENTS: usize = 1024;
const ONE_BLOCK: LaunchConfig =
    LaunchConfig { grid_dim: (1, 1, 1), block_dim: (256, 1, 1), shared_mem_bytes: 0 };
const LONGEST_WAIT: Duration = Duration::from_secs(5);

pub(crate) struct PolledDot {
    stream: Arc<CudaStream>,
    kernel: CudaFunction,
    x: CudaSlice<f32>,
    y: CudaSlice<f32>,
    /// The host and the card have it at the same address.
    result: *mut f32,
}

impl Cublas {
    pub fn polled_dot(&self, x: &[f32], y: &[f32]) -> Result<PolledDot> {
        ensure!(x.len() == ELEMENTS && y.len() == ELEMENTS, "the kernel takes {ELEMENTS} elements");
        let module = self.stream.context().load_module(Ptx::from_src(include_str!("dot.ptx")))?;
        Ok(PolledDot {
            stream: self.stream.clone(),
            kernel: module.load_function("dot")?,
            x: self.stream.clone_htod(x)?,
            y: self.stream.clone_htod(y)?,
            // SAFETY: the calls above have made the context current, and `Drop` frees the memory.
            result: unsafe { malloc_host(size_of::<f32>(), CU_MEMHOSTALLOC_DEVICEMAP) }?.cast(),
        })
    }
}

impl PolledDot {
    pub fn run(&mut self) -> Result<f32> {
        let address = self.result.addr();
        let mut launch = self.stream.launch_builder(&self.kernel);
        launch.arg(&self.x).arg(&self.y).arg(&address);
        // SAFETY: those are the kernel's parameters, and the launch before has made its one store.
        unsafe {
            self.result.write_volatile(f32::NAN);
            launch.launch(ONE_BLOCK)?;
        }
        let launched = Instant::now();
        loop {
            // SAFETY: the memory lives as long as `self`, and the card stores a float at once.
            let found = unsafe { self.result.read_volatile() };
            if !found.is_nan() {
                return Ok(found);
            }
            ensure!(launched.elapsed() < LONGEST_WAIT, "the baseline's kernel gave no result");
        }
    }
}

impl Drop for PolledDot {
    fn drop(&mut self) {
        let _ = self.stream.synchronize();
        // SAFETY: `malloc_host` gave it, and no kernel is left to write it.
        let _ = unsafe { free_host(self.result.cast()) };
    }
}
