//! What a kind of device must provide.

use crate::Result;
use crate::task::{Answer, Task};

/// The most that one [`Backend::write`] or [`Backend::read`] moves without splitting it.
pub const STAGING_BYTES: usize = 1 << 20;

/// The driver through which a device is reached.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum BackendKind {
    Cuda,
    Cpu,
}

/// Whose code runs BLAS routines.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Implementation {
    /// The fastest that honours the contract for edge cases.
    Auto,
    /// cuBLAS, with the bits of a local call.
    Vendor,
}

/// What does not change about a device.
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub struct Description {
    pub backend: BackendKind,
    pub name: String,
    pub platform: String,
    pub toolkit: String,
    pub compute_capability: Option<(i32, i32)>,
    pub uuid: Option<[u8; 16]>,
    pub total_memory: u64,
    pub supports_double: bool,
    /// The preferred one comes first.
    pub implementations: Vec<Implementation>,
}

/// Bytes that an allocation could get now, where the driver tells.
pub type FreeMemory = Option<u64>;

pub(crate) struct Reserved {
    /// An address or a driver's handle. Never 0.
    pub memory: u64,
    pub is_zeroed: bool,
}

/// One device. Every call may block.
///
/// Callers pass only memory handles that `allocate` returned and `release` has not yet taken,
/// with ranges inside them. The trait is private so that [`crate::Lane`] and [`crate::Region`]
/// are the only callers.
pub(crate) trait Backend: Send + Sync {
    fn description(&self) -> &Description;
    fn free_memory(&self) -> Result<FreeMemory>;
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
    fn stream(&self) -> Result<Box<dyn Stream>>;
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
