//! Matrices in buffers: their shapes, layouts, batches and parts.

use std::marker::PhantomData;
use std::ops::RangeBounds;

use remgpu_proto::v1;

use crate::memory::view::within;
use crate::{Buffer, Element, Layout, Operation, View};

/// Some of a [`Buffer`] as a matrix, or as a batch of them. The server checks it when it is used.
///
/// ```
/// # use remgpu_client::{Blocking, Client, Device};
/// # let server = remgpu_server::Server::start(Default::default())?;
/// # let gpu = Client::connect(&server.address().to_string()).wait()?.context(Device::Best).wait()?;
/// let a = gpu.upload_shaped(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], &[2, 3]).wait()?;
/// let mut c = gpu.zeros_shaped::<f64>(&[2, 2]).wait()?;
/// gpu.gemm(1.0, a.matrix().block(.., 1..).t(), a.matrix().block(.., ..2), 0.0, &mut c).wait()?;
/// assert_eq!(gpu.download(&c).wait()?, [22.0, 29.0, 27.0, 36.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Matrix<'a, T, const WRITABLE: bool = false> {
    place: Place,
    borrow: PhantomData<&'a T>,
}

/// A [`Matrix`] that routines may write.
pub type MatrixMut<'a, T> = Matrix<'a, T, true>;

/// A [`Matrix`], and what a routine does to it first.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Operand<'a, T> {
    pub(crate) matrix: Matrix<'a, T>,
    pub(crate) operation: Operation,
}

#[derive(Debug, Clone, Copy)]
struct Place {
    buffer: u64,
    offset: usize,
    shape: [usize; 2],
    layout: Layout,
    leading_dimension: usize,
    batch_count: usize,
    batch_stride: usize,
}

impl<T: Element> Buffer<T> {
    /// All of it, row-major. One dimension is a column, and more than two are a batch.
    pub fn matrix(&self) -> Matrix<'_, T> {
        match *self.shape() {
            [_, _] | [] | [_] => {
                let extent = |axis| self.shape().get(axis).copied().unwrap_or(1);
                self.matrix_of(Layout::RowMajor, extent(0), extent(1))
            }
            [ref batch @ .., rows, columns] => {
                self.matrix_of(Layout::RowMajor, rows, columns).batch(
                    batch.iter().fold(1, |count, &extent| extent.saturating_mul(count)),
                    rows.saturating_mul(columns),
                )
            }
        }
    }

    /// [`Buffer::matrix`], to write.
    pub fn matrix_mut(&mut self) -> MatrixMut<'_, T> {
        self.matrix().writable()
    }

    /// Its first elements as a matrix with no gaps, whatever its own shape.
    pub fn matrix_of(&self, layout: Layout, rows: usize, columns: usize) -> Matrix<'_, T> {
        let line = if layout == Layout::ColumnMajor { rows } else { columns };
        Matrix::at(Place {
            buffer: self.handle(),
            offset: 0,
            shape: [rows, columns],
            layout,
            leading_dimension: line.max(1),
            batch_count: 1,
            batch_stride: 0,
        })
    }
}

impl<'a, T: Element, const WRITABLE: bool> Matrix<'a, T, WRITABLE> {
    fn at(place: Place) -> Self {
        Self { place, borrow: PhantomData }
    }

