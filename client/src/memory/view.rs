//! Strided parts of a buffer.

use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};

use remgpu_proto::v1;

use crate::{Buffer, Element, Error, ErrorReason, Result};

/// Evenly spaced elements of a [`Buffer`].
///
/// ```
/// # use remgpu_client::{Blocking, Client, Device};
/// # let server = remgpu_server::Server::start(Default::default())?;
/// # let gpu = Client::connect(&server.address().to_string()).wait()?.context(Device::Best).wait()?;
/// let x = gpu.upload(&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0]).wait()?;
/// let mut y = gpu.zeros::<f64>(3).wait()?;
/// gpu.copy(x.slice(1..).step_by(2).rev(), &mut y).wait()?;
/// assert_eq!(gpu.download(&y).wait()?, [5.0, 3.0, 1.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct View<'a, T, const WRITABLE: bool = false> {
    buffer: u64,
    lowest: usize,
    len: usize,
    stride: isize,
    borrow: PhantomData<&'a T>,
}

/// A [`View`] that routines may write.
pub type ViewMut<'a, T> = View<'a, T, true>;

impl<'a, T: Element, const WRITABLE: bool> View<'a, T, WRITABLE> {
    pub(crate) fn new(buffer: u64, lowest: usize, len: usize, stride: isize) -> Self {
        Self { buffer, lowest, len, stride, borrow: PhantomData }
    }

    /// How many elements it has.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Some of its elements. Panics as slicing does.
    pub fn slice(self, range: impl RangeBounds<usize>) -> Self {
        let Range { start, end } = within(range, self.len);
        let below = if start == end {
            0
        } else if self.stride < 0 {
            self.len - end
        } else {
            start
        };
        let lowest = self.lowest.saturating_add(below.saturating_mul(self.stride.unsigned_abs()));
        Self { lowest, len: end - start, ..self }
    }

    /// Every `step`th element, from the first. Panics if `step` is 0.
    pub fn step_by(self, step: usize) -> Self {
        let len = self.len.div_ceil(step);
        let spanned = self.slice(..len.checked_sub(1).map_or(0, |last| last * step + 1));
        Self {
            len,
            stride: self.stride.saturating_mul(step.try_into().unwrap_or(isize::MAX)),
            ..spanned
        }
    }

    /// The same elements, last first. As in BLAS, scal, asum, iamax and iamin see no elements in
    /// a reversed view.
    pub fn rev(self) -> Self {
        Self { stride: self.stride.saturating_neg(), ..self }
    }

    /// Makes it writable without borrowing the whole buffer, as for two rows of one matrix. The
    /// server refuses a call whose written operand shares elements with another.
    pub fn writable(self) -> ViewMut<'a, T> {
        View::new(self.buffer, self.lowest, self.len, self.stride)
    }

    pub(crate) fn n(self) -> Option<u64> {
        Some(self.len as u64)
    }

    pub(crate) fn vector(self) -> Option<v1::Vector> {
        let stride = (self.stride != 1).then_some(self.stride as i64);
        Some(v1::Vector { buffer: self.buffer, offset: self.lowest as u64, stride })
    }

    pub(crate) fn range(self) -> Result<v1::Range> {
        if self.stride != 1 && self.len > 1 {
            let message =
                format!("this call takes adjacent elements, not a stride of {}", self.stride);
            return Err(Error::rejected(ErrorReason::InvalidValue, message));
        }
        Ok(v1::Range { buffer: self.buffer, offset: self.lowest as u64, count: self.n() })
    }

    /// The `n` that it shares with something of `len` elements.
    pub(crate) fn n_matching(self, len: usize) -> Result<Option<u64>> {
        if self.len != len {
            let message = format!("the operands have {} and {len} elements", self.len);
            return Err(Error::rejected(ErrorReason::LengthMismatch, message));
        }
        Ok(self.n())
    }
}

impl<'a, T: Element> From<&'a Buffer<T>> for View<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        buffer.view()
    }
}

impl<'a, T: Element> From<&'a mut Buffer<T>> for ViewMut<'a, T> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        buffer.view_mut()
    }
}

impl<'a, T: Element> From<ViewMut<'a, T>> for View<'a, T> {
    fn from(view: ViewMut<'a, T>) -> Self {
        Self::new(view.buffer, view.lowest, view.len, view.stride)
    }
}

pub(crate) fn within(range: impl RangeBounds<usize>, len: usize) -> Range<usize> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&start) => start.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    assert!(start <= end && end <= len, "{start}..{end} is not within {len} elements");
    start..end
}
