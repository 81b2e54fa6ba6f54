//! Matrix operands: their defaults, and the memory that they cover.

use super::{require_shape, shape_text};
use crate::error::{Result, error};
use crate::memory::Buffer;
use crate::op::footprint::Footprint;

/// Libraries keep these in 32 bits, whatever their interfaces take.
pub(super) const LARGEST_EXTENT: u64 = i32::MAX as u64;

/// Some of a buffer as a matrix, or as a batch of them. What is absent follows from the buffer.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Matrix<'a> {
    pub buffer: &'a Buffer,
    pub offset: u64,
    /// Rows and columns.
    pub shape: Option<[u64; 2]>,
    pub is_row_major: bool,
    pub leading_dimension: Option<u64>,
    pub batch_stride: Option<u64>,
}

/// A matrix with nothing left to defaults. Its lines are its rows or, if column-major, its columns.
#[derive(Clone, Copy)]
pub(super) struct ResolvedMatrix<'a> {
    pub name: &'static str,
    pub buffer: &'a Buffer,
    offset: u64,
    pub shape: [u64; 2],
    pub is_row_major: bool,
    pub leading_dimension: u64,
    pub batch_stride: u64,
}

impl<'a> Matrix<'a> {
    pub(super) fn resolve(self, operand: &'static str) -> Result<ResolvedMatrix<'a>> {
        let Self { buffer, offset, is_row_major, .. } = self;
        let shape = match (self.shape, buffer.shape()) {
            (Some(shape), _) => shape,
            (None, &[rows, columns] | &[_, rows, columns]) => [rows, columns],
            (None, shape) => {
                let field = format!("{operand}.rows");
                return Err(error!(
                    MissingField,
                    "{operand} needs rows and columns, since its buffer's shape is {shape:?}",
                    field
                ));
            }
        };
        let mut resolved = ResolvedMatrix {
            name: operand,
            buffer,
            offset,
            shape,
            is_row_major,
            leading_dimension: 0,
            batch_stride: 0,
        };
        let [length, lines] = resolved.stored_shape();
        let shape = shape_text(shape);
        let leading_dimension = self.leading_dimension.unwrap_or(length.max(1));
        if leading_dimension < length.max(1) {
            let layout = if is_row_major { "row" } else { "column" };
            return Err(error!(
                InvalidValue,
                "{operand} is {shape} and {layout}-major, so its leading dimension cannot be {leading_dimension}",
                operand,
                shape,
                leading_dimension,
            ));
        }
        if lines.max(leading_dimension) > LARGEST_EXTENT {
            let limit = LARGEST_EXTENT;
            return Err(error!(
                LimitExceeded,
                "{operand} is {shape} with leading dimension {leading_dimension}, and none of those may pass {limit}",
                operand,
                shape,
                limit,
            ));
        }
        let is_lone = self.shape.is_none() && buffer.shape().len() == 2;
        resolved.leading_dimension = leading_dimension;
        resolved.batch_stride =
            self.batch_stride.unwrap_or(if is_lone { 0 } else { leading_dimension * lines });
        Ok(resolved)
    }
}

impl ResolvedMatrix<'_> {
    /// The length of a line, and how many lines it has: its shape as a column-major matrix.
    pub fn stored_shape(&self) -> [u64; 2] {
        let [rows, columns] = self.shape;
        if self.is_row_major { [columns, rows] } else { [rows, columns] }
    }

    /// The length of its sides.
    pub fn square(&self) -> Result<u64> {
        require_shape(self.name, self.shape, [self.shape[0]; 2], || {
            "this routine takes a square matrix".into()
        })
        .map(|()| self.shape[0])
    }

    /// Elements from its first to its last.
    fn span(&self) -> u64 {
        let [length, lines] = self.stored_shape();
        if length == 0 || lines == 0 { 0 } else { (lines - 1) * self.leading_dimension + length }
    }

    /// Checks that the batch is inside the buffer. The footprint of a batch with gaps of its own
    /// covers those too.
    pub fn footprint(&self, batches: u64) -> Result<Footprint> {
        let Self { name: operand, offset, leading_dimension, batch_stride, .. } = *self;
        let [run, lines] = self.stored_shape();
        let span = self.span();
        let length = self.buffer.element_count();
        let is_empty = span == 0 || batches == 0;
        let reach = if is_empty {
            0
        } else {
            u128::from(batches - 1) * u128::from(batch_stride) + u128::from(span)
        };
        let needed = u128::from(offset) + reach;
        if needed > length.into() {
            let shape = shape_text(self.shape);
            let batch = if batches > 1 {
                format!(", {batches} times with stride {batch_stride},")
            } else {
                String::new()
            };
            return Err(error!(
                OutOfBounds,
                "{operand}: {shape} from offset {offset} with leading dimension {leading_dimension}{batch} needs {needed} elements, but the buffer has {length}",
                operand,
                shape,
                offset,
                needed,
                length,
            ));
        }
        let (count, step, run) = match batches {
            _ if is_empty => (0, 0, 0),
            _ if batches == 1 || batch_stride == 0 => (lines, leading_dimension, run),
            _ if batch_stride >= span => (batches, batch_stride, span),
            _ => (1, 0, span + (batches - 1) * batch_stride),
        };
        let size = self.buffer.data_type().size();
        Ok(Footprint {
            start: self.buffer.start + offset * size,
            step: step * size,
            count,
            size: run * size,
        })
    }

    /// The matrices that a batch writes must follow one another, or lie side by side.
    pub fn check_apart(&self, batches: u64) -> Result<()> {
        let Self { name: operand, batch_stride, .. } = *self;
        let [run, _] = self.stored_shape();
        let are_side_by_side = batch_stride >= run
            && batch_stride.saturating_mul(batches.saturating_sub(1))
                <= self.leading_dimension - run;
        if batches <= 1 || batch_stride >= self.span() || are_side_by_side {
            return Ok(());
        }
        let shape = shape_text(self.shape);
        let span = self.span();
        Err(error!(
            Overlap,
            "each {operand} is {shape} and spans {span} elements, so a batch stride of {batch_stride} makes them overlap",
            operand,
            shape,
            batch_stride
        ))
    }
}
