//! The matrix routines, by faer. A vector is a matrix of one column, and every right-hand or
//! transposed case is another view of the same memory.

use std::ops::Range;

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::{matmul, triangular_solve};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::traits::ComplexField;
use faer::{Accum, Conj, Mat, MatMut, MatRef, Par};
use num_traits::Zero;

use super::element::Element;
use super::pointer;
use crate::dense::{Dense, Family, Operand};
use crate::task::{Coefficient, to_usize};
use crate::{Fill, Side, Transform, Triangle};

/// Below this many products, more threads cost more than they save.
const PARALLEL_FROM: u64 = 1 << 20;
/// trmm and syrk need a temporary, and take this many columns at a time so that it stays small.
const PANEL: usize = 256;

/// What faer and the Level-1 loops both ask of a type.
pub(super) trait Scalar: Element + ComplexField<Canonical = Self> {}
impl<T: Element + ComplexField<Canonical = T>> Scalar for T {}

/// A matrix, and whether it is to be conjugated.
type Input<'a, T> = (MatRef<'a, T>, Conj);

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

/// # Safety
/// A coefficient on the device is live in `memory`.
pub(super) unsafe fn coefficient<T: bytemuck::Pod>(coefficient: Coefficient, memory: &[u64]) -> T {
    match coefficient {
        Coefficient::Literal(value) => bytemuck::pod_read_unaligned(&value.0[..size_of::<T>()]),
        // SAFETY: the caller's promise.
        Coefficient::Device(place) => unsafe { *pointer(place.address(memory)) },
    }
}

pub(super) fn stored_shape(transform: Transform, [rows, columns]: [u64; 2]) -> [u64; 2] {
    if transform == Transform::None { [rows, columns] } else { [columns, rows] }
}

