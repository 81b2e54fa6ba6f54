//! The matrix routines, by faer. A vector is a matrix of one column, and every right-hand or
//! transposed case is another view of the same memory.

use faer::traits::ComplexField;
use faer::{Conj, MatMut, MatRef, Par};
use num_traits::Zero;

use super::element::{Element, coefficient};
use super::pointer;
use super::products::{MatrixMath, is_lower};
use crate::task::dense::{Dense, Family, Fill, Operand, Side, Transform};
use crate::task::to_usize;

/// Below this many products, more threads cost more than they save.
const PARALLEL_FROM: u64 = 1 << 20;

/// What faer and the Level-1 loops both ask of a type.
pub(super) trait MatrixElement: Element + ComplexField<Canonical = Self> {}
impl<T: Element + ComplexField<Canonical = T>> MatrixElement for T {}

/// A matrix, and whether it is to be conjugated.
pub(super) type Input<'a, T> = (MatRef<'a, T>, Conj);

/// # Safety
/// The operand has this shape, is live in `memory`, and nothing else writes it meanwhile. Only an
/// output may be written through the result.
pub(super) unsafe fn matrix<'a, T>(
    operand: Operand,
    batch: u64,
    [rows, columns]: [u64; 2],
    memory: &[u64],
) -> MatMut<'a, T> {
    let first = operand.at.address(memory) + batch * operand.batch_stride * size_of::<T>() as u64;
    let step = isize::try_from(operand.step).unwrap_or(0);
    // SAFETY: the caller's promise.
    unsafe {
        MatMut::from_raw_parts_mut(pointer(first), to_usize(rows), to_usize(columns), 1, step)
    }
}

/// # Safety
/// As for `matrix`.
unsafe fn vector<'a, T>(operand: Operand, n: u64, memory: &[u64]) -> MatMut<'a, T> {
    // SAFETY: the caller's promise. A vector is a row whose leading dimension is its stride.
    let forwards =
        unsafe { matrix(Operand { step: operand.step.abs(), ..operand }, 0, [1, n], memory) }
            .transpose_mut();
    if operand.step < 0 { forwards.reverse_rows_mut() } else { forwards }
}

pub(super) fn transformed<T>(a: MatMut<'_, T>, transform: Transform) -> Input<'_, T> {
    use faer::reborrow::IntoConst;
    match transform {
        Transform::None => (a.into_const(), Conj::No),
        Transform::Transpose => (a.into_const().transpose(), Conj::No),
        Transform::Adjoint => (a.into_const().transpose(), Conj::Yes),
    }
}

pub(super) fn is_parallel([m, n, k]: [u64; 3]) -> bool {
    m.saturating_mul(n).saturating_mul(k) >= PARALLEL_FROM
}

pub(super) fn threads(sizes: [u64; 3]) -> Par {
    if is_parallel(sizes) { Par::rayon(0) } else { Par::Seq }
}

/// # Safety
/// `T` is the task's type, and its references are live in `memory`.
pub(super) unsafe fn run<T: MatrixElement>(task: &Dense, memory: &[u64]) {
    let Dense { sizes: [m, n, k], inputs: [a, b], output, .. } = *task;
    // SAFETY: the caller's promise, and each operand has the shape that it was checked for.
    unsafe {
        let is_real = task.scale_type() != task.data_type;
        let [alpha, beta] = task.scalars.map(|scalar| match is_real {
            true => T::from_parts(coefficient(scalar, memory), Zero::zero()),
            false => coefficient::<T>(scalar, memory),
        });
        let input = |operand, batch, shape, transform: Transform| {
            transformed(matrix::<T>(operand, batch, transform.apply(shape), memory), transform)
        };
        let plain = |operand, shape| input(operand, 0, shape, Transform::None).0;
        let column = |operand, n| transformed(vector::<T>(operand, n, memory), Transform::None).0;
        let math = MatrixMath { alpha, beta, threads: threads(task.sizes) };
        match task.family {
            Family::Gemv(transform) => {
                let [rows, columns] = transform.apply([m, n]);
                math.product(
                    vector(output, rows, memory),
                    input(a, 0, [rows, columns], transform),
                    (column(b, columns), Conj::No),
                );
            }
            Family::Ger { conjugate } => {
                let row = (column(b, n).transpose(), if conjugate { Conj::Yes } else { Conj::No });
                math.product(matrix(output, 0, [m, n], memory), (column(a, m), Conj::No), row);
            }
            Family::Hemv(fill) => math.symmetric(
                vector(output, n, memory),
                plain(a, [n, n]),
                fill == Fill::Lower,
                true,
                column(b, n),
            ),
            Family::TriangularVector { solves, triangle } => math.triangular(
                solves,
                vector(output, n, memory),
                input(a, 0, [n, n], triangle.transform),
                is_lower(triangle),
                triangle.is_unit,
            ),
            Family::Gemm { transforms: [left, right], batches, .. } => {
                for batch in 0..batches {
                    math.product(
                        matrix(output, batch, [m, n], memory),
                        input(a, batch, [m, k], left),
                        input(b, batch, [k, n], right),
                    );
                }
            }
            Family::Symm { side, fill, hermitian } => {
                let c = matrix(output, 0, [m, n], memory);
                let a = plain(a, [k, k]);
                let b = plain(b, [m, n]);
                match side {
                    Side::Left => math.symmetric(c, a, fill == Fill::Lower, hermitian, b),
                    Side::Right => math.symmetric(
                        c.transpose_mut(),
                        a.transpose(),
                        fill != Fill::Lower,
                        hermitian,
                        b.transpose(),
                    ),
                }
            }
            Family::Syrk { fill, transform, hermitian } => math.rank_update(
                matrix(output, 0, [n, n], memory),
                fill == Fill::Lower,
                hermitian,
                input(a, 0, [n, k], transform),
            ),
            Family::Triangular { solves, side, triangle } => {
                let b = matrix(output, 0, [m, n], memory);
                let (a, conj) = input(a, 0, [k, k], triangle.transform);
                match side {
                    Side::Left => {
                        math.triangular(solves, b, (a, conj), is_lower(triangle), triangle.is_unit)
                    }
                    Side::Right => math.triangular(
                        solves,
                        b.transpose_mut(),
                        (a.transpose(), conj),
                        !is_lower(triangle),
                        triangle.is_unit,
                    ),
                }
            }
        }
    }
}
