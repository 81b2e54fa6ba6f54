//! Givens rotations, plain and modified.

use remgpu_proto::v1::{self, rotg_request, rotmg_request};

use crate::blas::level1::pair;
use crate::blas::scalar::{from_number, from_real, to_number};
use crate::{Context, Error, Float, Real, Result, Scalar, Slot, ViewMut};

/// The rotation that takes (a, b) to (r, 0).
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Rotation<T: Float> {
    /// What a becomes.
    pub r: T,
    /// For real types, the one number from which `c` and `s` can be rebuilt.
    pub z: Option<T::Real>,
    /// The cosine.
    pub c: T::Real,
    /// The sine.
    pub s: T,
}

/// What [`Context::rotmg`] finds.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct ModifiedRotation<T> {
    /// The first row's new weight.
    pub d1: T,
    /// The second row's new weight.
    pub d2: T,
    /// What x1 becomes.
    pub x1: T,
    /// flag, h11, h21, h12 and h22, for [`Context::rotm`]. Entries that the flag implies are 0.
    pub param: [T; 5],
}

impl Context {
    /// (x, y) = (c x + s y, c y - conj(s) x). Pipelined.
    pub async fn rot<'a, T: Float>(
        &self,
        x: impl Into<ViewMut<'a, T>>,
        y: impl Into<ViewMut<'a, T>>,
        c: impl Into<Scalar<'a, T::Real>>,
        s: impl Into<Scalar<'a, T>>,
    ) -> Result<()> {
        self.send(rot(x.into(), y.into(), c.into(), s.into())?).await
    }

    /// [`Context::rot`] with a real sine: csrot and zdrot. Pipelined.
    pub async fn rot_real<'a, T: Float>(
        &self,
        x: impl Into<ViewMut<'a, T>>,
        y: impl Into<ViewMut<'a, T>>,
        c: impl Into<Scalar<'a, T::Real>>,
        s: impl Into<Scalar<'a, T::Real>>,
    ) -> Result<()> {
        self.send(rot(x.into(), y.into(), c.into(), s.into())?).await
    }

    /// Finds the rotation that takes (a, b) to (r, 0).
    pub async fn rotg<T: Float>(&self, a: T, b: T) -> Result<Rotation<T>> {
        let literal =
            rotg_request::Literal { r#type: T::DATA_TYPE.into(), a: to_number(a), b: to_number(b) };
        let operands = Some(rotg_request::Operands::Literal(literal));
        let v1::RotgResponse { r, z, c, s } =
            self.call(v1::RotgRequest { operands, ..Default::default() }).await?;
        Ok(Rotation {
            r: from_number(r)?,
            z: from_real(z).ok(),
            c: from_real(c)?,
            s: from_number(s)?,
        })
    }

    /// [`Context::rotg`] on the device: a becomes r and, for real types, b becomes z. Pipelined.
    pub async fn rotg_in_place<T: Float>(
        &self,
        a: Slot<'_, T>,
        b: Slot<'_, T>,
        c: Slot<'_, T::Real>,
        s: Slot<'_, T>,
    ) -> Result<()> {
        let device =
            rotg_request::Device { a: a.element(), b: b.element(), c: c.element(), s: s.element() };
        let operands = Some(rotg_request::Operands::Device(device));
        self.send(v1::RotgRequest { operands, ..Default::default() }).await
    }

    /// Applies a modified rotation. `param` is flag, h11, h21, h12 and h22. Pipelined.
    pub async fn rotm<'a, T: Real>(
        &self,
        x: impl Into<ViewMut<'a, T>>,
        y: impl Into<ViewMut<'a, T>>,
        param: [T; 5],
    ) -> Result<()> {
        let (n, x, y) = pair(x.into(), y.into())?;
        let param = param.map(Into::into).into();
        self.send(v1::RotmRequest { n, x, y, param, ..Default::default() }).await
    }

    /// [`Context::rotm`] with the five elements that start at `param`. Pipelined.
    pub async fn rotm_from<'a, T: Real>(
        &self,
        x: impl Into<ViewMut<'a, T>>,
        y: impl Into<ViewMut<'a, T>>,
        param: Slot<'_, T>,
    ) -> Result<()> {
        let (n, x, y) = pair(x.into(), y.into())?;
        self.send(v1::RotmRequest { n, x, y, device_param: param.element(), ..Default::default() })
            .await
    }

    /// Finds the modified rotation that zeroes the second of (sqrt(d1) x1, sqrt(d2) y1).
    pub async fn rotmg<T: Real>(&self, d1: T, d2: T, x1: T, y1: T) -> Result<ModifiedRotation<T>> {
        let [d1, d2, x1, y1] = [d1, d2, x1, y1].map(|value| Some(value.into()));
        let literal = rotmg_request::Literal { r#type: T::DATA_TYPE.into(), d1, d2, x1, y1 };
        let operands = Some(rotmg_request::Operands::Literal(literal));
        let reply = self.call(v1::RotmgRequest { operands, ..Default::default() }).await?;
        let param = <[f64; 5]>::try_from(reply.param).map_err(|_| Error::malformed_reply())?;
        let param = param.map(|value| T::from_parts(value, 0.0));
        Ok(ModifiedRotation {
            d1: from_real(reply.d1)?,
            d2: from_real(reply.d2)?,
            x1: from_real(reply.x1)?,
            param,
        })
    }

    /// [`Context::rotmg`] on the device: updates d1, d2 and x1, and writes the five elements
    /// that start at `param`. Pipelined.
    pub async fn rotmg_in_place<T: Real>(
        &self,
        d1: Slot<'_, T>,
        d2: Slot<'_, T>,
        x1: Slot<'_, T>,
        y1: Slot<'_, T>,
        param: Slot<'_, T>,
    ) -> Result<()> {
        let [d1, d2, x1, y1, param] = [d1, d2, x1, y1, param].map(Slot::element);
        let operands =
            Some(rotmg_request::Operands::Device(rotmg_request::Device { d1, d2, x1, y1, param }));
        self.send(v1::RotmgRequest { operands, ..Default::default() }).await
    }
}

fn rot<T: Float, S>(
    x: ViewMut<'_, T>,
    y: ViewMut<'_, T>,
    c: Scalar<'_, T::Real>,
    s: Scalar<'_, S>,
) -> Result<v1::RotRequest> {
    let (n, x, y) = pair(x, y)?;
    Ok(v1::RotRequest { n, x, y, c: c.wire(), s: s.wire(), ..Default::default() })
}