    /// Its rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        self.place.shape
    }

    /// How many matrices it stands for.
    pub fn batch_count(&self) -> usize {
        self.place.batch_count
    }

    /// With its first element at this index of the buffer.
    pub fn offset(self, offset: usize) -> Self {
        Self::at(Place { offset, ..self.place })
    }

    /// With this many elements from one row to the next or, if column-major, one column.
    pub fn leading_dimension(self, leading_dimension: usize) -> Self {
        Self::at(Place { leading_dimension, ..self.place })
    }

    /// As the first of `count` matrices, `stride` elements apart. Only gemm takes a batch.
    pub fn batch(self, count: usize, stride: usize) -> Self {
        Self::at(Place { batch_count: count, batch_stride: stride, ..self.place })
    }

    /// A sub-matrix. Panics as slicing does.
    pub fn block(self, rows: impl RangeBounds<usize>, columns: impl RangeBounds<usize>) -> Self {
        let rows = within(rows, self.shape()[0]);
        let columns = within(columns, self.shape()[1]);
        let shape = [rows.len(), columns.len()];
        let [down, across] = self.steps();
        let skipped =
            rows.start.saturating_mul(down).saturating_add(columns.start.saturating_mul(across));
        let offset = self.place.offset.saturating_add(if shape.contains(&0) { 0 } else { skipped });
        Self::at(Place { offset, shape, ..self.place })
    }

    /// One row. Panics if there is none such.
    pub fn row(self, index: usize) -> View<'a, T, WRITABLE> {
        self.block(index..=index, ..).walk(self.shape()[1], self.steps()[1])
    }

    /// One column. Panics if there is none such.
    pub fn column(self, index: usize) -> View<'a, T, WRITABLE> {
        self.block(.., index..=index).walk(self.shape()[0], self.steps()[0])
    }

    /// The main diagonal.
    pub fn diagonal(self) -> View<'a, T, WRITABLE> {
        self.walk(
            self.shape()[0].min(self.shape()[1]),
            self.place.leading_dimension.saturating_add(1),
        )
    }

    /// Its transpose.
    pub fn t(self) -> Operand<'a, T> {
        self.op(Operation::Transpose)
    }

    /// Its conjugate transpose.
    pub fn h(self) -> Operand<'a, T> {
        self.op(Operation::ConjugateTranspose)
    }

    /// With any operation.
    pub fn op(self, operation: Operation) -> Operand<'a, T> {
        Operand { matrix: Matrix::at(self.place), operation }
    }

    /// Makes it writable without borrowing the whole buffer, as for two blocks of one matrix. The
    /// server refuses a call whose written operand shares elements with another.
    pub fn writable(self) -> MatrixMut<'a, T> {
        Matrix::at(self.place)
    }

    /// Elements to the next row, and to the next column.
    fn steps(&self) -> [usize; 2] {
        match self.place.layout {
            Layout::ColumnMajor => [1, self.place.leading_dimension],
            _ => [self.place.leading_dimension, 1],
        }
    }

    fn walk(self, len: usize, step: usize) -> View<'a, T, WRITABLE> {
        View::new(self.place.buffer, self.place.offset, len, step.try_into().unwrap_or(isize::MAX))
    }

    pub(crate) fn wire(self) -> v1::Matrix {
        let Place { buffer, offset, shape, layout, leading_dimension, batch_count, batch_stride } =
            self.place;
        v1::Matrix {
            buffer,
            offset: offset as u64,
            rows: Some(shape[0] as u64),
            columns: Some(shape[1] as u64),
            layout: layout.into(),
            leading_dimension: Some(leading_dimension as u64),
            batch_stride: Some(if batch_count == 1 { 0 } else { batch_stride as u64 }),
        }
    }
}

impl<T: Element> Operand<'_, T> {
    /// Its rows and columns, after the operation.
    pub fn shape(&self) -> [usize; 2] {
        let [rows, columns] = self.matrix.shape();
        match self.operation {
            Operation::Transpose | Operation::ConjugateTranspose => [columns, rows],
            _ => [rows, columns],
        }
    }
}

impl<'a, T: Element> From<&'a Buffer<T>> for Matrix<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        buffer.matrix()
    }
}

impl<'a, T: Element> From<&'a mut Buffer<T>> for MatrixMut<'a, T> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        buffer.matrix_mut()
    }
}

impl<'a, T: Element> From<MatrixMut<'a, T>> for Matrix<'a, T> {
    fn from(matrix: MatrixMut<'a, T>) -> Self {
        Self::at(matrix.place)
    }
}

impl<'a, T: Element> From<&'a Buffer<T>> for Operand<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        buffer.matrix().into()
    }
}

impl<'a, T: Element, const WRITABLE: bool> From<Matrix<'a, T, WRITABLE>> for Operand<'a, T> {
    fn from(matrix: Matrix<'a, T, WRITABLE>) -> Self {
        matrix.op(Operation::None)
    }
}
