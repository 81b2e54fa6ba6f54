//! Turns a backend's panic into an error of the call that met it.
//!
//! Lanes and heaps are shared between tenants, and they undo their bookkeeping on the path that an
//! error takes. A panic would skip that, and leave memory counted, a queue waiting or a block unzeroed.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::Duration;

use crate::backend::{Deadline, Edge, Fence, FreeMemory, Memory, Reserved, Stream};
use crate::description::Implementation;
use crate::error::{Result, error};
use crate::image::{ImageFormat, ImageShape};
use crate::shared_memory::SharedMemory;
use crate::task::library::LibraryCall;
use crate::task::{Answer, Pixels, Task};

pub(crate) fn contained<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(|_| Err(error!(Internal, "a fault in the server: a device call panicked")))
}

/// For a call that has nobody to report to. The panic's own message is on stderr.
fn ignoring_panic(call: impl FnOnce()) {
    let _ = panic::catch_unwind(AssertUnwindSafe(call));
}

/// A backend's memory or stream, whose calls do not panic.
pub(crate) struct Contained<T>(pub T);

// A method that is left out would take the trait's default, and not the backend's.
#[deny(clippy::missing_trait_methods)]
impl Memory for Contained<Arc<dyn Memory>> {
    fn is_host(&self) -> bool {
        self.0.is_host()
    }

    fn is_remote(&self) -> bool {
        self.0.is_remote()
    }

    fn total_bytes(&self) -> u64 {
        self.0.total_bytes()
    }

    fn largest_allocation(&self) -> u64 {
        self.0.largest_allocation()
    }

    fn free_bytes(&self) -> Result<FreeMemory> {
        contained(|| self.0.free_bytes())
    }

    fn allocate(&self, bytes: u64) -> Result<Option<Reserved>> {
        contained(|| self.0.allocate(bytes))
    }

    fn release(&self, memory: u64, bytes: u64) {
        ignoring_panic(|| self.0.release(memory, bytes));
    }

    fn attach(&self, mapping: &SharedMemory, bytes: u64) -> Result<Option<Reserved>> {
        contained(|| self.0.attach(mapping, bytes))
    }

    fn detach(&self, memory: u64, bytes: u64) {
        ignoring_panic(|| self.0.detach(memory, bytes));
    }

    fn trim(&self) {
        ignoring_panic(|| self.0.trim());
    }

    fn write(&self, memory: u64, offset: u64, data: &[u8]) -> Result<()> {
        contained(|| self.0.write(memory, offset, data))
    }

    fn read(&self, memory: u64, offset: u64, bytes: usize) -> Result<Vec<u8>> {
        contained(|| self.0.read(memory, offset, bytes))
    }

    fn read_into(&self, memory: u64, offset: u64, room: &mut [u8]) -> Result<()> {
        contained(|| self.0.read_into(memory, offset, room))
    }

    fn expect_copies_through(&self, memory: &SharedMemory) {
        ignoring_panic(|| self.0.expect_copies_through(memory));
    }

    fn probe(&self) -> Result<()> {
        contained(|| self.0.probe())
    }

    fn image_formats(&self) -> Result<Vec<ImageFormat>> {
        contained(|| self.0.image_formats())
    }

    fn allocate_image(&self, shape: ImageShape, bytes: u64) -> Result<Option<Reserved>> {
        contained(|| self.0.allocate_image(shape, bytes))
    }

    fn read_image(&self, memory: u64, pixels: Pixels) -> Result<Vec<u8>> {
        contained(|| self.0.read_image(memory, pixels))
    }
}

#[deny(clippy::missing_trait_methods)]
impl Stream for Contained<Box<dyn Stream>> {
    fn open(&mut self) -> Result<()> {
        contained(|| self.0.open())
    }

    fn submit(&mut self, task: &Task, memory: &[u64], blas: Implementation) -> Result<()> {
        contained(|| self.0.submit(task, memory, blas))
    }

    fn run_library(&mut self, call: &LibraryCall, memory: &[u64]) -> Result<bool> {
        contained(|| self.0.run_library(call, memory))
    }

    fn is_idle(&mut self) -> Result<bool> {
        contained(|| self.0.is_idle())
    }

    fn wait(&mut self) -> Result<()> {
        contained(|| self.0.wait())
    }

    fn answer(&mut self) -> Result<Answer> {
        contained(|| self.0.answer())
    }

    fn fetch(&mut self, memory: u64, offset: u64, bytes: usize) -> Result<()> {
        contained(|| self.0.fetch(memory, offset, bytes))
    }

    fn set_urgent(&mut self, is_urgent: bool) -> Result<()> {
        contained(|| self.0.set_urgent(is_urgent))
    }

    fn set_leaving_room(&mut self, leaves_room: bool) {
        self.0.set_leaving_room(leaves_room);
    }

    fn check_alive(&self) -> Result<()> {
        contained(|| self.0.check_alive())
    }

    fn limit_next(&mut self, deadline: &Deadline) {
        self.0.limit_next(deadline);
    }

    fn flush_output(&mut self) {
        ignoring_panic(|| self.0.flush_output());
    }

    fn fence(&mut self) -> Result<Arc<dyn Fence>> {
        contained(|| self.0.fence())
    }

    fn mark(&mut self, edge: Edge) -> Result<()> {
        contained(|| self.0.mark(edge))
    }

    fn marked_time(&mut self) -> Result<Option<Duration>> {
        contained(|| self.0.marked_time())
    }
}
