//! Values as 64-bit words, and their way from and to memory. `kernels/c/array_words.h` does the same.

#![allow(
    clippy::cast_possible_truncation,
    clippy::cast_possible_wrap,
    clippy::cast_sign_loss,
    reason = "these casts are the conversions"
)]

use enum_iterator::Sequence;
use half::{bf16, f16};
use serde::{Deserialize, Serialize};

use crate::data_type::DataType;

/// How a word is to be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Sequence, Serialize, Deserialize)]
pub(crate) enum Class {
    Signed,
    /// Also a bool, as 0 or 1.
    Unsigned,
    /// In the low half.
    Single,
    Double,
}

impl Class {
    /// That of a type's values, or of a complex type's parts.
    pub fn of(data_type: DataType) -> Self {
        use DataType::*;
        match data_type {
            Int8 | Int16 | Int32 | Int64 => Self::Signed,
            Bool | Uint8 | Uint16 | Uint32 | Uint64 => Self::Unsigned,
            Float16 | Bfloat16 | Float32 | Complex64 => Self::Single,
            Float64 | Complex128 => Self::Double,
        }
    }

    /// The type that holds all its values.
    pub fn data_type(self) -> DataType {
        match self {
            Self::Signed => DataType::Int64,
            Self::Unsigned => DataType::Uint64,
            Self::Single => DataType::Float32,
            Self::Double => DataType::Float64,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Single | Self::Double)
    }

    /// The nearest of its values.
    pub fn word(self, number: f64) -> u64 {
        match self {
            Self::Signed => (number as i64).word(),
            Self::Unsigned => number as u64,
            Self::Single => (number as f32).word(),
            Self::Double => number.word(),
        }
    }
}

/// A type that a word can stand for.
pub(crate) trait Word: Copy {
    fn of(word: u64) -> Self;
    fn word(self) -> u64;
}

macro_rules! words {
    ($($type:ty: |$word:ident| $of:expr, |$value:ident| $back:expr;)*) => {$(
        impl Word for $type {
            #[inline]
            fn of($word: u64) -> Self {
                $of
            }

            #[inline]
            fn word(self) -> u64 {
                let $value = self;
                $back
            }
        }
    )*};
}

words! {
    bool: |word| word != 0, |value| value.into();
    i64: |word| word as i64, |value| value as u64;
    u64: |word| word, |value| value;
    f32: |word| f32::from_bits(word as u32), |value| value.to_bits().into();
    f64: |word| f64::from_bits(word), |value| value.to_bits();
}

/// The word of the real type `to` for a word of class `from`.
#[inline]
pub(crate) fn convert(from: Class, to: DataType, word: u64) -> u64 {
    let single = || match from {
        Class::Signed => i64::of(word) as f32,
        Class::Unsigned => word as f32,
        Class::Single => f32::of(word),
        Class::Double => f64::of(word) as f32,
    };
    let double = || match from {
        Class::Signed => i64::of(word) as f64,
        Class::Unsigned => word as f64,
        Class::Single => f32::of(word).into(),
        Class::Double => f64::of(word),
    };
    match to {
        DataType::Float16 => f16::from_f32(single()).to_f32().word(),
        DataType::Bfloat16 => bf16::from_f32(single()).to_f32().word(),
        DataType::Float32 => single().word(),
        DataType::Float64 => double().word(),
        _ if !from.is_float() => load(to, word),
        DataType::Bool => (double() != 0.0).word(),
        DataType::Uint64 if double() > 0.0 => double() as u64,
        _ => load(to, (double() as i64).word()),
    }
}

/// The word for an element whose bytes are the low ones of `bits`.
#[inline]
pub(crate) fn load(data_type: DataType, bits: u64) -> u64 {
    match data_type {
        DataType::Bool => (bits != 0).into(),
        DataType::Int8 => bits as i8 as u64,
        DataType::Int16 => bits as i16 as u64,
        DataType::Int32 => bits as i32 as u64,
        DataType::Uint8 => (bits as u8).into(),
        DataType::Uint16 => (bits as u16).into(),
        DataType::Uint32 => (bits as u32).into(),
        DataType::Float16 => f16::from_bits(bits as u16).to_f32().word(),
        DataType::Bfloat16 => bits << 16,
        _ => bits,
    }
}

/// A number whose low bytes are the element for a word of class `from`.
#[inline]
pub(crate) fn store(from: Class, to: DataType, word: u64) -> u64 {
    let word = convert(from, to, word);
    match to {
        DataType::Float16 => f16::from_f32(f32::of(word)).to_bits().into(),
        DataType::Bfloat16 => word >> 16,
        _ => word,
    }
}
