//! Translates checked matrix routines into cuBLAS's calls.

use cudarc::cublas::sys::{cublasComputeType_t, cudaDataType_t};

use super::{Handle, Pointer, call, checked, pointer, symbol};
use crate::data_type::DataType;
use crate::description::Implementation;
use crate::error::Result;
use crate::foreign::{Symbol, call_symbol, letter};
use crate::task::Coefficient;
use crate::task::dense::{Compute, Dense, Family, Fill, Mixed, Operand, Side, Transform, Triangle};

fn operation(transform: Transform) -> u32 {
    match transform {
        Transform::None => 0,
        Transform::Transpose => 1,
        Transform::Adjoint => 2,
    }
}

fn fill_mode(fill: Fill) -> u32 {
    (fill == Fill::Upper).into()
}

fn side_mode(side: Side) -> u32 {
    (side == Side::Right).into()
}

fn triangle_modes(Triangle { fill, transform, is_unit }: Triangle) -> [u32; 3] {
    [fill_mode(fill), operation(transform), is_unit.into()]
}

pub(in crate::cuda) fn cuda_type(data_type: DataType) -> cudaDataType_t {
    match data_type {
        DataType::Float16 => cudaDataType_t::CUDA_R_16F,
        DataType::Bfloat16 => cudaDataType_t::CUDA_R_16BF,
        DataType::Float32 => cudaDataType_t::CUDA_R_32F,
        DataType::Float64 => cudaDataType_t::CUDA_R_64F,
        DataType::Complex64 => cudaDataType_t::CUDA_C_32F,
        DataType::Complex128 => cudaDataType_t::CUDA_C_64F,
        DataType::Int8 => cudaDataType_t::CUDA_R_8I,
        _ => cudaDataType_t::CUDA_R_32I,
    }
}

fn compute_type(compute: Compute) -> cublasComputeType_t {
    use cublasComputeType_t::*;
    match compute {
        Compute::Float16 => CUBLAS_COMPUTE_16F,
        Compute::Float32 => CUBLAS_COMPUTE_32F,
        Compute::Float64 => CUBLAS_COMPUTE_64F,
        Compute::Int32 => CUBLAS_COMPUTE_32I,
        Compute::FastTf32 => CUBLAS_COMPUTE_32F_FAST_TF32,
        Compute::FastFloat16 => CUBLAS_COMPUTE_32F_FAST_16F,
        Compute::FastBfloat16 => CUBLAS_COMPUTE_32F_FAST_16BF,
    }
}

impl Handle {
    fn find(&mut self, task: &Dense) -> Result<Symbol> {
        let key = match task.family {
            Family::Gemm { mixed: Some(_), batches: 1, .. } => ("GemmEx", None),
            Family::Gemm { mixed: Some(_), .. } => ("GemmStridedBatchedEx", None),
            _ => (task.name(), Some(task.data_type)),
        };
        if let Some(&known) = self.matrix_routines.get(&key) {
            return Ok(known);
        }
        // The routines that cuBLAS's first interface had kept a suffix in its second.
        let name = key.0;
        let suffix = if name.len() <= 4 { "_v2" } else { "" };
        let letter = key.1.map_or("", letter).to_uppercase();
        let found = symbol(self.cublas.library, &format!("cublas{letter}{name}{suffix}_64"))?;
        Ok(*self.matrix_routines.entry(key).or_insert(found))
    }

