//! A context's commands on their way to the server, and its replies on their way back.

mod driver;
mod log;

use std::collections::HashMap;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prost::Message;
use remgpu_proto::v1::{self, Command, ExecuteResponse, Failure, Reply, command, reply};
use remgpu_proto::wire::{MAX_INLINE_BYTES, MAX_MESSAGE_BYTES};
use tokio::sync::{Notify, oneshot};

use crate::{Error, ErrorReason, Result};
pub(crate) use driver::start;
use log::Log;

/// Leaves room in its message for the commands before it.
const LARGEST_COMMAND: usize = MAX_MESSAGE_BYTES - 3 * MAX_INLINE_BYTES / 2;

#[derive(Default)]
pub(crate) struct Pipeline {
    state: Mutex<State>,
    has_room: Notify,
    has_ended: Notify,
}

#[derive(Default)]
struct State {
    log: Log,
    /// Wakes the request stream.
    sender: Option<Waker>,
    waiting: HashMap<u64, oneshot::Sender<reply::Kind>>,
    /// By queue: the command that halted it, until a call has returned that error.
    halts: HashMap<u64, (u64, Failure)>,
    draining_deadline: Option<Instant>,
    ended: Option<Error>,
}

impl State {
    fn push(&mut self, command: Command) -> u64 {
        let sequence = self.log.push(command);
        self.wake_sender();
        sequence
    }

    fn wake_sender(&mut self) {
        self.sender.take().into_iter().for_each(Waker::wake);
    }

    /// Takes a queue's error for a caller to return, and restarts the queue.
    fn acknowledge(&mut self, queue: u64) -> Option<Error> {
        let (failed_sequence, failure) = self.halts.remove(&queue)?;
        let kind =
            Some(v1::AcknowledgeErrorRequest { failed_sequence, ..Default::default() }.into());
        self.push(Command { queue, kind, ..Default::default() });
        Some(Error::from_failure(failure))
    }
}

impl Pipeline {
    pub async fn send(&self, command: Command) -> Result<()> {
        self.push(command, None).await.map(drop)
    }

    /// Queues a command that will be answered. Its caller sees a failure directly, so that
    /// need not halt the queue.
    pub async fn request(&self, command: Command, halts_on_error: bool) -> Result<Pending<'_>> {
        let (queue, command) = (
            command.queue,
            Command { wants_reply: true, continue_on_error: !halts_on_error, ..command },
        );
        let (waiter, reply) = oneshot::channel();
        let sequence = self.push(command, Some(waiter)).await?;
        Ok(Pending { pipeline: self, queue, sequence, reply })
    }

    /// Queues a command from a `Drop`, which can neither wait nor report.
    pub fn release(&self, queue: u64, kind: command::Kind) {
        self.push_now(Command {
            queue,
            continue_on_error: true,
            kind: Some(kind),
            ..Default::default()
        });
    }

    /// As `release`, but a failure halts the queue and so reaches a later call.
    pub fn send_now(&self, queue: u64, kind: command::Kind) {
        self.push_now(Command { queue, kind: Some(kind), ..Default::default() });
    }

    fn push_now(&self, command: Command) {
        let mut state = self.state.lock();
        if state.ended.is_none() {
            state.push(command);
        }
    }

    /// Fails all calls from now on. If that has happened before, returns the error that stands.
    pub fn end(&self, why: Error) -> Option<Error> {
        let mut state = self.state.lock();
        if state.ended.is_some() {
            return state.ended.clone();
        }
        state.ended = Some(why);
        state.waiting.clear();
        state.wake_sender();
        self.has_room.notify_waiters();
        self.has_ended.notify_one();
        None
    }

    pub fn is_open(&self) -> bool {
        self.state.lock().ended.is_none()
    }

    pub fn draining_deadline(&self) -> Option<Instant> {
        self.state.lock().draining_deadline
    }

    async fn push(
        &self,
        command: Command,
        waiter: Option<oneshot::Sender<reply::Kind>>,
    ) -> Result<u64> {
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
        loop {
            let has_room = self.has_room.notified();
            {
                let mut state = self.state.lock();
                if let Some(error) = state
                    .ended
                    .clone()
                    .or_else(|| is_in_queue.then(|| state.acknowledge(command.queue))?)
                {
                    return Err(error);
                }
                if state.log.has_room() {
                    let sequence = state.push(command);
                    state.waiting.extend(waiter.map(|waiter| (sequence, waiter)));
                    return Ok(sequence);
                }
            }
            has_room.await;
        }
    }

    fn receive(&self, response: ExecuteResponse) {
        let mut state = self.state.lock();
        state.log.acknowledge(response.accepted_sequence, &response.replies);
        for Reply { sequence, queue, halted, kind } in response.replies {
            let unknown =
                || Failure::new(ErrorReason::Internal, "the reply is newer than this client");
            let kind = kind.unwrap_or_else(|| reply::Kind::Failure(unknown()));
            if let (true, reply::Kind::Failure(failure)) = (halted, &kind) {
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
    }
}

/// A reply on its way.
pub(crate) struct Pending<'a> {
    pipeline: &'a Pipeline,
    queue: u64,
    sequence: u64,
    reply: oneshot::Receiver<reply::Kind>,
}

impl Pending<'_> {
    /// For a caller that gives up, but must still act on the reply. `None` once it has come.
    pub fn detach(&mut self) -> Option<oneshot::Receiver<reply::Kind>> {
        Some(std::mem::replace(&mut self.reply, oneshot::channel().1))
            .filter(|reply| !reply.is_terminated())
    }

    pub async fn get(&mut self) -> Result<reply::Kind> {
        // Yielding for a moment keeps this thread awake without holding up its other tasks. Only two
        // callers do so for long, since many would take the cores from the network threads.
        static PATIENT: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(2);
        let place = PATIENT.try_acquire();
        let spin = if place.is_ok() {
            remgpu_reactor::patient_spin_time()
        } else {
            remgpu_reactor::spin_time()
        };
        let sleep_from = Instant::now() + spin;
        let reply = poll_fn(|task| match self.reply.try_recv() {
            Ok(reply) => Poll::Ready(Some(reply)),
            Err(oneshot::error::TryRecvError::Closed) => Poll::Ready(None),
            Err(_) if Instant::now() >= sleep_from => {
                Pin::new(&mut self.reply).poll(task).map(|reply| reply.ok())
            }
            Err(_) => {
                std::thread::yield_now();
                task.waker().wake_by_ref();
                Poll::Pending
            }
        });
        match reply.await {
            Some(reply::Kind::Failure(failure)) => Err(self.cause(failure)),
            Some(reply) => Ok(reply),
            None => {
                Err(self.pipeline.state.lock().ended.clone().unwrap_or_else(Error::malformed_reply))
            }
        }
    }

    /// A skipped command returns the error that halted its queue.
    fn cause(&self, failure: Failure) -> Error {
        let skipped_for =
            failure.metadata.get("failed_sequence").and_then(|number| number.parse().ok());
        let culprit = skipped_for.unwrap_or(self.sequence);
        let mut state = self.pipeline.state.lock();
        let is_unreported =
            state.halts.get(&self.queue).is_some_and(|&(sequence, _)| sequence == culprit);
        is_unreported
            .then(|| state.acknowledge(self.queue))
            .flatten()
            .unwrap_or_else(|| Error::from_failure(failure))
    }
}
