//! The tasks that a stream gives to cuBLAS.

use super::CudaStream;
use crate::backend::Stream;
use crate::cpu;
use crate::cuda::cublas::Handle;
use crate::cuda::driver::{Context, RawStream, Workspace};
use crate::cuda::status::cu;
use crate::data_type::DataType;
use crate::description::Implementation;
use crate::error::{Result, error};
use crate::task::dense::{Dense, Family};
use crate::task::{
    Answer, Coefficient, Givens, GivensOperands, Level1, MemoryRef, Packed, Routine, Strided, Task,
    to_usize,
};

impl CudaStream {
    /// cuBLAS loads each kernel at its first use, which would stall the card during a request.
    pub fn warm_up_vendor(&mut self) -> Result<()> {
        const N: u64 = 1024;
        const VECTOR_BYTES: u64 = N * 16;
        let space = Workspace::new(self.context, 2 * VECTOR_BYTES)?;
        let start = MemoryRef { allocation: 0, offset: 0 };
        let memory = [space.address];
        self.fill(space.address, 2 * VECTOR_BYTES, &[0])?;
        for data_type in DataType::BLAS {
            let two = Coefficient::Literal(Packed::new(&data_type.real().encode(&[2.0])?));
            for routine in Routine::of_blas(data_type) {
                let vectors = (0..routine.writes().len() as u64)
                    .map(|index| Strided { lowest: start.plus(index * VECTOR_BYTES), stride: 1 })
                    .collect();
                let coefficients = routine.coefficients(data_type).iter().map(|_| two).collect();
                let task = Level1 { routine, data_type, n: N, vectors, coefficients, result: None };
                self.submit(&Task::Level1(task), &memory, Implementation::Vendor)?;
            }
        }
        self.wait()
    }

    /// # Safety
    /// The task is checked, and its memory outlives the work.
    pub(super) unsafe fn run_dense(
        &mut self,
        task: &Dense,
        memory: &[u64],
        blas: Implementation,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        let call = |cublas: &mut Handle| unsafe { cublas.dense(task, memory, blas) };
        // Other routines may have kernels whose blocks wait for each other, and need the whole card.
        let is_narrow = self.leaves_room && matches!(task.family, Family::Gemm { .. });
        match self.narrow.as_ref().filter(|_| is_narrow) {
            Some(narrow) => narrow.in_order_of(&self.stream, |stream| {
                call_cublas(self.context, &mut self.cublas, stream, call)
            }),
            None => self.with_cublas(call),
        }
    }

    /// # Safety
    /// Device operands are checked references, live in `memory`.
    pub(super) unsafe fn vendor_givens(
        &mut self,
        routine: Givens,
        data_type: DataType,
        operands: &GivensOperands,
        memory: &[u64],
    ) -> Result<()> {
        let stream = self.stream.raw;
        let size = to_usize(data_type.size());
        let state = self.answer.memory.pointer;
        let on_host: Vec<_> = (0..routine.operand_count())
            .map(|i| self.answer.address() + i * data_type.size())
            .collect();
        // SAFETY: the caller's promise, and an `Answer` has room for all operands side by side.
        unsafe {
            let on_device = match operands {
                GivensOperands::Device(references) => {
                    Some(references.iter().map(|at| at.address(memory)).collect::<Vec<_>>())
                }
                GivensOperands::Literal(given) => {
                    state.cast::<Answer>().write(*given);
                    None
                }
            };
            // The usual rescaling loop of rotmg never ends on an infinite weight, and a shared
            // lane cannot be killed. So cuBLAS gets only inputs whose results are finite.
            if routine == Givens::Rotmg {
                if let Some(at) = &on_device {
                    state.write_bytes(0, size_of::<Answer>());
                    for (&to, &from) in on_host.iter().zip(at).take(4) {
                        cu!(cuMemcpyAsync(to, from, size, stream))?;
                    }
                    self.stream.sleep_until_idle()?;
                }
                let own = cpu::givens_by_value(routine, data_type, self.answer()?);
                if !data_type.decode(&own.0)?.iter().all(|value| value.is_finite()) {
                    state.cast::<Answer>().write(own);
                    let Some(at) = &on_device else { return Ok(()) };
                    for (index, count) in [(0, 1), (1, 1), (2, 1), (4, 5)] {
                        cu!(cuMemcpyAsync(at[index], on_host[index], count * size, stream))?;
                    }
                    return self.stream.finish();
                }
            }
            let at = on_device.as_ref().unwrap_or(&on_host);
            self.with_cublas(|cublas| cublas.givens(routine, data_type, at, on_device.is_some()))
        }
    }

    pub(super) fn with_cublas(
        &mut self,
        call: impl FnOnce(&mut Handle) -> Result<()>,
    ) -> Result<()> {
        call_cublas(self.context, &mut self.cublas, &self.stream, call)
    }
}

fn call_cublas(
    context: Context,
    handle: &mut Option<Handle>,
    stream: &RawStream,
    call: impl FnOnce(&mut Handle) -> Result<()>,
) -> Result<()> {
    let missing = || error!(Unsupported, "the vendor implementation needs cuBLAS");
    let handle = handle.as_mut().ok_or_else(missing)?;
    handle.set_stream(stream)?;
    call(handle).map_err(|failure| context.blame_full_card(failure))
}
