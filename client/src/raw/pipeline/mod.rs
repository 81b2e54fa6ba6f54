//! A context's commands on their way to the server, and its replies on their way back.
//!
//! Callers push commands into a log, and the driver's task sends them. One lock guards all that the
//! two share. A pipeline is in one of three states:
//!
//! 1. Connected, or trying to be. Calls wait.
//! 2. Cut off: the node has been out of reach for longer than calls wait. They fail, but the log is
//!    kept and the driver goes on trying, since the server may still have the context.
//! 3. Ended, for good.

mod driver;
mod log;
mod pending;
mod started;

use std::collections::HashMap;
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use prost::Message;
use remgpu_proto::v1::{self, Command, ExecuteResponse, Failure, Reply, command, reply};
use remgpu_proto::wire::{MAX_INLINE_BYTES, MAX_MESSAGE_BYTES};
use tokio::sync::{Notify, oneshot};

use super::printf::Printf;
use crate::net::fork::ProcessBound;
use crate::{Error, ErrorReason, Result};
pub(super) use driver::start;
use log::Log;
pub(super) use pending::Pending;
pub use started::Started;

/// Leaves room in its message for the commands before it.
const LARGEST_COMMAND: usize = MAX_MESSAGE_BYTES - 3 * MAX_INLINE_BYTES / 2;

#[derive(Default)]
pub(super) struct Pipeline {
    state: ProcessBound<Mutex<State>>,
    /// Also told when the pipeline is cut off or ends, as is `is_cut_off`.
    has_room: Notify,
    is_cut_off: Notify,
    has_ended: Notify,
    pub printf: Arc<Printf>,
}

#[derive(Default)]
struct State {
    log: Log,
    /// Wakes the request stream.
    sender: Option<Waker>,
    /// By sequence number: the callers that wait for replies.
    waiting: HashMap<u64, oneshot::Sender<reply::Kind>>,
    /// By queue: the command that halted it, until a call has returned that error.
    halts: HashMap<u64, (u64, Failure)>,
    draining_deadline: Option<Instant>,
    fastest_round_trip: Option<Duration>,
    cut_off: Option<Error>,
    ended: Option<Error>,
}

impl State {
    fn push(&mut self, command: Command) -> u64 {
        let sequence = self.log.push(command);
        self.wake_sender();
        sequence
    }

    fn wake_sender(&mut self) {
        if let Some(sender) = self.sender.take() {
            sender.wake();
        }
    }

    fn check_connected(&self) -> Result<()> {
        self.ended.as_ref().or(self.cut_off.as_ref()).map_or(Ok(()), |why| Err(why.clone()))
    }

    /// Takes a queue's error for a caller to return, and restarts the queue.
    fn acknowledge(&mut self, queue: u64) -> Option<Error> {
        let (failed_sequence, failure) = self.halts.remove(&queue)?;
        let request = v1::AcknowledgeErrorRequest { failed_sequence, ..Default::default() };
        self.push(Command { queue, kind: Some(request.into()), ..Default::default() });
        Some(Error::from_failure(failure))
    }
}

impl Pipeline {
    pub async fn send(&self, command: Command) -> Result<()> {
        self.push(command, None).await.map(drop)
    }

    /// Gives the command back if there is no room for it.
    pub fn try_send(&self, command: Command) -> Result<Option<Command>> {
        let Some(mut state) = self.lock_with_room(&command)? else { return Ok(Some(command)) };
        state.push(command);
        Ok(None)
    }

