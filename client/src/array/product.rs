//! Matrix products: by gemm where the device has one for the type, and otherwise as an expression.

use std::sync::Arc;

use remgpu_proto::v1;

use super::elements::broadcast;
use super::request::Request;
use super::{Array, DataType, Elements, Reduction, context_of, misshapen, promote};
use crate::{Layout, Result};

/// The distance between lines, if BLAS can walk them. Each argument is an extent and a stride.
fn leading_dimension(
    (count, step): (usize, isize),
    (length, stride): (usize, isize),
) -> Option<u64> {
    let step = if count > 1 { step.try_into().ok()? } else { length };
    Some(step as u64).filter(|_| (length == 1 || stride == 1) && step >= length)
}

/// A batch of matrices as gemm takes it, without its buffer.
fn describe(elements: &Elements) -> Option<v1::Matrix> {
    let [batch, rows, columns] = elements.axes()[..] else { return None };
    let by_rows = leading_dimension(rows, columns).map(|step| (Layout::RowMajor, step));
    let (layout, step) =
        by_rows.or(leading_dimension(columns, rows).map(|step| (Layout::ColumnMajor, step)))?;
    Some(v1::Matrix {
        offset: elements.offset as u64,
        rows: Some(rows.0 as u64),
        columns: Some(columns.0 as u64),
        layout: layout.into(),
        leading_dimension: Some(step),
        batch_stride: Some(if batch.0 > 1 { batch.1.try_into().ok()? } else { 0 }),
        ..Default::default()
    })
}

impl Array {
    /// NumPy's `a @ b`, for any number of dimensions and any types.
    pub fn matmul(&self, other: &Self) -> Result<Self> {
        let queue = context_of([self, other])?.clone().into();
        let inner = other.shape().len().saturating_sub(2);
        if self.shape().is_empty() || self.shape().last() != other.shape().get(inner) {
            return Err(misshapen(format!(
                "cannot multiply shapes {:?} and {:?}",
                self.shape(),
                other.shape()
            )));
        }
        let common = promote(self.data_type(), other.data_type());
        let [a, b] = [self, other].map(|array| array.on(&queue).in_type(common));
        // A vector is a row on the left and a column on the right, for the product alone.
        let (is_row, is_column) = (self.shape().len() == 1, other.shape().len() == 1);
        let a = if is_row { a?.insert_axis(0) } else { a }?;
        let b = if is_column { b?.insert_axis(1) } else { b }?;
        let (a_batch, &[m, k]) = a.shape().split_last_chunk().expect("it is a matrix");
        let (b_batch, &[_, n]) = b.shape().split_last_chunk().expect("it is a matrix");
        let mut shape = broadcast([a_batch, b_batch])?;
        let is_trivial = a.is_empty() || b.is_empty() || m * n == 1;
        let product = if a.has_gemm() && !is_trivial {
            a.gemm(&b, &shape, [m, k, n])
        } else {
            a.summed_product(&b)
        }?;
        shape.extend((!is_row).then_some(m));
        shape.extend((!is_column).then_some(n));
        product.reshape(&shape)
    }

    fn has_gemm(&self) -> bool {
        use DataType::*;
        let offers =
            |feature: &str| self.context.device().capabilities.iter().any(|own| own == feature);
        match self.data_type() {
            // A job's device is not known yet.
            Float32 | Float64 | Complex64 | Complex128 => {
                offers("blas.matrix") || self.context.device().capabilities.is_empty()
            }
            Float16 | Bfloat16 => offers("blas.gemm_ex"),
            _ => false,
        }
    }

    fn summed_product(&self, other: &Self) -> Result<Self> {
        let own = self.data_type();
        let wide = if matches!(own, DataType::Float16 | DataType::Bfloat16) {
            DataType::Float32
        } else {
            own
        };
        let left = self.insert_axis(self.shape().len())?.in_type(wide)?;
        let terms = (left * other.insert_axis(other.shape().len() - 2)?)?;
        terms.reduce(Reduction::Sum, &[terms.shape().len() - 2])?.in_type(own)
    }

    /// Its matrices for each of a batch, copied if gemm cannot take them as they lie.
    fn matrices(&self, batch: &[usize], size: [usize; 2]) -> Result<(Arc<Elements>, v1::Matrix)> {
        let flat = self.broadcast_to(&[batch, &size].concat())?.reshape(&[
            batch.iter().product(),
            size[0],
            size[1],
        ])?;
        let elements = flat.elements()?;
        match describe(&elements) {
            Some(matrix) => Ok((elements, matrix)),
            None => self.copy()?.matrices(batch, size),
        }
    }

    fn gemm(&self, other: &Self, batch: &[usize], [m, k, n]: [usize; 3]) -> Result<Self> {
        let product = self.fresh(self.data_type(), &[batch, &[m, n]].concat())?;
        let all = [
            self.matrices(batch, [m, k])?,
            other.matrices(batch, [k, n])?,
            product.matrices(batch, [m, n])?,
        ];
        let request = Request(&self.context);
        let [a, b, c] = all.each_ref().map(|(elements, matrix)| {
            Some(v1::Matrix { buffer: request.handle(elements), ..*matrix })
        });
        let [alpha, beta] =
            [1.0, 0.0].map(|value| Some(v1::Scalar { real: Some(value), ..Default::default() }));
        let batch_count = Some(batch.iter().product::<usize>() as u64);
        request.send(v1::GemmRequest { a, b, c, alpha, beta, batch_count, ..Default::default() });
        Ok(product)
    }
}
