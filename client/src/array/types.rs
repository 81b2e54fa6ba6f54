//! Element types and plain numbers, and NumPy's rules for mixing them.

use half::{bf16, f16};
use num_complex::{Complex32, Complex64};

use super::{DataType, invalid};
use crate::Result;

/// Each holds the values of those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Family {
    Bool,
    Integer,
    Float,
    Complex,
}

pub(super) fn family(data_type: DataType) -> Family {
    use DataType::*;
    match data_type {
        Bool => Family::Bool,
        Float16 | Bfloat16 | Float32 | Float64 => Family::Float,
        Complex64 | Complex128 => Family::Complex,
        _ => Family::Integer,
    }
}

pub(super) fn name(data_type: DataType) -> String {
    data_type.as_str_name().trim_start_matches("DATA_TYPE_").to_lowercase()
}

pub(super) fn is_unsigned(data_type: DataType) -> bool {
    use DataType::*;
    matches!(data_type, Uint8 | Uint16 | Uint32 | Uint64)
}

/// The type of a complex number's parts, or else the type itself.
pub(super) fn real(data_type: DataType) -> DataType {
    match data_type {
        DataType::Complex64 => DataType::Float32,
        DataType::Complex128 => DataType::Float64,
        other => other,
    }
}

fn size(data_type: DataType) -> u64 {
    crate::raw::size_bytes(data_type, &[1]).unwrap_or(0)
}

/// A float type is left as it is, and any other becomes float64.
pub(super) fn inexact(data_type: DataType) -> DataType {
    if family(data_type) < Family::Float { DataType::Float64 } else { data_type }
}

/// The type in which NumPy computes with arrays of these two.
pub fn promote(a: DataType, b: DataType) -> DataType {
    use DataType::*;
    let (low, high) = if family(a) <= family(b) { (a, b) } else { (b, a) };
    if low == high || low == Bool {
        return high;
    }
    if family(high) == Family::Integer {
        if is_unsigned(a) == is_unsigned(b) {
            return if size(a) > size(b) { a } else { b };
        }
        let signed_size = |given| size(given) << u8::from(is_unsigned(given));
        let needed = signed_size(a).max(signed_size(b));
        return [Int16, Int32, Int64]
            .into_iter()
            .find(|&wide| size(wide) >= needed)
            .unwrap_or(Float64);
    }
    let float_size = |given| size(real(given)) << u8::from(family(given) == Family::Integer);
    match (float_size(low).max(float_size(high)), family(high)) {
        (..=2, _) if family(low) == Family::Integer => high,
        (..=4, Family::Complex) => Complex64,
        (..=4, _) => Float32,
        (_, Family::Complex) => Complex128,
        _ => Float64,
    }
}

/// A plain number. As in NumPy, it takes the type of the array beside it where that is of its kind.
#[derive(Debug, Clone, Copy, PartialEq)]
#[allow(missing_docs)]
pub enum Number {
    Bool(bool),
    Integer(i128),
    Float(f64),
    Complex(Complex64),
}

macro_rules! numbers {
    ($($variant:ident: $($type:ty),*;)*) => {$($(
        impl From<$type> for Number {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*)*};
}

numbers! {
    Bool: bool;
    Integer: i8, i16, i32, i64, u8, u16, u32, u64;
    Float: f32, f64;
    Complex: Complex64;
}

impl From<usize> for Number {
    fn from(value: usize) -> Self {
        (value as u64).into()
    }
}

impl Number {
    /// The type that it has alone.
    pub(super) fn data_type(self) -> DataType {
        match self {
            Self::Bool(_) => DataType::Bool,
            Self::Integer(_) => DataType::Int64,
            Self::Float(_) => DataType::Float64,
            Self::Complex(_) => DataType::Complex128,
        }
    }

    /// The type in which it is computed with an array of this one.
    pub(super) fn beside(self, array: DataType) -> DataType {
        match (family(self.data_type()), family(array)) {
            (own, other) if own <= other => array,
            (Family::Complex, Family::Float) => promote(array, DataType::Complex64),
            _ => self.data_type(),
        }
    }

    /// The bytes of the nearest element. It refuses what an integer type cannot hold.
    #[allow(clippy::cast_possible_truncation, reason = "floats are rounded")]
    pub(super) fn encode(self, data_type: DataType) -> Result<Vec<u8>> {
        let (value, whole) = match self {
            Self::Bool(truth) => (Complex64::from(f64::from(truth)), Some(truth.into())),
            Self::Integer(whole) => (Complex64::from(whole as f64), Some(whole)),
            Self::Float(value) => (value.into(), value.is_finite().then_some(value as i128)),
            Self::Complex(value) => (value, None),
        };
        let unfit = || invalid(format!("{} does not fit in {}", self.text(), name(data_type)));
        Ok(match data_type {
            DataType::Bool => vec![(value != Complex64::ZERO).into()],
            DataType::Complex128 => bytemuck::bytes_of(&value).into(),
            DataType::Complex64 => {
                bytemuck::bytes_of(&Complex32::new(value.re as f32, value.im as f32)).into()
            }
            _ if matches!(self, Self::Complex(_)) => return Err(unfit()),
            DataType::Float64 => value.re.to_le_bytes().into(),
            DataType::Float32 => (value.re as f32).to_le_bytes().into(),
            DataType::Float16 => f16::from_f64(value.re).to_le_bytes().into(),
            DataType::Bfloat16 => bf16::from_f64(value.re).to_le_bytes().into(),
            _ => {
                let count = 1i128 << (8 * size(data_type));
                let lowest = if is_unsigned(data_type) { 0 } else { -count / 2 };
                let whole = whole.filter(|whole| (lowest..lowest + count).contains(whole));
                whole.ok_or_else(unfit)?.to_le_bytes()[..size(data_type) as usize].into()
            }
        })
    }

    fn text(self) -> String {
        match self {
            Self::Bool(value) => value.to_string(),
            Self::Integer(value) => value.to_string(),
            Self::Float(value) => format!("{value:?}"),
            Self::Complex(value) => value.to_string(),
        }
    }
}
