//! A device for tests, which fails, stalls or panics wherever a script says so.
//!
//! It computes as the CPU device does, and otherwise acts as a card: its memory is out of the host's
//! reach and starts out dirty, and work can fail after it has been submitted.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::backend::{Backend, Clock, Edge, FreeMemory, Memory, Pinner, Reserved, Stream};
use crate::description::{Description, Implementation};
use crate::error::{Error, Reason, Result};
use crate::task::{Answer, Task, to_usize};

/// What new memory holds, so that a missed zeroing shows.
const DIRT: u8 = 0x5a;

/// A call to the device.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Call {
    /// Of device memory.
    Allocate,
    /// An allocation of pinned memory.
    Pin,
    /// Of either. The memory is freed whatever the script does.
    Release,
    /// Handing released memory back to the system.
    Trim,
    /// Asking how much memory is free.
    FreeBytes,
    /// Part of an upload, outside any stream.
    Write,
    /// Part of a download, outside any stream.
    Read,
    /// Starting a task.
    Submit,
    /// The end of what has been submitted.
    Finish,
    /// Fetching what a task returned by value.
    Answer,
    /// Changing a stream's priority.
    SetUrgent,
    /// Timing work on a profiling queue.
    Mark,
}

type Script = dyn Fn(Call, u64) -> std::result::Result<(), Reason> + Send + Sync;
type TaskTime = dyn Fn(u64) -> Duration + Send + Sync;

/// Stands in for the CPU device.
#[derive(Clone)]
pub struct FakeDevice {
    script: Arc<Script>,
    task_time: Option<Arc<TaskTime>>,
    /// The sum of the tasks' times so far.
    simulated_time: Arc<Mutex<Duration>>,
}

impl FakeDevice {
    /// `script` comes before each call, and may return an error, block or panic. A device knows no
    /// tenants, so it is told the size of the largest buffer concerned, or 0 if there is none.
    pub fn new(
        script: impl Fn(Call, u64) -> std::result::Result<(), Reason> + Send + Sync + 'static,
    ) -> Self {
        Self { script: Arc::new(script), task_time: None, simulated_time: Arc::default() }
    }

    /// Makes the scheduler's clock move only with tasks, each by the time that is given for the size
    /// of its largest buffer. Shares then do not depend on how busy the host is.
    pub fn with_simulated_time(
        self,
        task_time: impl Fn(u64) -> Duration + Send + Sync + 'static,
    ) -> Self {
        Self { task_time: Some(Arc::new(task_time)), ..self }
    }

    pub(crate) fn wrap(&self, cpu: Arc<dyn Backend>) -> Arc<dyn Backend> {
        let memory =
            FakeMemory { device: self.clone(), real: cpu.memory(), sizes: Mutex::default() };
        Arc::new(FakeBackend { cpu, memory: Arc::new(memory) })
    }

    fn run_script(&self, call: Call, bytes: u64) -> Result<()> {
        (self.script)(call, bytes)
            .map_err(|reason| Error::new(reason, format!("the script failed {call:?}")))
    }
}

impl fmt::Debug for FakeDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FakeDevice").finish_non_exhaustive()
    }
}

struct FakeBackend {
    cpu: Arc<dyn Backend>,
    memory: Arc<FakeMemory>,
}

impl Backend for FakeBackend {
    fn description(&self) -> &Description {
        self.cpu.description()
    }

    fn memory(&self) -> Arc<dyn Memory> {
        self.memory.clone()
    }

    fn pinner(&self) -> Option<Arc<dyn Pinner>> {
        Some(self.memory.clone())
    }

    fn stream(self: Arc<Self>) -> Result<Box<dyn Stream>> {
        Ok(Box::new(FakeStream {
            real: self.cpu.clone().stream()?,
            memory: self.memory.clone(),
            last_bytes: 0,
            is_busy: false,
            failure: None,
        }))
    }

    fn clock(&self) -> Clock {
        let device = self.memory.device.clone();
        match device.task_time {
            Some(_) => Arc::new(move || *device.simulated_time.lock()),
            None => self.cpu.clock(),
        }
    }
}

struct FakeMemory {
    device: FakeDevice,
    real: Arc<dyn Memory>,
    /// Of each live block, by its handle.
    sizes: Mutex<HashMap<u64, u64>>,
}

