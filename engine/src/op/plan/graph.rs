//! Operations that are checked once and run many times.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use smallvec::SmallVec;

use super::{Fusion, whole_loop};
use crate::data_type::{DataType, Number};
use crate::description::Description;
use crate::error::{Result, error};
use crate::memory::{Access, Buffer, Location, Use};
use crate::op::check::{hold_parameter, hold_watched};
use crate::op::{Action, Element, Op, Range};
use crate::rates::Rates;
use crate::task::{Body, Givens, Loop, MemoryRef, Task};

/// A device cannot be stopped within a loop. So one lasts about this long, and the scheduler has
/// its say between two. A longer iteration is scheduled step by step.
const SLICE: Duration = Duration::from_millis(10);

/// What a graph has besides its operations.
pub struct GraphOptions<'a> {
    /// Elements that each run sets first.
    pub parameters: Vec<Element<'a>>,
    /// The element that runs test and report.
    pub watch: Option<Element<'a>>,
    /// Whether neighbouring operations may run as one.
    pub fuses: bool,
}

/// One iteration's operations. It holds their memory.
pub struct Graph {
    pub(super) steps: Vec<Op>,
    /// Each is held as written, so that it cannot be published.
    parameters: Vec<(Buffer, u64, Use)>,
    /// Reads the watched element.
    pub(super) watch: Option<Op>,
    device_loop: Option<DeviceLoop>,
}

/// A graph as a loop that a device can run by itself.
struct DeviceLoop {
    body: Arc<Body>,
    uses: SmallVec<[Use; 3]>,
    iterations_per_slice: u64,
}

impl Graph {
    /// None of the operations may return anything by value. The one that it returns allocates their
    /// temporaries, and must have finished before any run.
    pub fn new(
        ops: Vec<Op>,
        options: GraphOptions<'_>,
        device: &Description,
    ) -> Result<(Self, Op)> {
        if ops.is_empty() || ops.iter().any(|op| op.answer.is_some()) {
            return Err(error!(
                InvalidValue,
                "a graph has one or more operations, which leave their results in buffers"
            ));
        }
        let parameters =
            options.parameters.into_iter().map(hold_parameter).collect::<Result<_>>()?;
        let watched = options.watch.map(hold_watched).transpose()?;
        let read = |Element { buffer, offset }| Op::read(Range { buffer, offset, count: Some(1) });
        let (steps, allocations) = arrange(ops, options.fuses);
        let has_loops = device.capabilities.runs_loops;
        let device_loop = has_loops
            .then(|| DeviceLoop::of(&steps, watched, options.fuses, device.into()))
            .flatten();
        Ok((
            Self { device_loop, steps, parameters, watch: options.watch.map(read).transpose()? },
            Op::in_turn(allocations),
        ))
    }

    /// How many operations an iteration is.
    pub fn operation_count(&self) -> usize {
        self.steps.len()
    }

    /// Whether it launches a client's kernel.
    pub fn has_launches(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.action, Action::Launch(..)))
    }

    /// The operations that give its parameters these values.
    pub(super) fn settings(&self, values: &[Number]) -> Result<Vec<Op>> {
        let expected = self.parameters.len();
        let found = values.len();
        if found != expected {
            return Err(error!(
                LengthMismatch,
                "the graph has {expected} parameters, but the run gives {found}", expected, found
            ));
        }
        let write = |((buffer, offset, _), &value): (&(Buffer, u64, Use), _)| {
            Op::write(
                Element { buffer, offset: *offset },
                buffer.data_type().encode_number("parameter", value)?,
            )
        };
        self.parameters.iter().zip(values).map(write).collect()
    }

    /// Some of `left` iterations as one operation, if the device may be able to run that.
    pub(super) fn slice(&self, left: u64, between: Option<[f64; 2]>) -> Option<Op> {
        let DeviceLoop { body, uses, iterations_per_slice } = self.device_loop.as_ref()?;
        let task = Task::Loop(Loop {
            body: body.clone(),
            iterations: left.min(*iterations_per_slice),
            between,
        });
        Some(Op {
            action: Action::Run(task),
            uses: uses.clone(),
            answer: Some((DataType::Uint64, 2)),
        })
    }
}

