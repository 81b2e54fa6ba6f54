//! What a kind of device must provide.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::description::{Description, Implementation};
use crate::error::{Error, Result, error};
use crate::guest::GuestHost;
use crate::image::{ImageFormat, ImageShape};
use crate::program::{Binary, Build, Source};
use crate::shared_memory::SharedMemory;
use crate::task::library::LibraryCall;
use crate::task::{Answer, Pixels, Task};
use crate::telemetry;

/// The most that one write or read of a [`crate::Region`] moves without splitting it.
pub const STAGING_BYTES: usize = 1 << 20;

/// Bytes that an allocation could get now, where the driver tells.
pub type FreeMemory = Option<u64>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Reserved {
    /// An address or a driver's handle. Never 0.
    pub memory: u64,
    pub is_zeroed: bool,
}

/// Tells the time since some moment in the past.
pub type Clock = Arc<dyn Fn() -> Duration + Send + Sync>;

/// One device.
pub(crate) trait Backend: Send + Sync {
    fn description(&self) -> &Description;
    /// Whether the card admits only one process, so that no worker can open it. May block.
    fn is_exclusive(&self) -> bool {
        self.description().uuid.is_some_and(telemetry::is_exclusive)
    }
    fn memory(&self) -> Arc<dyn Memory>;
    /// `None` where ordinary host memory is as good.
    fn pinner(&self) -> Option<Arc<dyn Pinner>> {
        None
    }
    fn stream(self: Arc<Self>) -> Result<Box<dyn Stream>>;
    /// What its time is shared out by.
    fn clock(&self) -> Clock {
        let started = Instant::now();
        Arc::new(move || started.elapsed())
    }
    /// `None` where the driver cannot take a worker off the device.
    fn checkpointer(&self) -> Option<&'static dyn Checkpointer> {
        None
    }
    /// Only a worker may ask for this: clients' code must never reach the server's process.
    fn compiler(&self) -> Option<&dyn Compiler> {
        None
    }
    /// Likewise only for a worker to use.
    fn guest_host(&self) -> Option<&dyn GuestHost> {
        None
    }
}

/// Builds clients' programs, and keeps them under the numbers that launches name.
pub(crate) trait Compiler: Sync {
    /// Source that does not compile is not an error, but a [`Build`] without a binary.
    fn build(&self, number: u64, source: &Source) -> Result<Build>;
    fn load(&self, number: u64, binary: &Binary) -> Result<()>;
    /// No work may still use the program.
    fn unload(&self, number: u64);
}

/// Moves all that another process has on a device into that process's own memory, and back.
pub(crate) trait Checkpointer: Sync {
    /// Makes its calls to the driver wait. A failure leaves it as it was.
    fn pause(&self, pid: u32) -> Result<()>;
    fn save(&self, pid: u32) -> Result<()>;
    fn restore(&self, pid: u32) -> Result<()>;
    /// Fails for a process that an earlier failure has broken.
    fn resume(&self, pid: u32) -> Result<()>;
}

pub(crate) fn lacks(feature: &str) -> Error {
    error!(Unsupported, "this device has no {feature}", feature)
}

/// A source of page-locked host memory.
pub(crate) trait Pinner: Send + Sync {
    /// An address, or `None` for out of memory.
    fn allocate(&self, bytes: u64) -> Result<Option<u64>>;
    fn release(&self, address: u64);

    /// Page-locks memory that is mapped already, where the driver can. Copies work without that.
    fn register(&self, _address: u64, _bytes: u64) {}

    fn unregister(&self, _address: u64) {}
}

/// One kind of memory. Every call may block.
///
/// Callers pass only memory handles that `allocate` returned and `release` has not yet taken,
/// with ranges inside them. The trait is private so that only this crate calls it.
pub(crate) trait Memory: Send + Sync {
    /// Whether its handles are addresses in this process.
    fn is_host(&self) -> bool {
        false
    }
    /// Whether it is a worker's, whose streams cannot reach this process's memory.
    fn is_remote(&self) -> bool {
        false
    }
    fn total_bytes(&self) -> u64;
    fn largest_allocation(&self) -> u64 {
        self.total_bytes()
    }
    fn free_bytes(&self) -> Result<FreeMemory>;
    /// `None` means out of memory. So does an error of that reason, which says more.
    fn allocate(&self, bytes: u64) -> Result<Option<Reserved>>;
    /// No work may still use the memory.
    fn release(&self, memory: u64, bytes: u64);
    /// As `allocate`, for a mapping that is counted as `bytes` and outlives the call to `detach`.
    fn attach(&self, _mapping: &SharedMemory, _bytes: u64) -> Result<Option<Reserved>> {
        Err(lacks("shared memory"))
    }

    /// As `release`, for what `attach` returned.
    fn detach(&self, _memory: u64, _bytes: u64) {}

