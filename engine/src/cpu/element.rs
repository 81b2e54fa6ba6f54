//! What the loops need to know of the four BLAS types.

use bytemuck::Pod;
use num_complex::Complex;
use num_traits::{Float, Num, Zero};

use crate::task::Coefficient;

pub(super) trait Element: Pod + Num + Send + Sync {
    type Real: Real;
    const IS_COMPLEX: bool;

    /// Real types drop `imag`.
    fn from_parts(real: Self::Real, imag: Self::Real) -> Self;
    fn parts(self) -> (Self::Real, Self::Real);
    /// abs(re) + abs(im).
    fn size(self) -> Self::Real;

    fn conjugate(self) -> Self {
        let (real, imag) = self.parts();
        Self::from_parts(real, -imag)
    }

    /// By Smith's method, which does not square the divisor's parts.
    fn over(self, divisor: Self) -> Self {
        if !Self::IS_COMPLEX {
            return self / divisor;
        }
        let (a, b) = self.parts();
        let (c, d) = divisor.parts();
        let (a, b, c, d) = if d.abs() > c.abs() { (b, -a, d, -c) } else { (a, b, c, d) };
        let ratio = if d.is_zero() { d } else { d / c };
        let scale = c + d * ratio;
        Self::from_parts((a + b * ratio) / scale, (b - a * ratio) / scale)
    }

    /// Unlike a product with `factor + 0i`, this keeps an infinite part out of the other.
    fn scaled(self, factor: Self::Real) -> Self {
        let (real, imag) = self.parts();
        Self::from_parts(real * factor, imag * factor)
    }
}

pub(super) trait Real: Element<Real = Self> + Float {
    /// See [`crate::kernels::NORM_EXPONENTS_F32`].
    const NORM_EXPONENTS: [i32; 4];
}

impl Real for f32 {
    const NORM_EXPONENTS: [i32; 4] = crate::kernels::NORM_EXPONENTS_F32;
}

impl Real for f64 {
    const NORM_EXPONENTS: [i32; 4] = crate::kernels::NORM_EXPONENTS_F64;
}

macro_rules! elements {
    ($($real:ty),*) => {$(
        impl Element for $real {
            type Real = Self;
            const IS_COMPLEX: bool = false;

            fn from_parts(real: Self, _: Self) -> Self {
                real
            }

            fn parts(self) -> (Self, Self) {
                (self, 0.0)
            }

            fn size(self) -> Self {
                self.abs()
            }
        }

        impl Element for Complex<$real> {
            type Real = $real;
            const IS_COMPLEX: bool = true;

            fn from_parts(real: $real, imag: $real) -> Self {
                Self::new(real, imag)
            }

            fn parts(self) -> ($real, $real) {
                (self.re, self.im)
            }

            fn size(self) -> $real {
                self.re.abs() + self.im.abs()
            }
        }
    )*};
}
elements!(f32, f64);

/// Evaluates `$body` with `$element` standing for the Rust type of a BLAS `DataType`.
macro_rules! with_element {
    ($data_type:expr, $element:ident => $body:expr) => {
        match $data_type {
            $crate::data_type::DataType::Float32 => {
                type $element = f32;
                $body
            }
            $crate::data_type::DataType::Float64 => {
                type $element = f64;
                $body
            }
            $crate::data_type::DataType::Complex64 => {
                type $element = num_complex::Complex32;
                $body
            }
            $crate::data_type::DataType::Complex128 => {
                type $element = num_complex::Complex64;
                $body
            }
            other => unreachable!("the checks let no {other} through"),
        }
    };
}
pub(super) use with_element;

/// # Safety
/// A coefficient on the device is live in `memory`.
pub(super) unsafe fn coefficient<T: bytemuck::Pod>(coefficient: Coefficient, memory: &[u64]) -> T {
    match coefficient {
        Coefficient::Literal(value) => bytemuck::pod_read_unaligned(&value.0[..size_of::<T>()]),
        // SAFETY: the caller's promise.
        Coefficient::Device(reference) => unsafe { *super::pointer(reference.address(memory)) },
    }
}
