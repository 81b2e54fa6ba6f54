//! Strided operands: checked against their buffers, and broadcast.

use std::sync::Arc;

use crate::data_type::DataType;
use crate::error::{Result, error};
use crate::memory::{Buffer, Location};

const MOST_DIMENSIONS: usize = 64;
/// Far more than any device holds, and few enough that no position overflows.
const MOST_ELEMENTS: u64 = 1 << 56;

/// Elements of a buffer. Offsets and strides count elements.
#[derive(Clone, Copy)]
pub struct Array<'a> {
    /// Its type is the array's.
    pub buffer: &'a Buffer,
    /// The element whose indices are all 0.
    pub offset: u64,
    /// If empty, the buffer's.
    pub shape: &'a [u64],
    /// If empty, row-major.
    pub strides: &'a [i64],
}

/// An array all of whose elements are inside its buffer.
#[derive(Clone)]
pub(super) struct View {
    pub name: &'static str,
    /// `None` for one that only counts positions.
    pub buffer: Option<Buffer>,
    pub data_type: DataType,
    /// From the start of the allocation.
    pub offset: i64,
    pub shape: Vec<u64>,
    /// 0 along an extent of 1, and throughout an empty array.
    pub strides: Vec<i64>,
}

/// Even beside an extent of 0, the others must have a product that fits.
pub(super) fn element_count(shape: &[u64]) -> Result<u64> {
    let dimensions = shape.len();
    if dimensions > MOST_DIMENSIONS {
        return Err(error!(
            LimitExceeded,
            "an array has at most {MOST_DIMENSIONS} dimensions, not {dimensions}", dimensions
        ));
    }
    if shape.iter().fold(1u64, |count, &extent| count.saturating_mul(extent.max(1))) > MOST_ELEMENTS
    {
        let shape = format!("{shape:?}");
        return Err(error!(SizeOverflow, "the shape {shape} has more than 2^56 elements", shape));
    }
    Ok(shape.iter().product())
}

/// For a shape that [`element_count`] has passed.
pub(super) fn row_major(shape: &[u64]) -> Vec<i64> {
    let mut strides = vec![0; shape.len()];
    let mut step = 1;
    for (stride, &extent) in strides.iter_mut().zip(shape).rev() {
        *stride = if extent > 1 { step } else { 0 };
        step *= extent.cast_signed();
    }
    strides
}

/// The shape that both broadcast to, if there is one. Otherwise one of them will be refused later.
pub(super) fn common_shape(one: &[u64], other: &[u64]) -> Vec<u64> {
    let (long, short) = if one.len() < other.len() { (other, one) } else { (one, other) };
    let mut shape = long.to_vec();
    for (extent, &given) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *extent == 1 {
            *extent = given;
        }
    }
    shape
}

impl View {
    pub fn of(name: &'static str, array: &Array<'_>) -> Result<Self> {
        let Array { buffer, offset, .. } = *array;
        let operand = name;
        if buffer.location() != Location::Device {
            return Err(error!(
                WrongLocation,
                "{operand} is in host memory; copy it to a device buffer first", operand
            ));
        }
        let shape = if array.shape.is_empty() { buffer.shape() } else { array.shape };
        let count = element_count(shape)?;
        let mut strides = row_major(shape);
        if !array.strides.is_empty() {
            let expected = shape.len();
            let found = array.strides.len();
            if found != expected {
                return Err(error!(
                    LengthMismatch,
                    "{operand} has {expected} dimensions, but {found} strides",
                    operand,
                    expected,
                    found
                ));
            }
            strides.copy_from_slice(array.strides);
        }
        let mut lowest = i128::from(offset);
        let mut highest = lowest;
        for (stride, &extent) in strides.iter_mut().zip(shape) {
            *stride = if extent > 1 && count > 0 { *stride } else { 0 };
            let reach = i128::from(*stride) * (i128::from(extent) - 1);
            lowest += reach.min(0);
            highest += reach.max(0);
        }
        let length = buffer.element_count();
        if count > 0 && (lowest < 0 || highest >= length.into()) {
            return Err(error!(
                OutOfBounds,
                "{operand} reaches from element {lowest} to {highest}, but the buffer has {length}",
                operand,
                lowest,
                highest,
                length
            ));
        }
        let data_type = buffer.data_type();
        let offset = if count > 0 { buffer.start / data_type.size() + offset } else { 0 };
        let buffer = Some(buffer.clone());
        Ok(Self {
            name,
            buffer,
            data_type,
            offset: offset.cast_signed(),
            shape: shape.into(),
            strides,
        })
    }

