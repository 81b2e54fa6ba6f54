//! Coefficients and results that are numbers, or single elements on the device.

use std::marker::PhantomData;

use remgpu_proto::v1;

use crate::{Error, Float, Result};

/// One element of a buffer, from [`crate::Buffer::at`].
#[derive(Debug, Clone, Copy)]
pub struct Slot<'a, T> {
    element: v1::Element,
    borrow: PhantomData<&'a T>,
}

impl<T> Slot<'_, T> {
    pub(crate) fn new(buffer: u64, index: usize) -> Self {
        Self { element: v1::Element { buffer, offset: index as u64 }, borrow: PhantomData }
    }

    pub(crate) fn element(self) -> Option<v1::Element> {
        Some(self.element)
    }
}

/// A coefficient: a number, or a [`Slot`] that the device reads when the routine runs.
///
/// ```
/// # use remgpu_client::{Blocking, Client, Device};
/// # let server = remgpu_server::Server::start(Default::default())?;
/// # let gpu = Client::connect(&server.address().to_string()).wait()?.context(Device::Best).wait()?;
/// let mut x = gpu.upload(&[3.0, 4.0]).wait()?;
/// let norm = gpu.zeros::<f64>(1).wait()?;
/// gpu.nrm2_into(&x, norm.at(0)).wait()?; // the norm never travels
/// gpu.scal(norm.at(0), &mut x).wait()?;
/// assert_eq!(gpu.download(&x).wait()?, [15.0, 20.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Scalar<'a, T> {
    scalar: v1::Scalar,
    borrow: PhantomData<&'a T>,
}

impl<T> Scalar<'_, T> {
    pub(crate) fn wire(self) -> Option<v1::Scalar> {
        Some(self.scalar)
    }
}

impl<T: Float> From<T> for Scalar<'_, T> {
    fn from(value: T) -> Self {
        let (real, imag) = value.to_parts();
        Self { scalar: v1::Scalar { real: Some(real), imag, device: None }, borrow: PhantomData }
    }
}

/// The scale types of [`crate::Context::gemm_ex`] that BLAS lacks.
macro_rules! other_scales {
    ($($scale:ty),*) => {$(
        impl From<$scale> for Scalar<'_, $scale> {
            fn from(value: $scale) -> Self {
                Self { scalar: Scalar::from(f64::from(value)).scalar, borrow: PhantomData }
            }
        }
    )*};
}

other_scales!(i32, crate::f16);

impl<'a, T> From<Slot<'a, T>> for Scalar<'a, T> {
    fn from(slot: Slot<'a, T>) -> Self {
        Self {
            scalar: v1::Scalar { real: None, imag: None, device: slot.element() },
            borrow: PhantomData,
        }
    }
}

pub(crate) fn to_number<T: Float>(value: T) -> Option<v1::Number> {
    let (real, imag) = value.to_parts();
    Some(v1::Number { real: Some(real), imag })
}

pub(crate) fn from_number<T: Float>(number: Option<v1::Number>) -> Result<T> {
    let number = number.ok_or_else(Error::malformed_reply)?;
    Ok(T::from_parts(number.real(), number.imag()))
}

pub(crate) fn from_real<T: Float>(value: Option<f64>) -> Result<T> {
    value.map(|value| T::from_parts(value, 0.0)).ok_or_else(Error::malformed_reply)
}