/// Lays the operations out flat, and fuses those that can be. Returns the steps of an iteration,
/// and apart from them the allocations.
fn arrange(mut ops: Vec<Op>, fuses: bool) -> (Vec<Op>, Vec<Op>) {
    let mut steps = Vec::new();
    let mut allocations = Vec::new();
    let mut fusion = Fusion::default();
    ops.reverse();
    while let Some(op) = ops.pop() {
        if let Action::InTurn(parts) = op.action {
            ops.extend(parts.into_iter().rev());
        } else if matches!(op.action, Action::Allocate { .. }) {
            allocations.push(op);
        } else if matches!(op.action, Action::Nothing) {
            // It only holds its buffers, so its neighbours may join across it.
            steps.push(op);
        } else if !(fuses && fusion.absorb(&op)) {
            steps.extend(fusion.take().map(|(fused, _)| fused));
            if !(fuses && fusion.absorb(&op)) {
                steps.push(op);
            }
        }
    }
    steps.extend(fusion.take().map(|(fused, _)| fused));
    (steps, allocations)
}

/// A loop can hold only what neither reads the host's memory nor waits for the device. A client's
/// kernel is left out because each launch has a deadline of its own.
fn can_loop(task: &Task) -> bool {
    match task {
        Task::Level1(_)
        | Task::Fused(_)
        | Task::Calculate { .. }
        | Task::Dense(_)
        | Task::Copy { .. } => true,
        Task::Givens { routine, .. } => *routine == Givens::Rotg,
        // One that only checks a scatter's indices must be able to stop the scatter.
        Task::Array(pass) => !pass.program.sinks.is_empty(),
        Task::Fill { pattern, .. } => {
            pattern.len() == 4 || pattern.iter().all(|&byte| byte == pattern[0])
        }
        Task::Write { .. }
        | Task::CopyIn { .. }
        | Task::CopyOut { .. }
        | Task::CopyRows(_)
        | Task::Image(_)
        | Task::Loop(_)
        | Task::Launch(_) => false,
    }
}

impl DeviceLoop {
    fn of(
        steps: &[Op],
        watched: Option<(Use, u64, DataType)>,
        fuses: bool,
        rates: Rates,
    ) -> Option<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let mut uses = SmallVec::<[Use; 3]>::new();
        let mut numbers = HashMap::new();
        let mut number = |held: &Use| {
            let index = *numbers.entry(Arc::as_ptr(&held.allocation)).or_insert(uses.len());
            if index == uses.len() {
                uses.push(held.clone());
            }
            index
        };
        let mut tasks = Vec::new();
        let mut tasks_before_test = 0;
        let mut iteration = Duration::ZERO;
        let changes_watched = |held: &Use| {
            let is_watched =
                |(own, ..): &(Use, _, _)| Arc::ptr_eq(&own.allocation, &held.allocation);
            held.access == Access::Write && watched.as_ref().is_some_and(is_watched)
        };
        for step in steps {
            iteration = iteration.saturating_add(step.estimate(rates)?);
            match &step.action {
                Action::Nothing => {}
                Action::Run(task) if can_loop(task) => {
                    tasks.push((task.clone(), step.uses.iter().map(&mut number).collect()));
                    if step.uses.iter().any(changes_watched) {
                        tasks_before_test = tasks.len();
                    }
                }
                _ => return None,
            }
        }
        let watch = watched.map(|(held, offset, data_type)| {
            (MemoryRef { allocation: number(&held), offset }, data_type)
        });
        let is_on_device =
            uses.iter().all(|held| held.allocation.heap.location == Location::Device);
        let iterations_per_slice =
            u64::try_from(SLICE.as_nanos() / iteration.as_nanos()).ok()?.max(1);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let whole = fuses.then(|| whole_loop::plan(&tasks, watch)).flatten();
        let body = Arc::new(Body { id, tasks, watch, tasks_before_test, time: iteration, whole });
        (is_on_device && iteration <= SLICE).then_some(Self { body, uses, iterations_per_slice })
    }
}