pub(super) fn transformed<T>(a: MatMut<'_, T>, transform: Transform) -> Input<'_, T> {
    use faer::reborrow::IntoConst;
    match transform {
        Transform::None => (a.into_const(), Conj::No),
        Transform::Transpose => (a.into_const().transpose(), Conj::No),
        Transform::Adjoint => (a.into_const().transpose(), Conj::Yes),
    }
}

pub(super) fn threads([m, n, k]: [u64; 3]) -> Par {
    if m.saturating_mul(n).saturating_mul(k) < PARALLEL_FROM { Par::Seq } else { Par::rayon(0) }
}

fn structure(is_lower: bool, [lower, upper]: [BlockStructure; 2]) -> BlockStructure {
    if is_lower { lower } else { upper }
}

/// # Safety
/// `T` is the task's type, and its places are live in `memory`.
pub(super) unsafe fn run<T: Scalar>(task: &Dense, memory: &[u64]) {
    let Dense { sizes: [m, n, k], inputs: [a, b], output, .. } = *task;
    // SAFETY: the caller's promise, and each operand has the shape that it was checked for.
    unsafe {
        let is_real = task.scale_type() != task.data_type;
        let [alpha, beta] = task.scalars.map(|scalar| match is_real {
            true => T::from_parts(coefficient(scalar, memory), Zero::zero()),
            false => coefficient::<T>(scalar, memory),
        });
        let input = |operand, batch, shape, transform| {
            transformed(
                matrix::<T>(operand, batch, stored_shape(transform, shape), memory),
                transform,
            )
        };
        let (plain, column) = (
            |operand, shape| input(operand, 0, shape, Transform::None).0,
            |operand, n| transformed(vector::<T>(operand, n, memory), Transform::None).0,
        );
        let work = Work { alpha, beta, threads: threads(task.sizes) };
        match task.family {
            Family::Gemv(transform) => {
                let [rows, columns] = stored_shape(transform, [m, n]);
                work.product(
                    vector(output, rows, memory),
                    input(a, 0, [rows, columns], transform),
                    (column(b, columns), Conj::No),
                );
            }
            Family::Ger { conjugate } => {
                let row = (column(b, n).transpose(), if conjugate { Conj::Yes } else { Conj::No });
                work.product(matrix(output, 0, [m, n], memory), (column(a, m), Conj::No), row);
            }
            Family::Hemv(fill) => work.symmetric(
                vector(output, n, memory),
                plain(a, [n, n]),
                fill == Fill::Lower,
                true,
                column(b, n),
            ),
            Family::TriangularVector { solves, triangle } => work.triangular(
                solves,
                vector(output, n, memory),
                input(a, 0, [n, n], triangle.transform),
                is_lower(triangle),
                triangle.is_unit,
            ),
            Family::Gemm { transforms: [left, right], batches, .. } => {
                for batch in 0..batches {
                    work.product(
                        matrix(output, batch, [m, n], memory),
                        input(a, batch, [m, k], left),
                        input(b, batch, [k, n], right),
                    );
                }
            }
            Family::Symm { side, fill, hermitian } => {
                let (c, a, b) =
                    (matrix(output, 0, [m, n], memory), plain(a, [k, k]), plain(b, [m, n]));
                match side {
                    Side::Left => work.symmetric(c, a, fill == Fill::Lower, hermitian, b),
                    Side::Right => work.symmetric(
                        c.transpose_mut(),
                        a.transpose(),
                        fill != Fill::Lower,
                        hermitian,
                        b.transpose(),
                    ),
                }
            }
            Family::Syrk { fill, transform, hermitian } => work.rank_update(
                matrix(output, 0, [n, n], memory),
                fill == Fill::Lower,
                hermitian,
                input(a, 0, [n, k], transform),
            ),
            Family::Triangular { solves, side, triangle } => {
                let (b, (a, conj)) =
                    (matrix(output, 0, [m, n], memory), input(a, 0, [k, k], triangle.transform));
                match side {
                    Side::Left => {
                        work.triangular(solves, b, (a, conj), is_lower(triangle), triangle.is_unit)
                    }
                    Side::Right => work.triangular(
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

/// After its transform.
fn is_lower(triangle: Triangle) -> bool {
    (triangle.fill == Fill::Lower) == (triangle.transform == Transform::None)
}

/// A factor of 0 replaces what is there, NaN included.
fn scale<T: Scalar>(matrix: MatMut<'_, T>, factor: T) {
    if factor != T::one() {
        faer::zip!(matrix).for_each(|faer::unzip!(value)| {
            *value = if factor == T::zero() { factor } else { *value * factor }
        });
    }
}

struct Work<T> {
    alpha: T,
    beta: T,
    threads: Par,
}

impl<T: Scalar> Work<T> {
    fn adds_nothing(&self) -> bool {
        self.alpha == T::zero()
    }

    fn product(&self, mut c: MatMut<'_, T>, (a, conj_a): Input<'_, T>, (b, conj_b): Input<'_, T>) {
        scale(c.rb_mut(), self.beta);
        if !self.adds_nothing() {
            matmul::matmul_with_conj(c, Accum::Add, a, conj_a, b, conj_b, self.alpha, self.threads);
        }
    }

    fn add_triangle(
        &self,
        c: MatMut<'_, T>,
        (a, conj): Input<'_, T>,
        part: BlockStructure,
        b: MatRef<'_, T>,
    ) {
        let whole = BlockStructure::Rectangular;
        triangular::matmul_with_conj(
            c,
            whole,
            Accum::Add,
            a,
            part,
            conj,
            b,
            whole,
            Conj::No,
            self.alpha,
            self.threads,
        );
    }

    /// The stored triangle, its mirror image, and the diagonal between them.
    fn symmetric(
        &self,
        mut c: MatMut<'_, T>,
        a: MatRef<'_, T>,
        is_lower: bool,
        hermitian: bool,
        b: MatRef<'_, T>,
    ) {
        scale(c.rb_mut(), self.beta);
        if self.adds_nothing() {
            return;
        }
        let strict = [BlockStructure::StrictTriangularLower, BlockStructure::StrictTriangularUpper];
        self.add_triangle(c.rb_mut(), (a, Conj::No), structure(is_lower, strict), b);
        self.add_triangle(
            c.rb_mut(),
            (a.transpose(), if hermitian { Conj::Yes } else { Conj::No }),
            structure(!is_lower, strict),
            b,
        );
        faer::zip!(c, b).for_each_with_index(|row, _, faer::unzip!(sum, term)| {
            let diagonal = if hermitian { real_part(a[(row, row)]) } else { a[(row, row)] };
            *sum += self.alpha * diagonal * *term;
        });
    }

    fn rank_update(
        &self,
        mut c: MatMut<'_, T>,
        is_lower: bool,
        hermitian: bool,
        (a, conj): Input<'_, T>,
    ) {
        let (n, adds_nothing) = (c.nrows(), self.adds_nothing() || a.ncols() == 0);
        if adds_nothing && self.beta == T::one() {
            return;
        }
        let make_diagonal_real = |mut c: MatMut<'_, T>| {
            (0..n).filter(|_| hermitian).for_each(|i| c[(i, i)] = real_part(c[(i, i)]))
        };
        make_diagonal_real(c.rb_mut());
        for column in 0..n {
            scale(
                c.rb_mut()
                    .get_mut(if is_lower { column..n } else { 0..column + 1 }, column..column + 1),
                self.beta,
            );
        }
        if adds_nothing {
            return;
        }
        // faer's own product into a triangle writes outside it for some complex shapes.
        let mirrored = if hermitian { conj.compose(Conj::Yes) } else { conj };
        let add = |to: MatMut<'_, T>, rows: Range<usize>, columns: Range<usize>| {
            let (left, right) = (a.get(rows, ..), a.get(columns, ..).transpose());
            matmul::matmul_with_conj(
                to,
                Accum::Add,
                left,
                conj,
                right,
                mirrored,
                self.alpha,
                self.threads,
            );
        };
        for first in (0..n).step_by(PANEL) {
            let panel = first..n.min(first + PANEL);
            let beside = if is_lower { panel.end..n } else { 0..first };
            add(c.rb_mut().get_mut(beside.clone(), panel.clone()), beside, panel.clone());
            let mut square = Mat::zeros(panel.len(), panel.len());
            add(square.as_mut(), panel.clone(), panel.clone());
            let block = c.rb_mut().get_mut(panel.clone(), panel);
            faer::zip!(block, &square).for_each_with_index(
                |row, column, faer::unzip!(sum, term)| {
                    if row == column || (row > column) == is_lower {
                        *sum += *term;
                    }
                },
            );
        }
        make_diagonal_real(c);
    }

    fn triangular(
        &self,
        solves: bool,
        mut b: MatMut<'_, T>,
        (a, conj): Input<'_, T>,
        is_lower: bool,
        is_unit: bool,
    ) {
        use BlockStructure::*;
        if solves || self.adds_nothing() {
            scale(b.rb_mut(), self.alpha);
        }
        let solve = match (is_lower, is_unit) {
            (true, false) => triangular_solve::solve_lower_triangular_in_place_with_conj,
            (true, true) => triangular_solve::solve_unit_lower_triangular_in_place_with_conj,
            (false, false) => triangular_solve::solve_upper_triangular_in_place_with_conj,
            (false, true) => triangular_solve::solve_unit_upper_triangular_in_place_with_conj,
        };
        match solves {
            _ if self.adds_nothing() => {}
            true => solve(a, conj, b, self.threads),
            false => {
                let part = structure(
                    is_lower,
                    if is_unit {
                        [UnitTriangularLower, UnitTriangularUpper]
                    } else {
                        [TriangularLower, TriangularUpper]
                    },
                );
                for first in (0..b.ncols()).step_by(PANEL) {
                    let width = PANEL.min(b.ncols() - first);
                    let mut panel = b.rb_mut().subcols_mut(first, width);
                    let copy = panel.rb().cloned();
                    panel.fill(T::zero());
                    self.add_triangle(panel, (a, conj), part, copy.rb());
                }
            }
        }
    }
}

fn real_part<T: Element>(value: T) -> T {
    T::from_parts(value.parts().0, Zero::zero())
}
