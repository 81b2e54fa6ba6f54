//! Typed, shaped arrays, and views of them.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Account, Allocation, Location};
use crate::data_type::DataType;
use crate::error::{Result, error};
use crate::kernel_access::KernelAccess;

const MAX_DIMENSIONS: usize = 4;

/// A typed, shaped array. Clones share the memory, which lives as long as any of them.
#[derive(Clone)]
pub struct Buffer {
    pub(crate) allocation: Arc<Allocation>,
    /// Bytes into the allocation: a multiple of the element size.
    pub(crate) start: u64,
    data_type: DataType,
    shape: SmallVec<[u64; MAX_DIMENSIONS]>,
    len: u64,
    /// Its views inherit this.
    pub kernel_access: KernelAccess,
}

impl Buffer {
    pub(crate) fn new(
        account: &Account,
        location: Location,
        data_type: DataType,
        shape: &[u64],
    ) -> Result<Self> {
        let len = element_count(shape)?;
        let allocation =
            account.plan(location, u128::from(len) * u128::from(data_type.size()), None)?;
        Ok(Self {
            allocation: Arc::new(allocation),
            start: 0,
            data_type,
            shape: shape.into(),
            len,
            kernel_access: KernelAccess::default(),
        })
    }

    /// Some of its bytes as another type and shape. An empty `shape` takes all from the offset on.
    pub fn view(&self, offset_bytes: u64, data_type: DataType, shape: &[u64]) -> Result<Self> {
        let size = data_type.size();
        let length = self.size_bytes();
        let rest = [length.saturating_sub(offset_bytes) / size];
        let shape = if shape.is_empty() { &rest } else { shape };
        let len = element_count(shape)?;
        let needed = u128::from(offset_bytes) + u128::from(len) * u128::from(size);
        if needed > length.into() {
            return Err(error!(
                OutOfBounds,
                "the view needs {needed} bytes, but the buffer has {length}", needed, length
            ));
        }
        let start = self.start + offset_bytes;
        if !start.is_multiple_of(size) {
            return Err(error!(
                InvalidValue,
                "a {data_type} view must start at a multiple of {size} bytes of its allocation, not {start}",
                offset_bytes,
                data_type,
            ));
        }
        Ok(Self { start, data_type, shape: shape.into(), len, ..self.clone() })
    }

    /// Makes its whole allocation read-only for good, and charges it to `account`, which must be
    /// on the same device. Fails while any unfinished operation writes it.
    pub fn freeze(&self, account: &Account) -> Result<()> {
        self.allocation.freeze(account.pool(self.location()))
    }

    /// Whether it has been frozen.
    pub fn is_read_only(&self) -> bool {
        self.allocation.is_read_only()
    }

    /// Whether its memory goes straight back to the driver, which may block, and not to a cache.
    pub fn is_uncached(&self) -> bool {
        self.is_read_only()
            || self.allocation.is_parked()
            || self.allocation.imported.get().is_some()
    }

    /// Where it lives.
    pub fn location(&self) -> Location {
        self.allocation.heap.location
    }

    /// Equal for buffers that share an allocation, and unique while one of them lives. It is an
    /// address in the server, so it must not reach a client.
    pub fn allocation_key(&self) -> usize {
        Arc::as_ptr(&self.allocation).addr()
    }

    /// Where it starts in its allocation.
    pub fn offset_bytes(&self) -> u64 {
        self.start
    }

    /// Whether it lives in a worker's process.
    pub fn is_in_worker(&self) -> bool {
        self.allocation.heap.memory().is_remote()
    }

    /// The backend's handle plus its offset, for an allocated buffer in a worker. On CUDA that is
    /// the address that kernels see. The server's own addresses are never told.
    pub fn address_in_worker(&self) -> Option<u64> {
        let memory = self.allocation.memory(None).ok().filter(|_| self.is_in_worker())?;
        Some(memory.wrapping_add(self.start))
    }

    /// The size of its whole allocation, after rounding.
    pub fn allocated_bytes(&self) -> u64 {
        self.allocation.size()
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
