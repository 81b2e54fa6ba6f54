//! Memory, from the driver up: a heap for each location of a device, a context's account with a
//! caching pool on each heap, allocations, and typed buffers.

mod account;
mod allocation;
mod budget;
mod buffer;
mod heap;
mod holdings;
mod image;
mod owner;
mod parking;
mod pool;
mod region;
mod room;

pub use account::Account;
pub(crate) use allocation::{Access, Allocation, Use};
pub(crate) use budget::{Budget, Loan};
pub use buffer::Buffer;
pub use heap::Location;
pub(crate) use heap::{Extent, Heap};
pub use holdings::Counters;
pub use image::Image;
pub use owner::Owner;
pub use parking::{Promise, Vacated};
use pool::Pool;
pub use region::Region;
pub use room::Parker;
pub(crate) use room::PhysicalMemory;