    /// Its element is the sum of its indices, each times its stride.
    pub fn counter(shape: &[u64], strides: Vec<i64>) -> Self {
        let data_type = DataType::Int64;
        Self { name: "an index", buffer: None, data_type, offset: 0, shape: shape.into(), strides }
    }

    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// Its real parts and, if it has them, its imaginary ones.
    pub fn parts(&self) -> Vec<Self> {
        if !self.data_type.is_complex() {
            return vec![self.clone()];
        }
        let part = |number| Self {
            data_type: self.data_type.real(),
            offset: 2 * self.offset + number,
            strides: self.strides.iter().map(|stride| 2 * stride).collect(),
            ..self.clone()
        };
        vec![part(0), part(1)]
    }

    /// The extent and stride of its first axes, and what is at index 0 of those.
    pub fn split(&self, axes: usize) -> Result<(Vec<(u64, i64)>, Self)> {
        let operand = self.name;
        let dimensions = self.shape.len();
        if axes > dimensions {
            return Err(error!(
                LengthMismatch,
                "{axes} indices are too many for the {dimensions} dimensions of {operand}",
                operand,
                dimensions
            ));
        }
        let mut rest = self.clone();
        let first = rest.shape.drain(..axes).zip(rest.strides.drain(..axes)).collect();
        Ok((first, rest))
    }

    /// Its strides along the axes of a shape that it broadcasts to.
    pub fn strides_over(&self, shape: &[u64]) -> Result<Vec<i64>> {
        let mut strides = vec![0; shape.len()];
        let mut wanted = strides.iter_mut().zip(shape).rev();
        for (&extent, &stride) in self.shape.iter().zip(&self.strides).rev() {
            match wanted.next() {
                Some((to, &whole)) if whole == extent => *to = stride,
                _ if extent == 1 => {}
                _ => return Err(self.misshapen("cannot be broadcast to", shape)),
            }
        }
        Ok(strides)
    }

    /// Refuses any other shape, leading extents of 1 apart, and an element that stands for several.
    pub fn require_written_as(&self, shape: &[u64]) -> Result<()> {
        let is_one = |extent: &&u64| **extent == 1;
        if !self.shape.iter().skip_while(is_one).eq(shape.iter().skip_while(is_one)) {
            return Err(self.misshapen("must have the shape", shape));
        }
        let repeats = |(&extent, &stride): (&u64, &i64)| extent > 1 && stride == 0;
        if !self.is_empty() && self.shape.iter().zip(&self.strides).any(repeats) {
            let operand = self.name;
            return Err(error!(Overlap, "{operand} is written, and has a stride of 0", operand));
        }
        Ok(())
    }

    fn misshapen(&self, problem: &str, shape: &[u64]) -> crate::error::Error {
        let operand = self.name;
        let found = format!("{:?}", self.shape);
        let expected = format!("{shape:?}");
        error!(
            LengthMismatch,
            "{operand} has the shape {found}, and {problem} {expected}", operand, found, expected
        )
    }

    /// Its first byte, and the one after its last.
    fn span(&self) -> [i64; 2] {
        let mut span = [self.offset, self.offset + 1];
        for (&extent, &stride) in self.shape.iter().zip(&self.strides) {
            span[usize::from(stride > 0)] += stride * (extent.cast_signed() - 1);
        }
        span.map(|element| element * self.data_type.size().cast_signed())
    }

    /// Whether both have the same element at each position of a shape.
    pub fn is_same_over(&self, other: &Self, shape: &[u64]) -> bool {
        (self.data_type, self.offset) == (other.data_type, other.offset)
            && self.strides_over(shape).ok() == other.strides_over(shape).ok()
    }

    /// Refuses another array that lies within the span of this written one.
    pub fn require_apart(&self, from: &Self) -> Result<()> {
        let (Some(own), Some(theirs)) = (&self.buffer, &from.buffer) else { return Ok(()) };
        if self.is_empty() || from.is_empty() || !Arc::ptr_eq(&own.allocation, &theirs.allocation) {
            return Ok(());
        }
        let [start, end] = self.span();
        let [other_start, other_end] = from.span();
        if end <= other_start || other_end <= start {
            return Ok(());
        }
        let operand = self.name;
        let other = from.name;
        Err(error!(
            Overlap,
            "{operand} is written, and the memory that it spans meets that of {other}",
            operand,
            other
        ))
    }
}
