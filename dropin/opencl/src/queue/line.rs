//! When a queue's commands are sent, and how their ends are learnt.
//!
//! Handing work to another thread costs more than sending it. So a caller sends its own command
//! where that needs no waiting, and collects the answers that it waits for. A helper thread does
//! the rest. One thread at a time sends, and one collects.
//!
//! The server says nothing of work that succeeds. A checkpoint asks it, and so ends the events of
//! all that was sent before. One is made only when somebody wants to know, as it stalls the device.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;
use std::{mem, ptr, thread};

use opencl_sys::*;
use parking_lot::{Condvar, Mutex, MutexGuard};
use remgpu_client::Blocking;
use remgpu_client::proto::v1;

use super::checkpoint::Checkpoint;
use super::command::{Arrival, Command, Pace, QUEUED, contained};
use super::port::Port;
use crate::context::ErrorListener;
use crate::event::Event;
use crate::failure::{Failure, Result};
use crate::ffi::Handle;
use crate::object::{Object, Shared};

const HELPER_PATIENCE: Duration = Duration::from_secs(1);
/// Bounds the events that are kept for a program that never waits.
const MOST_UNCONFIRMED: usize = 4096;

pub struct Line {
    port: Port,
    flags: u64,
    on_error: ErrorListener,
    state: Mutex<State>,
    /// Told when an event has advanced, or a thread has finished collecting.
    has_changed: Condvar,
    has_work: Condvar,
}

#[derive(Default)]
struct State {
    /// Not yet sent.
    backlog: VecDeque<Command>,
    /// Of commands sent since the last checkpoint.
    unconfirmed: Vec<Shared<Event>>,
    checkpoints: VecDeque<Checkpoint>,
    /// How many checkpoints have yet to store data in the host's memory.
    arriving: usize,
    is_sending: bool,
    is_collecting: bool,
    has_helper: bool,
    is_closed: bool,
    /// The code of a failure that no call has returned yet.
    failure: Option<i32>,
}

type Guard<'a> = MutexGuard<'a, State>;

impl Line {
    pub fn new(port: Port, flags: u64, on_error: ErrorListener) -> Arc<Self> {
        let [has_changed, has_work] = [(); 2].map(|()| Condvar::new());
        Arc::new(Self { port, flags, on_error, state: Mutex::default(), has_changed, has_work })
    }

    /// Lets the helper go as soon as it has nothing to do.
    pub fn close(&self) {
        self.state.lock().is_closed = true;
        self.has_work.notify_one();
    }

    pub fn take_failure(&self) -> Result<()> {
        self.state.lock().failure.take().map_or(Ok(()), |code| Err(code.into()))
    }

    /// A caller that will wait for the command anyway may also send a slow one.
    pub(super) fn submit(self: &Arc<Self>, command: Command, is_blocking: bool) -> Result<()> {
        let mut state = self.state.lock();
        let is_next = state.backlog.is_empty() && !state.is_sending && self.is_ready(&command);
        if is_next && (is_blocking || !self.is_slow(&state, &command)) {
            let outcome = self.send(&mut state, command, false);
            if !state.backlog.is_empty() || !is_blocking && !state.checkpoints.is_empty() {
                self.wake_helper(&mut state);
            }
            // The caller returns the failure itself.
            return outcome.inspect_err(|_| state.failure = None);
        }
        let foreign =
            Vec::from_iter(command.waits.iter().filter(|event| !self.owns(event)).cloned());
        state.backlog.push_back(command);
        self.wake_helper(&mut state);
        drop(state);
        for event in foreign {
            let line = self.clone();
            event.listen(
                CL_COMPLETE,
                Box::new(move |_, _| line.wake_helper(&mut line.state.lock())),
            );
        }
        Ok(())
    }

    /// Asks about this event, or about all, unless that has been done.
    pub fn confirm(self: &Arc<Self>, event: Option<Handle>) {
        let mut state = self.state.lock();
        if self.ask_about(&mut state, event) {
            self.wake_helper(&mut state);
        }
    }

    /// Returns once one of its own events has ended.
    pub fn wait_for(self: &Arc<Self>, event: &Object<Event>) {
        let mut state = self.state.lock();
        self.ask_about(&mut state, Some(event.handle()));
        self.collect_until(&mut state, |_| event.status() <= CL_COMPLETE);
    }

    fn owns(&self, event: &Event) -> bool {
        event.queue.as_ref().is_some_and(|queue| ptr::eq(&*queue.line, self))
    }

    /// The server keeps the order of what has been sent to one queue.
    fn is_ready(&self, command: &Command) -> bool {
        let needed = |event| if self.owns(event) { CL_SUBMITTED } else { CL_COMPLETE };
        command.waits.iter().all(|event| event.status() <= needed(event))
    }

    fn is_slow(&self, state: &State, command: &Command) -> bool {
        match command.work.pace {
            Pace::Quick => self.port.migration.is_some(),
            Pace::QuickFromHost => self.port.migration.is_some() || state.arriving > 0,
            Pace::Slow => true,
        }
    }

    /// In an out-of-order queue, a command may pass those that wait, but not a barrier.
    fn take_ready(&self, backlog: &mut VecDeque<Command>) -> Option<Command> {
        let may_pass = self.flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0;
        for (index, command) in backlog.iter().enumerate() {
            let is_marker = [CL_COMMAND_MARKER, CL_COMMAND_BARRIER].contains(&command.command_type);
            let follows_all = is_marker && command.waits.is_empty();
            if self.is_ready(command) && (index == 0 || !follows_all) {
                return backlog.remove(index);
            }
            if !may_pass || command.command_type == CL_COMMAND_BARRIER {
                break;
            }
        }
        None
    }

