//! Makes and changes commands by the schema, so that a new operation needs no word here.

use std::sync::LazyLock;

use fastrand::Rng;
use prost_reflect::{
    DescriptorPool, DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, ReflectMessage, Value,
};
use remgpu_client::proto::v1;

use crate::buffers::{BATCHES, INTEGERS, LONG_VECTORS, MATRICES, SCALARS, UNUSED, VECTORS};
use crate::dice::{self, Dice};

const LARGE: [u64; 12] = [
    130,
    8192,
    8193,
    16_400,
    1 << 20,
    1 << 31,
    1 << 32,
    1 << 48,
    1 << 62,
    u64::MAX / 2,
    1 << 63,
    u64::MAX,
];
const REALS: [f64; 12] =
    [0.0, -0.0, 1.0, -1.0, -2.0, 0.5, 3.0, 1e-40, 5e-324, 1e300, f64::INFINITY, f64::NAN];

static COMMAND: LazyLock<MessageDescriptor> = LazyLock::new(|| {
    let pool = DescriptorPool::decode(remgpu_client::proto::DESCRIPTORS).unwrap();
    pool.get_message_by_name("remgpu.v1.Command").unwrap()
});

/// Makes one change.
pub fn request(request: &mut v1::ExecuteRequest, rng: &mut Rng) {
    let commands = &mut request.commands;
    let (at, to) = (rng.usize(..commands.len().max(1)), rng.usize(..=commands.len()));
    match rng.u8(..20) {
        choice if choice < 5 || commands.is_empty() => {
            let new = command(rng).transcode_to().unwrap();
            // Otherwise the first mistake would have all that follows it skipped.
            let (wants_reply, continue_on_error) = (rng.bool(), rng.u8(..8) > 0);
            commands.insert(to, v1::Command { wants_reply, continue_on_error, ..new });
        }
        5 | 6 => drop(commands.remove(at)),
        7 => commands.insert(to, commands[at].clone()),
        8 => request.attach.get_or_insert_default().epoch = rng.u64(..32),
        11 | 12 => commands.insert(to, tolerant(on_arrays(rng))),
        9 => into_graph(commands, at, rng),
        10 => {
            let queue = rng.u64(1..3);
            commands[at..].iter_mut().filter(|_| rng.bool()).for_each(|moved| moved.queue = queue);
            let (handle, profiling) = (queue, rng.bool());
            let create = v1::CreateQueueRequest { handle, profiling, ..Default::default() };
            commands.insert(at, tolerant(create));
        }
        _ => {
            let mut message = DynamicMessage::new(COMMAND.clone());
            message.transcode_from(&commands[at]).unwrap();
            change(&mut message, rng);
            commands[at] = message.transcode_to().unwrap();
        }
    }
}

/// The schema alone would hardly ever give an expression whose steps agree.
fn on_arrays(rng: &mut Rng) -> v1::command::Kind {
    let integers = i32::from(v1::DataType::Int8)..=v1::DataType::Uint64.into();
    let [first, second] = [*LONG_VECTORS.start(), *LONG_VECTORS.end()];
    let indices = *INTEGERS.start();
    let views = |data_type| match integers.contains(&data_type) {
        true => [indices, indices + 1, indices + 2],
        false => [first, second, indices + 2],
    };
    Dice::new(rng.u64(..), dice::TYPES.map(views).collect()).command()
}

fn tolerant(kind: impl Into<v1::command::Kind>) -> v1::Command {
    v1::Command { kind: Some(kind.into()), continue_on_error: true, ..Default::default() }
}

/// Commands that have got past their checks are the best chance of a graph that does.
fn into_graph(commands: &mut Vec<v1::Command>, at: usize, rng: &mut Rng) {
    let (graph, end) = (rng.u64(1..3), rng.usize(at + 1..=commands.len().min(at + 4)));
    let watch = rng.bool().then(|| v1::Element { buffer: rng.u64(SCALARS), offset: 0 });
    let steps = commands.drain(at..end).collect();
    let create =
        v1::CreateGraphRequest { handle: graph, commands: steps, watch, ..Default::default() };
    let run = v1::RunGraphRequest { graph, max_iterations: Some(3), ..Default::default() };
    commands.splice(at..at, [tolerant(create), tolerant(run)]);
}

