//! Memory, from the driver up: a device's heap, a context's pool, allocations and typed buffers.

mod allocation;
mod buffer;
mod heap;
mod pool;

pub(crate) use allocation::Allocation;
pub use buffer::Buffer;
pub(crate) use heap::Heap;
pub use pool::{Counters, Pool};
