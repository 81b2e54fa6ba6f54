//! Sorting, and what stands on it. Equal elements keep their order, and NaN is the largest.

use remgpu_proto::v1;

use super::node::{Kind, Node};
use super::request::Request;
use super::types::{Family, family};
use super::{
    Array, DataType, Function, Reduction, context_of, invalid, misshapen, mistyped, promote,
};
use crate::Result;

/// Top-k first finds the best groups of this many elements.
const GROUP: usize = 64;

/// Which end a sort starts from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// The smallest first.
    Ascending,
    /// The largest first.
    Descending,
}

/// Where a search puts a value among the elements that equal it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SearchSide {
    /// Before them.
    Left,
    /// After them.
    Right,
}

/// An array's distinct values, of which each NaN is one.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Unique {
    /// In order.
    pub values: Array,
    /// The row-major position at which each first occurs.
    pub indices: Array,
    /// In the array's shape: which of the values each element is.
    pub inverse: Array,
    /// How often each occurs.
    pub counts: Array,
}

impl Array {
    /// The first `count` values along the last axis, and their positions.
    fn first_in_order(&self, count: usize, order: Order) -> Result<(Self, Self)> {
        let last = self.shape().len() - 1;
        if family(self.data_type()) == Family::Complex {
            let (_, minor) =
                self.unary(Function::Imag)?.first_in_order(self.shape()[last], order)?;
            let major = self.take_along_axis(&minor, last)?.unary(Function::Real)?;
            let indices = minor.take_along_axis(&major.first_in_order(count, order)?.1, last)?;
            return Ok((self.take_along_axis(&indices, last)?, indices));
        }
        let shape = [&self.shape()[..last], &[count]].concat();
        let values = self.fresh(self.data_type(), &shape)?;
        let indices = self.fresh(DataType::Int64, &shape)?;
        let request = Request(&self.context);
        let operand =
            |array: &Self| array.elements().map(|elements| Some(request.operand(&elements)));
        let sort = v1::SortRequest {
            x: operand(self)?,
            values: operand(&values)?,
            indices: operand(&indices)?,
            descending: order == Order::Descending,
            ..Default::default()
        };
        request.send(sort);
        Ok((values, indices))
    }

    /// Does along `axis` what `choose` does along the last.
    fn along(
        &self,
        axis: usize,
        choose: impl FnOnce(Self) -> Result<(Self, Self)>,
    ) -> Result<(Self, Self)> {
        let last = self.shape().len().saturating_sub(1);
        let (values, indices) = choose(self.move_axis(axis, last)?)?;
        Ok((values.move_axis(last, axis)?, indices.move_axis(last, axis)?))
    }

    /// The values in order along an axis, and where each was. Complex numbers go by their real parts
    /// first.
    pub fn sort(&self, axis: usize, order: Order) -> Result<(Self, Self)> {
        self.along(axis, |lines| lines.first_in_order(self.shape()[axis], order))
    }

    /// The first `count` of what [`Array::sort`] gives in that order.
    /// For a small count it reads the array about once.
    pub fn top_k(&self, count: usize, axis: usize, order: Order) -> Result<(Self, Self)> {
        let extent = self.shape()[self.axis(axis)?];
        if count > extent {
            return Err(invalid(format!(
                "axis {axis} has {extent} elements, and so no top {count}"
            )));
        }
        self.along(axis, |lines| lines.best(count, order))
    }

    /// The best elements all lie in the groups whose own best are best, or after the last whole group.
    fn best(&self, count: usize, order: Order) -> Result<(Self, Self)> {
        let last = self.shape().len() - 1;
        let (outer, length) = (&self.shape()[..last], self.shape()[last]);
        let groups = length / GROUP;
        if groups < 2 * (count + 1)
            || self.is_empty()
            || family(self.data_type()) == Family::Complex
        {
            return self.first_in_order(count, order);
        }
        let grouped =
            self.slice(last, ..groups * GROUP)?.reshape(&[outer, &[groups, GROUP]].concat())?;
        let leaders = match order {
            Order::Descending => grouped.max(&[last + 1])?,
            Order::Ascending => grouped.unary(Function::SortKey)?.min(&[last + 1])?,
        };
        // In their own order, so that equal elements stay in theirs.
        let (chosen, _) = leaders.best(count, order)?.1.first_in_order(count, Order::Ascending)?;
        let members = (chosen.insert_axis(last + 1)? * GROUP)? + self.queue().arange(GROUP)?;
        let mut candidates = members?.reshape(&[outer, &[count * GROUP]].concat())?;
        if length > groups * GROUP {
            let rest = self.queue().positions(&[outer, &[length % GROUP]].concat(), last)?
                + groups * GROUP;
            candidates = Self::concatenate(&[candidates, rest?], last)?;
        }
        let (values, chosen) =
            self.take_along_axis(&candidates, last)?.first_in_order(count, order)?;
        Ok((values, candidates.take_along_axis(&chosen, last)?))
    }

    /// For a sorted vector: where each value would go.
    pub fn search_sorted(&self, values: &Self, side: SearchSide) -> Result<Self> {
        if self.shape().len() != 1 {
            return Err(misshapen(format!(
                "a search needs a vector, not the shape {:?}",
                self.shape()
            )));
        }
        let context = context_of([self, values])?;
        let common = promote(self.data_type(), values.data_type());
        if family(common) == Family::Complex {
            return Err(mistyped("complex numbers cannot be searched".into()));
        }
        let sorted = self.on(&context.clone().into()).in_type(common)?.elements()?;
        let search = |nodes: Vec<_>| {
            let arguments = nodes.into_iter().map(|node| Node::converted(node, common)).collect();
            Node::new(
                DataType::Int64,
                values.shape(),
                Kind::Search { sorted: sorted.clone(), is_right: side == SearchSide::Right },
                arguments,
            )
        };
        Ok(Self::lazy(context, Node::over(context, values.shape(), &[values], search)?))
    }

    /// Its distinct values. It waits for their count.
    pub async fn unique(&self) -> Result<Unique> {
        let length = self.len();
        let (sorted, order) = self.flatten()?.sort(0, Order::Ascending)?;
        let is_first = self.queue().full(&[length], true, DataType::Bool)?;
        if length > 0 {
            is_first
                .slice(0, 1..)?
                .assign(sorted.slice(0, 1..)?.not_equal(sorted.slice(0, ..length - 1)?)?)?;
        }
        let starts = is_first.flat_nonzero().await?;
        let inverse = self.fresh(DataType::Int64, &[length])?;
        inverse.scatter(std::slice::from_ref(&order), (is_first.scan(Reduction::Sum, 0)? - 1)?)?;
        let edges = Self::concatenate(
            &[starts.clone(), self.queue().full(&[1], length, DataType::Int64)?],
            0,
        )?;
        Ok(Unique {
            values: sorted.take(&starts, 0)?,
            indices: order.take(&starts, 0)?,
            inverse: inverse.reshape(self.shape())?,
            counts: (edges.slice(0, 1..)? - starts)?,
        })
    }
}
