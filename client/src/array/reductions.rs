//! Reductions and scans. Each runs at once, in one pass with the expression that it is given.

use super::request::{self, Output};
use super::types::{Family, family, inexact, is_unsigned, name, real};
use super::{Array, DataType, Reduction, invalid, mistyped, promote};
use crate::Result;

impl Array {
    /// The type that NumPy gives a reduction of it.
    fn reduced_type(&self, reduction: Reduction) -> DataType {
        let own = self.data_type();
        match reduction {
            Reduction::ArgMin | Reduction::ArgMax => DataType::Int64,
            Reduction::Sum | Reduction::Product if is_unsigned(own) => DataType::Uint64,
            Reduction::Sum | Reduction::Product if family(own) < Family::Float => DataType::Int64,
            _ => own,
        }
    }

    /// Its shape without these axes or, with `keeps`, with extents of 1 for them.
    fn shape_without(&self, axes: &[usize], keeps: bool) -> Result<Vec<usize>> {
        let mut shape: Vec<_> = self.shape().iter().copied().map(Some).collect();
        for &axis in axes {
            shape[self.axis(axis)?]
                .take()
                .ok_or_else(|| invalid(format!("axis {axis} is given twice")))?;
        }
        Ok(shape.into_iter().filter_map(|extent| extent.or(keeps.then_some(1))).collect())
    }

    /// Into a new array, which has the shape given.
    fn combine(
        &self,
        reduction: Reduction,
        axes: &[usize],
        shape: &[usize],
        is_cumulative: bool,
    ) -> Result<Self> {
        let compares = !matches!(reduction, Reduction::Sum | Reduction::Product);
        if reduction == Reduction::Unspecified
            || compares && family(self.data_type()) == Family::Complex
        {
            return Err(mistyped(format!(
                "the reduction {reduction:?} does not take {}",
                name(self.data_type())
            )));
        }
        if compares && !is_cumulative && axes.iter().any(|&axis| self.shape()[axis] == 0) {
            return Err(invalid(format!(
                "the reduction {reduction:?} has no value for an empty axis"
            )));
        }
        let result = self.fresh(self.reduced_type(reduction), shape)?;
        let to = result.elements()?;
        let value = self.node(&self.context)?;
        let output = Output { reduction, is_cumulative, ..Output::plain(&to, &value) };
        request::evaluate(&self.context, self.shape(), axes, &[output]);
        Ok(result)
    }

    /// Combines the elements along these axes, which the result lacks. Integers are summed and
    /// multiplied in 64 bits, and 16-bit floats in float32.
    pub fn reduce(&self, reduction: Reduction, axes: &[usize]) -> Result<Self> {
        let shape = self.shape_without(axes, false)?;
        // To the server, no axes are all axes.
        if axes.is_empty() && !shape.is_empty() {
            return self.insert_axis(0)?.reduce(reduction, &[0]);
        }
        self.combine(reduction, axes, &shape, false)
    }

    /// As [`Array::reduce`], along all axes.
    pub fn reduce_all(&self, reduction: Reduction) -> Result<Self> {
        self.reduce(reduction, &(0..self.shape().len()).collect::<Vec<_>>())
    }

    /// The result so far at each position along an axis.
    pub fn scan(&self, reduction: Reduction, axis: usize) -> Result<Self> {
        self.combine(reduction, &[self.axis(axis)?], self.shape(), true)
    }

    /// [`Reduction::Sum`] along these axes.
    pub fn sum(&self, axes: &[usize]) -> Result<Self> {
        self.reduce(Reduction::Sum, axes)
    }

    /// [`Reduction::Min`] along these axes.
    pub fn min(&self, axes: &[usize]) -> Result<Self> {
        self.reduce(Reduction::Min, axes)
    }

    /// [`Reduction::Max`] along these axes.
    pub fn max(&self, axes: &[usize]) -> Result<Self> {
        self.reduce(Reduction::Max, axes)
    }

    /// Itself in a type that can hold its sums.
    fn widened(&self) -> Result<Self> {
        self.in_type(promote(inexact(self.data_type()), DataType::Float32))
    }

    /// The sum, over the number of terms less a correction.
    fn average(&self, axes: &[usize], correction: f64) -> Result<Self> {
        let sum = self.sum(axes)?;
        let count = axes.iter().map(|&axis| self.shape()[axis] as f64).product::<f64>();
        sum / (count - correction).max(0.0)
    }

    /// The mean along these axes. That of integers is float64.
    pub fn mean(&self, axes: &[usize]) -> Result<Self> {
        self.widened()?.average(axes, 0.0)?.in_type(inexact(self.data_type()))
    }

    /// The variance along these axes. `correction` is 0 for a population, and 1 for a sample.
    pub fn variance(&self, axes: &[usize], correction: f64) -> Result<Self> {
        let wide = self.widened()?;
        let mean = wide.average(axes, 0.0)?.reshape(&self.shape_without(axes, true)?)?;
        let squares = (wide - mean)?.squared_magnitude()?;
        squares.average(axes, correction)?.in_type(real(inexact(self.data_type())))
    }
}
