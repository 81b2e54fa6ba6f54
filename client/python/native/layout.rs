//! Which elements of a buffer an array stands for. Offsets and strides count elements.

use remgpu_client::proto::v1;

#[derive(Clone)]
pub(crate) struct Layout {
    /// Of the element whose indices are all 0.
    pub offset: u64,
    pub shape: Vec<u64>,
    pub strides: Vec<i64>,
}

/// Evenly spaced elements, as the vector routines take them.
#[derive(Clone, Copy)]
pub(crate) struct Line {
    first: u64,
    pub length: u64,
    pub stride: i64,
}

/// How far the last element along an axis is from the first.
fn reach(extent: u64, stride: i64) -> i64 {
    extent.saturating_sub(1).cast_signed().saturating_mul(stride)
}

/// The strides of an array with no gaps, in C's order.
pub(crate) fn row_major_strides(shape: &[u64]) -> Vec<i64> {
    let mut strides = vec![0; shape.len()];
    let mut step = 1i64;
    for (stride, extent) in strides.iter_mut().zip(shape).rev() {
        *stride = step;
        step = step.saturating_mul(extent.cast_signed());
    }
    strides
}

impl Layout {
    pub fn size(&self) -> u64 {
        self.shape.iter().fold(1, |size, &extent| size.saturating_mul(extent))
    }

    fn axes(&self) -> impl DoubleEndedIterator<Item = (u64, i64)> {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// Whether it has no gaps, and C's order.
    pub fn is_row_major(&self) -> bool {
        self.line().is_some_and(|line| line.stride == 1)
    }

    /// From its lowest element to its highest.
    pub fn span(&self, buffer: u64) -> v1::Range {
        if self.size() == 0 {
            return v1::Range { buffer, offset: 0, count: Some(0) };
        }
        let mut offset = self.offset;
        let mut count = 1u64;
        for (extent, stride) in self.axes() {
            offset = offset.saturating_add_signed(reach(extent, stride).min(0));
            count = count.saturating_add(reach(extent, stride).unsigned_abs());
        }
        v1::Range { buffer, offset, count: Some(count) }
    }

    /// Its elements in C's order, if they are evenly spaced.
    pub fn line(&self) -> Option<Line> {
        let mut line = Line { first: self.offset, length: 1, stride: 1 };
        if self.size() == 0 {
            return Some(Line { length: 0, ..line });
        }
        for (extent, stride) in self.axes().rev().filter(|&(extent, _)| extent > 1) {
            if line.length == 1 {
                line.stride = stride;
            } else if stride != line.stride.saturating_mul(line.length.cast_signed()) {
                return None;
            }
            line.length = line.length.saturating_mul(extent);
        }
        Some(line)
    }
}

impl Line {
    /// The same elements from the lowest up, for routines that ignore a negative stride.
    pub fn forwards(self) -> Self {
        let first = self.first.saturating_add_signed(reach(self.length, self.stride).min(0));
        Self { first, stride: self.stride.saturating_abs(), ..self }
    }

    /// On the wire the offset names the lowest element, whatever the stride's sign.
    pub fn vector(self, buffer: u64) -> v1::Vector {
        let offset = if self.length == 0 { 0 } else { self.forwards().first };
        v1::Vector { buffer, offset, stride: (self.length > 1).then_some(self.stride) }
    }
}
