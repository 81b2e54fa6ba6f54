//! gemm on float16, bfloat16 and int8. Tiles are widened to float64, which holds all three and their
//! sums exactly enough, and only the result is rounded.

use bytemuck::Pod;
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef};
use half::{bf16, f16};
use num_traits::AsPrimitive;

use super::dense::{matrix, threads, transformed};
use super::element::coefficient;
use crate::data_type::DataType;
use crate::task::dense::{Dense, Mixed, Transform};

const TILE: usize = 512;

/// # Safety
/// The task's references are live in `memory`.
pub(super) unsafe fn gemm(
    task: &Dense,
    transforms: [Transform; 2],
    batches: u64,
    types: Mixed,
    memory: &[u64],
) {
    use DataType::*;
    // SAFETY: the caller's promise, and the types are the task's.
    unsafe {
        let scalars = task.scalars.map(|scalar| match types.scale {
            Float16 => coefficient::<f16>(scalar, memory).into(),
            Int32 => coefficient::<i32>(scalar, memory).into(),
            _ => coefficient::<f32>(scalar, memory).into(),
        });
        let run = match (types.input, task.data_type) {
            (Float16, Float16) => batch::<f16, f16>,
            (Float16, _) => batch::<f16, f32>,
            (Bfloat16, Bfloat16) => batch::<bf16, bf16>,
            (Bfloat16, _) => batch::<bf16, f32>,
            (_, Int32) => batch::<i8, i32>,
            _ => batch::<i8, f32>,
        };
        for index in 0..batches {
            run(task, transforms, index, scalars, memory);
        }
    }
}

fn widened<T: Pod + Into<f64>>(whole: MatRef<'_, T>, row: usize, column: usize) -> Mat<f64> {
    Mat::from_fn(TILE.min(whole.nrows() - row), TILE.min(whole.ncols() - column), |i, j| {
        whole[(row + i, column + j)].into()
    })
}

/// # Safety
/// As for `gemm`, and `I` and `O` are the types of the inputs and the output.
unsafe fn batch<I: Pod + Into<f64>, O: Pod + Into<f64>>(
    task: &Dense,
    [left, right]: [Transform; 2],
    index: u64,
    [alpha, beta]: [f64; 2],
    memory: &[u64],
) where
    f64: AsPrimitive<O>,
{
    let Dense { sizes: [m, n, k], inputs: [a, b], output, .. } = *task;
    // SAFETY: the caller's promise, and each operand has the shape that it was checked for.
    let ((a, _), (b, _), mut c) = unsafe {
        let input = |operand, shape, transform: Transform| {
            transformed(matrix::<I>(operand, index, transform.apply(shape), memory), transform)
        };
        (
            input(a, [m, k], left),
            input(b, [k, n], right),
            matrix::<O>(output, index, [m, n], memory),
        )
    };
    let columns = c.ncols();
    let depth = if alpha == 0.0 { 0 } else { a.ncols() };
    for (row, column) in (0..c.nrows())
        .step_by(TILE)
        .flat_map(|row| (0..columns).step_by(TILE).map(move |column| (row, column)))
    {
        let mut sums = Mat::zeros(TILE.min(c.nrows() - row), TILE.min(columns - column));
        for inner in (0..depth).step_by(TILE) {
            matmul(
                &mut sums,
                Accum::Add,
                widened(a, row, inner),
                widened(b, inner, column),
                alpha,
                threads(task.sizes),
            );
        }
        for (i, j) in (0..sums.ncols()).flat_map(|j| (0..sums.nrows()).map(move |i| (i, j))) {
            let old = &mut c[(row + i, column + j)];
            *old = (sums[(i, j)] + if beta == 0.0 { 0.0 } else { beta * (*old).into() }).as_();
        }
    }
}
