//! The algorithms of the matrix routines, on views that `dense` has made.

use std::ops::Range;

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::{matmul, triangular_solve};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, Conj, Mat, MatMut, MatRef, Par};
use num_traits::Zero;

use super::dense::{Input, MatrixElement};
use super::element::Element;
use crate::task::dense::{Fill, Transform, Triangle};

/// trmm and syrk need a temporary, and take this many columns at a time so that it stays small.
const PANEL: usize = 256;

fn structure(is_lower: bool, [lower, upper]: [BlockStructure; 2]) -> BlockStructure {
    if is_lower { lower } else { upper }
}

/// After its transform.
pub(super) fn is_lower(triangle: Triangle) -> bool {
    (triangle.fill == Fill::Lower) == (triangle.transform == Transform::None)
}

/// A factor of 0 replaces what is there, NaN included.
pub(super) fn scale<T: MatrixElement>(matrix: MatMut<'_, T>, factor: T) {
    if factor != T::one() {
        faer::zip!(matrix).for_each(|faer::unzip!(value)| {
            *value = if factor == T::zero() { factor } else { *value * factor }
        });
    }
}

pub(super) struct MatrixMath<T> {
    pub alpha: T,
    pub beta: T,
    pub threads: Par,
}

impl<T: MatrixElement> MatrixMath<T> {
    fn adds_nothing(&self) -> bool {
        self.alpha == T::zero()
    }

    pub fn product(
        &self,
        mut c: MatMut<'_, T>,
        (a, conj_a): Input<'_, T>,
        (b, conj_b): Input<'_, T>,
    ) {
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
        // faer fills small blocks of a triangle up with zeros, and 0 times infinity is NaN.
        if !b.is_all_finite() {
            return self.add_triangle_by_halves(c, (a, conj), part, b);
        }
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

    /// As `add_triangle`, with no element outside the triangle taking part.
    fn add_triangle_by_halves(
        &self,
        c: MatMut<'_, T>,
        (a, conj): Input<'_, T>,
        part: BlockStructure,
        b: MatRef<'_, T>,
    ) {
        use BlockStructure::*;
        let add = |c: MatMut<'_, T>, a: MatRef<'_, T>, b: MatRef<'_, T>| {
            matmul::matmul_with_conj(c, Accum::Add, a, conj, b, Conj::No, self.alpha, self.threads);
        };
        if a.nrows() <= 1 {
            match part {
                StrictTriangularLower | StrictTriangularUpper => {}
                UnitTriangularLower | UnitTriangularUpper => {
                    faer::zip!(c, b).for_each(|faer::unzip!(sum, term)| *sum += self.alpha * *term);
                }
                TriangularLower | TriangularUpper | Rectangular => add(c, a, b),
            }
            return;
        }
        let half = a.nrows() / 2;
        let (top_left, top_right, bottom_left, bottom_right) = a.split_at(half, half);
        let (b_top, b_bottom) = b.split_at_row(half);
        let (mut c_top, mut c_bottom) = c.split_at_row_mut(half);
        if part.is_lower() {
            add(c_bottom.rb_mut(), bottom_left, b_top);
        } else {
            add(c_top.rb_mut(), top_right, b_bottom);
        }
        self.add_triangle_by_halves(c_top, (top_left, conj), part, b_top);
        self.add_triangle_by_halves(c_bottom, (bottom_right, conj), part, b_bottom);
    }

    /// The stored triangle, its mirror image, and the diagonal between them.
    pub fn symmetric(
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

    pub fn rank_update(
        &self,
        mut c: MatMut<'_, T>,
        is_lower: bool,
        hermitian: bool,
        (a, conj): Input<'_, T>,
    ) {
        let n = c.nrows();
        let adds_nothing = self.adds_nothing() || a.ncols() == 0;
        if adds_nothing && self.beta == T::one() {
            return;
        }
        let make_diagonal_real = |mut c: MatMut<'_, T>| {
            if hermitian {
                for i in 0..n {
                    c[(i, i)] = real_part(c[(i, i)]);
                }
            }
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
            let left = a.get(rows, ..);
            let right = a.get(columns, ..).transpose();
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

    pub fn triangular(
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
