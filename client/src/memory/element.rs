//! The types that buffers hold.

use std::fmt::Debug;

use bytemuck::Pod;
use half::{bf16, f16};
use num_complex::{Complex32, Complex64};
use remgpu_proto::v1::DataType;

mod sealed {
    pub trait Sealed {}

    pub trait Part: super::Element + Into<f64> {
        fn round(value: f64) -> Self;
    }
}

/// A type that a buffer can hold.
pub trait Element: Pod + Debug + Send + Sync + sealed::Sealed {
    /// Its name on the wire.
    const DATA_TYPE: DataType;
}

/// A type that BLAS routines take: `f32`, `f64`, [`Complex32`] or [`Complex64`].
pub trait Float: Element {
    /// The type of its parts, and of norms.
    type Real: Real;

    /// Its value in double precision. The second part is present for complex types.
    fn to_parts(self) -> (f64, Option<f64>);

    /// Rounds to this type. Real types drop `imag`.
    fn from_parts(real: f64, imag: f64) -> Self;
}

/// `f32` or `f64`. A literal with no type is the second, as usual:
///
/// ```
/// # use remgpu_client::{Blocking, Client, Device};
/// # let server = remgpu_server::Server::start(Default::default())?;
/// # let gpu = Client::connect(&server.address().to_string()).wait()?.context(Device::Best).wait()?;
/// assert_eq!(gpu.nrm2(&gpu.upload(&[3.0, 4.0]).wait()?).wait()?, 5.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Real: Float<Real = Self> + Into<f64> {}

macro_rules! elements {
    ($($element:ty: $name:ident),*) => {$(
        impl sealed::Sealed for $element {}

        impl Element for $element {
            const DATA_TYPE: DataType = DataType::$name;
        }
    )*};
}

elements!(
    f32: Float32, f64: Float64, Complex32: Complex64, Complex64: Complex128,
    f16: Float16, bf16: Bfloat16,
    i8: Int8, i16: Int16, i32: Int32, i64: Int64, u8: Uint8, u16: Uint16, u32: Uint32, u64: Uint64
);

impl<R: sealed::Part> Real for R {}

// One for both, so that the compiler knows the type of a norm before that of a literal such as 3.0.
impl<R: sealed::Part> Float for R {
    type Real = Self;

    fn to_parts(self) -> (f64, Option<f64>) {
        (self.into(), None)
    }

    fn from_parts(real: f64, _: f64) -> Self {
        R::round(real)
    }
}

macro_rules! floats {
    ($($real:ty: $complex:ty),*) => {$(
        impl sealed::Part for $real {
            #[allow(clippy::cast_possible_truncation, reason = "rounding is the purpose")]
            fn round(value: f64) -> Self {
                value as Self
            }
        }

        impl Float for $complex {
            type Real = $real;

            fn to_parts(self) -> (f64, Option<f64>) {
                (self.re.into(), Some(self.im.into()))
            }

            fn from_parts(real: f64, imag: f64) -> Self {
                Self::new(Float::from_parts(real, 0.0), Float::from_parts(imag, 0.0))
            }
        }
    )*};
}

floats!(f32: Complex32, f64: Complex64);
