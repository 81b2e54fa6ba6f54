use anyhow::{Context as _, Result};
use cudarc::cublas::CudaBlas;
use cudarc::cublas::sys::{self, cublasPointerMode_t, cublasStatus_t};
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr};
use remgpu_client::proto::v1::DataType;
use std::sync::Arc;

use super::{Call, Local, Symbol, call};
use crate::{Figure, median_seconds};

pub(crate) struct Cublas {
    pub(super) stream: Arc<CudaStream>,
    pub(super) blas: CudaBlas,
    /// x, y, room for a result and, once it is needed, for a product.
    memory: Vec<CudaSlice<u8>>,
    addresses: [usize; 3],
}

/// cuBLAS on the card with this UUID, if this host has both.
pub(crate) fn open(uuid: &str) -> Result<Option<Box<dyn Local>>> {
    // SAFETY: probing only loads the libraries.
    if !unsafe { cudarc::driver::sys::is_culib_present() && sys::is_culib_present() } {
        return Ok(None);
    }
    for ordinal in 0..CudaContext::device_count().unwrap_or(0) {
        let found = cudarc::driver::result::device::get_uuid(cudarc::driver::result::device::get(
            ordinal,
        )?)?;
        if found.bytes.map(|byte| format!("{byte:02x}")).concat() == uuid.replace('-', "") {
            let context = CudaContext::new(ordinal.try_into()?)?;
            // SAFETY: one stream does all the work, so there is nothing for events to order.
            unsafe { context.disable_event_tracking() };
            let stream = context.new_stream()?;
            let blas = CudaBlas::new(stream.clone())?;
            return Ok(Some(Box::new(Cublas {
                stream,
                blas,
                memory: Vec::new(),
                addresses: [0; 3],
            })));
        }
    }
    Ok(None)
}

/// The 32-bit calls, as most programs use. Some of the 64-bit ones are far slower.
fn symbol(name: &str) -> Option<Symbol> {
    let name = format!("cublas{}{}_v2", name[..1].to_uppercase(), &name[1..]);
    // SAFETY: `open` has probed the library, which is never unloaded.
    unsafe { sys::culib().get(name.as_bytes()).ok().map(|symbol| *symbol) }
}

impl Local for Cublas {
    fn load(&mut self, x: &[u8], y: &[u8]) -> Result<()> {
        self.memory.clear();
        for (address, data) in self.addresses.iter_mut().zip([x, y, &[0; 16]]) {
            let slice = self.stream.clone_htod(data)?;
            *address = slice.device_ptr(&self.stream).0.try_into()?;
            self.memory.push(slice);
        }
        Ok(self.stream.synchronize()?)
    }

    fn has(&self, name: &str) -> bool {
        symbol(name).is_some()
    }

    fn repeat(&mut self, routine: &Call<'_>, count: usize) -> Result<()> {
        let (symbol, [x, y, result]) =
            (symbol(routine.name).context("cuBLAS lacks a routine")?, self.addresses);
        let coefficients = routine.aligned_coefficients();
        let mut arguments = routine.arguments(routine.n, 1, [x, y], &coefficients);
        arguments.insert(0, self.blas.handle().expose_provenance());
        if routine.family.is_reduction() {
            arguments.push(result);
            self.blas.set_pointer_mode(cublasPointerMode_t::CUBLAS_POINTER_MODE_DEVICE)?;
        }
        for _ in 0..count {
            // SAFETY: these are the routine's arguments, and the vectors hold n elements.
            unsafe { call::<cublasStatus_t>(symbol, &arguments) }.result()?;
        }
        self.blas.set_pointer_mode(cublasPointerMode_t::CUBLAS_POINTER_MODE_HOST)?;
        Ok(self.stream.synchronize()?)
    }

    fn sdot(&mut self, n: usize) -> Result<f32> {
        let ([x, y, _], mut result) = (self.addresses.map(std::ptr::without_provenance), 0.0);
        // SAFETY: the vectors hold n floats, and in host pointer mode the call waits.
        unsafe { sys::cublasSdot_v2(*self.blas.handle(), n.try_into()?, x, 1, y, 1, &mut result) }
            .result()?;
        Ok(result)
    }

