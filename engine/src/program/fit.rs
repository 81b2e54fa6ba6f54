//! Which scalars and buffers fit a parameter.
//!
//! A type that is spelled out must be matched. One behind a typedef is often set by a build option,
//! where the caller cannot see it, so a number is converted to it if that keeps its meaning.

use super::{Parameter, ParameterKind};
use crate::data_type::DataType;

fn is_float(data_type: DataType) -> bool {
    use DataType::*;
    matches!(data_type.real(), Float16 | Bfloat16 | Float32 | Float64)
}

fn is_unsigned(data_type: DataType) -> bool {
    use DataType::*;
    matches!(data_type, Uint8 | Uint16 | Uint32 | Uint64)
}

/// Signs are often mixed on purpose, and PTX does not record them.
fn are_alike(declared: DataType, given: DataType) -> bool {
    let given = given.real();
    declared == given || !is_float(declared) && !is_float(given) && declared.size() == given.size()
}

/// Whether an unsigned integer may hold the bits of a float.
fn may_hold_bits(integer: DataType, float: DataType) -> bool {
    is_unsigned(integer) && is_float(float) && integer.size() == float.size()
}

impl Parameter {
    /// Whether this pointer may be given a buffer of that type.
    pub(crate) fn takes_buffer_of(&self, given: DataType) -> bool {
        let Some(declared) = self.data_type.filter(|_| self.kind == ParameterKind::Buffer) else {
            return true;
        };
        // Such as `word*`, to move floats about, or `real*` into a buffer of plain bytes.
        let is_raw_storage = given.size() == 1
            || may_hold_bits(given, declared)
            || is_unsigned(declared) && is_float(given);
        // A pointer to bytes may see anything.
        declared.size() == 1 || are_alike(declared, given) || self.is_alias && is_raw_storage
    }

    /// The bytes that the kernel gets for a scalar, a vector or a structure, if it fits.
    pub(crate) fn value_of(&self, given: Option<DataType>, data: &[u8]) -> Option<Vec<u8>> {
        let mut value = match self.data_type.zip(given) {
            Some((declared, given)) if !are_alike(declared, given) => {
                self.is_alias.then(|| convert(data, given, declared))??
            }
            _ => data.to_vec(),
        };
        // OpenCL's vectors of three have the size of four.
        if let (Some(declared), Some(3), Some(bytes)) = (self.data_type, self.parts, self.bytes)
            && value.len() as u64 == 3 * declared.size()
            && bytes == 4 * declared.size()
        {
            value.extend((0..declared.size()).map(|_| 0));
        }
        let has_size = self.bytes.is_none_or(|bytes| bytes == value.len() as u64);
        (has_size && !value.is_empty()).then_some(value)
    }

    /// The bytes of numbers that came without a type, if this has one that holds them.
    pub(crate) fn value_of_numbers(&self, given: &[f64]) -> Option<Vec<u8>> {
        self.value_of(self.data_type, &self.data_type?.encode(given).ok()?)
    }

    /// The bytes of true or false, if this is a `bool` or one integer.
    pub(crate) fn value_of_boolean(&self, given: bool) -> Option<Vec<u8>> {
        let declared = self.data_type.unwrap_or(DataType::Uint8);
        let value = declared.encode(&[f64::from(u8::from(given))]).ok()?;
        let is_integer = self.kind == ParameterKind::Scalar && !is_float(declared);
        (is_integer && self.bytes == Some(value.len() as u64)).then_some(value)
    }
}

/// Floats are rounded. Refuses what is out of range, and what may be meant as bits.
fn convert(data: &[u8], from: DataType, to: DataType) -> Option<Vec<u8>> {
    if is_float(from) && !is_float(to) || may_hold_bits(from, to) {
        return None;
    }
    to.encode(&from.decode(data).ok()?).ok()
}
