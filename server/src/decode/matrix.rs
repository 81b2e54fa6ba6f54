//! The matrix routines, and the modes that they run under.

use remgpu_engine::{
    Compute, Fill, GemmOptions, Math, Matrix, MatrixRoutines, Side, Transform, Triangle,
};
use remgpu_proto::v1;

use super::Admission;
use super::blas::plain;
use crate::fault::{Result, invalid, missing, required};
use crate::schedule::{Role, Work};

const MATH_MODES: [(v1::MathMode, Math); 3] = [
    (v1::MathMode::Default, Math::Default),
    (v1::MathMode::Pedantic, Math::Pedantic),
    (v1::MathMode::Tf32, Math::Tf32),
];

/// What an enum's value stands for. `None` if it is unspecified.
fn choice<W: Into<i32> + Copy, T: Copy>(
    field: &str,
    wire: i32,
    known: &[(W, T)],
) -> Result<Option<T>> {
    match known.iter().find(|&&(name, _)| name.into() == wire) {
        None if wire != 0 => {
            Err(invalid(field, format!("{wire} is not a value that this server knows")))
        }
        found => Ok(found.map(|&(_, value)| value)),
    }
}

fn transform(wire: i32) -> Result<Transform> {
    let known = [
        (v1::Operation::None, Transform::None),
        (v1::Operation::Transpose, Transform::Transpose),
        (v1::Operation::ConjugateTranspose, Transform::Adjoint),
    ];
    Ok(choice("operation", wire, &known)?.unwrap_or(Transform::None))
}

fn fill(wire: i32) -> Result<Fill> {
    choice("fill", wire, &[(v1::FillMode::Lower, Fill::Lower), (v1::FillMode::Upper, Fill::Upper)])?
        .ok_or_else(|| missing("fill"))
}

fn side(wire: i32) -> Result<Side> {
    Ok(choice("side", wire, &[(v1::Side::Left, Side::Left), (v1::Side::Right, Side::Right)])?
        .unwrap_or(Side::Left))
}

fn triangle(fill_mode: i32, operation: i32, diagonal: i32) -> Result<Triangle> {
    let is_unit = choice(
        "diagonal",
        diagonal,
        &[(v1::Diagonal::NonUnit, false), (v1::Diagonal::Unit, true)],
    )?
    .unwrap_or(false);
    Ok(Triangle { fill: fill(fill_mode)?, transform: transform(operation)?, is_unit })
}

fn compute(wire: i32) -> Result<Option<Compute>> {
    use v1::ComputeType::*;
    let known = [
        (Float16, Compute::Float16),
        (Float32, Compute::Float32),
        (Float64, Compute::Float64),
        (Int32, Compute::Int32),
        (FastTf32, Compute::FastTf32),
        (FastFloat16, Compute::FastFloat16),
        (FastBfloat16, Compute::FastBfloat16),
    ];
    choice("compute_type", wire, &known)
}

