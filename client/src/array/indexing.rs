//! Assignment, gathers, scatters and masks. The device checks each index: a negative one counts from
//! the end, and a bad one is `OUT_OF_BOUNDS` at a later call that waits.

use std::sync::Arc;

use super::elements::{broadcast, check_broadcast};
use super::node::{Kind, Node};
use super::request::{self, Output};
use super::types::{Family, family, name};
use super::{
    Array, DataType, Elements, Function, Reduction, SearchSide, Term, context_of, invalid,
    misshapen, mistyped,
};
use crate::{Result, raw};

fn check_indices(indices: &[Array]) -> Result<()> {
    match indices.iter().find(|index| family(index.data_type()) != Family::Integer) {
        Some(index) => {
            Err(mistyped(format!("an index must be an integer, not {}", name(index.data_type()))))
        }
        None => Ok(()),
    }
}

/// Whether writing `target` could change what a node has yet to read. With `shape`, each position
/// of that writes its own element.
fn is_disturbed(node: &Node, target: &Elements, shape: Option<&[usize]>) -> bool {
    node.reads.iter().any(|(read, is_in_place)| {
        let is_same = |shape| {
            read.offset == target.offset && read.strides_over(shape) == target.strides_over(shape)
        };
        Arc::ptr_eq(&read.buffer, &target.buffer) && !(*is_in_place && shape.is_some_and(is_same))
    })
}

/// The node of an array that is about to go to `target`, through a temporary if need be.
fn undisturbed(
    context: &raw::Context,
    array: Array,
    target: &Elements,
    shape: Option<&[usize]>,
) -> Result<Arc<Node>> {
    let node = array.node(context)?;
    if !is_disturbed(&node, target, shape) {
        return Ok(node);
    }
    Ok(Node::stored(Array::lazy(context, node).elements()?))
}

impl Array {
    /// A value for elements of this type and that shape, in the queue where the work goes.
    fn assigned(&self, value: Term, shape: &[usize]) -> Result<Self> {
        let value = match value {
            Term::Array(array) => array,
            Term::Number(number) => self.queue().full(&[], number, self.data_type())?,
        };
        let queue = context_of([self, &value])?.clone().into();
        check_broadcast(value.shape(), shape)?;
        if family(value.data_type()) == Family::Complex
            && family(self.data_type()) != Family::Complex
        {
            let types = format!("{} to {}", name(value.data_type()), name(self.data_type()));
            return Err(mistyped(format!("cannot assign {types}")));
        }
        let extra = value.shape().len().saturating_sub(shape.len());
        value.on(&queue).reshape(&value.shape()[extra..])
    }

    fn writable(&self) -> Result<Arc<Elements>> {
        let elements = self.elements()?;
        if !self.is_empty()
            && elements.axes().iter().any(|&(extent, stride)| extent > 1 && stride == 0)
        {
            return Err(invalid("a broadcast view cannot be written; write a copy of it".into()));
        }
        Ok(elements)
    }

    /// Stores a value in its elements, which all views of them then show. The value is broadcast
    /// and converted, and may overlap it. An expression that is given by value needs no temporary.
    pub fn assign(&self, value: impl Into<Term>) -> Result<()> {
        let value = self.assigned(value.into(), self.shape())?;
        let context = value.context.clone();
        let target = self.writable()?;
        let node = undisturbed(&context, value, &target, Some(self.shape()))?;
        if matches!(node.kind, Kind::Stored(_)) && node.reads_buffer(&target.buffer) {
            // They are the very same elements.
            return Ok(());
        }
        context.deferrals().settle(Some(&target.buffer));
        request::evaluate(&context, self.shape(), &[], &[Output::plain(&target, &node)]);
        Ok(())
    }

    /// Lazily, with the indices broadcast against the axes that they leave.
    pub(super) fn gathered(&self, indices: &[Self]) -> Result<Self> {
        check_indices(indices)?;
        let context = context_of([self].into_iter().chain(indices))?;
        let shape =
            broadcast(indices.iter().map(Self::shape).chain([&self.shape()[indices.len()..]]))?;
        let elements = self.elements()?;
        let gather =
            |nodes| Node::new(self.data_type(), &shape, Kind::Gather(elements.clone()), nodes);
        Ok(Self::lazy(
            context,
            Node::over(context, &shape, &indices.iter().collect::<Vec<_>>(), gather)?,
        ))
    }

    /// Started at once, so that a bad index is heard of in its turn.
    fn started(self) -> Result<Self> {
        self.elements().map(|_| self)
    }

