//! A worker, as a backend in the server.

use std::borrow::Cow;
use std::collections::HashSet;
use std::hash::{BuildHasher, Hash, Hasher};
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use parking_lot::Mutex;

use super::channel::Channel;
use super::link::Link;
use super::messages::{Call, Order, Outcome, Report, Results};
use super::watchdog::Limit;
use crate::backend::{Backend, Deadline, Edge, Memory, Reserved, Stream};
use crate::error::error;
use crate::memory::Budget;
use crate::task::{Answer, Launch, LaunchArgument, Pixels, Task, to_usize};
use crate::{Description, FreeMemory, ImageShape, Implementation, Result, STAGING_BYTES};

const REMEMBERED_SHAPES: usize = 4096;

pub(super) struct Remote {
    pub description: Arc<Description>,
    pub memory: Arc<RemoteMemory>,
    /// Those not yet made into streams, with their numbers.
    pub channels: Mutex<Vec<(usize, Channel)>>,
}

impl Backend for Remote {
    fn description(&self) -> &Description {
        &self.description
    }

    fn memory(&self) -> Arc<dyn Memory> {
        self.memory.clone()
    }

    fn stream(self: Arc<Self>) -> Result<Box<dyn Stream>> {
        let (number, channel) = self
            .channels
            .lock()
            .pop()
            .ok_or_else(|| error!(LimitExceeded, "the worker has no more streams"))?;
        let (accepted_shapes, deadline, results, failure) = Default::default();
        let link = self.memory.link.clone();
        Ok(Box::new(RemoteStream {
            link,
            number,
            channel,
            requests: 0,
            state: State::Idle,
            accepted_shapes,
            deadline,
            results,
            failure,
        }))
    }
}

pub(super) struct RemoteMemory {
    pub link: Arc<Link>,
    /// The server's own view of the same memory, which need not take the worker's word.
    pub local: Arc<dyn Memory>,
    /// For a CPU, the host's limit, which all workers share with the server.
    pub budget: Option<Arc<Budget>>,
}

impl RemoteMemory {
    fn reserve(&self, bytes: u64, image: Option<ImageShape>) -> Result<Option<Reserved>> {
        let ask = || self.link.call(&Call::Allocate { bytes, image }, Limit::Stall);
        self.budget.as_ref().map_or_else(ask, |budget| budget.spend(bytes, ask))
    }
}

impl Memory for RemoteMemory {
    fn is_remote(&self) -> bool {
        true
    }

    fn total_bytes(&self) -> u64 {
        self.local.total_bytes()
    }

    fn largest_allocation(&self) -> u64 {
        self.local.largest_allocation()
    }

    fn free_bytes(&self) -> Result<FreeMemory> {
        self.local.free_bytes()
    }

    fn allocate(&self, bytes: u64) -> Result<Option<Reserved>> {
        self.reserve(bytes, None)
    }

    fn allocate_image(&self, shape: ImageShape, bytes: u64) -> Result<Option<Reserved>> {
        self.reserve(bytes, Some(shape))
    }

    fn release(&self, memory: u64, bytes: u64) {
        self.link.call_later(Call::Release { memory, bytes });
        self.budget.iter().for_each(|budget| budget.refund(bytes));
    }

    fn trim(&self) {
        self.link.trim();
    }

    fn write(&self, memory: u64, offset: u64, data: &[u8]) -> Result<()> {
        (offset..).step_by(STAGING_BYTES).zip(data.chunks(STAGING_BYTES)).try_for_each(
            |(offset, part)| {
                self.link.call_with(&Call::Write { memory, offset, bytes: part.len() }, part)
            },
        )
    }

    fn read(&self, memory: u64, offset: u64, bytes: usize) -> Result<Vec<u8>> {
        let part = |done: usize| {
            let bytes = (bytes - done).min(STAGING_BYTES);
            self.link.call_for(&Call::Read { memory, offset: offset + done as u64, bytes }, bytes)
        };
        let mut data = part(0)?;
        while data.len() < bytes {
            data.extend(part(data.len())?);
        }
        Ok(data)
    }

    fn read_image(&self, memory: u64, pixels: Pixels) -> Result<Vec<u8>> {
        let (requested, limit) = (to_usize(pixels.bytes()), STAGING_BYTES);
        if requested > limit {
            return Err(error!(
                LimitExceeded,
                "one read takes {limit} bytes of an image, not {requested}", limit, requested
            ));
        }
        self.link.call_for(&Call::ReadImage { memory, pixels }, requested)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Idle,
    Busy,
    /// A report has been asked for since the last order.
    Settling,
}

struct RemoteStream {
    link: Arc<Link>,
    number: usize,
    channel: Channel,
    /// How many reports have been asked for.
    requests: u64,
    state: State,
    accepted_shapes: HashSet<u64>,
    deadline: Option<Deadline>,
    results: Results,
    /// Kept until a `wait` returns it.
    failure: Option<crate::Error>,
}

impl RemoteStream {
    fn send(&mut self, order: &Order<'_>, limit: Limit) -> Result<()> {
        if self.state == State::Idle || !matches!(limit, Limit::Stall) {
            self.link.watchdog.expect(self.number, limit);
        }
        self.state = State::Busy;
        self.channel.send(order).map_err(|cause| self.broken(&cause))
    }

