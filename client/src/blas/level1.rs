//! Level-1 BLAS apart from rotations. The element type picks the s, d, c or z routine.

use remgpu_proto::v1;

use crate::blas::scalar::{from_number, from_real};
use crate::{Context, Error, Float, Result, Scalar, Slot, View, ViewMut};

/// Defines a reduction of one vector in both pointer modes.
macro_rules! reductions {
    ($(
        $(#[$doc:meta])* $name:ident -> $output:ty = $finish:expr;
        $(#[$into_doc:meta])* $into:ident -> $stored:ty, $request:ident;
    )*) => {$(
        $(#[$doc])*
        pub async fn $name<'a, T: Float>(&self, x: impl Into<View<'a, T>>) -> Result<$output> {
            let x = x.into();
            let request = v1::$request { n: x.n(), x: x.vector(), ..Default::default() };
            self.call(request).await.and_then($finish)
        }

        $(#[$into_doc])*
        pub async fn $into<'a, T: Float>(
            &self,
            x: impl Into<View<'a, T>>,
            result: Slot<'_, $stored>,
        ) -> Result<()> {
            let x = x.into();
            let result = result.element();
            self.send(v1::$request { n: x.n(), x: x.vector(), result, ..Default::default() }).await
        }
    )*};
}

/// Defines an element-wise routine, in place and into a third vector.
macro_rules! elementwise {
    ($($(#[$doc:meta])* $name:ident, $(#[$into_doc:meta])* $into:ident, $request:ident;)*) => {$(
        $(#[$doc])*
        pub async fn $name<'a, T: Float>(
            &self,
            x: impl Into<ViewMut<'a, T>>,
            y: impl Into<View<'a, T>>,
        ) -> Result<()> {
            let x = x.into();
            self.$into(x, y, x).await
        }

        $(#[$into_doc])*
        pub async fn $into<'a, T: Float>(
            &self,
            x: impl Into<View<'a, T>>,
            y: impl Into<View<'a, T>>,
            result: impl Into<ViewMut<'a, T>>,
        ) -> Result<()> {
            let y = y.into();
            let result = result.into();
            let ((n, x, y), (_, _, result)) = (pair(x.into(), y)?, pair(y, result)?);
            self.send(v1::$request { n, x, y, result, ..Default::default() }).await
        }
    )*};
}

impl Context {
    /// y = alpha x + y. Pipelined.
    pub async fn axpy<'a, T: Float>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        x: impl Into<View<'a, T>>,
        y: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        let alpha = alpha.into().wire();
        let (n, x, y) = pair(x.into(), y.into())?;
        self.send(v1::AxpyRequest { n, alpha, x, y, ..Default::default() }).await
    }

    /// y = x. Pipelined.
    pub async fn copy<'a, T: Float>(
        &self,
        x: impl Into<View<'a, T>>,
        y: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        let (n, x, y) = pair(x.into(), y.into())?;
        self.send(v1::CopyRequest { n, x, y, ..Default::default() }).await
    }

    /// Exchanges x and y. Pipelined.
    pub async fn swap<'a, T: Float>(
        &self,
        x: impl Into<ViewMut<'a, T>>,
        y: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        let (n, x, y) = pair(x.into(), y.into())?;
        self.send(v1::SwapRequest { n, x, y, ..Default::default() }).await
    }

    /// x = alpha x. Pipelined.
    pub async fn scal<'a, T: Float>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        x: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        self.send(scal(alpha.into(), x.into())).await
    }

    /// x = alpha x for a real alpha: csscal and zdscal. Pipelined.
    pub async fn scal_real<'a, T: Float>(
        &self,
        alpha: impl Into<Scalar<'a, T::Real>>,
        x: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        self.send(scal(alpha.into(), x.into())).await
    }

    /// The sum of x y: dot and dotu.
    pub async fn dot<'a, T: Float>(
        &self,
        x: impl Into<View<'a, T>>,
        y: impl Into<View<'a, T>>,
    ) -> Result<T> {
        from_number(self.call(dot(x.into(), y.into(), false, None)?).await?.value)
    }

    /// The sum of conj(x) y.
    pub async fn dotc<'a, T: Float>(
        &self,
        x: impl Into<View<'a, T>>,
        y: impl Into<View<'a, T>>,
    ) -> Result<T> {
        from_number(self.call(dot(x.into(), y.into(), true, None)?).await?.value)
    }

    /// [`Context::dot`], left on the device. Pipelined.
    pub async fn dot_into<'a, T: Float>(
        &self,
        x: impl Into<View<'a, T>>,
        y: impl Into<View<'a, T>>,
        result: Slot<'_, T>,
    ) -> Result<()> {
        self.send(dot(x.into(), y.into(), false, result.element())?).await
    }

    /// [`Context::dotc`], left on the device. Pipelined.
    pub async fn dotc_into<'a, T: Float>(
        &self,
        x: impl Into<View<'a, T>>,
        y: impl Into<View<'a, T>>,
        result: Slot<'_, T>,
    ) -> Result<()> {
        self.send(dot(x.into(), y.into(), true, result.element())?).await
    }

    elementwise! {
        /// x = x y, element by element. Pipelined.
        multiply_in_place,
        /// result = x y, element by element. Pipelined.
        multiply_into, MultiplyRequest;

        /// x = x / y, element by element. Pipelined.
        divide_in_place,
        /// result = x / y, element by element. Pipelined.
        divide_into, DivideRequest;
    }

    reductions! {
        /// The Euclidean norm.
        nrm2 -> T::Real = |reply| from_real(reply.value);
        /// [`Context::nrm2`], left on the device. Pipelined.
        nrm2_into -> T::Real, Nrm2Request;

        /// The sum of abs(re) + abs(im).
        asum -> T::Real = |reply| from_real(reply.value);
        /// [`Context::asum`], left on the device. Pipelined.
        asum_into -> T::Real, AsumRequest;

        /// The index, from 0, of the first element with the largest abs(re) + abs(im).
        iamax -> Option<usize> = |reply| from_zero(reply.index);
        /// [`Context::iamax`], left on the device as BLAS counts: from 1, or 0 for none. Pipelined.
        iamax_into -> u64, IamaxRequest;

        /// The index, from 0, of the first element with the smallest abs(re) + abs(im).
        iamin -> Option<usize> = |reply| from_zero(reply.index);
        /// [`Context::iamin`], left on the device as BLAS counts: from 1, or 0 for none. Pipelined.
        iamin_into -> u64, IaminRequest;
    }
}

/// The `n`, `x` and `y` of a request.
pub(crate) fn pair<T: Float, const X: bool, const Y: bool>(
    x: View<'_, T, X>,
    y: View<'_, T, Y>,
) -> Result<(Option<u64>, Option<v1::Vector>, Option<v1::Vector>)> {
    Ok((x.n_matching(y.len())?, x.vector(), y.vector()))
}

fn scal<T: Float, A>(alpha: Scalar<'_, A>, x: ViewMut<'_, T>) -> v1::ScalRequest {
    v1::ScalRequest { n: x.n(), alpha: alpha.wire(), x: x.vector(), ..Default::default() }
}

fn dot<T: Float>(
    x: View<'_, T>,
    y: View<'_, T>,
    conjugate: bool,
    result: Option<v1::Element>,
) -> Result<v1::DotRequest> {
    let (n, x, y) = pair(x, y)?;
    Ok(v1::DotRequest { n, x, y, conjugate, result, ..Default::default() })
}

fn from_zero(index: Option<u64>) -> Result<Option<usize>> {
    let index =
        index.and_then(|index| usize::try_from(index).ok()).ok_or_else(Error::malformed_reply)?;
    Ok(index.checked_sub(1))
}
