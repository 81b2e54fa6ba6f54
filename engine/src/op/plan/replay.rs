//! One run of a graph, as a series of operations that a scheduler can take one at a time.

use std::sync::Arc;

use super::Graph;
use crate::data_type::Number;
use crate::error::{Result, error};
use crate::op::Op;

/// A test of a graph's watched element.
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs)]
pub enum Until {
    AtMost(f64),
    AtLeast(f64),
}

/// Why a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Stop {
    Converged,
    Limit,
    NonFinite,
    Cancelled,
}

/// How a run ended.
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs)]
pub struct Outcome {
    pub iterations: u64,
    /// The watched element, if there is one and an iteration ran.
    pub value: Option<f64>,
    pub stop: Stop,
}

/// A run of a graph. Start [`Replay::next`] and call [`Replay::advance`], until there is no next.
pub struct Replay {
    graph: Arc<Graph>,
    /// What is left of the operations that set its parameters, last first.
    settings: Vec<Op>,
    limit: u64,
    /// It goes on only while the watched value is strictly between these, which NaN is not.
    between: Option<[f64; 2]>,
    /// Until the device declines a loop.
    tries_loops: bool,
    is_cancelled: bool,
    stage: Stage,
    iterations: u64,
    /// `None` while the watched element may have changed since it was read.
    value: Option<f64>,
}

enum Stage {
    Slice(Box<Op>),
    Step(usize),
    Watch,
    Ended(Stop),
}

impl Replay {
    /// Checks a run of at most `limit` iterations.
    pub fn new(
        graph: Arc<Graph>,
        limit: u64,
        parameters: &[Number],
        until: Option<Until>,
    ) -> Result<Self> {
        let between = until.map(|until| match until {
            Until::AtMost(threshold) => [threshold, f64::INFINITY],
            Until::AtLeast(threshold) => [f64::NEG_INFINITY, threshold],
        });
        if between.is_some() && graph.watch.is_none() {
            return Err(error!(
                InvalidValue,
                "the run has a test, but the graph watches no element"
            ));
        }
        if between.iter().flatten().any(|bound| bound.is_nan()) {
            return Err(error!(InvalidValue, "the threshold is NaN"));
        }
        let mut settings = graph.settings(parameters)?;
        settings.reverse();
        let stage = Stage::Step(0);
        let iterations = 0;
        let value = None;
        let mut replay = Self {
            graph,
            settings,
            limit,
            between,
            tries_loops: true,
            is_cancelled: false,
            stage,
            iterations,
            value,
        };
        replay.stage = replay.between_iterations();
        Ok(replay)
    }

    /// The operation to start now. `None` once there is an [`Outcome`].
    pub fn next(&self) -> Option<&Op> {
        self.settings.last().or_else(|| match &self.stage {
            Stage::Slice(op) => Some(op),
            Stage::Step(index) => self.graph.steps.get(*index),
            Stage::Watch => self.graph.watch.as_ref(),
            Stage::Ended(_) => None,
        })
    }

    /// Moves past [`Replay::next`], given what that returned by value.
    pub fn advance(&mut self, answer: &[u8]) -> Result<()> {
        if self.settings.pop().is_some() {
            return Ok(());
        }
        match self.stage {
            Stage::Step(index) if index + 1 < self.graph.steps.len() => {
                self.stage = Stage::Step(index + 1);
                return Ok(());
            }
            Stage::Step(_) => (self.iterations, self.value) = (self.iterations + 1, None),
            Stage::Watch => {
                let data_type = self.next().and_then(Op::answer_type);
                self.value = data_type
                    .map(|data_type| data_type.decode(answer))
                    .transpose()?
                    .and_then(|parts| parts.first().copied());
            }
            Stage::Slice(_) => match bytemuck::pod_read_unaligned::<[u64; 2]>(answer) {
                [0, _] => self.tries_loops = false,
                [count, value] => {
                    // A worker's word is no more to be trusted than its client's.
                    self.iterations += count.min(self.limit - self.iterations);
                    self.value = self.graph.watch.as_ref().map(|_| f64::from_bits(value));
                }
            },
            Stage::Ended(_) => return Ok(()),
        }
        self.stage = self.between_iterations();
        Ok(())
    }

    /// Lets no further iteration begin.
    pub fn cancel(&mut self) {
        self.is_cancelled = true;
        if matches!(self.stage, Stage::Slice(_) | Stage::Step(0)) {
            self.stage = self.between_iterations();
        }
    }

    /// At most how many of the graph's operations are still to come.
    pub fn operations_left(&self) -> u64 {
        (self.limit - self.iterations).saturating_mul(self.graph.steps.len() as u64)
    }

    /// How it ended, once it has.
    pub fn outcome(&self) -> Option<Outcome> {
        let Stage::Ended(stop) = self.stage else { return None };
        Some(Outcome { iterations: self.iterations, value: self.value, stop })
    }

    fn between_iterations(&self) -> Stage {
        let left = self.limit - self.iterations;
        let is_unread = self.iterations > 0 && self.value.is_none() && self.graph.watch.is_some();
        if is_unread && (self.between.is_some() || left == 0 || self.is_cancelled) {
            return Stage::Watch;
        }
        match self.value.zip(self.between) {
            Some((value, _)) if !value.is_finite() => Stage::Ended(Stop::NonFinite),
            Some((value, [low, high])) if value <= low || value >= high => {
                Stage::Ended(Stop::Converged)
            }
            _ if left == 0 => Stage::Ended(Stop::Limit),
            _ if self.is_cancelled => Stage::Ended(Stop::Cancelled),
            _ => {
                let slice =
                    self.tries_loops.then(|| self.graph.slice(left, self.between)).flatten();
                slice.map_or(Stage::Step(0), |op| Stage::Slice(Box::new(op)))
            }
        }
    }
}
