//! A matrix and vectors. Where a row-major matrix would have to be conjugated without being
//! transposed, the vectors become rows, and a Level-3 routine multiplies them from the left.

use super::call::{CallBuilder, ONE, SCALING, Strides, is_literal};
use super::{Matrix, MatrixRoutines};
use crate::error::Result;
use crate::op::check::level1::require_blas_type;
use crate::op::check::operands::Access::{Read, Write};
use crate::op::{Op, Scalar, Vector};
use crate::task::dense::{Family, Fill, Side, Transform, Triangle};

fn strides(is_level2: bool) -> Strides {
    if is_level2 { Strides::Any } else { Strides::Forwards }
}

#[allow(missing_docs)]
impl<'a> MatrixRoutines<'a> {
    pub(super) fn call_on(self, matrix: Matrix<'_>) -> Result<CallBuilder<'a>> {
        require_blas_type(matrix.buffer.data_type(), false)?;
        CallBuilder::new(self, matrix.buffer.data_type())
    }

    pub fn gemv(
        self,
        transform: Transform,
        [alpha, beta]: [Scalar<'_>; 2],
        a: Matrix<'_>,
        [x, y]: [Vector<'_>; 2],
    ) -> Result<Op> {
        let mut call = self.call_on(a)?;
        let a = a.resolve("a")?;
        let [rows, columns] = transform.apply(a.shape);
        let [m, n] = a.stored_shape();
        let stored = transform.for_type(call.data_type).flipped_if(a.is_row_major);
        let a = call.matrix(&a, Read)?;
        let x = call.vector("x", x, columns, Read, strides(stored.is_some()))?;
        let y = call.vector("y", y, rows, Write, strides(stored.is_some()))?;
        let scalars = call.scalars([alpha, beta], call.data_type)?;
        Ok(match stored {
            // Unlike gemm, reference gemv does not scale y when A is empty.
            _ if m == 0 || n == 0 || is_literal(alpha, 0.0) && is_literal(beta, 1.0) => call.skip(),
            _ if is_literal(alpha, 0.0) => call.finish_scaling(SCALING, [1, rows], scalars, y),
            Some(transform) => call.finish(Family::Gemv(transform), [m, n, 1], scalars, [a, x], y),
            None => {
                let family = Family::Gemm {
                    transforms: [Transform::None, Transform::Adjoint],
                    batches: 1,
                    mixed: None,
                };
                call.finish(family, [1, rows, columns], scalars, [x, a], y)
            }
        })
    }

    pub fn ger(
        self,
        conjugate: bool,
        alpha: Scalar<'_>,
        [x, y]: [Vector<'_>; 2],
        a: Matrix<'_>,
    ) -> Result<Op> {
        let mut call = self.call_on(a)?;
        let resolved = a.resolve("a")?;
        let conjugate = conjugate && call.data_type.is_complex();
        let [rows, columns] = resolved.shape;
        let [m, n] = resolved.stored_shape();
        let strides = strides(!(conjugate && resolved.is_row_major));
        let x = call.vector("x", x, rows, Read, strides)?;
        let y = call.vector("y", y, columns, Read, strides)?;
        let a = call.matrix(&resolved, Write)?;
        let scalars = call.scalars([alpha, ONE], call.data_type)?;
        Ok(match (resolved.is_row_major, conjugate) {
            _ if m == 0 || n == 0 || is_literal(alpha, 0.0) => call.skip(),
            (false, _) => call.finish(Family::Ger { conjugate }, [m, n, 1], scalars, [x, y], a),
            (true, false) => call.finish(Family::Ger { conjugate }, [m, n, 1], scalars, [y, x], a),
            (true, true) => {
                let family = Family::Gemm {
                    transforms: [Transform::Adjoint, Transform::None],
                    batches: 1,
                    mixed: None,
                };
                call.finish(family, [m, n, 1], scalars, [y, x], a)
            }
        })
    }

    pub fn symv(
        self,
        fill: Fill,
        hermitian: bool,
        [alpha, beta]: [Scalar<'_>; 2],
        a: Matrix<'_>,
        [x, y]: [Vector<'_>; 2],
    ) -> Result<Op> {
        let mut call = self.call_on(a)?;
        let a = a.resolve("a")?;
        let n = a.square()?;
        let fill = fill.flipped_if(a.is_row_major);
        // BLAS has no complex symv either.
        let is_level2 = !call.data_type.is_complex() || hermitian && !a.is_row_major;
        let a = call.matrix(&a, Read)?;
        let x = call.vector("x", x, n, Read, strides(is_level2))?;
        let y = call.vector("y", y, n, Write, strides(is_level2))?;
        let scalars = call.scalars([alpha, beta], call.data_type)?;
        Ok(match is_level2 {
            _ if n == 0 || is_literal(alpha, 0.0) && is_literal(beta, 1.0) => call.skip(),
            _ if is_literal(alpha, 0.0) => call.finish_scaling(SCALING, [1, n], scalars, y),
            true => call.finish(Family::Hemv(fill), [n, n, 1], scalars, [a, x], y),
            false => call.finish(
                Family::Symm { side: Side::Right, fill, hermitian },
                [1, n, n],
                scalars,
                [a, x],
                y,
            ),
        })
    }

    /// trmv, or trsv if it `solves`.
    pub fn triangular_vector(
        self,
        solves: bool,
        triangle: Triangle,
        a: Matrix<'_>,
        x: Vector<'_>,
    ) -> Result<Op> {
        let mut call = self.call_on(a)?;
        let a = a.resolve("a")?;
        let n = a.square()?;
        let triangle = Triangle { fill: triangle.fill.flipped_if(a.is_row_major), ..triangle };
        let stored = triangle.transform.for_type(call.data_type).flipped_if(a.is_row_major);
        let strides = strides(stored.is_some());
        let a = call.matrix(&a, Read)?;
        let x = call.vector("x", x, n, Write, strides)?;
        let scalars = call.scalars([ONE; 2], call.data_type)?;
        Ok(match stored {
            _ if n == 0 => call.skip(),
            Some(transform) => call.finish(
                Family::TriangularVector { solves, triangle: Triangle { transform, ..triangle } },
                [n, n, 1],
                scalars,
                [a; 2],
                x,
            ),
            None => call.finish(
                Family::Triangular { solves, side: Side::Right, triangle },
                [1, n, n],
                scalars,
                [a; 2],
                x,
            ),
        })
    }
}