    fn broken(&mut self, cause: &io::Error) -> crate::Error {
        self.rest();
        self.link.process.broken(cause)
    }

    fn rest(&mut self) {
        self.state = State::Idle;
        self.link.watchdog.rest(self.number);
    }

    /// Takes one report, and returns it if it is a receipt.
    fn hear(&mut self, report: io::Result<Report>) -> Result<Option<Outcome<()>>> {
        match report.map_err(|cause| self.broken(&cause))? {
            Report::Receipt(outcome) => return Ok(Some(outcome)),
            Report::Idle(request, outcome) => {
                match outcome {
                    Ok(results) => {
                        self.results = Results {
                            marked_time: results.marked_time.or(self.results.marked_time),
                            ..results
                        }
                    }
                    Err(fault) => {
                        self.failure = self.failure.take().or(Some(self.link.process.judge(fault)))
                    }
                }
                if self.state == State::Settling && request == self.requests {
                    self.rest();
                }
            }
        }
        Ok(None)
    }

    fn ask_for_report(&mut self) -> Result<()> {
        if self.state == State::Busy {
            self.requests += 1;
            self.send(&Order::Settle(self.requests), Limit::Stall)?;
            self.state = State::Settling;
        }
        Ok(())
    }

    /// All of a launch that a driver may refuse after the server's checks have passed it.
    fn shape(&self, launch: &Launch) -> u64 {
        let mut hasher = self.accepted_shapes.hasher().build_hasher();
        (launch.program, launch.kernel, launch.local.unwrap_or(launch.global)).hash(&mut hasher);
        for argument in &launch.arguments {
            match argument {
                LaunchArgument::Value(bytes) => bytes.len().hash(&mut hasher),
                LaunchArgument::Local { bytes } => bytes.hash(&mut hasher),
                other => std::mem::discriminant(other).hash(&mut hasher),
            }
        }
        hasher.finish()
    }
}

impl Stream for RemoteStream {
    fn submit(&mut self, task: &Task, memory: &[u64], blas: Implementation) -> Result<()> {
        // A launch of a new shape waits for the driver's word, so that a refusal is its own error.
        let (limit, new_shape) = match (task, self.deadline.take()) {
            (Task::Launch(launch), Some(deadline)) => {
                self.link.process.has_launched.store(true, Ordering::Relaxed);
                (
                    Limit::Launch(deadline),
                    Some(self.shape(launch)).filter(|shape| !self.accepted_shapes.contains(shape)),
                )
            }
            _ => (Limit::Stall, None),
        };
        let order = Order::Submit {
            task: Cow::Borrowed(task),
            memory: memory.into(),
            blas,
            wants_receipt: new_shape.is_some(),
        };
        self.send(&order, limit)?;
        let Some(shape) = new_shape else { return Ok(()) };
        let receipt = loop {
            let report = self.channel.receive();
            if let Some(receipt) = self.hear(report)? {
                break receipt;
            }
        };
        receipt.map_err(|fault| self.link.process.judge(fault))?;
        if self.accepted_shapes.len() == REMEMBERED_SHAPES {
            self.accepted_shapes.clear();
        }
        self.accepted_shapes.insert(shape);
        Ok(())
    }

    fn is_idle(&mut self) -> Result<bool> {
        self.ask_for_report()?;
        while self.state != State::Idle
            && let Some(report) = self.channel.try_receive().transpose()
        {
            self.hear(report)?;
        }
        self.failure
            .clone()
            .or_else(|| self.link.process.fate())
            .map_or(Ok(self.state == State::Idle), Err)
    }

    fn wait(&mut self) -> Result<()> {
        self.ask_for_report()?;
        while self.state != State::Idle {
            let report = self.channel.receive();
            self.hear(report)?;
        }
        self.failure.take().map_or_else(|| self.check_alive(), Err)
    }

    fn answer(&mut self) -> Result<Answer> {
        self.results
            .answer
            .ok_or_else(|| self.link.process.broken(&io::ErrorKind::InvalidData.into()))
    }

    fn check_alive(&self) -> Result<()> {
        self.link.process.fate().map_or(Ok(()), Err)
    }

    fn limit_next(&mut self, deadline: &Deadline) {
        self.deadline = Some(deadline.clone());
    }

    fn mark(&mut self, edge: Edge) -> Result<()> {
        self.results.marked_time = None;
        self.send(&Order::Mark(edge), Limit::Stall)
    }

    fn marked_time(&mut self) -> Result<Option<Duration>> {
        Ok(self.results.marked_time)
    }
}
