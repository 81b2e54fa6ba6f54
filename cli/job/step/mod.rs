//! A job file's steps as commands. A step's keys are its request's fields, read from the schema,
//! so that every operation can be a step without a word about it here.

mod launch;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use prost::Message;
use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, ReflectMessage};
use remgpu_client::proto::v1::{self, command};
use remgpu_client::proto::wire::MAX_MESSAGE_BYTES;
use serde_json::{Map, Value as Json, json};
use toml::{Table, Value};

use crate::output;

const MOST_REPEATS: usize = 100_000;
/// A command's tag and length in a list.
const LEAST_FRAMING_BYTES: usize = 2;

pub(super) struct Steps<'a> {
    folder: &'a Path,
    pub commands: Vec<v1::Command>,
    /// The encoded size of the steps so far, with their repeats.
    bytes: usize,
    /// That of `Command`, which is slow to load.
    schema: MessageDescriptor,
    buffers: HashMap<String, u64>,
    programs: HashMap<(PathBuf, Vec<String>), u64>,
    kernels: HashMap<(u64, String), u64>,
}

impl<'a> Steps<'a> {
    pub fn new(folder: &'a Path) -> Result<Self> {
        let schema = output::reflect("Command", &v1::Command::default())?.descriptor();
        Ok(Self {
            folder,
            commands: Vec::new(),
            bytes: 0,
            schema,
            buffers: HashMap::new(),
            programs: HashMap::new(),
            kernels: HashMap::new(),
        })
    }

    /// Gives a buffer's name its handle.
    pub fn declare(&mut self, name: &str) -> Result<u64> {
        let handle = self.buffers.len() as u64 + 1;
        ensure!(
            self.buffers.insert(name.into(), handle).is_none(),
            "{name} is more than one of an input, a buffer and a parameter"
        );
        Ok(handle)
    }

    pub fn handle(&self, name: &str) -> Result<u64> {
        self.buffers
            .get(name)
            .copied()
            .with_context(|| format!("there is no input or buffer named {name:?}"))
    }

    pub fn push(&mut self, request: impl Into<command::Kind>) {
        self.commands.push(v1::Command { kind: Some(request.into()), ..Default::default() });
    }

    pub fn add(&mut self, step: Table) -> Result<()> {
        let commands = self.commands_of(step)?;
        self.commands.extend(commands);
        Ok(())
    }

    /// What a step needs first, such as a build or a graph, goes into the job at once.
    fn commands_of(&mut self, mut step: Table) -> Result<Vec<v1::Command>> {
        let repeat = step
            .remove("repeat")
            .map_or(Some(1), |count| usize::try_from(count.as_integer()?).ok());
        let repeat = repeat
            .filter(|count| (1..=MOST_REPEATS).contains(count))
            .with_context(|| format!("repeat must be from 1 to {MOST_REPEATS}"))?;
        let command = match step.remove("op") {
            Some(Value::String(op)) if op != "kernel" => self.operation(&op, step)?,
            _ if step.contains_key("kernel") => self.launch(step.try_into()?)?.into(),
            None if step.contains_key("steps") => self.graph(step)?,
            _ => bail!("it needs an op, such as op = \"axpy\", a kernel, or steps of its own"),
        };
        let command = v1::Command { kind: Some(command), ..Default::default() };
        // Before the copies are made: a short file could ask for more than this host's memory.
        let each = command.encoded_len() + LEAST_FRAMING_BYTES;
        self.bytes = self.bytes.saturating_add(each.saturating_mul(repeat));
        check_size(self.bytes)?;
        Ok(vec![command; repeat])
    }