    /// # Safety
    /// The task's references are live in `memory`.
    pub unsafe fn dense(
        &mut self,
        task: &Dense,
        memory: &[u64],
        blas: Implementation,
    ) -> Result<()> {
        // By default cuBLAS may add partial sums in a 16-bit output's own precision.
        self.set_modes(task.modes, blas == Implementation::Auto && task.data_type.size() == 2)?;
        self.set_pointer_mode(matches!(task.scalars[0], Coefficient::Device(_)))?;
        let routine = self.find(task)?;
        let handle = self.raw;
        let [m, n, k] = task.sizes.map(u64::cast_signed);
        let [alpha, beta]: [Pointer; 2] = task.scalars.each_ref().map(|scalar| match scalar {
            Coefficient::Literal(value) => value.0.as_ptr().cast_mut().cast(),
            Coefficient::Device(place) => pointer(place.address(memory)),
        });
        let parts = |Operand { at, step, batch_stride }| {
            (pointer(at.address(memory)), step, batch_stride.cast_signed())
        };
        let [(a, lda, next_a), (b, ldb, next_b), (c, ldc, next_c)] =
            [task.inputs[0], task.inputs[1], task.output].map(parts);

        // SAFETY: each family has the signature given here in cublas_api.h, for every type. cuBLAS
        // has read host scalars by the time it returns.
        unsafe {
            match task.family {
                Family::Gemv(transform) => call!(
                    routine,
                    handle,
                    operation(transform),
                    m,
                    n,
                    alpha,
                    a,
                    lda,
                    b,
                    ldb,
                    beta,
                    c,
                    ldc
                ),
                Family::Ger { .. } => call!(routine, handle, m, n, alpha, a, lda, b, ldb, c, ldc),
                Family::Hemv(fill) => {
                    call!(routine, handle, fill_mode(fill), n, alpha, a, lda, b, ldb, beta, c, ldc)
                }
                Family::TriangularVector { triangle, .. } => {
                    let [fill, op, diagonal] = triangle_modes(triangle);
                    call!(routine, handle, fill, op, diagonal, n, a, lda, c, ldc)
                }
                Family::Gemm { transforms, batches, mixed } => {
                    let [op_a, op_b] = transforms.map(operation);
                    let count = batches.cast_signed();
                    let Some(Mixed { input, compute, algorithm, .. }) = mixed else {
                        return match batches {
                            1 => call!(
                                routine, handle, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta,
                                c, ldc
                            ),
                            _ => call!(
                                routine, handle, op_a, op_b, m, n, k, alpha, a, lda, next_a, b,
                                ldb, next_b, beta, c, ldc, next_c, count
                            ),
                        };
                    };
                    let input = cuda_type(input);
                    let output = cuda_type(task.data_type);
                    let compute = compute_type(compute);
                    match batches {
                        1 => call!(
                            routine, handle, op_a, op_b, m, n, k, alpha, a, input, lda, b, input,
                            ldb, beta, c, output, ldc, compute, algorithm
                        ),
                        _ => call!(
                            routine, handle, op_a, op_b, m, n, k, alpha, a, input, lda, next_a, b,
                            input, ldb, next_b, beta, c, output, ldc, next_c, count, compute,
                            algorithm
                        ),
                    }
                }
                Family::Symm { side, fill, .. } => call!(
                    routine,
                    handle,
                    side_mode(side),
                    fill_mode(fill),
                    m,
                    n,
                    alpha,
                    a,
                    lda,
                    b,
                    ldb,
                    beta,
                    c,
                    ldc
                ),
                Family::Syrk { fill, transform, .. } => call!(
                    routine,
                    handle,
                    fill_mode(fill),
                    operation(transform),
                    n,
                    k,
                    alpha,
                    a,
                    lda,
                    beta,
                    c,
                    ldc
                ),
                Family::Triangular { solves, side, triangle } => {
                    let side = side_mode(side);
                    let [fill, op, diagonal] = triangle_modes(triangle);
                    match solves {
                        true => call!(
                            routine, handle, side, fill, op, diagonal, m, n, alpha, a, lda, c, ldc
                        ),
                        // cuBLAS's trmm writes to a third matrix, which may be B.
                        false => call!(
                            routine, handle, side, fill, op, diagonal, m, n, alpha, a, lda, c, ldc,
                            c, ldc
                        ),
                    }
                }
            }
        }
    }
}
