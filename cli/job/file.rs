//! Job files. docs/jobs.md describes them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use prost::Message;
use remgpu_client::proto::v1::{self, stored_input};
use serde::Deserialize;
use toml::{Spanned, Table, Value};

use super::step::{Steps, check_size};
use crate::files::{raw, text_of};
use crate::target;

/// Above this, some integers are no float64.
const LARGEST_EXACT_INTEGER: u64 = 1 << 53;
/// As many as a server takes. A short range could ask for more than this host's memory.
const MOST_VALUES: usize = 10_000;

/// What a job file stands for.
pub(super) struct Submission {
    pub spec: v1::JobSpec,
    pub options: v1::JobOptions,
    /// Of the spec's inputs.
    pub contents: Vec<Vec<u8>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct JobFile {
    name: Option<String>,
    labels: BTreeMap<String, String>,
    device: Option<Value>,
    blas: Option<String>,
    require: Vec<String>,
    reserve: Option<Value>,
    priority: i32,
    deadline_seconds: Option<f64>,
    max_run_seconds: Option<f64>,
    after: Vec<String>,
    after_any: Vec<String>,
    idempotency_key: String,
    outputs: Vec<String>,
    inputs: BTreeMap<String, Value>,
    sweep: BTreeMap<String, Parameter>,
    buffers: BTreeMap<String, Zeros>,
    steps: Vec<Spanned<Table>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Zeros {
    r#type: String,
    shape: Vec<u64>,
}

/// An input that is on the server.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Source {
    job: Option<String>,
    output: Option<String>,
    published: Option<String>,
    r#type: Option<String>,
    #[serde(default)]
    shape: Vec<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Parameter {
    r#type: String,
    values: Option<Vec<Value>>,
    from: Option<i64>,
    to: Option<i64>,
    step: Option<std::num::NonZeroUsize>,
}

impl Source {
    /// An output's name is by default the input's.
    fn into_wire(self, name: &str, handle: u64) -> Result<v1::StoredInput> {
        let from = match (self.job, self.output, self.published) {
            (Some(id), output, None) => {
                let name = output.unwrap_or_else(|| name.into());
                stored_input::From::Output(v1::JobOutputReference { id, name, sweep_size: 0 })
            }
            (None, None, Some(name)) => stored_input::From::Published(name),
            _ => bail!(
                "give a file, {{ job = \"ID\", output = \"NAME\" }} or {{ published = \"NAME\" }}"
            ),
        };
        let data_type = self.r#type.as_deref().map(raw::data_type).transpose()?.unwrap_or_default();
        Ok(v1::StoredInput {
            handle,
            r#type: data_type.into(),
            shape: self.shape,
            from: Some(from),
        })
    }
}

impl Parameter {
    fn into_wire(self, name: &str, handle: u64) -> Result<v1::SweepParameter> {
        let values = match (self.values, self.from.zip(self.to), self.step) {
            (Some(values), None, None) if self.from.or(self.to).is_none() => values,
            (None, Some((from, to)), step) => {
                let range = (from..=to).step_by(step.map_or(1, Into::into));
                range.take(MOST_VALUES + 1).map(Value::Integer).collect()
            }
            _ => bail!("give either values, or from and to"),
        };
        ensure!((1..=MOST_VALUES).contains(&values.len()), "it needs 1 to {MOST_VALUES} values");
        let number = |value: &Value| match *value {
            Value::Float(number) => Ok(number),
            Value::Integer(number) if number.unsigned_abs() <= LARGEST_EXACT_INTEGER => {
                Ok(number as f64)
            }
            _ => bail!("{value} is not a float, or an integer of up to 2^53"),
        };
        Ok(v1::SweepParameter {
            name: name.into(),
            handle,
            r#type: raw::data_type(&self.r#type)?.into(),
            values: values.iter().map(number).collect::<Result<_>>()?,
        })
    }
}

pub(super) fn dependencies(after: Vec<String>, after_any: Vec<String>) -> Vec<v1::JobDependency> {
    let each = |ids: Vec<String>, may_fail| {
        ids.into_iter().map(move |id| v1::JobDependency { id, may_fail })
    };
    each(after, false).chain(each(after_any, true)).collect()
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

/// `other_inputs` are added to the file's, or replace them.
pub(super) fn read(path: &Path, other_inputs: Vec<(String, Value)>) -> Result<Submission> {
    let (text, folder) = (text_of(&fs::read(path)?)?, path.parent().unwrap_or("".as_ref()));
    let mut file: JobFile = toml::from_str(&text)?;
    file.inputs.extend(other_inputs);
    ensure!(!file.steps.is_empty(), "it has no [[steps]]");
    let mut steps = Steps::new(folder)?;
    let (mut inputs, mut contents) = (Vec::new(), Vec::new());
    let mut options = v1::JobOptions {
        max_run_seconds: file.max_run_seconds,
        after: dependencies(file.after, file.after_any),
        ..Default::default()
    };
    for (name, input) in &file.inputs {
        let Some(input) = input.as_str() else {
            let handle = steps.declare(name)?;
            let source = Source::deserialize(input.clone()).map_err(anyhow::Error::from);
            let source = source.and_then(|source| source.into_wire(name, handle));
            options.stored_inputs.push(source.with_context(|| format!("inputs.{name}"))?);
            continue;
        };
        let raw::RawArray { data_type, shape, bytes } =
            raw::read(&folder.join(input)).with_context(|| format!("inputs.{name}"))?;
        let shape = if shape.is_empty() { vec![1] } else { shape };
        inputs.push(v1::JobInput {
            handle: steps.declare(name)?,
            r#type: data_type.into(),
            shape,
            ..Default::default()
        });
        contents.push(bytes);
    }
    for (name, Zeros { r#type, shape }) in file.buffers {
        let (handle, data_type) = (
            steps.declare(&name)?,
            raw::data_type(&r#type).with_context(|| format!("buffers.{name}"))?,
        );
        steps.push(v1::AllocateRequest {
            handle,
            r#type: data_type.into(),
            shape,
            ..Default::default()
        });
    }
    for (name, parameter) in file.sweep {
        let parameter = steps.declare(&name).and_then(|handle| parameter.into_wire(&name, handle));
        options.parameters.push(parameter.with_context(|| format!("sweep.{name}"))?);
    }
    for step in file.steps {
        let before = &text[..step.span().start];
        let place = || format!("the step at line {}", before.matches('\n').count() + 1);
        steps.add(step.into_inner()).with_context(place)?;
    }

    let output = |name: String| {
        Ok(v1::JobOutput {
            buffer: steps.handle(&name).context("outputs")?,
            name,
            ..Default::default()
        })
    };
    let device = file.device.map(|device| {
        target::parse_device(&plain(&device)).map_err(|problem| anyhow!("device: {problem}"))
    });
    let reserve = file
        .reserve
        .map(|size| target::size(&plain(&size)).map_err(|problem| anyhow!("reserve: {problem}")));
    let blas = file.blas.map(|name| {
        crate::output::named("BLAS_IMPLEMENTATION", &name, v1::BlasImplementation::from_str_name)
            .context("blas: give auto or vendor")
    });
    let spec = v1::JobSpec {
        name: file
            .name
            .unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into()),
        labels: file.labels,
        inputs,
        outputs: file.outputs.into_iter().map(output).collect::<Result<_>>()?,
        device: device.transpose()?.map(Into::into),
        required_features: file.require,
        blas: blas.transpose()?.unwrap_or_default().into(),
        reserve_bytes: reserve.transpose()?.unwrap_or(0),
        priority: file.priority,
        deadline_seconds: file.deadline_seconds,
        idempotency_key: file.idempotency_key,
        commands: steps.commands,
        disable_fusion: false,
    };
    check_size(spec.encoded_len() + options.encoded_len())?;
    Ok(Submission { spec, options, contents })
}
