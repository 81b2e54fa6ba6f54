//! The vector work of conjugate gradients, written as cuBLAS programs usually are.

use std::ptr::without_provenance_mut;

use anyhow::{Context as _, Result};
use cudarc::cublas::sys::{self, cublasPointerMode_t::*};
use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{CudaSlice, DevicePtr, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;

use super::Cublas;
use crate::solver::{DAMPING, Problem, RUNS};
use crate::{Figure, median_seconds};

/// x, r, p and q on the card.
struct Vectors {
    n: i32,
    pointers: [*mut f32; 4],
    _memory: Vec<CudaSlice<f32>>,
}

impl Cublas {
    fn pointer<T>(&self, memory: &CudaSlice<T>) -> Result<*mut T> {
        Ok(without_provenance_mut(memory.device_ptr(&self.stream).0.try_into()?))
    }

    fn vectors(&self, problem: &Problem) -> Result<Vectors> {
        let memory = problem
            .vectors()
            .map(|values| self.stream.clone_htod(&values))
            .collect::<Result<Vec<_>, _>>()?;
        let [x, r, p, q] = [0, 1, 2, 3].map(|index| self.pointer(&memory[index]));
        Ok(Vectors { n: problem.n.try_into()?, pointers: [x?, r?, p?, q?], _memory: memory })
    }

    /// Seconds for a run, with the scalars on the host.
    pub fn solver_seconds(&mut self, problem: &Problem) -> Result<Figure> {
        let (vectors, handle, mut rho) =
            (self.vectors(problem)?, *self.blas.handle(), problem.first_rho());
        let (n, [x, r, p, q]) = (vectors.n, vectors.pointers);
        let seconds = median_seconds(RUNS, || {
            for _ in 0..problem.steps {
                let (mut curvature, mut next) = (0.0, 0.0);
                // SAFETY: the vectors hold n floats, and in host pointer mode a dot waits.
                unsafe {
                    sys::cublasSdot_v2(handle, n, p, 1, q, 1, &mut curvature).result()?;
                    let alpha = rho / curvature * DAMPING;
                    sys::cublasSaxpy_v2(handle, n, &alpha, p, 1, x, 1).result()?;
                    sys::cublasSaxpy_v2(handle, n, &-alpha, q, 1, r, 1).result()?;
                    sys::cublasSdot_v2(handle, n, r, 1, r, 1, &mut next).result()?;
                    sys::cublasSscal_v2(handle, n, &(next / rho), p, 1).result()?;
                    sys::cublasSaxpy_v2(handle, n, &1.0, r, 1, p, 1).result()?;
                }
                rho = next;
            }
            Ok(self.stream.synchronize()?)
        })?;
        problem.check_rho(rho).map(|()| seconds)
    }

    /// The same with the scalars on the card, and a step as one CUDA graph. It makes no test.
    pub fn graph_solver_seconds(&mut self, problem: &Problem) -> Result<Figure> {
        const WORKSPACE_BYTES: usize = 32 << 20;
        let (vectors, handle) = (self.vectors(problem)?, *self.blas.handle());
        let (n, [x, r, p, q]) = (vectors.n, vectors.pointers);
        let scalars =
            self.stream.clone_htod(&[problem.first_rho(), 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0])?;
        let first = self.pointer(&scalars)?;
        let [rho, one, curvature, alpha, minus_alpha, next, beta, unused] =
            std::array::from_fn(|index| first.wrapping_add(index));
        let ratio = self
            .stream
            .context()
            .load_module(Ptx::from_src(include_str!("ratio.ptx")))?
            .load_function("ratio")?;
        let divide = |at: [*mut f32; 5], factor: f32| {
            let ([a, b, out, negated, copy], mut launch) =
                (at.map(<*mut f32>::addr), self.stream.launch_builder(&ratio));
            launch.arg(&a).arg(&b).arg(&factor).arg(&out).arg(&negated).arg(&copy);
            // SAFETY: those are the kernel's parameters, and each points to a float.
            unsafe {
                launch.launch(LaunchConfig {
                    grid_dim: (1, 1, 1),
                    block_dim: (1, 1, 1),
                    shared_mem_bytes: 0,
                })
            }
            .map(drop)
        };
        let workspace = self.stream.alloc_zeros::<u8>(WORKSPACE_BYTES)?;
        self.blas.set_pointer_mode(CUBLAS_POINTER_MODE_DEVICE)?;
        // SAFETY: the vectors hold n floats, and everything outlives the graph's launches.
        unsafe {
            sys::cublasSetWorkspace_v2(handle, self.pointer(&workspace)?.cast(), WORKSPACE_BYTES)
                .result()?;
            self.stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED)?;
            sys::cublasSdot_v2(handle, n, p, 1, q, 1, curvature).result()?;
            divide([rho, curvature, alpha, minus_alpha, unused], DAMPING)?;
            sys::cublasSaxpy_v2(handle, n, alpha, p, 1, x, 1).result()?;
            sys::cublasSaxpy_v2(handle, n, minus_alpha, q, 1, r, 1).result()?;
            sys::cublasSdot_v2(handle, n, r, 1, r, 1, next).result()?;
            divide([next, rho, beta, unused, rho], 1.0)?;
            sys::cublasSscal_v2(handle, n, beta, p, 1).result()?;
            sys::cublasSaxpy_v2(handle, n, one, r, 1, p, 1).result()?;
        }
        let graph = self
            .stream
            .end_capture(CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH)?
            .context("nothing was captured")?;
        self.blas.set_pointer_mode(CUBLAS_POINTER_MODE_HOST)?;
        // SAFETY: the stream is the handle's own. Setting it again restores the usual workspace.
        unsafe { sys::cublasSetStream_v2(handle, self.stream.cu_stream().cast()) }.result()?;
        let seconds = median_seconds(RUNS, || {
            (0..problem.steps).try_for_each(|_| graph.launch())?;
            Ok(self.stream.synchronize()?)
        })?;
        problem.check_rho(self.stream.clone_dtoh(&scalars)?[0]).map(|()| seconds)
    }
}
