//! A command, from the call that enqueues it until it is sent.

use std::sync::Arc;

use opencl_sys::*;

use super::{Port, Queue};
use crate::event::{self, Event};
use crate::failure::{Failure, Result, require};
use crate::ffi::{Handle, In, Out};
use crate::memory::{Memory, Storage};
use crate::object::Shared;

/// What a line on standard error names, where no call is under way.
pub(super) const QUEUED: &str = "an enqueued command";

/// A panic must not leave the queue to a thread that has stopped sending or collecting.
pub(super) fn contained<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    remgpu_dropin::contained(QUEUED, work).ok_or(CL_OUT_OF_HOST_MEMORY)?
}

/// Waits for data that has been asked for, and stores it in the host's memory.
pub type Arrival = Box<dyn FnOnce() -> Result<()> + Send>;
type Sender = Box<dyn FnOnce(&Port) -> Result<Option<Arrival>> + Send>;

/// Whether a command can be sent without waiting for the server.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    Quick,
    /// Quick, unless an earlier read may yet change the host's memory that it sends.
    QuickFromHost,
    Slow,
}

/// What a command does.
pub struct Work {
    pub(super) pace: Pace,
    /// The memory that must be on its device, and whether it may be written.
    uses: Vec<(Arc<Storage>, bool)>,
    sender: Sender,
}

impl Work {
    /// The command has ended once any arrival has.
    pub fn new(
        pace: Pace,
        sender: impl FnOnce(&Port) -> Result<Option<Arrival>> + Send + 'static,
    ) -> Self {
        Self { pace, uses: Vec::new(), sender: Box::new(sender) }
    }

    /// Work that stays on the device.
    pub fn on_device(sender: impl FnOnce(&Port) -> Result<()> + Send + 'static) -> Self {
        Self::new(Pace::Quick, |port| sender(port).map(|()| None))
    }

    pub fn nothing() -> Self {
        Self::on_device(|_| Ok(()))
    }

    pub fn using(mut self, memory: &Memory, may_write: bool) -> Self {
        self.uses.push((memory.storage.clone(), may_write));
        self
    }

    pub(super) fn send(self, port: &Port) -> Result<Option<Arrival>> {
        let Some(migration) = &port.migration else { return (self.sender)(port) };
        let _alone = migration.lock();
        for (storage, may_write) in &self.uses {
            storage.bring_to(port, *may_write)?;
        }
        (self.sender)(port)
    }
}

pub(super) struct Command {
    pub command_type: u32,
    pub waits: Vec<Shared<Event>>,
    pub event: Option<Shared<Event>>,
    pub work: Work,
}

/// The arguments that every `clEnqueue` call has, checked.
pub struct Enqueue {
    pub queue: Shared<Queue>,
    command_type: u32,
    waits: Vec<Shared<Event>>,
    event: Out<Handle>,
    is_blocking: bool,
}

impl Enqueue {
    pub fn new(
        queue: Handle,
        command_type: u32,
        count: u32,
        waits: In<Handle>,
        event: Out<Handle>,
    ) -> Result<Self> {
        let queue = queue.get::<Queue>()?;
        let handles = waits.list(count, CL_INVALID_EVENT_WAIT_LIST)?;
        let waits =
            event::all_of(&handles, Some(&queue.context)).map_err(|failure| {
                match failure.code {
                    CL_INVALID_EVENT => Failure::from(CL_INVALID_EVENT_WAIT_LIST),
                    _ => failure,
                }
            })?;
        Ok(Self { queue, command_type, waits, event, is_blocking: false })
    }

    pub fn blocking(self, flag: u32) -> Self {
        Self { is_blocking: flag != CL_FALSE, ..self }
    }

    pub fn wants_event(&self) -> bool {
        !self.event.is_null()
    }

    /// A buffer or an image of the queue's context.
    pub fn memory(&self, handle: Handle) -> Result<Shared<Memory>> {
        let memory = handle.get::<Memory>()?;
        self.queue.context.require_same(&memory.context)?;
        let is_aligned = memory.offset.is_multiple_of(self.queue.device().alignment());
        require(is_aligned, CL_MISALIGNED_SUB_BUFFER_OFFSET)?;
        Ok(memory)
    }

    pub fn submit(self, work: Work) -> Result<()> {
        let Self { queue, command_type, waits, is_blocking, .. } = self;
        let needs_event = is_blocking || !self.event.is_null();
        let event = needs_event.then(|| Event::queued(&queue, command_type));
        let command = Command { command_type, waits, event: event.clone(), work };
        queue.line.submit(command, is_blocking)?;
        let Some(event) = event else { return Ok(()) };
        if is_blocking {
            let status = event.wait();
            // It may be that of an earlier command, which the program has no other way to hear of.
            queue.line.take_failure()?;
            require(status == CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)?;
        }
        if !self.event.is_null() {
            self.event.set(event.hand_out());
        }
        Ok(())
    }
}
