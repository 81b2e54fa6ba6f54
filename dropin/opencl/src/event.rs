//! Events: how far a command has come.

use std::sync::OnceLock;

use opencl_sys::*;
use parking_lot::{Condvar, Mutex};
use remgpu_client::proto::v1;

use crate::context::Context;
use crate::failure::{Result, require};
use crate::ffi::{Answer, EventCallback, Handle, In, Out, UserData};
use crate::object::{Kind, Object, Shared};
use crate::queue::Queue;

/// Is given the event, and the status that it waited for or else the error.
type Listener = Box<dyn FnOnce(Handle, i32) + Send>;

pub struct Event {
    context: Shared<Context>,
    /// `None` for a user event.
    pub queue: Option<Shared<Queue>>,
    command_type: u32,
    progress: Mutex<Progress>,
    /// Only a user event's. Whoever waits for a command does so in its queue.
    has_ended: Condvar,
    pub profile: OnceLock<v1::Profile>,
}

struct Progress {
    /// It only falls. From `CL_COMPLETE` down it is final.
    status: i32,
    /// Each with the status that it waits for.
    listeners: Vec<(i32, Listener)>,
}

impl Kind for Event {
    const INVALID: i32 = CL_INVALID_EVENT;
}

impl Event {
    pub fn queued(queue: &Shared<Queue>, command_type: u32) -> Shared<Self> {
        Self::new(queue.context.clone(), Some(queue.clone()), command_type, CL_QUEUED)
    }

    fn new(
        context: Shared<Context>,
        queue: Option<Shared<Queue>>,
        command_type: u32,
        status: i32,
    ) -> Shared<Self> {
        Object::new(Self {
            context,
            queue,
            command_type,
            progress: Mutex::new(Progress { status, listeners: Vec::new() }),
            has_ended: Condvar::new(),
            profile: OnceLock::new(),
        })
    }

    pub fn status(&self) -> i32 {
        self.progress.lock().status
    }
}

impl Object<Event> {
    /// Tells its listeners, so no lock may be held. Returns false if it had come that far already.
    pub fn advance(&self, status: i32) -> bool {
        let mut progress = self.progress.lock();
        if progress.status <= status.max(CL_COMPLETE) {
            return false;
        }
        progress.status = status;
        let due: Vec<_> =
            progress.listeners.extract_if(.., |(awaited, _)| *awaited >= status).collect();
        drop(progress);
        self.has_ended.notify_all();
        for (awaited, listener) in due {
            listener(self.handle(), if status < 0 { status } else { awaited });
        }
        true
    }

    /// Calls `listener` once the event has come as far as `awaited`, which may be now.
    pub fn listen(&self, awaited: i32, listener: Listener) {
        let mut progress = self.progress.lock();
        let status = progress.status;
        if status <= awaited {
            drop(progress);
            return listener(self.handle(), if status < 0 { status } else { awaited });
        }
        progress.listeners.push((awaited, listener));
        drop(progress);
        self.follow();
    }

    /// Sees to it that its end will be learnt, without waiting.
    fn follow(&self) {
        if let Some(queue) = &self.queue {
            queue.line.confirm(Some(self.handle()));
        }
    }

    /// Returns its final status.
    pub fn wait(&self) -> i32 {
        if let Some(queue) = &self.queue {
            queue.line.wait_for(self);
        }
        let mut progress = self.progress.lock();
        self.has_ended.wait_while(&mut progress, |progress| progress.status > CL_COMPLETE);
        progress.status
    }
}

/// The events of a list, which must be of `context` or else of one another's.
pub fn all_of(handles: &[Handle], context: Option<&Shared<Context>>) -> Result<Vec<Shared<Event>>> {
    let events = handles.iter().map(|handle| handle.get::<Event>()).collect::<Result<Vec<_>>>()?;
    for event in &events {
        context.unwrap_or(&events[0].context).require_same(&event.context)?;
    }
    Ok(events)
}

pub fn create_user_event(context: Handle) -> Result<Handle> {
    Ok(Event::new(context.get()?, None, CL_COMMAND_USER, CL_SUBMITTED).hand_out())
}

pub fn set_user_status(event: Handle, status: i32) -> Result<()> {
    let event = event.get::<Event>()?;
    require(event.queue.is_none(), CL_INVALID_EVENT)?;
    require(status <= CL_COMPLETE, CL_INVALID_VALUE)?;
    require(event.advance(status), CL_INVALID_OPERATION)
}

pub fn wait_for_all(count: u32, events: In<Handle>) -> Result<()> {
    require(count > 0, CL_INVALID_VALUE)?;
    let events = all_of(&events.list(count, CL_INVALID_VALUE)?, None)?;
    // Several queues then answer at once.
    events.iter().skip(1).for_each(|event| event.follow());
    let worst = events.iter().map(|event| event.wait()).min();
    require(worst == Some(CL_COMPLETE), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
}

pub fn set_callback(
    event: Handle,
    awaited: i32,
    callback: EventCallback,
    data: UserData,
) -> Result<()> {
    let event = event.get::<Event>()?;
    require([CL_SUBMITTED, CL_RUNNING, CL_COMPLETE].contains(&awaited), CL_INVALID_VALUE)?;
    event.listen(awaited, Box::new(callback.with(data)?));
    Ok(())
}

pub fn info(event: Handle, name: u32, room: usize, value: Out<u8>, size: Out<usize>) -> Result<()> {
    let event = event.get::<Event>()?;
    Answer::new(room, value, size).give(match name {
        CL_EVENT_COMMAND_QUEUE => {
            event.queue.as_ref().map_or(Handle::NULL, |queue| queue.handle()).into()
        }
        CL_EVENT_CONTEXT => event.context.handle().into(),
        CL_EVENT_COMMAND_TYPE => event.command_type.into(),
        CL_EVENT_REFERENCE_COUNT => event.references().into(),
        CL_EVENT_COMMAND_EXECUTION_STATUS => {
            event.follow();
            event.status().into()
        }
        _ => return Err(CL_INVALID_VALUE.into()),
    })
}

pub fn profiling_info(
    event: Handle,
    name: u32,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result<()> {
    let event = event.get::<Event>()?;
    let profile = event.profile.get().filter(|_| event.status() == CL_COMPLETE);
    let profile = profile.ok_or(CL_PROFILING_INFO_NOT_AVAILABLE)?;
    let nanoseconds = match name {
        CL_PROFILING_COMMAND_QUEUED => profile.queued_ns,
        CL_PROFILING_COMMAND_SUBMIT => profile.submitted_ns,
        CL_PROFILING_COMMAND_START => profile.started_ns,
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => profile.ended_ns,
        _ => return Err(CL_INVALID_VALUE.into()),
    };
    Answer::new(room, value, size).give(nanoseconds.into())
}
