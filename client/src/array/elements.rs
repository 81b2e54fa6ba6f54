//! Where an array's elements are, and shapes.

use std::sync::Arc;

use remgpu_proto::v1;
use remgpu_proto::wire::BUFFER_DIMENSIONS;

use super::{DataType, invalid, misshapen};
use crate::memory::extents;
use crate::{Result, raw};

const MOST_DIMENSIONS: usize = 64;
const MOST_ELEMENTS: u64 = 1 << 56;

/// Strided elements of a buffer. Offsets and strides count elements.
#[derive(Debug, Clone)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Elements {
    pub buffer: Arc<raw::Buffer>,
    /// The buffer's.
    pub data_type: DataType,
    /// The element whose indices are all 0.
    pub offset: usize,
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
    /// Whether they are known to be all of the buffer, which has their shape or, if a buffer cannot,
    /// one dimension.
    pub is_whole: bool,
}

/// Refuses a shape that the server would.
pub(super) fn check_shape(shape: &[usize]) -> Result<()> {
    let count =
        shape.iter().fold(1u64, |count, &extent| count.saturating_mul(extent.max(1) as u64));
    if shape.len() > MOST_DIMENSIONS || count > MOST_ELEMENTS {
        return Err(invalid(format!(
            "an array has at most {MOST_DIMENSIONS} dimensions and 2^56 elements, and not the shape {shape:?}"
        )));
    }
    Ok(())
}

/// The shape that all of these broadcast to.
pub(super) fn broadcast<'a>(shapes: impl IntoIterator<Item = &'a [usize]>) -> Result<Vec<usize>> {
    let mut whole = Vec::new();
    for shape in shapes {
        let (long, short) =
            if whole.len() < shape.len() { (shape, &whole[..]) } else { (&whole[..], shape) };
        let mut both = long.to_vec();
        for (extent, &other) in both.iter_mut().rev().zip(short.iter().rev()) {
            if *extent == 1 {
                *extent = other;
            } else if other != 1 && other != *extent {
                return Err(misshapen(format!(
                    "shapes {whole:?} and {shape:?} cannot be broadcast together"
                )));
            }
        }
        whole = both;
    }
    check_shape(&whole).map(|()| whole)
}

/// Refuses a value that cannot be assigned to a shape. Leading extents of 1 do not count.
pub(super) fn check_broadcast(from: &[usize], to: &[usize]) -> Result<()> {
    let wanted = to.iter().rev().chain(std::iter::repeat(&1));
    if from.iter().rev().zip(wanted).all(|(extent, whole)| extent == whole || *extent == 1) {
        return Ok(());
    }
    Err(misshapen(format!("shape {from:?} cannot be broadcast to {to:?}")))
}

/// The shape of the buffer for an array.
pub(super) fn buffer_shape(shape: &[usize]) -> Vec<u64> {
    if BUFFER_DIMENSIONS.contains(&shape.len()) {
        extents(shape)
    } else {
        extents(&[shape.iter().product()])
    }
}

/// The wire has no shape without dimensions.
pub(super) fn wire_shape(shape: &[usize]) -> Vec<u64> {
    if shape.is_empty() { vec![1] } else { extents(shape) }
}

fn row_major(shape: &[usize]) -> Vec<isize> {
    let mut strides = vec![0; shape.len()];
    let mut step = 1isize;
    for (stride, extent) in strides.iter_mut().zip(shape).rev() {
        *stride = step;
        step = step.saturating_mul(extent.cast_signed());
    }
    strides
}

impl Elements {
    /// `strides` has one for each extent of `shape`.
    pub fn new(
        buffer: Arc<raw::Buffer>,
        data_type: DataType,
        offset: usize,
        shape: Vec<usize>,
        strides: Vec<isize>,
    ) -> Self {
        Self { buffer, data_type, offset, shape, strides, is_whole: false }
    }

    /// The shape of their buffer, if they are known to be all of it.
    pub fn buffer_shape(&self) -> Option<Vec<u64>> {
        self.is_whole.then(|| buffer_shape(&self.shape))
    }

    pub(super) fn whole(buffer: raw::Buffer, data_type: DataType, shape: &[usize]) -> Self {
        Self {
            is_whole: true,
            ..Self::new(Arc::new(buffer), data_type, 0, shape.into(), row_major(shape))
        }
    }

    /// Zeros. It does not wait for the server.
    pub(super) fn allocate(
        context: &raw::Context,
        data_type: DataType,
        shape: &[usize],
    ) -> Result<Self> {
        check_shape(shape)?;
        Ok(Self::whole(context.allocate_now(data_type, buffer_shape(shape))?, data_type, shape))
    }

    pub(super) fn operand(&self) -> v1::ArrayOperand {
        let buffer = self.buffer.handle();
        // The server's defaults say the same, and a shorter message is quicker to decode.
        if self.is_whole && BUFFER_DIMENSIONS.contains(&self.shape.len()) {
            return v1::ArrayOperand { buffer, ..Default::default() };
        }
        v1::ArrayOperand {
            buffer,
            offset: self.offset as u64,
            shape: wire_shape(&self.shape),
            strides: self.strides.iter().map(|&stride| stride as i64).collect(),
        }
    }

    /// The extent and stride of each.
    pub(super) fn axes(&self) -> Vec<(usize, isize)> {
        self.shape.iter().copied().zip(self.strides.iter().copied()).collect()
    }

    pub(super) fn with_axes(&self, axes: impl IntoIterator<Item = (usize, isize)>) -> Self {
        let (shape, strides) = axes.into_iter().unzip();
        Self::new(self.buffer.clone(), self.data_type, self.offset, shape, strides)
    }

    pub(super) fn is_row_major(&self) -> bool {
        let mut axes = self.axes().into_iter().zip(row_major(&self.shape));
        self.shape.contains(&0)
            || axes.all(|((extent, stride), wanted)| extent == 1 || stride == wanted)
    }

    /// Its strides along the axes of a shape that it broadcasts to.
    pub(super) fn strides_over(&self, shape: &[usize]) -> Vec<isize> {
        let mut strides = vec![0; shape.len()];
        for (to, (extent, stride)) in strides.iter_mut().rev().zip(self.axes().into_iter().rev()) {
            *to = if extent == 1 { 0 } else { stride };
        }
        strides
    }

    /// The same elements in row-major order, if strides can express that.
    pub(super) fn reshaped(&self, shape: &[usize]) -> Option<Self> {
        if self.is_row_major() {
            return Some(self.with_axes(shape.iter().copied().zip(row_major(shape))));
        }
        // From the last axis to the first, each new one takes a part of a run of evenly spaced elements.
        let mut unused = self.axes();
        unused.retain(|&(extent, _)| extent > 1);
        let mut run = (1usize, 1isize);
        let mut axes = Vec::new();
        for &wanted in shape.iter().rev() {
            while !run.0.is_multiple_of(wanted) {
                let (extent, stride) = unused.pop()?;
                if run.0 > 1 && stride != run.1 * run.0.cast_signed() {
                    return None;
                }
                run = (run.0 * extent, if run.0 == 1 { stride } else { run.1 });
            }
            axes.push((wanted, run.1));
            run = (run.0 / wanted, run.1 * wanted.cast_signed());
        }
        Some(self.with_axes(axes.into_iter().rev()))
    }
}