    /// `is_watched` says that somebody may be waiting for its event already.
    fn send(self: &Arc<Self>, state: &mut Guard, command: Command, is_watched: bool) -> Result<()> {
        state.is_sending = true;
        if command.work.pace != Pace::Quick && self.is_slow(state, &command) {
            self.collect_until(state, |state| state.checkpoints.is_empty() && !state.is_collecting);
        }
        let Command { waits, event, work, .. } = command;
        // The program's callbacks may run in here, also those of objects that are dropped.
        let (sent, event) = MutexGuard::unlocked(state, || {
            let is_cancelled = waits.into_iter().any(|event| event.status() < 0);
            let sent = (!is_cancelled).then(|| contained(|| work.send(&self.port))).transpose();
            let status = match &sent {
                Ok(Some(_)) => CL_SUBMITTED,
                Ok(None) => CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
                Err(failure) => failure.code,
            };
            event.iter().for_each(|event| _ = event.advance(status));
            (sent.map(Option::flatten), event.filter(|_| status == CL_SUBMITTED))
        });
        let is_profiled = self.flags & CL_QUEUE_PROFILING_ENABLE != 0;
        let is_due = is_watched || is_profiled || state.unconfirmed.len() >= MOST_UNCONFIRMED;
        let needs_checkpoint = is_due && event.is_some();
        state.unconfirmed.extend(event);
        let outcome = sent.and_then(|arrival| match arrival {
            None if !needs_checkpoint => Ok(()),
            arrival => self.checkpoint(state, arrival, is_profiled && needs_checkpoint),
        });
        let outcome = outcome.inspect_err(|failure| self.fail(state, failure, Vec::new()));
        state.is_sending = false;
        self.has_changed.notify_all();
        outcome
    }

    /// Makes a checkpoint if the event, or any, has none yet. Returns whether it has made one.
    fn ask_about(&self, state: &mut Guard, event: Option<Handle>) -> bool {
        let is_meant = |sent: &Shared<Event>| event.is_none_or(|event| event == sent.handle());
        if !state.unconfirmed.iter().rev().any(is_meant) {
            return false;
        }
        let made = self.checkpoint(state, None, false);
        made.inspect_err(|failure| self.fail_unasked(state, failure, Vec::new())).is_ok()
    }

    fn checkpoint(
        &self,
        state: &mut State,
        arrival: Option<Arrival>,
        is_timed: bool,
    ) -> Result<()> {
        let ask = || self.port.gpu.start(v1::TakeProfileRequest::default()).wait();
        let question = (is_timed || arrival.is_none()).then(ask).transpose()?;
        let events = mem::take(&mut state.unconfirmed);
        state.arriving += usize::from(arrival.is_some());
        state.checkpoints.push_back(Checkpoint { events, arrival, question, is_timed });
        Ok(())
    }

    fn collect_until(self: &Arc<Self>, state: &mut Guard, is_done: impl Fn(&State) -> bool) {
        while !is_done(state) {
            if !self.collect(state) {
                self.has_changed.wait(state);
            }
        }
        if !state.checkpoints.is_empty() {
            self.wake_helper(state);
        }
    }

    /// Waits for the oldest checkpoint, unless there is none or another thread is collecting.
    fn collect(&self, state: &mut Guard) -> bool {
        let is_free = !state.is_collecting;
        let Some(checkpoint) = state.checkpoints.pop_front_if(|_| is_free) else { return false };
        state.is_collecting = true;
        let has_arrival = checkpoint.arrival.is_some();
        let failed = MutexGuard::unlocked(state, || checkpoint.pass().err());
        state.arriving -= usize::from(has_arrival);
        if let Some((failure, events)) = failed {
            self.fail_unasked(state, &failure, events);
        }
        state.is_collecting = false;
        self.has_changed.notify_all();
        true
    }

    fn fail_unasked(&self, state: &mut Guard, failure: &Failure, events: Vec<Shared<Event>>) {
        failure.report(QUEUED);
        self.fail(state, failure, events);
    }

    /// The server has skipped what came after the failed command, and does not say which that was.
    /// So all that is not known to have ended fails.
    fn fail(&self, state: &mut Guard, failure: &Failure, mut events: Vec<Shared<Event>>) {
        let checkpoints = mem::take(&mut state.checkpoints);
        state.arriving -= checkpoints.iter().filter(|each| each.arrival.is_some()).count();
        events.append(&mut state.unconfirmed);
        state.failure.get_or_insert(failure.code);
        MutexGuard::unlocked(state, || {
            failure.cause.iter().for_each(|cause| (self.on_error)(cause));
            for event in checkpoints.into_iter().flat_map(|each| each.events).chain(events) {
                event.advance(failure.code);
            }
        });
        self.has_changed.notify_all();
    }

    fn wake_helper(self: &Arc<Self>, state: &mut State) {
        if state.has_helper {
            self.has_work.notify_one();
            return;
        }
        let line = self.clone();
        let started = thread::Builder::new().name("remgpu-queue".into()).spawn(move || line.help());
        // The next call on the queue tries again.
        let report = |cause| Failure::because(CL_OUT_OF_HOST_MEMORY, cause).report(QUEUED);
        state.has_helper = started.map_err(report).is_ok();
    }

    fn help(self: &Arc<Self>) {
        let mut state = self.state.lock();
        let mut is_patient = true;
        loop {
            let next = if state.is_sending { None } else { self.take_ready(&mut state.backlog) };
            if let Some(command) = next {
                let _ =
                    self.send(&mut state, command, true).map_err(|failure| failure.report(QUEUED));
            } else if !self.collect(&mut state) {
                if !is_patient || state.is_closed {
                    state.has_helper = false;
                    return;
                }
                is_patient = !self.has_work.wait_for(&mut state, HELPER_PATIENCE).timed_out();
            }
        }
    }
}
