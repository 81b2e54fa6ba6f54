//! One of a worker's streams, as the server drives it.

use std::borrow::Cow;
use std::collections::HashSet;
use std::hash::{BuildHasher, Hash, Hasher};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::link::Link;
use super::messages::{Order, Outcome, Report, Results};
use super::watchdog::TimeLimit;
use crate::backend::{Deadline, Edge, Stream};
use crate::channel::Channel;
use crate::description::Implementation;
use crate::error::Result;
use crate::task::{Answer, Launch, LaunchArgument, Task};

const REMEMBERED_SHAPES: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Idle,
    Busy,
    /// A report has been asked for since the last order.
    Settling,
}

pub(super) struct RemoteStream {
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
    failure: Option<crate::error::Error>,
    /// Whether its backend compiles a routine at first use, which a launch's deadline must not count.
    builds_late: bool,
    may_be_building: bool,
}

impl RemoteStream {
    pub fn new(link: Arc<Link>, number: usize, channel: Channel, builds_late: bool) -> Self {
        Self {
            link,
            number,
            channel,
            requests: 0,
            state: State::Idle,
            accepted_shapes: HashSet::new(),
            deadline: None,
            results: Results::default(),
            failure: None,
            builds_late,
            may_be_building: false,
        }
    }

    fn send(&mut self, order: &Order<'_>, limit: TimeLimit) -> Result<()> {
        if self.state == State::Idle || !matches!(limit, TimeLimit::Stall) {
            self.link.watchdog.expect(self.number, limit);
        }
        self.state = State::Busy;
        self.channel.send(order).map_err(|cause| self.broken(&cause))
    }

    fn broken(&mut self, cause: &io::Error) -> crate::error::Error {
        self.rest();
        self.link.process.broken(cause)
    }

    fn rest(&mut self) {
        self.state = State::Idle;
        self.may_be_building = false;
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
                    self.link.process.in_flight.clear(self.number);
                    self.rest();
                }
            }
        }
        Ok(None)
    }

    fn ask_for_report(&mut self) -> Result<()> {
        if self.state == State::Busy {
            self.requests += 1;
            self.send(&Order::Settle(self.requests), TimeLimit::Stall)?;
            self.state = State::Settling;
        }
        Ok(())
    }

    fn settle(&mut self) -> Result<()> {
        self.ask_for_report()?;
        while self.state != State::Idle {
            let report = self.channel.receive();
            self.hear(report)?;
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
        let mut new_shape = None;
        let mut limit = TimeLimit::Stall;
        let mut may_print = false;
        if let (Task::Launch(launch), Some(deadline)) = (task, self.deadline.take()) {
            if self.may_be_building {
                self.settle()?;
                self.failure.clone().map_or(Ok(()), Err)?;
            }
            self.link.process.in_flight.add(self.number, &deadline.kernel);
            new_shape = Some(self.shape(launch)).filter(|new| !self.accepted_shapes.contains(new));
            may_print = deadline.kernel.program.may_print;
            limit = TimeLimit::Launch(deadline);
        }
        let computes =
            task.generated_type().is_some() || matches!(task, Task::Dense(_) | Task::Array(_));
        self.may_be_building |= self.builds_late && computes;
        let order = Order::Submit {
            task: Cow::Borrowed(task),
            memory: memory.into(),
            blas,
            wants_receipt: new_shape.is_some(),
            may_print,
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
        self.settle()?;
        self.failure.take().map_or_else(|| self.check_alive(), Err)
    }

    fn answer(&mut self) -> Result<Answer> {
        self.results
            .answer
            .ok_or_else(|| self.link.process.broken(&io::ErrorKind::InvalidData.into()))
    }

    fn fetch(&mut self, memory: u64, offset: u64, bytes: usize) -> Result<()> {
        self.send(&Order::Fetch { memory, offset, bytes }, TimeLimit::Stall)
    }

    fn check_alive(&self) -> Result<()> {
        self.link.process.fate().map_or(Ok(()), Err)
    }

    fn limit_next(&mut self, deadline: &Deadline) {
        self.deadline = Some(deadline.clone());
    }

    fn mark(&mut self, edge: Edge) -> Result<()> {
        self.results.marked_time = None;
        self.send(&Order::Mark(edge), TimeLimit::Stall)
    }

    fn marked_time(&mut self) -> Result<Option<Duration>> {
        Ok(self.results.marked_time)
    }
}