impl Admission<'_> {
    fn routines(&self) -> Result<MatrixRoutines<'_>> {
        let modes = *self.own_queue()?.modes.lock();
        Ok(MatrixRoutines {
            account: &self.context.account,
            device: self.context.device.engine.description(),
            modes,
        })
    }

    fn matrix(&self, name: &'static str, matrix: Option<v1::Matrix>) -> Result<Matrix<'_>> {
        let v1::Matrix { buffer, offset, rows, columns, layout, leading_dimension, batch_stride } =
            required(name, matrix)?;
        let is_row_major = choice(
            "layout",
            layout,
            &[(v1::Layout::RowMajor, true), (v1::Layout::ColumnMajor, false)],
        )?
        .unwrap_or(true);
        if rows.is_some() != columns.is_some() {
            return Err(invalid(name, "needs both rows and columns, or neither"));
        }
        let shape = rows.zip(columns).map(Into::into);
        Ok(Matrix {
            buffer: self.operand(name, buffer)?,
            offset,
            shape,
            is_row_major,
            leading_dimension,
            batch_stride,
        })
    }

    fn scalars(
        &self,
        alpha: Option<v1::Scalar>,
        beta: Option<v1::Scalar>,
    ) -> Result<[remgpu_engine::Scalar<'_>; 2]> {
        Ok([self.scalar("alpha", alpha)?, self.scalar("beta", beta)?])
    }

    pub(super) fn gemv(
        &self,
        v1::GemvRequest { operation, alpha, a, x, beta, y, .. }: v1::GemvRequest,
    ) -> Result<Work> {
        let op = self.routines()?.gemv(
            transform(operation)?,
            self.scalars(alpha, beta)?,
            self.matrix("a", a)?,
            self.pair(x, y)?,
        );
        plain(op, v1::GemvResponse {})
    }

    pub(super) fn ger(
        &self,
        v1::GerRequest { alpha, x, y, a, conjugate, .. }: v1::GerRequest,
    ) -> Result<Work> {
        let op = self.routines()?.ger(
            conjugate,
            self.scalar("alpha", alpha)?,
            self.pair(x, y)?,
            self.matrix("a", a)?,
        );
        plain(op, v1::GerResponse {})
    }

    pub(super) fn symv(&self, request: v1::SymvRequest) -> Result<Work> {
        let v1::SymvRequest { alpha, a, x, beta, y, hermitian, .. } = request;
        let op = self.routines()?.symv(
            fill(request.fill)?,
            hermitian,
            self.scalars(alpha, beta)?,
            self.matrix("a", a)?,
            self.pair(x, y)?,
        );
        plain(op, v1::SymvResponse {})
    }

    pub(super) fn trmv(
        &self,
        v1::TrmvRequest { fill, operation, diagonal, a, x, .. }: v1::TrmvRequest,
    ) -> Result<Work> {
        let op = self.routines()?.triangular_vector(
            false,
            triangle(fill, operation, diagonal)?,
            self.matrix("a", a)?,
            self.vector("x", x)?,
        );
        plain(op, v1::TrmvResponse {})
    }

    pub(super) fn trsv(
        &self,
        v1::TrsvRequest { fill, operation, diagonal, a, x, .. }: v1::TrsvRequest,
    ) -> Result<Work> {
        let op = self.routines()?.triangular_vector(
            true,
            triangle(fill, operation, diagonal)?,
            self.matrix("a", a)?,
            self.vector("x", x)?,
        );
        plain(op, v1::TrsvResponse {})
    }

    pub(super) fn gemm(&self, request: v1::GemmRequest) -> Result<Work> {
        let v1::GemmRequest {
            operation_a,
            operation_b,
            alpha,
            a,
            b,
            beta,
            c,
            batch_count,
            compute_type,
            algorithm,
            ..
        } = request;
        let options = GemmOptions {
            transforms: [transform(operation_a)?, transform(operation_b)?],
            batch_count,
            compute: compute(compute_type)?,
            algorithm,
        };
        let matrices = [self.matrix("a", a)?, self.matrix("b", b)?, self.matrix("c", c)?];
        plain(
            self.routines()?.gemm(options, self.scalars(alpha, beta)?, matrices),
            v1::GemmResponse {},
        )
    }

    pub(super) fn symm(&self, request: v1::SymmRequest) -> Result<Work> {
        let v1::SymmRequest { alpha, a, b, beta, c, hermitian, .. } = request;
        let matrices = [self.matrix("a", a)?, self.matrix("b", b)?, self.matrix("c", c)?];
        let op = self.routines()?.symm(
            side(request.side)?,
            fill(request.fill)?,
            hermitian,
            self.scalars(alpha, beta)?,
            matrices,
        );
        plain(op, v1::SymmResponse {})
    }

    pub(super) fn syrk(&self, request: v1::SyrkRequest) -> Result<Work> {
        let v1::SyrkRequest { operation, alpha, a, beta, c, hermitian, .. } = request;
        let matrices = [self.matrix("a", a)?, self.matrix("c", c)?];
        let op = self.routines()?.syrk(
            fill(request.fill)?,
            transform(operation)?,
            hermitian,
            self.scalars(alpha, beta)?,
            matrices,
        );
        plain(op, v1::SyrkResponse {})
    }

    pub(super) fn trmm(&self, request: v1::TrmmRequest) -> Result<Work> {
        let v1::TrmmRequest { fill, operation, diagonal, alpha, a, b, .. } = request;
        let triangle = triangle(fill, operation, diagonal)?;
        let matrices = [self.matrix("a", a)?, self.matrix("b", b)?];
        plain(
            self.routines()?.triangular(
                false,
                side(request.side)?,
                triangle,
                self.scalar("alpha", alpha)?,
                matrices,
            ),
            v1::TrmmResponse {},
        )
    }

    pub(super) fn trsm(&self, request: v1::TrsmRequest) -> Result<Work> {
        let v1::TrsmRequest { fill, operation, diagonal, alpha, a, b, .. } = request;
        let triangle = triangle(fill, operation, diagonal)?;
        let matrices = [self.matrix("a", a)?, self.matrix("b", b)?];
        plain(
            self.routines()?.triangular(
                true,
                side(request.side)?,
                triangle,
                self.scalar("alpha", alpha)?,
                matrices,
            ),
            v1::TrsmResponse {},
        )
    }

    /// Each routine takes its modes along as it arrives, so a lane has none left from another queue.
    pub(super) fn set_blas_modes(&self, request: v1::SetBlasModesRequest) -> Result<Work> {
        let v1::BlasModes { math, atomics } = required("modes", request.modes)?;
        let atomics = choice(
            "atomics",
            atomics,
            &[(v1::AtomicsMode::NotAllowed, false), (v1::AtomicsMode::Allowed, true)],
        )?;
        let math = choice("math", math, &MATH_MODES)?;
        let modes = &mut *self.own_queue()?.modes.lock();
        modes.math = math.unwrap_or(modes.math);
        modes.allows_atomics = atomics.unwrap_or(modes.allows_atomics);
        Ok(Work::plain(None, v1::SetBlasModesResponse {}).in_role(Role::Unskippable))
    }

    pub(super) fn get_blas_modes(&self) -> Result<Work> {
        let modes = *self.own_queue()?.modes.lock();
        let math = MATH_MODES
            .iter()
            .find(|(_, own)| *own == modes.math)
            .map_or(0, |&(wire, _)| wire.into());
        let atomics = if modes.allows_atomics {
            v1::AtomicsMode::Allowed
        } else {
            v1::AtomicsMode::NotAllowed
        };
        Ok(Work::with_result(None, move |_| {
            Ok(v1::GetBlasModesResponse {
                modes: Some(v1::BlasModes { math, atomics: atomics.into() }),
            })
        }))
    }
}
