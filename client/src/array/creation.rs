//! New arrays, and the way back to the host.

use std::sync::Arc;

use remgpu_proto::v1;
use remgpu_proto::wire::BUFFER_DIMENSIONS;

use super::elements::{buffer_shape, check_shape};
use super::elementwise::literal;
use super::node::{Kind, Node};
use super::types::name;
use super::{Array, DataType, Elements, Number, context_of, misshapen, mistyped, promote};
use crate::{Buffer, Context, Element, Result, raw};

impl Context {
    /// Uploads row-major elements as an array of any number of dimensions.
    pub async fn array<T: Element>(&self, data: &[T], shape: &[usize]) -> Result<Array> {
        check_shape(shape)?;
        if data.len() != shape.iter().product() {
            return Err(misshapen(format!(
                "{} elements cannot have the shape {shape:?}",
                data.len()
            )));
        }
        let request = v1::AllocateRequest {
            r#type: T::DATA_TYPE.into(),
            shape: buffer_shape(shape),
            ..Default::default()
        };
        let buffer = self.raw.allocate(request, bytemuck::cast_slice(data)).await?;
        Ok(Array::from_elements(&self.raw, Elements::whole(buffer, T::DATA_TYPE, shape)))
    }

    /// A buffer as an array, such as an attached one or a job's input.
    pub fn adopt<T: Element>(&self, buffer: Buffer<T>) -> Array {
        let shape = buffer.shape().to_vec();
        Array::from_elements(&self.raw, Elements::whole(buffer.into_raw(), T::DATA_TYPE, &shape))
    }

    /// An array with one value throughout.
    pub fn full(
        &self,
        shape: &[usize],
        value: impl Into<Number>,
        data_type: DataType,
    ) -> Result<Array> {
        check_shape(shape)?;
        Ok(Array::lazy(&self.raw, literal(value.into(), data_type, shape)?))
    }

    /// The position of each element of a shape along one of its axes, as int64.
    pub fn positions(&self, shape: &[usize], axis: usize) -> Result<Array> {
        check_shape(shape)?;
        let back = shape.len().checked_sub(axis.saturating_add(1));
        let back =
            back.ok_or_else(|| misshapen(format!("the shape {shape:?} has no axis {axis}")))?;
        Ok(Array::lazy(&self.raw, Node::new(DataType::Int64, shape, Kind::Index(back), Vec::new())))
    }

    /// The int64 numbers from 0 up to `count`.
    pub fn arange(&self, count: usize) -> Result<Array> {
        self.positions(&[count], 0)
    }
}

impl Array {
    /// Where its work goes.
    pub(super) fn queue(&self) -> Context {
        self.context.clone().into()
    }

    /// Joins arrays that differ only in their extent along `axis`.
    pub fn concatenate(arrays: &[Self], axis: usize) -> Result<Self> {
        let queue = context_of(arrays)?.clone().into();
        let first = arrays[0].on(&queue);
        let mut shape = first.shape().to_vec();
        shape[first.axis(axis)?] = 0;
        let mut total = 0usize;
        for array in arrays {
            let mut others = array.shape().to_vec();
            total = total.saturating_add(others.get_mut(axis).map_or(0, std::mem::take));
            if others != shape {
                let shapes = format!("{:?} and {:?}", first.shape(), array.shape());
                return Err(misshapen(format!(
                    "shapes {shapes} cannot be joined along axis {axis}"
                )));
            }
        }
        shape[axis] = total;
        let joined = first
            .fresh(arrays.iter().map(Self::data_type).fold(first.data_type(), promote), &shape)?;
        let mut start = 0;
        for array in arrays {
            let end = start + array.shape()[axis];
            joined.slice(axis, start..end)?.assign(array)?;
            start = end;
        }
        Ok(joined)
    }

    fn require_type<T: Element>(&self) -> Result<()> {
        if T::DATA_TYPE != self.data_type() {
            let wanted = name(T::DATA_TYPE);
            return Err(mistyped(format!(
                "the array is {}, and not {wanted}; convert it",
                name(self.data_type())
            )));
        }
        Ok(())
    }

    /// Waits for earlier work, and downloads the elements in row-major order. Convert bools to `u8`.
    pub async fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        self.require_type::<T>()?;
        let mut elements = self.elements()?;
        if !elements.is_row_major() {
            elements = self.copy()?.elements()?;
        }
        let mut data = vec![T::zeroed(); self.len()];
        let offset = if self.is_empty() { 0 } else { elements.offset as u64 };
        let range =
            v1::Range { buffer: elements.buffer.handle(), offset, count: Some(data.len() as u64) };
        self.context.read(range, bytemuck::cast_slice_mut(&mut data)).await?;
        Ok(data)
    }

    /// As [`Array::to_vec`], for an array of one element.
    pub async fn item<T: Element>(&self) -> Result<T> {
        if self.len() != 1 {
            return Err(misshapen(format!(
                "an array of shape {:?} is not one number",
                self.shape()
            )));
        }
        Ok(self.to_vec().await?[0])
    }

    /// A copy as a typed buffer, for BLAS, kernels, publishing or a job's output. It has one dimension
    /// if a buffer cannot have the array's shape. In a graph, assign to an array instead.
    pub fn to_buffer<T: Element>(&self) -> Result<Buffer<T>> {
        self.require_type::<T>()?;
        let copy = self.copy()?.elements()?.buffer.clone();
        let buffer: raw::Buffer = Arc::into_inner(copy).ok_or_else(|| {
            super::invalid("a graph keeps what it computes, so that cannot become a buffer".into())
        })?;
        let is_flat = !BUFFER_DIMENSIONS.contains(&self.shape().len());
        Ok(if is_flat {
            Buffer::new(buffer, &[self.len()])
        } else {
            Buffer::new(buffer, self.shape())
        })
    }
}
