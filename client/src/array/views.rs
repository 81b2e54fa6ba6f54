//! Other views of the same elements. An array that has been put off is computed first.

use std::ops::{Bound, RangeBounds};

use super::elements::{check_broadcast, check_shape};
use super::{Array, Elements, invalid, misshapen, refusal};
use crate::{ErrorReason, Result};

impl Array {
    /// `change` takes the extent and stride of each axis, and returns how far the first element moves.
    fn view(&self, change: impl FnOnce(&mut Vec<(usize, isize)>) -> isize) -> Result<Self> {
        let elements = self.elements()?;
        let mut axes = elements.axes();
        let offset = elements.offset.saturating_add_signed(change(&mut axes));
        let view = Elements { offset, ..elements.with_axes(axes) };
        check_shape(&view.shape)?;
        Ok(Self::from_elements(&self.context, view))
    }

    /// The same elements in row-major order: a view where strides can express that, or else a copy.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        check_shape(shape)?;
        if shape == self.shape() {
            return Ok(self.clone());
        }
        if shape.iter().product::<usize>() != self.len() {
            return Err(misshapen(format!(
                "an array of shape {:?} cannot have the shape {shape:?}",
                self.shape()
            )));
        }
        match self.elements()?.reshaped(shape) {
            Some(view) => Ok(Self::from_elements(&self.context, view)),
            None => self.copy()?.reshape(shape),
        }
    }

    /// As [`Array::reshape`], to one dimension.
    pub fn flatten(&self) -> Result<Self> {
        self.reshape(&[self.len()])
    }

    /// With its axes in this order.
    pub fn permute(&self, order: &[usize]) -> Result<Self> {
        let dimensions = self.shape().len();
        if order.len() != dimensions || !(0..dimensions).all(|axis| order.contains(&axis)) {
            return Err(invalid(format!("{order:?} is no order of {dimensions} axes")));
        }
        self.view(|axes| {
            *axes = order.iter().map(|&axis| axes[axis]).collect();
            0
        })
    }

    /// With its axes reversed.
    pub fn t(&self) -> Result<Self> {
        self.permute(&(0..self.shape().len()).rev().collect::<Vec<_>>())
    }

    /// With one axis in another place.
    pub fn move_axis(&self, from: usize, to: usize) -> Result<Self> {
        if self.axis(from)? == self.axis(to)? {
            return Ok(self.clone());
        }
        self.view(|axes| {
            let moved = axes.remove(from);
            axes.insert(to, moved);
            0
        })
    }

    /// With a new axis of extent 1.
    pub fn insert_axis(&self, axis: usize) -> Result<Self> {
        axis.checked_sub(1).map(|before| self.axis(before)).transpose()?;
        self.view(|axes| {
            axes.insert(axis, (1, 0));
            0
        })
    }

    /// Some adjacent positions along an axis.
    pub fn slice(&self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self> {
        let extent = self.shape()[self.axis(axis)?];
        let edge = |bound: Bound<&usize>, is_end: bool, otherwise| match bound {
            Bound::Included(&at) => at.saturating_add(is_end.into()),
            Bound::Excluded(&at) => at.saturating_add((!is_end).into()),
            Bound::Unbounded => otherwise,
        };
        let start = edge(range.start_bound(), false, 0);
        let end = edge(range.end_bound(), true, extent);
        if start > end || end > extent {
            let message =
                format!("{start}..{end} is out of bounds for axis {axis} with size {extent}");
            return Err(refusal(ErrorReason::OutOfBounds, message));
        }
        self.view(|axes| {
            axes[axis].0 = end - start;
            if start < end { start.cast_signed() * axes[axis].1 } else { 0 }
        })
    }

    /// One position along an axis, which the view then lacks.
    pub fn index_axis(&self, axis: usize, index: usize) -> Result<Self> {
        self.slice(axis, index..=index)?.view(|axes| {
            axes.remove(axis);
            0
        })
    }

    /// Every `step`th position along an axis: from the first or, if it is negative, from the last.
    pub fn step_by(&self, axis: usize, step: isize) -> Result<Self> {
        self.axis(axis)?;
        if step == 0 {
            return Err(invalid("a step cannot be 0".into()));
        }
        self.view(|axes| {
            let (extent, stride) = axes[axis];
            let count = extent.div_ceil(step.unsigned_abs());
            axes[axis] = (count, if count > 1 { stride * step } else { stride });
            if step < 0 { extent.saturating_sub(1).cast_signed() * stride } else { 0 }
        })
    }

    /// With its elements repeated to fill a shape. Such a view cannot be written.
    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Self> {
        check_broadcast(self.shape(), shape)?;
        let strides = self.elements()?.strides_over(shape);
        self.view(|axes| {
            *axes = shape.iter().copied().zip(strides).collect();
            0
        })
    }
}
