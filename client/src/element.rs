use std::fmt::Debug;

use bytemuck::Pod;
use half::{bf16, f16};
use num_complex::{Complex32, Complex64};
use remgpu_proto::v1::DataType;

mod sealed {
    pub trait Sealed {}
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

/// `f32` or `f64`.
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

macro_rules! floats {
    ($($real:ty: $complex:ty),*) => {$(
        impl Real for $real {}

        impl Float for $real {
            type Real = Self;

            fn to_parts(self) -> (f64, Option<f64>) {
                (self.into(), None)
            }

            #[allow(clippy::cast_possible_truncation, reason = "rounding is the purpose")]
            fn from_parts(real: f64, _: f64) -> Self {
                real as Self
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