    /// Hands released memory back to the system.
    fn trim(&self) {}
    /// Stores data outside any stream, and returns once it is there.
    fn write(&self, memory: u64, offset: u64, data: &[u8]) -> Result<()>;
    /// Fetches data outside any stream.
    fn read(&self, memory: u64, offset: u64, bytes: usize) -> Result<Vec<u8>>;

    /// As `read`, for a caller that has the room.
    fn read_into(&self, memory: u64, offset: u64, room: &mut [u8]) -> Result<()> {
        self.read(memory, offset, room.len()).map(|data| room.copy_from_slice(&data))
    }

    /// Says that `write` and `read_into` will be given parts of this memory, for as long as the
    /// process lasts. A backend may then copy without staging.
    fn expect_copies_through(&self, _memory: &SharedMemory) {}

    /// Stores a few bytes and reads them back, if there is room for them.
    fn probe(&self) -> Result<()> {
        const PATTERN: &[u8] = b"remgpu: is it up";
        let bytes = PATTERN.len() as u64;
        let Some(Reserved { memory, .. }) = self.allocate(bytes)? else { return Ok(()) };
        let stored = self.write(memory, 0, PATTERN);
        let found = stored.and_then(|()| self.read(memory, 0, PATTERN.len()));
        self.release(memory, bytes);
        if found? == PATTERN { Ok(()) } else { Err(Error::forgetful_memory()) }
    }

    fn image_formats(&self) -> Result<Vec<ImageFormat>> {
        Ok(Vec::new())
    }
    /// As `allocate`, for an image that is counted as `bytes`.
    fn allocate_image(&self, _shape: ImageShape, _bytes: u64) -> Result<Option<Reserved>> {
        Err(lacks("images"))
    }
    /// As `read`. The rows have no gap between them.
    fn read_image(&self, _memory: u64, _pixels: Pixels) -> Result<Vec<u8>> {
        Err(lacks("images"))
    }
}

/// A point in a stream, which any thread can ask about.
pub(crate) trait Fence: Send + Sync {
    /// Failed work counts as passed.
    fn has_passed(&self) -> bool;
    /// Whether the device has started the work just before it, where the driver tells.
    fn has_begun(&self) -> bool {
        true
    }
}

/// An end of the work that a stream times.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Edge {
    Start,
    Stop,
}

/// How long the server lets a launch run, and what to call it if it overruns.
#[derive(Clone)]
pub(crate) struct Deadline {
    pub kernel: crate::program::Kernel,
    pub timeout: Duration,
}

/// An ordered line of work on a device.
pub(crate) trait Stream: Send {
    /// Takes what any task needs of the device, if it has not yet. Unlike `submit`, it may be tried
    /// again after a failure.
    fn open(&mut self) -> Result<()> {
        Ok(())
    }
    /// Starts a task. `memory` has a handle for each allocation that the task's references name, and
    /// the caller keeps those alive until `wait` has returned or `is_idle` has said yes.
    fn submit(&mut self, task: &Task, memory: &[u64], blas: Implementation) -> Result<()>;
    /// Starts a call with the device's own libraries. False means that they cannot, or have found a
    /// fault in a matrix, and that the host's must do it. Only for an idle stream.
    fn run_library(&mut self, _call: &LibraryCall, _memory: &[u64]) -> Result<bool> {
        Ok(false)
    }

    fn is_idle(&mut self) -> Result<bool>;
    /// Sleeps until all tasks have finished.
    fn wait(&mut self) -> Result<()>;
    /// What the last task returned by value. Only for an idle stream.
    fn answer(&mut self) -> Result<Answer>;

    /// Makes these bytes, as they are once it is idle, its answer. Only for a worker's stream.
    fn fetch(&mut self, _memory: u64, _offset: u64, _bytes: usize) -> Result<()> {
        Err(lacks("worker"))
    }

    /// Only for an idle stream. A device without priorities ignores it.
    fn set_urgent(&mut self, _is_urgent: bool) -> Result<()> {
        Ok(())
    }
    /// Whether its next long tasks keep off a small part of the device, where that can be divided.
    fn set_leaving_room(&mut self, _leaves_room: bool) {}
    /// The error that has made it useless for good, if any. Never blocks.
    fn check_alive(&self) -> Result<()> {
        Ok(())
    }
    /// Comes before each [`Task::Launch`].
    fn limit_next(&mut self, _deadline: &Deadline) {}
    /// Has the driver write out what kernels have printed. Only for a stream that is idle or has failed.
    fn flush_output(&mut self) {
        let _ = self.wait();
    }
    /// The point after everything submitted so far.
    fn fence(&mut self) -> Result<Arc<dyn Fence>> {
        Err(lacks("kernels"))
    }
    fn mark(&mut self, _edge: Edge) -> Result<()> {
        Ok(())
    }
    /// The time between the last two marks, where the device has a clock. Only for an idle stream.
    fn marked_time(&mut self) -> Result<Option<Duration>> {
        Ok(None)
    }
}
