//! The 48 vector routines, and the coefficients that they are timed with.

use num_complex::Complex64;
use remgpu_client::Float;

/// In the order in which they run: reductions first, while the data is as it was uploaded, and
/// copy last, since it makes x and y equal.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Family {
    Dot,
    Dotc,
    Nrm2,
    Asum,
    Iamax,
    Iamin,
    Axpy,
    Scal,
    ScalReal,
    Swap,
    Rot,
    RotReal,
    Rotm,
    Copy,
}

pub(crate) const COSINE: f64 = 0.8;
pub(crate) const REAL_SINE: f64 = 0.6;
pub(crate) const REAL_ALPHA: f64 = -1.001;
pub(crate) const ROTM: [f64; 5] = [-1.0, COSINE, -REAL_SINE, REAL_SINE, COSINE];

/// Of about unit size, so that hundreds of calls neither overflow nor vanish.
pub(crate) fn alpha<T: Float>() -> T {
    if is_complex::<T>() { T::from_parts(0.6, 0.8) } else { T::from_parts(REAL_ALPHA, 0.0) }
}

pub(crate) fn sine<T: Float>() -> T {
    if is_complex::<T>() { T::from_parts(0.36, 0.48) } else { T::from_parts(REAL_SINE, 0.0) }
}

pub(crate) fn real<T: Float>(value: f64) -> T::Real {
    Float::from_parts(value, 0.0)
}

pub(crate) fn widen<T: Float>(value: T) -> Complex64 {
    let (real, imag) = value.to_parts();
    Complex64::new(real, imag.unwrap_or(0.0))
}

fn is_complex<T: Float>() -> bool {
    size_of::<T>() != size_of::<T::Real>()
}

impl Family {
    /// The families that `T` has, with the routines' BLAS names.
    pub fn all<T: Float>() -> Vec<(Self, String)> {
        use Family::*;
        let is_single = size_of::<T::Real>() == 4;
        let (r, c) = if is_single { ("s", "c") } else { ("d", "z") };
        let names = if is_complex::<T>() {
            "Cdotu Cdotc RCnrm2 RCasum iCamax iCamin Caxpy Cscal CRscal Cswap Crot CRrot - Ccopy"
        } else {
            "Rdot - Rnrm2 Rasum iRamax iRamin Raxpy Rscal - Rswap Rrot - Rrotm Rcopy"
        };
        let families = [
            Dot, Dotc, Nrm2, Asum, Iamax, Iamin, Axpy, Scal, ScalReal, Swap, Rot, RotReal, Rotm,
            Copy,
        ];
        let named = families.into_iter().zip(names.split(' ')).filter(|&(_, name)| name != "-");
        named.map(|(family, name)| (family, name.replace('R', r).replace('C', c))).collect()
    }

    pub fn is_reduction(self) -> bool {
        matches!(self, Self::Dot | Self::Dotc | Self::Nrm2 | Self::Asum | Self::Iamax | Self::Iamin)
    }

    /// Vectors read plus vectors written.
    pub fn passes(self) -> usize {
        match self {
            Self::Nrm2 | Self::Asum | Self::Iamax | Self::Iamin => 1,
            Self::Dot | Self::Dotc | Self::Scal | Self::ScalReal | Self::Copy => 2,
            Self::Axpy => 3,
            Self::Swap | Self::Rot | Self::RotReal | Self::Rotm => 4,
        }
    }

    /// Its coefficients as a local BLAS takes them.
    pub fn coefficients<T: Float>(self) -> Vec<Vec<u8>> {
        let element = |value: T| bytemuck::bytes_of(&value).to_vec();
        let reals = |values: &[f64]| {
            values.iter().flat_map(|&v| bytemuck::bytes_of(&real::<T>(v)).to_vec()).collect()
        };
        match self {
            Self::Axpy | Self::Scal => vec![element(alpha())],
            Self::ScalReal => vec![reals(&[REAL_ALPHA])],
            Self::Rot => vec![reals(&[COSINE]), element(sine())],
            Self::RotReal => vec![reals(&[COSINE]), reals(&[REAL_SINE])],
            Self::Rotm => vec![reals(&ROTM)],
            _ => Vec::new(),
        }
    }
}
