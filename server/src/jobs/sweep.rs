//! Sweeps: one submission, and a job for each combination of its parameters' values.

use std::collections::HashSet;

use remgpu_proto::v1::{self, SweepParameter, argument, command::Kind};

use crate::fault::{OrFailure, Result, invalid};
use crate::{decode, limits};

/// How many jobs these make, if they are good. No parameters make one.
pub(super) fn size(parameters: &[SweepParameter]) -> Result<usize> {
    limits::check("a sweep's parameters", parameters.len(), limits::PARAMETERS_PER_SWEEP)?;
    let counts = parameters.iter().map(|parameter| parameter.values.len());
    let size = counts.fold(1, usize::saturating_mul);
    limits::check("the jobs of a sweep", size, limits::JOBS_PER_TENANT)?;
    let mut names = HashSet::new();
    for SweepParameter { name, r#type, values, .. } in parameters {
        if !super::plan::is_plain_name(name) || !names.insert(name) {
            return Err(invalid("parameters", super::plan::PLAIN_NAMES));
        }
        let data_type = decode::data_type(*r#type)?;
        if values.is_empty() || data_type.is_complex() {
            return Err(invalid("values", format!("of {name} must be one or more real numbers")));
        }
        data_type.encode(values).or_failure().map_err(|mut failure| {
            failure.message = format!("parameter {name}: {}", failure.message);
            failure
        })?;
    }
    Ok(size)
}

/// The parameters with one job's values. The last changes fastest.
pub(super) fn point(parameters: &[SweepParameter], mut index: usize) -> Vec<SweepParameter> {
    let mut chosen = Vec::new();
    for SweepParameter { name, handle, r#type, values } in parameters.iter().rev() {
        let value = values[index % values.len()];
        index /= values.len();
        let name = name.clone();
        chosen.push(SweepParameter { name, handle: *handle, r#type: *r#type, values: vec![value] });
    }
    chosen.reverse();
    chosen
}

/// The command that makes a parameter's buffer, with its first value.
pub(super) fn allocation(parameter: &SweepParameter) -> v1::AllocateRequest {
    v1::AllocateRequest {
        handle: parameter.handle,
        r#type: parameter.r#type,
        values: parameter.values.iter().copied().take(1).collect(),
        ..Default::default()
    }
}

/// Gives a launch, or a graph's launches, each parameter's value in place of its buffer.
pub(super) fn pass_by_value(command: &mut Kind, parameters: &[v1::AllocateRequest]) {
    match command {
        Kind::LaunchKernel(launch) => {
            for argument in &mut launch.arguments {
                if let Some(argument::Kind::Buffer(element)) = &argument.kind
                    && let Some(found) =
                        parameters.iter().find(|each| each.handle == element.buffer)
                {
                    argument.kind = Some(argument::Kind::Scalar(v1::ScalarArgument {
                        r#type: found.r#type,
                        values: found.values.clone(),
                        data: Vec::new(),
                    }));
                }
            }
        }
        Kind::CreateGraph(graph) => {
            for step in graph.commands.iter_mut().filter_map(|step| step.kind.as_mut()) {
                pass_by_value(step, parameters);
            }
        }
        _ => {}
    }
}