    /// Queues a command that will be answered. Its caller sees a failure directly, so that
    /// need not halt the queue.
    pub async fn request(&self, mut command: Command, halts_on_error: bool) -> Result<Pending<'_>> {
        command.wants_reply = true;
        command.continue_on_error = !halts_on_error;
        let queue = command.queue;
        let (waiter, reply) = oneshot::channel();
        let sequence = self.push(command, Some(waiter)).await?;
        Ok(Pending { pipeline: self, queue, sequence, reply })
    }

    /// Returns once a command could be queued, or with the error that one would get.
    pub async fn room(&self, queue: u64) -> Result<()> {
        loop {
            let has_room = self.has_room.notified();
            if self.lock_with_room(&Command { queue, ..Default::default() })?.is_some() {
                return Ok(());
            }
            has_room.await;
        }
    }

    /// Queues a command from a `Drop`, which can neither wait nor report.
    pub fn post(&self, queue: u64, kind: command::Kind) {
        let kind = Some(kind);
        self.push_now(Command { queue, continue_on_error: true, kind, ..Default::default() });
    }

    /// Queues a command whether or not there is room.
    pub fn push_now(&self, command: Command) {
        if let Ok(mut state) = self.lock()
            && state.ended.is_none()
        {
            state.push(command);
        }
    }

    /// Fails all calls from now on. The first reason stands.
    pub fn end(&self, why: Error) {
        let Ok(mut state) = self.lock() else { return };
        state.ended.get_or_insert(why);
        state.waiting.clear();
        state.wake_sender();
        self.has_room.notify_waiters();
        self.is_cut_off.notify_waiters();
        self.has_ended.notify_one();
    }

    pub fn ended(&self) -> Option<Error> {
        self.lock().map_or_else(Some, |state| state.ended.clone())
    }

    pub fn check_connected(&self) -> Result<()> {
        self.lock()?.check_connected()
    }

    pub fn draining_deadline(&self) -> Option<Instant> {
        self.lock().ok()?.draining_deadline
    }

    /// Takes the time of one exchange with the server, which may include work.
    pub fn note_round_trip(&self, taken: Duration) {
        if let Ok(mut state) = self.lock() {
            let fastest = state.fastest_round_trip.get_or_insert(taken);
            *fastest = taken.min(*fastest);
        }
    }

    pub fn fastest_round_trip(&self) -> Option<Duration> {
        self.lock().ok()?.fastest_round_trip
    }

    /// Fails in a forked child.
    fn lock(&self) -> Result<MutexGuard<'_, State>> {
        Ok(self.state.get()?.lock())
    }

    /// The state, if the command can be pushed now. An error that its queue has yet to report is
    /// returned in its place.
    fn lock_with_room(&self, command: &Command) -> Result<Option<MutexGuard<'_, State>>> {
        // The server would drop the whole stream for it, and again on each resumption.
        let bytes = command.encoded_len();
        if bytes > LARGEST_COMMAND {
            return Err(Error::rejected(
                ErrorReason::LimitExceeded,
                format!("a command has at most {LARGEST_COMMAND} bytes, and this has {bytes}"),
            ));
        }
        let is_in_queue = !matches!(
            command.kind,
            Some(command::Kind::GetEvent(_) | command::Kind::WaitForEvents(_))
        );
        let mut state = self.lock()?;
        state.check_connected()?;
        if is_in_queue && let Some(error) = state.acknowledge(command.queue) {
            return Err(error);
        }
        Ok(state.log.has_room().then_some(state))
    }

    async fn push(
        &self,
        command: Command,
        waiter: Option<oneshot::Sender<reply::Kind>>,
    ) -> Result<u64> {
        // An error that is returned below may be that of a kernel which printed first.
        self.printf.show();
        loop {
            let has_room = self.has_room.notified();
            if let Some(mut state) = self.lock_with_room(&command)? {
                let sequence = state.push(command);
                if let Some(waiter) = waiter {
                    state.waiting.insert(sequence, waiter);
                }
                return Ok(sequence);
            }
            has_room.await;
        }
    }

    /// Fails calls until the server is heard from again.
    fn cut_off(&self, why: Error) -> Result<()> {
        self.lock()?.cut_off = Some(why);
        self.has_room.notify_waiters();
        self.is_cut_off.notify_waiters();
        Ok(())
    }

    /// Returns once the pipeline is cut off or has ended.
    async fn disconnection(&self) -> Error {
        loop {
            let is_cut_off = self.is_cut_off.notified();
            if let Err(why) = self.check_connected() {
                return why;
            }
            is_cut_off.await;
        }
    }

    fn receive(&self, response: ExecuteResponse) -> Result<()> {
        if let Some(printed) = &response.printf_output {
            self.printf.store(printed);
        }
        let mut state = self.lock()?;
        state.cut_off = None;
        state.log.acknowledge(response.accepted_sequence, &response.replies);
        for Reply { sequence, queue, halted, kind } in response.replies {
            let unknown =
                || Failure::new(ErrorReason::Internal, "the reply is newer than this client");
            let kind = kind.unwrap_or_else(|| reply::Kind::Failure(unknown()));
            if halted && let reply::Kind::Failure(failure) = &kind {
                state.halts.insert(queue, (sequence, failure.clone()));
            }
            if let Some(waiter) = state.waiting.remove(&sequence) {
                // A caller that was cancelled no longer listens.
                let _ = waiter.send(kind);
            }
        }
        if let Some(left) =
            response.draining_seconds.and_then(|left| Duration::try_from_secs_f64(left).ok())
        {
            state.draining_deadline = Instant::now().checked_add(left);
        }
        remgpu_reactor::stay_awake(!state.waiting.is_empty());
        if state.log.has_something_to_send() {
            state.wake_sender();
        }
        self.has_room.notify_waiters();
        Ok(())
    }
}