    /// The indices with an extent of 1 for each axis that they leave, and the shape of what they choose.
    fn chosen_by(&self, indices: &[Self]) -> Result<(Vec<Self>, Vec<usize>)> {
        let Some(rest) = self.shape().get(indices.len()..).filter(|_| !indices.is_empty()) else {
            return Err(misshapen(format!(
                "{} indices do not suit the shape {:?}",
                indices.len(),
                self.shape()
            )));
        };
        let shape = [&broadcast(indices.iter().map(Self::shape))?, rest].concat();
        let padded = |index: &Self| index.reshape(&[index.shape(), &vec![1; rest.len()]].concat());
        Ok((indices.iter().map(padded).collect::<Result<_>>()?, shape))
    }

    /// NumPy's `a[i, j, ...]`: the indices are broadcast together, and choose along the first axes.
    pub fn gather(&self, indices: &[Self]) -> Result<Self> {
        self.gathered(&self.chosen_by(indices)?.0)?.started()
    }

    /// NumPy's `a[i, j, ...] = value`. If an index is bad nothing is written, and if one is repeated
    /// any of its values may be the last.
    pub fn scatter(&self, indices: &[Self], value: impl Into<Term>) -> Result<()> {
        check_indices(indices)?;
        let (indices, shape) = self.chosen_by(indices)?;
        let value = self.assigned(value.into(), &shape)?;
        let context = context_of([&value].into_iter().chain(&indices))?.clone();
        let target = self.writable()?;
        // With those computed, the whole is small enough.
        let computed = |index: Self| undisturbed(&context, index.started()?, &target, None);
        let indices = indices.into_iter().map(computed).collect::<Result<Vec<_>>>()?;
        let node = undisturbed(&context, value, &target, None)?;
        context.deferrals().settle(Some(&target.buffer));
        request::evaluate(
            &context,
            &shape,
            &[],
            &[Output { indices: &indices, ..Output::plain(&target, &node) }],
        );
        Ok(())
    }

    /// The given positions along an axis, which the indices' axes replace.
    pub fn take(&self, indices: &Self, axis: usize) -> Result<Self> {
        let (before, after) = self.shape().split_at(self.axis(axis)?);
        let room = vec![1; indices.shape().len()];
        let source = self
            .move_axis(axis, 0)?
            .reshape(&[&after[..1], before, &room, &after[1..]].concat())?;
        source
            .gathered(&[indices.reshape(&[indices.shape(), &vec![1; after.len() - 1]].concat())?])?
            .started()
    }

    /// For indices with as many dimensions: from each line along the axis, its own positions.
    pub fn take_along_axis(&self, indices: &Self, axis: usize) -> Result<Self> {
        if indices.shape().len() != self.shape().len() {
            let shapes = format!("{:?} and {:?}", self.shape(), indices.shape());
            return Err(misshapen(format!(
                "an array and its indices need as many dimensions, not the shapes {shapes}"
            )));
        }
        self.move_axis(axis, 0)?
            .insert_axis(axis + 1)?
            .gathered(std::slice::from_ref(indices))?
            .started()
    }

    /// The row-major positions of the elements that are true or not zero. It waits for their count.
    pub async fn flat_nonzero(&self) -> Result<Self> {
        let mask = self.in_type(DataType::Bool)?.flatten()?;
        let counts = mask.scan(Reduction::Sum, 0)?;
        let count = match self.len().checked_sub(1) {
            Some(last) => counts.index_axis(0, last)?.item::<i64>().await?,
            None => 0,
        };
        // The nth is where the count first passes n.
        counts
            .search_sorted(&self.queue().arange(count.try_into().unwrap_or(0))?, SearchSide::Right)
    }

    /// As [`Array::flat_nonzero`], but an array of indices for each axis.
    pub async fn nonzero(&self) -> Result<Vec<Self>> {
        let flat = self.flat_nonzero().await?;
        let along = |axis: usize| {
            let step: usize = self.shape()[axis + 1..].iter().product();
            flat.binary(Function::FloorDivide, step)? % self.shape()[axis]
        };
        if self.shape().len() == 1 {
            Ok(vec![flat])
        } else {
            (0..self.shape().len()).map(along).collect()
        }
    }

    /// NumPy's `a[mask]`, for a mask with the shape of its first axes. It waits for the count.
    pub async fn masked(&self, mask: &Self) -> Result<Self> {
        if !self.shape().starts_with(mask.shape()) {
            return Err(misshapen(format!(
                "a mask of shape {:?} does not suit the shape {:?}",
                mask.shape(),
                self.shape()
            )));
        }
        self.gather(&mask.nonzero().await?)
    }
}