    fn cuda(&mut self) -> Option<&mut Cublas> {
        Some(self)
    }

    fn copy_memory(&mut self, count: usize) -> Result<bool> {
        let [x, y, ..] = &mut self.memory[..] else { return Ok(false) };
        (0..count).try_for_each(|_| self.stream.memcpy_dtod(&*x, &mut *y))?;
        self.stream.synchronize()?;
        Ok(true)
    }
}

impl Cublas {
    /// Multiplies x and y, as square matrices, `count` times.
    pub fn gemm(&mut self, data_type: DataType, order: usize, count: usize) -> Result<()> {
        use sys::{cublasComputeType_t::*, cudaDataType_t::*};
        if self.memory.len() == 3 {
            self.memory.push(self.stream.alloc_zeros(self.memory[0].len())?);
        }
        let c =
            std::ptr::without_provenance_mut(self.memory[3].device_ptr(&self.stream).0.try_into()?);
        let ([a, b, _], n) = (self.addresses.map(std::ptr::without_provenance), order.try_into()?);
        let (stored, compute, [one, zero]) = match data_type {
            DataType::Float64 => (
                CUDA_R_64F,
                CUBLAS_COMPUTE_64F,
                [&1f64, &0f64].map(|value| std::ptr::from_ref(value).cast()),
            ),
            _ => (
                CUDA_R_16BF,
                CUBLAS_COMPUTE_32F,
                [&1f32, &0f32].map(|value| std::ptr::from_ref(value).cast()),
            ),
        };
        let (plain, algorithm) =
            (sys::cublasOperation_t::CUBLAS_OP_N, sys::cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT);
        for _ in 0..count {
            // SAFETY: each matrix has n^2 elements of the type named. Row-major A B is column-major B A.
            unsafe {
                sys::cublasGemmEx(
                    *self.blas.handle(),
                    plain,
                    plain,
                    n,
                    n,
                    n,
                    one,
                    b,
                    stored,
                    n,
                    a,
                    stored,
                    n,
                    zero,
                    c,
                    stored,
                    n,
                    compute,
                    algorithm,
                )
            }
            .result()?;
        }
        Ok(self.stream.synchronize()?)
    }

    /// Seconds to copy the data from the card to ordinary memory whose pages are there already, and back.
    pub fn pageable_seconds(&mut self, data: &[u8], runs: usize) -> Result<[Figure; 2]> {
        let mut on_card = self.stream.clone_htod(data)?;
        let mut on_host = vec![1; data.len()];
        let stream = &self.stream;
        let out = median_seconds(runs, || {
            Ok(stream.memcpy_dtoh(&on_card, &mut on_host).and(stream.synchronize())?)
        })?;
        let back = median_seconds(runs, || {
            Ok(stream.memcpy_htod(&on_host, &mut on_card).and(stream.synchronize())?)
        })?;
        anyhow::ensure!(on_host == data, "the local copy differs from its source");
        Ok([out, back])
    }

    /// Seconds to copy this many bytes from pinned memory to the card, and back.
    pub fn pinned_seconds(&mut self, data: &[u8], runs: usize) -> Result<[Figure; 2]> {
        use cudarc::driver::result::{
            free_host, malloc_host, memcpy_dtoh_async, memcpy_htod_async,
        };
        let on_card = self.stream.alloc_zeros::<u8>(data.len())?;
        let (address, stream) = (on_card.device_ptr(&self.stream).0, self.stream.cu_stream());
        // SAFETY: both blocks have the data's size, and each copy is waited for. cudarc's own pinned
        // memory is write-combined, which is not what programs usually have.
        unsafe {
            let pinned = malloc_host(data.len(), 0)?;
            pinned.cast::<u8>().copy_from(data.as_ptr(), data.len());
            let host = std::slice::from_raw_parts_mut(pinned.cast::<u8>(), data.len());
            let up = median_seconds(runs, || {
                Ok(memcpy_htod_async(address, host, stream).and(self.stream.synchronize())?)
            });
            let down = median_seconds(runs, || {
                Ok(memcpy_dtoh_async(host, address, stream).and(self.stream.synchronize())?)
            });
            free_host(pinned)?;
            Ok([up?, down?])
        }
    }
}