    /// Makes a graph of the step's own steps, and returns its run.
    fn graph(&mut self, mut run: Table) -> Result<command::Kind> {
        let steps: Vec<Table> = run.remove("steps").context("it has no steps")?.try_into()?;
        let watch = run.remove("watch").map(|watch| ("watch".to_owned(), watch));
        let command::Kind::CreateGraph(mut create) =
            self.operation("create_graph", watch.into_iter().collect())?
        else {
            bail!("it is no graph")
        };
        for (number, step) in (1..).zip(steps) {
            ensure!(!step.contains_key("steps"), "a loop cannot hold another");
            create
                .commands
                .extend(self.commands_of(step).with_context(|| format!("its step {number}"))?);
        }
        let handle = u32::try_from(self.commands.len() + 1)?;
        self.push(v1::CreateGraphRequest { handle: handle.into(), ..create });
        run.insert("graph".into(), handle.into());
        self.operation("run_graph", run)
    }

    fn operation(&self, op: &str, step: Table) -> Result<command::Kind> {
        let request =
            self.schema.get_field_by_name(op).and_then(|field| field.kind().as_message().cloned());
        let request =
            self.message(&request.with_context(|| format!("there is no op {op:?}"))?, step)?;
        let command: v1::Command =
            DynamicMessage::deserialize(self.schema.clone(), json!({op: request}))?
                .transcode_to()?;
        command.kind.context("it is empty")
    }

    fn message(&self, descriptor: &MessageDescriptor, table: Table) -> Result<Json> {
        let mut fields = Map::new();
        for (key, value) in table {
            let known = || {
                descriptor.fields().filter(|field| !["context", "queue"].contains(&field.name()))
            };
            let Some(field) = known().find(|field| field.name() == key) else {
                bail!(
                    "there is no {key:?} here, only {}",
                    known().map(|field| field.name().to_owned()).collect::<Vec<_>>().join(", ")
                );
            };
            let value = self.value(&field, value).with_context(|| key.clone())?;
            fields.insert(key, value);
        }
        Ok(fields.into())
    }

    /// A buffer's name stands for the whole of it, and a number for a literal.
    fn value(&self, field: &FieldDescriptor, value: Value) -> Result<Json> {
        Ok(match (field.kind(), value) {
            (_, Value::String(name)) if field.name() == "buffer" => self.handle(&name)?.into(),
            (Kind::Message(inner), Value::Table(table)) => self.message(&inner, table)?,
            (Kind::Message(inner), Value::String(name)) if inner.name() == "Scalar" => {
                json!({"device": {"buffer": self.handle(&name)?}})
            }
            (Kind::Message(_), Value::String(name)) => json!({"buffer": self.handle(&name)?}),
            (Kind::Message(inner), number @ (Value::Integer(_) | Value::Float(_)))
                if inner.get_field_by_name("real").is_some() =>
            {
                json!({"real": literal(number)})
            }
            (Kind::Enum(values), Value::String(name)) => {
                let prefix =
                    values.default_value().name().trim_end_matches("UNSPECIFIED").to_owned();
                let names = || {
                    values
                        .values()
                        .skip(1)
                        .map(|value| value.name()[prefix.len()..].to_lowercase())
                        .collect::<Vec<_>>()
                        .join(", ")
                };
                values
                    .get_value_by_name(&format!("{prefix}{}", name.to_uppercase()))
                    .with_context(|| format!("give one of {}", names()))?
                    .number()
                    .into()
            }
            (_, Value::Array(items)) => items.into_iter().map(literal).collect(),
            (_, other) => literal(other),
        })
    }
}

/// A job's spec travels as one message.
pub(super) fn check_size(bytes: usize) -> Result<()> {
    ensure!(
        bytes <= MAX_MESSAGE_BYTES,
        "the job's commands take {bytes} bytes, and the limit is {MAX_MESSAGE_BYTES}; \
         a step with steps of its own and max_iterations repeats them without copies"
    );
    Ok(())
}

/// JSON has no infinity or NaN, and protobuf spells them as words.
fn literal(value: Value) -> Json {
    match value {
        Value::Float(number) if number.is_nan() => "NaN".into(),
        Value::Float(number) if number.is_infinite() => {
            if number > 0.0 { "Infinity" } else { "-Infinity" }.into()
        }
        other => json!(other),
    }
}
