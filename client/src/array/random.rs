//! Random arrays from a counter-based generator.

use super::elements::check_shape;
use super::types::{Family, family, name};
use super::{Array, DataType, Function, Number, invalid, mistyped};
use crate::{Context, Result};

/// A stream of random numbers, which depends only on its seed and on what has been drawn before.
///
/// The nth 64 bits are Philox4x32-10 of the counter n, with the seed as the key. Uniform numbers and
/// integers are the same on every device, and normal ones differ by rounding. A graph draws the same
/// numbers at each iteration.
#[derive(Debug, Clone)]
pub struct Generator {
    seed: u64,
    drawn: u64,
}

impl Generator {
    /// At the start of a seed's stream.
    pub fn new(seed: u64) -> Self {
        Self { seed, drawn: 0 }
    }

    /// The next words, as a vector with one for each element of a shape.
    fn words(&mut self, queue: &Context, shape: &[usize]) -> Result<Array> {
        check_shape(shape)?;
        let count = shape.iter().product();
        let counters = (queue.arange(count)?.convert(DataType::Uint64)? + self.drawn)?;
        self.drawn = self.drawn.wrapping_add(count as u64);
        counters.binary(Function::RandomBits, self.seed)
    }

    /// As `words`, but numbers from 0 up to 1 that `data_type` holds exactly, in at least float32.
    fn fractions(
        &mut self,
        queue: &Context,
        shape: &[usize],
        data_type: DataType,
    ) -> Result<Array> {
        let (digits, wide) = match data_type {
            DataType::Bfloat16 => (8, DataType::Float32),
            DataType::Float16 => (11, DataType::Float32),
            DataType::Float32 => (24, data_type),
            DataType::Float64 => (53, data_type),
            _ => {
                return Err(mistyped(format!(
                    "random fractions are real floats, not {}",
                    name(data_type)
                )));
            }
        };
        (self.words(queue, shape)? >> (64 - digits))?.convert(wide)? * 0.5f64.powi(digits)
    }

    /// Evenly spread from 0 up to, but never at, 1.
    pub fn uniform(
        &mut self,
        queue: &Context,
        shape: &[usize],
        data_type: DataType,
    ) -> Result<Array> {
        self.fractions(queue, shape, data_type)?.in_type(data_type)?.reshape(shape)
    }

    /// With mean 0 and variance 1, by Box and Muller's method.
    pub fn normal(
        &mut self,
        queue: &Context,
        shape: &[usize],
        data_type: DataType,
    ) -> Result<Array> {
        let is_half = matches!(data_type, DataType::Float16 | DataType::Bfloat16);
        let wide = if is_half { DataType::Float32 } else { data_type };
        let radius = ((1.0 - self.fractions(queue, shape, wide)?)?.ln()? * -2.0)?.sqrt()?;
        let cosine = (self.fractions(queue, shape, wide)? * std::f64::consts::TAU)?.cos()?;
        (radius * cosine)?.in_type(data_type)?.reshape(shape)
    }

    /// From the start of a range up to, but never at, its end. Each is the remainder of 64 bits, so
    /// its odds are off by at most the range's length over 2^64.
    pub fn integers(
        &mut self,
        queue: &Context,
        range: std::ops::Range<i128>,
        shape: &[usize],
        data_type: DataType,
    ) -> Result<Array> {
        if family(data_type) > Family::Integer || range.is_empty() {
            return Err(invalid(format!(
                "there are no integers of {} in {range:?}",
                name(data_type)
            )));
        }
        for edge in [range.start, range.end - 1] {
            Number::Integer(edge).encode(data_type)?;
        }
        let mut words = self.words(queue, shape)?;
        if let Ok(length) = u64::try_from(range.end - range.start) {
            words = (words % length)?;
        }
        // The sum wraps, as the conversion does.
        (words + Number::Integer(range.start.rem_euclid(1 << 64)))?
            .convert(data_type)?
            .reshape(shape)
    }
}
