//! Level-2 and Level-3 BLAS apart from gemm. Arguments come in BLAS's order, and every call is
//! pipelined.

#![allow(clippy::too_many_arguments, reason = "BLAS's own signatures")]

use remgpu_proto::v1;

use crate::{Context, Diagonal, Element, Error, ErrorReason, FillMode, Float, Matrix, MatrixMut};
use crate::{Operand, Result, Scalar, Side, View, ViewMut};

/// Defines routines that differ in a flag or in their request alone.
macro_rules! routines {
    (ger $($(#[$doc:meta])* $name:ident $conjugate:literal;)*) => {$(
        $(#[$doc])*
        pub async fn $name<'a, T: Float>(
            &self,
            alpha: impl Into<Scalar<'a, T>>,
            x: impl Into<View<'a, T>>,
            y: impl Into<View<'a, T>>,
            a: impl Into<MatrixMut<'a, T>>,
        ) -> Result<()> {
            let alpha = alpha.into().wire();
            let a = a.into();
            let x = along("x", x.into(), a.shape(), 0)?;
            let y = along("y", y.into(), a.shape(), 1)?;
            let a = lone(a)?;
            let conjugate = $conjugate;
            self.send(v1::GerRequest { alpha, x, y, a, conjugate, ..Default::default() }).await
        }
    )*};
    (symv $($(#[$doc:meta])* $name:ident $hermitian:literal;)*) => {$(
        $(#[$doc])*
        pub async fn $name<'a, T: Float>(
            &self,
            fill: FillMode,
            alpha: impl Into<Scalar<'a, T>>,
            a: impl Into<Matrix<'a, T>>,
            x: impl Into<View<'a, T>>,
            beta: impl Into<Scalar<'a, T>>,
            y: impl Into<ViewMut<'a, T>>,
        ) -> Result<()> {
            let a = a.into();
            let request = v1::SymvRequest {
                fill: fill.into(),
                alpha: alpha.into().wire(),
                a: lone(a)?,
                x: along("x", x.into(), a.shape(), 1)?,
                beta: beta.into().wire(),
                y: along("y", y.into(), a.shape(), 0)?,
                hermitian: $hermitian,
                ..Default::default()
            };
            self.send(request).await
        }
    )*};
    (trmv $($(#[$doc:meta])* $name:ident $request:ident;)*) => {$(
        $(#[$doc])*
        pub async fn $name<'a, T: Float>(
            &self,
            fill: FillMode,
            diagonal: Diagonal,
            a: impl Into<Operand<'a, T>>,
            x: impl Into<ViewMut<'a, T>>,
        ) -> Result<()> {
            let a = a.into();
            let request = v1::$request {
                fill: fill.into(),
                operation: a.operation.into(),
                diagonal: diagonal.into(),
                a: lone(a.matrix)?,
                x: along("x", x.into(), a.shape(), 1)?,
                ..Default::default()
            };
            self.send(request).await
        }
    )*};
    (symm $($(#[$doc:meta])* $name:ident $hermitian:literal;)*) => {$(
        $(#[$doc])*
        pub async fn $name<'a, T: Float>(
            &self,
            side: Side,
            fill: FillMode,
            alpha: impl Into<Scalar<'a, T>>,
            a: impl Into<Matrix<'a, T>>,
            b: impl Into<Matrix<'a, T>>,
            beta: impl Into<Scalar<'a, T>>,
            c: impl Into<MatrixMut<'a, T>>,
        ) -> Result<()> {
            let request = v1::SymmRequest {
                side: side.into(),
                fill: fill.into(),
                alpha: alpha.into().wire(),
                a: lone(a.into())?,
                b: lone(b.into())?,
                beta: beta.into().wire(),
                c: lone(c.into())?,
                hermitian: $hermitian,
                ..Default::default()
            };
            self.send(request).await
        }
    )*};
    (syrk $($(#[$doc:meta])* $name:ident $hermitian:literal $scalar:ty;)*) => {$(
        $(#[$doc])*
        pub async fn $name<'a, T: Float>(
            &self,
            fill: FillMode,
            alpha: impl Into<Scalar<'a, $scalar>>,
            a: impl Into<Operand<'a, T>>,
            beta: impl Into<Scalar<'a, $scalar>>,
            c: impl Into<MatrixMut<'a, T>>,
        ) -> Result<()> {
            let a = a.into();
            let request = v1::SyrkRequest {
                fill: fill.into(),
                operation: a.operation.into(),
                alpha: alpha.into().wire(),
                a: lone(a.matrix)?,
                beta: beta.into().wire(),
                c: lone(c.into())?,
                hermitian: $hermitian,
                ..Default::default()
            };
            self.send(request).await
        }
    )*};
    (trmm $($(#[$doc:meta])* $name:ident $request:ident;)*) => {$(
        $(#[$doc])*
        pub async fn $name<'a, T: Float>(
            &self,
            side: Side,
            fill: FillMode,
            diagonal: Diagonal,
            alpha: impl Into<Scalar<'a, T>>,
            a: impl Into<Operand<'a, T>>,
            b: impl Into<MatrixMut<'a, T>>,
        ) -> Result<()> {
            let a = a.into();
            let request = v1::$request {
                side: side.into(),
                fill: fill.into(),
                operation: a.operation.into(),
                diagonal: diagonal.into(),
                alpha: alpha.into().wire(),
                a: lone(a.matrix)?,
                b: lone(b.into())?,
                ..Default::default()
            };
            self.send(request).await
        }
    )*};
}

impl Context {
    /// y = alpha A x + beta y. Pipelined, as all matrix routines are.
    pub async fn gemv<'a, T: Float>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        a: impl Into<Operand<'a, T>>,
        x: impl Into<View<'a, T>>,
        beta: impl Into<Scalar<'a, T>>,
        y: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        let a = a.into();
        let request = v1::GemvRequest {
            operation: a.operation.into(),
            alpha: alpha.into().wire(),
            a: lone(a.matrix)?,
            x: along("x", x.into(), a.shape(), 1)?,
            beta: beta.into().wire(),
            y: along("y", y.into(), a.shape(), 0)?,
            ..Default::default()
        };
        self.send(request).await
    }

    routines! { ger
        /// A = alpha x y^T + A: ger and geru.
        ger false;
        /// A = alpha x y^H + A.
        gerc true;
    }

    routines! { symv
        /// y = alpha A x + beta y, for a symmetric A.
        symv false;
        /// y = alpha A x + beta y, for a Hermitian A.
        hemv true;
    }

    routines! { trmv
        /// x = A x, for a triangular A. `fill` is of A before its operation.
        trmv TrmvRequest;
        /// Solves A y = x for a triangular A, and stores y in x.
        trsv TrsvRequest;
    }

    routines! { symm
        /// C = alpha A B + beta C, or with B A, for a symmetric A.
        symm false;
        /// C = alpha A B + beta C, or with B A, for a Hermitian A.
        hemm true;
    }

    routines! { syrk
        /// One triangle of C = alpha A A^T + beta C.
        syrk false T;
        /// One triangle of C = alpha A A^H + beta C.
        herk true T::Real;
    }

    routines! { trmm
        /// B = alpha A B, or alpha B A, for a triangular A. `fill` is of A before its operation.
        trmm TrmmRequest;
        /// Solves A X = alpha B, or X A = alpha B, for a triangular A, and stores X in B.
        trsm TrsmRequest;
    }
}

fn lone<T: Element, const WRITABLE: bool>(
    matrix: Matrix<'_, T, WRITABLE>,
) -> Result<Option<v1::Matrix>> {
    if matrix.batch_count() != 1 {
        let message =
            format!("this routine takes one matrix, not a batch of {}", matrix.batch_count());
        return Err(Error::rejected(ErrorReason::InvalidValue, message));
    }
    Ok(Some(matrix.wire()))
}

/// The request carries no length for a vector, so its own is checked here.
fn along<T: Element, const WRITABLE: bool>(
    name: &str,
    vector: View<'_, T, WRITABLE>,
    shape @ [rows, columns]: [usize; 2],
    axis: usize,
) -> Result<Option<v1::Vector>> {
    if vector.len() != shape[axis] {
        let message = format!(
            "the matrix is {rows} by {columns}, so {name} must have {} elements, not {}",
            shape[axis],
            vector.len()
        );
        return Err(Error::rejected(ErrorReason::LengthMismatch, message));
    }
    Ok(vector.vector())
}
