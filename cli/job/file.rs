//! Job files. docs/jobs.md describes them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use prost::Message;
use remgpu_client::proto::v1;
use serde::Deserialize;
use toml::{Spanned, Table, Value};

use super::step::{Steps, check_size};
use crate::files::{raw, text_of};
use crate::target;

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
    idempotency_key: String,
    outputs: Vec<String>,
    inputs: BTreeMap<String, PathBuf>,
    buffers: BTreeMap<String, Zeros>,
    steps: Vec<Spanned<Table>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Zeros {
    r#type: String,
    shape: Vec<u64>,
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

/// The spec, and the content of its inputs.
pub(super) fn read(path: &Path) -> Result<(v1::JobSpec, Vec<Vec<u8>>)> {
    let (text, folder) = (text_of(&fs::read(path)?)?, path.parent().unwrap_or("".as_ref()));
    let file: JobFile = toml::from_str(&text)?;
    ensure!(!file.steps.is_empty(), "it has no [[steps]]");
    let mut steps = Steps::new(folder)?;
    let (mut inputs, mut contents) = (Vec::new(), Vec::new());
    for (name, input) in &file.inputs {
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
    check_size(spec.encoded_len())?;
    Ok((spec, contents))
}
