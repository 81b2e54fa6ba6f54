//! A typed array on the server.

use std::marker::PhantomData;
use std::ops::RangeBounds;

use remgpu_proto::v1;

use crate::{Element, Error, Result, Slot, View, ViewMut, raw};

/// An array on the server, freed when this is dropped.
pub struct Buffer<T> {
    raw: raw::Buffer,
    shape: Vec<usize>,
    element: PhantomData<T>,
}

impl<T: Element> Buffer<T> {
    pub(crate) fn new(raw: raw::Buffer, shape: &[usize]) -> Self {
        Self { raw, shape: shape.into(), element: PhantomData }
    }

    pub(crate) fn shaped_as(mut self, described: &v1::Buffer) -> Result<Self> {
        let extent = |&extent| usize::try_from(extent).map_err(|_| Error::malformed_reply());
        self.shape = described.shape.iter().map(extent).collect::<Result<_>>()?;
        Ok(self)
    }

    /// The same buffer without its type.
    pub fn raw(&self) -> &raw::Buffer {
        &self.raw
    }

    pub(crate) fn into_raw(self) -> raw::Buffer {
        self.raw
    }

    /// The handle that the generated stubs take.
    pub fn handle(&self) -> u64 {
        self.raw.handle()
    }

    /// One to four dimensions.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// How many elements it has.
    pub fn len(&self) -> usize {
        self.shape.iter().fold(1, |count, &extent| count.saturating_mul(extent))
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// All its elements, to read.
    pub fn view(&self) -> View<'_, T> {
        self.strided(0, self.len(), 1)
    }

    /// All its elements, to write.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        self.view().writable()
    }

    /// Some adjacent elements, to read. Panics as slicing does.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> View<'_, T> {
        self.view().slice(range)
    }

    /// Some adjacent elements, to write. Panics as slicing does.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> ViewMut<'_, T> {
        self.view_mut().slice(range)
    }

    /// A vector in BLAS's terms: `offset` is the lowest element, and a negative stride walks from
    /// the far end. The server checks it when it is used.
    pub fn strided(&self, offset: usize, len: usize, stride: isize) -> View<'_, T> {
        View::new(self.handle(), offset, len, stride)
    }

    /// One element, as a coefficient or the place for a result.
    pub fn at(&self, index: usize) -> Slot<'_, T> {
        Slot::new(self.handle(), index)
    }
}

impl<T: Element> std::fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Buffer({:?} {:?}, handle {})", T::DATA_TYPE, self.shape, self.handle())
    }
}