impl FakeMemory {
    fn largest(&self, handles: &[u64]) -> u64 {
        let sizes = self.sizes.lock();
        handles.iter().filter_map(|handle| sizes.get(handle)).copied().max().unwrap_or(0)
    }

    fn dirty_block(&self, call: Call, bytes: u64) -> Result<Option<u64>> {
        self.device.run_script(call, bytes)?;
        let Some(Reserved { memory, .. }) = self.real.allocate(bytes)? else { return Ok(None) };
        self.real.write(memory, 0, &vec![DIRT; to_usize(bytes)])?;
        self.sizes.lock().insert(memory, bytes);
        Ok(Some(memory))
    }

    fn free_block(&self, memory: u64) {
        let bytes = self.sizes.lock().remove(&memory).expect("a block is released once");
        self.real.release(memory, bytes);
        let _ = self.device.run_script(Call::Release, bytes);
    }
}

impl Memory for FakeMemory {
    fn total_bytes(&self) -> u64 {
        self.real.total_bytes()
    }

    fn free_bytes(&self) -> Result<FreeMemory> {
        self.device.run_script(Call::FreeBytes, 0)?;
        self.real.free_bytes()
    }

    fn allocate(&self, bytes: u64) -> Result<Option<Reserved>> {
        let block = self.dirty_block(Call::Allocate, bytes)?;
        Ok(block.map(|memory| Reserved { memory, is_zeroed: false }))
    }

    fn release(&self, memory: u64, _: u64) {
        self.free_block(memory);
    }

    fn trim(&self) {
        let _ = self.device.run_script(Call::Trim, 0);
    }

    fn write(&self, memory: u64, offset: u64, data: &[u8]) -> Result<()> {
        self.device.run_script(Call::Write, self.largest(&[memory]))?;
        self.real.write(memory, offset, data)
    }

    fn read(&self, memory: u64, offset: u64, bytes: usize) -> Result<Vec<u8>> {
        self.device.run_script(Call::Read, self.largest(&[memory]))?;
        self.real.read(memory, offset, bytes)
    }
}

impl Pinner for FakeMemory {
    fn allocate(&self, bytes: u64) -> Result<Option<u64>> {
        self.dirty_block(Call::Pin, bytes)
    }

    fn release(&self, address: u64) {
        self.free_block(address);
    }
}

struct FakeStream {
    real: Box<dyn Stream>,
    memory: Arc<FakeMemory>,
    /// The size of the last task's largest buffer.
    last_bytes: u64,
    is_busy: bool,
    /// Of work that has finished. Polls see it until a wait takes it.
    failure: Option<Error>,
}

impl Stream for FakeStream {
    fn submit(&mut self, task: &Task, memory: &[u64], blas: Implementation) -> Result<()> {
        let device = &self.memory.device;
        self.last_bytes = self.memory.largest(memory);
        device.run_script(Call::Submit, self.last_bytes)?;
        if let Some(task_time) = &device.task_time {
            *device.simulated_time.lock() += task_time(self.last_bytes);
        }
        self.is_busy = true;
        self.real.submit(task, memory, blas)
    }

    fn is_idle(&mut self) -> Result<bool> {
        if self.is_busy && self.failure.is_none() {
            self.failure = self.memory.device.run_script(Call::Finish, self.last_bytes).err();
            self.is_busy = false;
        }
        self.failure.clone().map_or(Ok(true), Err)
    }

    fn wait(&mut self) -> Result<()> {
        let earlier = self.failure.take();
        if std::mem::take(&mut self.is_busy) {
            self.memory.device.run_script(Call::Finish, self.last_bytes)?;
        }
        earlier.map_or(Ok(()), Err)
    }

    fn answer(&mut self) -> Result<Answer> {
        self.memory.device.run_script(Call::Answer, self.last_bytes)?;
        self.real.answer()
    }

    fn set_urgent(&mut self, _: bool) -> Result<()> {
        self.memory.device.run_script(Call::SetUrgent, 0)
    }

    fn mark(&mut self, _: Edge) -> Result<()> {
        self.memory.device.run_script(Call::Mark, 0)
    }
}
