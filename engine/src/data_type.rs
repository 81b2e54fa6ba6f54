//! Element types, and conversion between their bytes and plain numbers.

use std::fmt;

use bytemuck::Pod;
use enum_iterator::Sequence;
use half::{bf16, f16};
use num_traits::NumCast;
use serde::{Deserialize, Serialize};

use crate::error::{Result, error};

/// The type of a buffer's elements.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Sequence, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum DataType {
    Float32,
    Float64,
    Complex64,
    Complex128,
    Float16,
    Bfloat16,
    Int8,
    Int16,
    Int32,
    Int64,
    Uint8,
    Uint16,
    Uint32,
    Uint64,
    Bool,
}

/// A literal. `imag` is present exactly when it is complex.
#[derive(Debug, Clone, Copy, PartialEq)]
#[allow(missing_docs)]
pub struct Number {
    pub real: f64,
    pub imag: Option<f64>,
}

/// Above this, neighbouring integers share one `f64`.
const LARGEST_EXACT_INTEGER: f64 = 9_007_199_254_740_991.0;

impl DataType {
    /// The types that BLAS routines take.
    pub(crate) const BLAS: [Self; 4] =
        [Self::Float32, Self::Float64, Self::Complex64, Self::Complex128];

    /// Bytes per element.
    pub fn size(self) -> u64 {
        match self {
            Self::Bool | Self::Int8 | Self::Uint8 => 1,
            Self::Float16 | Self::Bfloat16 | Self::Int16 | Self::Uint16 => 2,
            Self::Float32 | Self::Int32 | Self::Uint32 => 4,
            Self::Float64 | Self::Complex64 | Self::Int64 | Self::Uint64 => 8,
            Self::Complex128 => 16,
        }
    }

    /// The type of one part of a complex element; any other type is its own.
    pub fn real(self) -> Self {
        match self {
            Self::Complex64 => Self::Float32,
            Self::Complex128 => Self::Float64,
            other => other,
        }
    }

    /// Whether an element has two parts.
    pub fn is_complex(self) -> bool {
        self.real() != self
    }

    /// Turns numbers into elements. Floats are rounded; what does not fit is refused.
    pub fn encode(self, values: &[f64]) -> Result<Vec<u8>> {
        let count = values.len();
        let data_type = self;
        if self.is_complex() && !count.is_multiple_of(2) {
            return Err(error!(
                LengthMismatch,
                "a {data_type} element takes two numbers, but {count} were given", count
            ));
        }
        match self {
            Self::Float64 | Self::Complex128 => Ok(bytemuck::cast_slice(values).to_vec()),
            Self::Float32 | Self::Complex64 => self.pack(values, float::<f32>),
            Self::Float16 => self.pack(values, |v| rounded(v, f16::from_f64(v))),
            Self::Bfloat16 => self.pack(values, |v| rounded(v, bf16::from_f64(v))),
            Self::Int8 => self.pack(values, integer::<i8>),
            Self::Int16 => self.pack(values, integer::<i16>),
            Self::Int32 => self.pack(values, integer::<i32>),
            Self::Int64 => self.pack(values, integer::<i64>),
            Self::Uint8 => self.pack(values, integer::<u8>),
            Self::Uint16 => self.pack(values, integer::<u16>),
            Self::Uint32 => self.pack(values, integer::<u32>),
            Self::Uint64 => self.pack(values, integer::<u64>),
            Self::Bool => self.pack(values, |v| integer::<u8>(v).filter(|&truth| truth <= 1)),
        }
    }

    /// Turns one literal into one element.
    pub fn encode_number(self, name: &str, number: Number) -> Result<Vec<u8>> {
        let operand = name;
        let data_type = self;
        match (self.is_complex(), number.imag) {
            (true, imag) => self.encode(&[number.real, imag.unwrap_or(0.0)]),
            (false, None) => self.encode(&[number.real]),
            (false, Some(_)) => Err(error!(
                TypeMismatch,
                "{operand} is complex, but must be {data_type}", operand, data_type
            )),
        }
    }

    /// Turns elements into numbers, exactly or not at all.
    pub fn decode(self, bytes: &[u8]) -> Result<Vec<f64>> {
        match self {
            Self::Float32 | Self::Complex64 => unpack(bytes, exact::<f32>),
            Self::Float64 | Self::Complex128 => unpack(bytes, exact::<f64>),
            Self::Float16 => unpack(bytes, exact::<f16>),
            Self::Bfloat16 => unpack(bytes, exact::<bf16>),
            Self::Int8 => unpack(bytes, exact::<i8>),
            Self::Int16 => unpack(bytes, exact::<i16>),
            Self::Int32 => unpack(bytes, exact::<i32>),
            Self::Int64 => unpack(bytes, |v: i64| small_enough(v as f64)),
            Self::Uint8 => unpack(bytes, exact::<u8>),
            Self::Uint16 => unpack(bytes, exact::<u16>),
            Self::Uint32 => unpack(bytes, exact::<u32>),
            Self::Uint64 => unpack(bytes, |v: u64| small_enough(v as f64)),
            Self::Bool => unpack(bytes, |v: u8| exact(v != 0)),
        }
    }

    fn pack<T: Pod>(self, values: &[f64], convert: impl Fn(f64) -> Option<T>) -> Result<Vec<u8>> {
        let data_type = self;
        let mut bytes = Vec::with_capacity(values.len() * size_of::<T>());
        for &value in values {
            let element = convert(value).ok_or_else(|| {
                error!(InvalidValue, "{value:?} does not fit in {data_type}", value, data_type)
            })?;
            bytes.extend_from_slice(bytemuck::bytes_of(&element));
        }
        Ok(bytes)
    }
}

fn unpack<T: Pod>(bytes: &[u8], convert: impl Fn(T) -> Option<f64>) -> Result<Vec<f64>> {
    bytes
        .chunks_exact(size_of::<T>())
        .map(|element| convert(bytemuck::pod_read_unaligned(element)))
        .collect::<Option<_>>()
        .ok_or_else(|| error!(InvalidValue, "an integer is too large for a double: read it raw"))
}

fn exact<T: Into<f64>>(element: T) -> Option<f64> {
    Some(element.into())
}

fn small_enough(value: f64) -> Option<f64> {
    (value.abs() <= LARGEST_EXACT_INTEGER).then_some(value)
}

fn integer<T: NumCast>(value: f64) -> Option<T> {
    small_enough(value).filter(|value| value.fract() == 0.0).and_then(T::from)
}

fn float<T: NumCast + Into<f64> + Copy>(value: f64) -> Option<T> {
    rounded(value, T::from(value)?)
}

fn rounded<T: Into<f64> + Copy>(value: f64, element: T) -> Option<T> {
    (element.into().is_finite() == value.is_finite()).then_some(element)
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
