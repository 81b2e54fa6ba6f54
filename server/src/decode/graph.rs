//! The commands that record, run and release graphs.

use remgpu_engine::{GraphOptions, Op, Replay, Until};
use remgpu_proto::v1::{self, command::Kind, run_graph_request};

use super::operands::number;
use super::{Admission, Placement, backlog_bytes, check_duration, streamed};
use crate::fault::{OrFailure, Result, invalid, missing};
use crate::limits::{self, COMMAND_BYTES};
use crate::schedule::{Graph, Role, Run, Work};

impl Admission<'_> {
    pub(super) fn create_graph(&mut self, request: v1::CreateGraphRequest) -> Result<Work> {
        let v1::CreateGraphRequest { handle: chosen, commands, parameters, watch, .. } = request;
        if commands.is_empty() {
            return Err(missing("commands"));
        }
        limits::check("commands in a graph", commands.len(), limits::COMMANDS_PER_GRAPH)?;
        limits::check("a graph's parameters", parameters.len(), limits::PARAMETERS_PER_GRAPH)?;
        let bytes: u64 =
            commands.iter().map(|command| u64::from(backlog_bytes(command.kind.as_ref()))).sum();
        let counted = self
            .context
            .tenant
            .graph_bytes
            .charge(bytes + (COMMAND_BYTES * parameters.len()) as u64)
            .or_failure()?;
        let numbered = (1..).zip(commands);
        let ops = numbered
            .map(|(step, command)| self.step(command).map_err(|failure| in_step(step, failure)))
            .collect::<Result<_>>()?;
        let options = GraphOptions {
            parameters: parameters
                .into_iter()
                .map(|at| self.element("parameter", Some(at)))
                .collect::<Result<_>>()?,
            watch: watch.map(|at| self.element("watch", Some(at))).transpose()?,
            fuses: self.context.queue_config.fuses,
        };
        let (checked, allocate) =
            remgpu_engine::Graph::new(ops, options, self.context.device.engine.description())
                .or_failure()?;
        let operations = Some(checked.operation_count() as u64);
        let graph = Graph::new(checked, counted);
        let created = graph.created.clone();
        let handle = self.handles.graphs.insert(chosen, graph)?;
        let work = Work::plain(Some(allocate), v1::CreateGraphResponse { handle, operations });
        Ok(work.always_answered_if(chosen == 0).then(move |outcome| created.open(outcome)))
    }

    fn step(&mut self, command: v1::Command) -> Result<Op> {
        use Kind::*;
        let kind = streamed(command.kind, "", 0)?;
        let name = kind.name();
        let is_allowed = match &kind {
            Axpy(_) | Copy(_) | Swap(_) | Scal(_) | Dot(_) | Nrm2(_) | Asum(_) | Iamax(_)
            | Iamin(_) | Rot(_) | Rotg(_) | Rotm(_) | Rotmg(_) | Multiply(_) | Divide(_)
            | Calculate(_) | Gemv(_) | Ger(_) | Symv(_) | Trmv(_) | Trsv(_) | Gemm(_) | Symm(_)
            | Syrk(_) | Trmm(_) | Trsm(_) | Fill(_) => true,
            Evaluate(_) | Sort(_) | Factorize(_) | FourierTransform(_) => true,
            CopyBuffer(copy) if !copy.source_context.is_empty() => {
                return Err(invalid("source_context", "cannot be given in a graph"));
            }
            LaunchKernel(launch) if !launch.wait_for.is_empty() => {
                return Err(invalid("wait_for", "cannot be given in a graph"));
            }
            CopyBuffer(_) | LaunchKernel(_) => true,
            _ => false,
        };
        if !is_allowed {
            return Err(invalid("commands", format!("of a graph cannot include {name}")));
        }
        let op = check_duration(self.context, self.work(kind)?)?.into_op();
        op.ok_or_else(|| {
            invalid(
                "commands",
                format!("of a graph leave their results in buffers, and this {name} does not"),
            )
        })
    }

    pub(super) fn run_graph(&self, request: v1::RunGraphRequest) -> Result<Work> {
        let graph = self.handles.graphs.get(request.graph)?;
        if graph.checked.has_launches() {
            self.context.tenant.check_may_run_kernels()?;
        }
        let until = request.until.map(|until| match until {
            run_graph_request::Until::AtMost(threshold) => Until::AtMost(threshold),
            run_graph_request::Until::AtLeast(threshold) => Until::AtLeast(threshold),
        });
        let limit = request
            .max_iterations
            .or(until.is_none().then_some(1))
            .ok_or_else(|| missing("max_iterations"))?;
        let parameters: Vec<_> = request
            .parameters
            .into_iter()
            .map(|given| number("parameter", Some(given)))
            .collect::<Result<_>>()?;
        let replay = Replay::new(graph.checked.clone(), limit, &parameters, until).or_failure()?;
        self.wait_at(&graph.created);
        Ok(Work::running(Run::new(replay, graph)))
    }

    pub(super) fn cancel_graph(&mut self, request: v1::CancelGraphRequest) -> Result<Work> {
        // Like its answer, its refusal must not wait behind a run.
        let cancelled = self.handles.graphs.get(request.graph).map(|graph| graph.cancel_runs());
        self.placement =
            Placement::Answered(Box::new(cancelled.map(|()| v1::CancelGraphResponse {}.into())));
        Ok(Work::nothing())
    }

    /// It may be the last to hold memory that goes straight to the driver, so a lane drops it.
    pub(super) fn release_graph(&mut self, request: v1::ReleaseGraphRequest) -> Work {
        let release =
            |graph| Work::plain(None, v1::ReleaseGraphResponse {}).then(move |_| drop(graph));
        self.handles
            .graphs
            .remove(request.graph)
            .map_or_else(Work::refused, release)
            .in_role(Role::Unskippable)
    }
}

fn in_step(step: u64, failure: v1::Failure) -> v1::Failure {
    v1::Failure { message: format!("step {step}: {}", failure.message), ..failure }
        .with("step", step)
}
