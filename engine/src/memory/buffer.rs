use std::sync::Arc;

use smallvec::SmallVec;

use super::{Allocation, Pool};
use crate::error::error;
use crate::{DataType, Result};

const MAX_DIMENSIONS: usize = 4;

/// A typed, shaped array. Clones share the memory, which lives as long as any of them.
#[derive(Clone)]
pub struct Buffer {
    pub(crate) allocation: Arc<Allocation>,
    data_type: DataType,
    shape: SmallVec<[u64; MAX_DIMENSIONS]>,
    len: u64,
}

impl Buffer {
    pub(crate) fn new(pool: &Arc<Pool>, data_type: DataType, shape: &[u64]) -> Result<Self> {
        let len = element_count(shape)?;
        let allocation = Allocation::new(pool, u128::from(len) * u128::from(data_type.size()))?;
        Ok(Self { allocation: Arc::new(allocation), data_type, shape: shape.into(), len })
    }

    /// The type of its elements.
    pub fn data_type(&self) -> DataType {
        self.data_type
    }

    /// One to four dimensions.
    pub fn shape(&self) -> &[u64] {
        &self.shape
    }

    /// How many elements it has.
    pub fn element_count(&self) -> u64 {
        self.len
    }

    /// The size of its elements together, before rounding.
    pub fn size_bytes(&self) -> u64 {
        self.len * self.data_type.size()
    }
}

fn element_count(shape: &[u64]) -> Result<u64> {
    let dimensions = shape.len();
    if !(1..=MAX_DIMENSIONS).contains(&dimensions) {
        return Err(error!(
            InvalidValue,
            "a shape has 1 to {MAX_DIMENSIONS} dimensions, not {dimensions}", dimensions
        ));
    }
    if shape.contains(&0) {
        return Ok(0);
    }
    shape
        .iter()
        .try_fold(1u64, |count, &extent| count.checked_mul(extent))
        .filter(|&count| i64::try_from(count).is_ok())
        .ok_or_else(|| {
            let shape = format!("{shape:?}");
            error!(SizeOverflow, "the shape {shape} has more than 2^63 elements", shape)
        })
}