/// Sets or clears one field, at any depth.
fn change(message: &mut DynamicMessage, rng: &mut Rng) {
    let is_command = message.descriptor() == *COMMAND;
    let nested = message.fields_mut().flat_map(|(_, value)| match value {
        Value::List(items) => items.iter_mut().filter_map(Value::as_message_mut).collect(),
        single => Vec::from_iter(single.as_message_mut()),
    });
    if let Some(inner) = rng.choice(nested.collect::<Vec<_>>())
        && rng.u8(..10) < if is_command { 9 } else { 6 }
    {
        return change(inner, rng);
    }
    let is_kind = |field: &FieldDescriptor| is_command && field.containing_oneof().is_some();
    let fields: Vec<_> = message.descriptor().fields().filter(|field| !is_kind(field)).collect();
    match rng.choice(fields) {
        Some(field) if message.has_field(&field) && rng.u8(..4) == 0 => message.clear_field(&field),
        Some(field) => message.set_field(&field, field_value(&field, rng)),
        None => {}
    }
}

fn command(rng: &mut Rng) -> DynamicMessage {
    let kind = rng.choice(COMMAND.oneofs().next().unwrap().fields()).unwrap();
    let mut command = DynamicMessage::new(COMMAND.clone());
    command.set_field(&kind, field_value(&kind, rng));
    command
}

/// Mostly without details, which would seldom agree. `change` adds them one at a time.
fn message(descriptor: &MessageDescriptor, rng: &mut Rng) -> DynamicMessage {
    let mut message = DynamicMessage::new(descriptor.clone());
    for field in descriptor.fields() {
        let percent = match (field.name(), field.kind()) {
            ("context" | "queue" | "source_context", _) => 0,
            ("buffer" | "real" | "handle" | "event" | "graph" | "name" | "type" | "fill", _) => 98,
            ("result" | "device", _) => 30,
            (_, Kind::Message(_)) => 95,
            _ if descriptor.name().ends_with("Request") => 35,
            ("imag" | "d1" | "d2" | "x1" | "y1", _) => 40,
            _ => 6,
        };
        if rng.u8(..100) < percent {
            message.set_field(&field, field_value(&field, rng));
        }
    }
    message
}

fn field_value(field: &FieldDescriptor, rng: &mut Rng) -> Value {
    match field.is_list() {
        true => Value::List((0..rng.u8(..6)).map(|_| value(field, rng)).collect()),
        false => value(field, rng),
    }
}

fn value(field: &FieldDescriptor, rng: &mut Rng) -> Value {
    let whole = match rng.u8(..8) {
        0 => rng.choice(LARGE).unwrap().wrapping_sub(rng.u64(..2)),
        1 => rng.u64(..40),
        _ => rng.u64(..5),
    };
    match field.kind() {
        Kind::Uint64 => Value::U64(handle(field, rng).unwrap_or(whole)),
        Kind::Uint32 => Value::U32(whole.try_into().unwrap_or(u32::MAX)),
        Kind::Sint64 if rng.bool() => Value::I64(whole.cast_signed().wrapping_neg()),
        Kind::Sint64 => Value::I64(whole.cast_signed()),
        Kind::Sint32 => Value::I32(rng.choice([i32::MIN, -1, 0, 1, 99, i32::MAX]).unwrap()),
        Kind::Double => Value::F64(rng.choice(REALS).unwrap()),
        Kind::Bool => Value::Bool(rng.bool()),
        Kind::Bytes => Value::Bytes(vec![rng.u8(..); (1 << rng.u8(..8)) / 2].into()),
        Kind::String => Value::String(rng.choice(["", "a", "a", "b", "\n"]).unwrap().into()),
        Kind::Enum(_) if rng.u8(..16) == 0 => Value::EnumNumber(rng.i32(-1..20)),
        Kind::Enum(values) => Value::EnumNumber(rng.choice(values.values()).unwrap().number()),
        Kind::Message(inner) if inner == *COMMAND => Value::Message(command(rng)),
        Kind::Message(inner) => Value::Message(message(&inner, rng)),
        other => panic!("teach the mutator about {other:?}"),
    }
}

/// For a field that holds a handle, most often one that suits it.
fn handle(field: &FieldDescriptor, rng: &mut Rng) -> Option<u64> {
    let range = match (field.parent_message().name(), field.name(), rng.u8(..8)) {
        ("Matrix", "buffer", 3..) => MATRICES,
        ("Matrix", "buffer", 2) => BATCHES,
        ("Vector", "buffer", 3..) => VECTORS,
        ("Vector", "buffer", 2) => LONG_VECTORS,
        ("Element", "buffer", 2..) => SCALARS,
        (_, "buffer", _) => 1..=*UNUSED.end(),
        ("AllocateRequest" | "CreateViewRequest" | "AttachBufferRequest", "handle", 1..) => UNUSED,
        (_, "handle" | "queue" | "event" | "events" | "wait_for" | "graph", 1..) => 1..=2,
        _ => return None,
    };
    Some(rng.u64(range))
}
