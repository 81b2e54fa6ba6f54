//! The symmetric and triangular routines on two or three matrices. A row-major output is computed
//! as its transpose, which swaps the sides.

use super::call::{ONE, SCALING, ZERO, is_literal};
use super::matrix::ResolvedMatrix;
use super::{Matrix, MatrixRoutines, needs_one_layout, require_shape, shape_text};
use crate::error::{Result, error};
use crate::op::check::operands::Access::{Read, Write};
use crate::op::{Op, Scalar};
use crate::task::dense::{Family, Fill, Side, Transform, Triangle};

/// The size of the square `a`, which must fit that side of `b`.
fn square_size(a: &ResolvedMatrix<'_>, side: Side, b: &ResolvedMatrix<'_>) -> Result<u64> {
    let (size, place) =
        if side == Side::Left { (b.shape[0], "left") } else { (b.shape[1], "right") };
    require_shape("a", a.shape, [size; 2], || {
        format!("it stands on the {place} of b, which is {}", shape_text(b.shape))
    })
    .map(|()| size)
}

#[allow(missing_docs)]
impl MatrixRoutines<'_> {
    pub fn symm(
        self,
        side: Side,
        fill: Fill,
        hermitian: bool,
        [alpha, beta]: [Scalar<'_>; 2],
        [a, b, c]: [Matrix<'_>; 3],
    ) -> Result<Op> {
        let mut call = self.call_on(c)?;
        let a = a.resolve("a")?;
        let b = b.resolve("b")?;
        let c = c.resolve("c")?;
        let k = square_size(&a, side, &b)?;
        let [m, n] = c.stored_shape();
        let hermitian = hermitian && call.data_type.is_complex();
        require_shape("c", c.shape, b.shape, || "b is".into())?;
        if let Some(odd) = [&b]
            .into_iter()
            .chain(hermitian.then_some(&a))
            .find(|other| other.is_row_major != c.is_row_major)
        {
            return Err(needs_one_layout(odd.name, "c"));
        }
        let family = Family::Symm {
            side: side.flipped_if(c.is_row_major),
            fill: fill.flipped_if(a.is_row_major),
            hermitian,
        };
        let inputs = [call.matrix(&a, Read)?, call.matrix(&b, Read)?];
        let c = call.matrix(&c, Write)?;
        let scalars = call.scalars([alpha, beta], call.data_type)?;
        Ok(match is_literal(alpha, 0.0) {
            is_zero if m == 0 || n == 0 || is_zero && is_literal(beta, 1.0) => call.skip(),
            true => call.finish_scaling(SCALING, [m, n], scalars, c),
            false => call.finish(family, [m, n, k], scalars, inputs, c),
        })
    }

    pub fn syrk(
        self,
        fill: Fill,
        transform: Transform,
        hermitian: bool,
        [alpha, beta]: [Scalar<'_>; 2],
        [a, c]: [Matrix<'_>; 2],
    ) -> Result<Op> {
        let mut call = self.call_on(c)?;
        let a = a.resolve("a")?;
        let c = c.resolve("c")?;
        let [n, k] = transform.apply(a.shape);
        let hermitian = hermitian && call.data_type.is_complex();
        let (name, transposing) =
            if hermitian { ("herk", Transform::Adjoint) } else { ("syrk", Transform::Transpose) };
        if ![Transform::None, transposing].contains(&transform.for_type(call.data_type)) {
            let allowed = if hermitian { "the conjugate transpose" } else { "the plain transpose" };
            return Err(error!(InvalidValue, "complex {name} takes a itself or {allowed} of it"));
        }
        require_shape("c", c.shape, [n; 2], || format!("op(a) is {}", shape_text([n, k])))?;
        if hermitian && a.is_row_major != c.is_row_major {
            return Err(needs_one_layout("a", "c"));
        }
        let transform = if (transform == Transform::None) == a.is_row_major {
            transposing
        } else {
            Transform::None
        };
        let family = Family::Syrk { fill: fill.flipped_if(c.is_row_major), transform, hermitian };
        let a = call.matrix(&a, Read)?;
        let c = call.matrix(&c, Write)?;
        let scalars = call.scalars(
            [alpha, beta],
            if hermitian { call.data_type.real() } else { call.data_type },
        )?;
        Ok(match k == 0 || is_literal(alpha, 0.0) {
            adds_nothing if n == 0 || adds_nothing && is_literal(beta, 1.0) => call.skip(),
            true => call.finish_scaling(family, [n, n], scalars, c),
            false => call.finish(family, [n, n, k], scalars, [a; 2], c),
        })
    }

    /// trmm, or trsm if it `solves`.
    pub fn triangular(
        self,
        solves: bool,
        side: Side,
        triangle: Triangle,
        alpha: Scalar<'_>,
        [a, b]: [Matrix<'_>; 2],
    ) -> Result<Op> {
        let mut call = self.call_on(b)?;
        let a = a.resolve("a")?;
        let b = b.resolve("b")?;
        let k = square_size(&a, side, &b)?;
        let [m, n] = b.stored_shape();
        let transform = triangle
            .transform
            .for_type(call.data_type)
            .flipped_if(a.is_row_major != b.is_row_major);
        let triangle = Triangle {
            fill: triangle.fill.flipped_if(a.is_row_major),
            transform: transform.ok_or_else(|| needs_one_layout("a", "b"))?,
            ..triangle
        };
        let family = Family::Triangular { solves, side: side.flipped_if(b.is_row_major), triangle };
        let a = call.matrix(&a, Read)?;
        let b = call.matrix(&b, Write)?;
        let scalars =
            call.scalars([alpha, if is_literal(alpha, 0.0) { ZERO } else { ONE }], call.data_type)?;
        Ok(match is_literal(alpha, 0.0) {
            _ if m == 0 || n == 0 => call.skip(),
            true => call.finish_scaling(SCALING, [m, n], scalars, b),
            false => call.finish(family, [m, n, k], scalars, [a; 2], b),
        })
    }
}
