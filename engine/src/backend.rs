//! What a kind of device must provide.

use std::sync::Arc;

use crate::task::{Answer, Task};
use crate::{Description, Implementation, Result};

/// The most that one write or read of a [`crate::Region`] moves without splitting it.
pub const STAGING_BYTES: usize = 1 << 20;

/// Bytes that an allocation could get now, where the driver tells.
pub type FreeMemory = Option<u64>;

pub(crate) struct Reserved {
    /// An address or a driver's handle. Never 0.
    pub memory: u64,
    pub is_zeroed: bool,
}

/// One device.
pub(crate) trait Backend: Send + Sync {
    fn description(&self) -> &Description;
    fn memory(&self) -> Arc<dyn Memory>;
    /// `None` where ordinary host memory is as good.
    fn pinner(&self) -> Option<Arc<dyn Pinner>> {
        None
    }
    fn stream(self: Arc<Self>) -> Result<Box<dyn Stream>>;
}

/// A source of page-locked host memory.
pub(crate) trait Pinner: Send + Sync {
    /// An address, or `None` for out of memory.
    fn allocate(&self, bytes: u64) -> Result<Option<u64>>;
    fn release(&self, address: u64);
}

/// One kind of memory. Every call may block.
///
/// Callers pass only memory handles that `allocate` returned and `release` has not yet taken,
/// with ranges inside them. The trait is private so that [`crate::Lane`] and [`crate::Region`]
/// are the only callers.
pub(crate) trait Memory: Send + Sync {
    /// Whether its handles are addresses in this process.
    fn is_host(&self) -> bool {
        false
    }
    fn total_bytes(&self) -> u64;
    fn largest_allocation(&self) -> u64 {
        self.total_bytes()
    }
    fn free_bytes(&self) -> Result<FreeMemory>;
    /// `None` means out of memory.
    fn allocate(&self, bytes: u64) -> Result<Option<Reserved>>;
    /// No work may still use the memory.
    fn release(&self, memory: u64, bytes: u64);
    /// Hands released memory back to the system.
    fn trim(&self) {}
    /// Stores data outside any stream, and returns once it is there.
    fn write(&self, memory: u64, offset: u64, data: &[u8]) -> Result<()>;
    /// Fetches data outside any stream.
    fn read(&self, memory: u64, offset: u64, bytes: usize) -> Result<Vec<u8>>;
}

/// An ordered line of work on a device.
pub(crate) trait Stream: Send {
    /// Starts a task. `memory` has a handle for each allocation that the task's places name, and
    /// the caller keeps those alive until `wait` has returned or `is_idle` has said yes.
    fn submit(&mut self, task: &Task, memory: &[u64], blas: Implementation) -> Result<()>;
    fn is_idle(&mut self) -> Result<bool>;
    /// Sleeps until all tasks have finished.
    fn wait(&mut self) -> Result<()>;
    /// What the last task returned by value. Only for an idle stream.
    fn answer(&mut self) -> Result<Answer>;
}
