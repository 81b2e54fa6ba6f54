//! Inside a worker: runs one stream's orders, and reports on them.

use std::collections::VecDeque;
use std::io;
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::messages::{Order, Outcome, Report, Results, StreamProgress, WireError};
use crate::backend::{Edge, Fence, Memory, Stream};
use crate::channel::Channel;
use crate::error::Result;
use crate::sandbox;
use crate::task::{Answer, Task};

/// A stream's launches, for the server to hold each to its own deadline.
#[derive(Default)]
pub(super) struct Launches {
    finished: u64,
    /// `None` for one that was refused or skipped.
    running: VecDeque<Option<Arc<dyn Fence>>>,
}

impl Launches {
    /// A GPU's driver may not tell when a launch begins, so only a CPU's is asked.
    pub fn progress(&mut self, is_cpu: bool) -> StreamProgress {
        while self
            .running
            .pop_front_if(|fence| fence.as_ref().is_none_or(|fence| fence.has_passed()))
            .is_some()
        {
            self.finished += 1;
        }
        let next = self.running.front().and_then(Option::as_ref);
        let is_preparing = is_cpu && next.is_some_and(|fence| !fence.has_begun());
        StreamProgress { finished: self.finished, is_preparing }
    }

    fn finish_all(&mut self) {
        self.finished += self.running.drain(..).count() as u64;
    }
}

/// Where the next report's answer comes from.
#[derive(Clone, Copy)]
enum AnswerSource {
    Task,
    Memory { memory: u64, offset: u64, bytes: usize },
}

pub(super) struct Runner<'a> {
    channel: Channel,
    stream: Box<dyn Stream>,
    memory: Arc<dyn Memory>,
    launches: &'a Mutex<Launches>,
    patience: Duration,
    /// Tasks after a failure are skipped until the server has heard of it.
    failure: Option<WireError>,
    answer: Option<AnswerSource>,
    is_timed: bool,
    /// Whether a kernel that can print has run since the last report.
    needs_flush: bool,
}

impl<'a> Runner<'a> {
    pub fn new(
        channel: Channel,
        stream: Box<dyn Stream>,
        memory: Arc<dyn Memory>,
        launches: &'a Mutex<Launches>,
        patience: Duration,
    ) -> Self {
        Self {
            channel,
            stream,
            memory,
            launches,
            patience,
            failure: None,
            answer: None,
            is_timed: false,
            needs_flush: false,
        }
    }

    pub fn run(mut self) -> io::Result<()> {
        let mut next = None;
        loop {
            match next.take().map_or_else(|| self.channel.receive(), Ok)? {
                Order::Submit { task, memory, blas, wants_receipt, may_print } => {
                    self.needs_flush |= may_print;
                    let outcome = self
                        .failure
                        .clone()
                        .map_or_else(|| Ok(self.stream.submit(&task, &memory, blas)?), Err);
                    if matches!(*task, Task::Launch(_)) {
                        let fence = outcome.is_ok().then(|| self.stream.fence().ok()).flatten();
                        self.launches.lock().running.push_back(fence);
                    }
                    self.answer =
                        (outcome.is_ok() && task.has_answer()).then_some(AnswerSource::Task);
                    if wants_receipt {
                        self.channel.send(&Report::Receipt(outcome))?;
                    } else {
                        self.failure = outcome.err();
                    }
                }
                Order::Mark(edge) => {
                    self.is_timed = edge == Edge::Stop;
                    self.failure =
                        self.failure.take().or(self.stream.mark(edge).err().map(WireError::from));
                }
                Order::Fetch { memory, offset, bytes } => {
                    self.answer = Some(AnswerSource::Memory { memory, offset, bytes });
                }
                Order::Settle(number) => next = self.settle(number)?,
            }
        }
    }

    /// Returns the next order, if one comes before the stream is idle.
    fn settle(&mut self, number: u64) -> io::Result<Option<Order<'static>>> {
        let started = Instant::now();
        let idle = loop {
            match self.stream.is_idle() {
                Ok(false) if started.elapsed() < self.patience => {}
                Ok(false) => break self.stream.wait(),
                done => break done.map(drop),
            }
            if let Some(order) = self.channel.try_receive()? {
                return Ok(Some(order));
            }
        };
        if mem::take(&mut self.needs_flush) {
            self.stream.flush_output();
            sandbox::flush_c_output();
        }
        let outcome = self.results(idle);
        self.channel.send(&Report::Idle(number, outcome))?;
        self.launches.lock().finish_all();
        Ok(None)
    }

    fn answer_from(&mut self, source: AnswerSource) -> Result<Answer> {
        let AnswerSource::Memory { memory, offset, bytes } = source else {
            return self.stream.answer();
        };
        let mut answer = Answer::new(&[]);
        self.memory.read_into(memory, offset, &mut answer.0[..bytes]).map(|()| answer)
    }

    fn results(&mut self, idle: Result<()>) -> Outcome<Results> {
        let failure = self.failure.take();
        // Memory that has been fetched may be freed before the next report.
        let source = self
            .answer
            .take_if(|source| matches!(source, AnswerSource::Memory { .. }))
            .or(self.answer);
        idle?;
        failure.map_or(Ok(()), Err)?;
        Ok(Results {
            answer: source.map(|source| self.answer_from(source)).transpose()?,
            marked_time: if mem::take(&mut self.is_timed) {
                self.stream.marked_time()?
            } else {
                None
            },
        })
    }
}
