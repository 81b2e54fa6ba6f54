//! Reading a node's attributes, from memory or else from a worker.
//!
//! A program asks the same few things of each engine that a heuristic has proposed, which makes
//! thousands of questions for one model. So such a question is put to all the engines at once.

use std::sync::Arc;

use remgpu_cuda_calls::Library;
use remgpu_cuda_calls::wire::{Argument, Outcome, Record};

use super::node::{self, Fetch, Making, Node, Recipe};
use super::{Access, DESCRIPTOR, Value, element_bytes};
use crate::device::{Device, Key, Keyer, answered, output};
use crate::host::to_usize;
use crate::status::{Result, Status};

/// Of `cudnnBackendAttributeName_t`.
const HEURISTIC_RESULTS: u32 = 202;
const ENGINE_OF_CONFIGURATION: u32 = 300;
/// That, and an engine's index and its two kinds of notes. None of these compiles anything.
const CHEAP: [u32; 4] = [ENGINE_OF_CONFIGURATION, 1301, 1303, 1305];

/// A question that any node can be asked.
#[derive(Clone, Copy)]
struct Question {
    name: u32,
    element_type: u32,
    requested: i64,
    room: Room,
}

/// What the caller has given for the elements.
#[derive(Clone, Copy)]
enum Room {
    Nothing,
    Bytes(usize),
    /// Of this type.
    Descriptors(u32),
}

/// The question, as put to one node.
struct Asking {
    node: Arc<Node>,
    key: Key,
    fetch: Option<Arc<Fetch>>,
}

/// The attribute's count and elements, or cuDNN's status.
pub(super) fn ask(
    node: &Arc<Node>,
    access: Access,
) -> Result<std::result::Result<(u64, Value), i32>> {
    let bytes = to_usize(access.byte_count()?);
    let room = match access.element_type {
        _ if access.elements.is_null() => Room::Nothing,
        DESCRIPTOR => access
            .descriptors()?
            .first()
            .map_or(Room::Bytes(0), |first| Room::Descriptors(first.kind)),
        _ => Room::Bytes(bytes),
    };
    let question = Question {
        name: access.name,
        element_type: access.element_type,
        requested: access.count,
        room,
    };
    let device = node.device()?;
    let own = question.to(node);
    let outcome = match device.memo.get(own.key) {
        Some(known) => known,
        None => {
            let siblings =
                if CHEAP.contains(&access.name) { siblings(node, device) } else { Vec::new() };
            let mut others: Vec<_> = siblings.iter().map(|sibling| question.to(sibling)).collect();
            others.retain(|other| other.key != own.key && device.memo.get(other.key).is_none());
            question.put([&own].into_iter().chain(&others).collect(), device)?
        }
    };
    if outcome.status != 0 {
        return Ok(Err(outcome.status));
    }
    let count = outcome.number(0);
    let value = match own.fetch {
        Some(fetch) => {
            let filled = *fetch.filled.get_or_init(|| to_usize(count).min(fetch.requested));
            Value::Nodes((0..filled).map(|index| Node::fetched(&fetch, index)).collect())
        }
        None => {
            let written = to_usize(count.saturating_mul(element_bytes(access.element_type)));
            Value::Bytes(outcome.output(1).iter().take(written).copied().collect())
        }
    };
    Ok(Ok((count, value)))
}

impl Question {
    fn to(self, node: &Arc<Node>) -> Asking {
        let fetch = match self.room {
            Room::Descriptors(kind) => Some(Fetch::new(
                node,
                self.name,
                kind,
                usize::try_from(self.requested).unwrap_or(0),
            )),
            Room::Nothing | Room::Bytes(_) => None,
        };
        let mut key = Keyer::new("attribute");
        key.key(node.key).number(self.name.into()).number(self.element_type.into());
        key.number(self.requested.cast_unsigned())
            .number(matches!(self.room, Room::Nothing).into());
        Asking {
            node: node.clone(),
            key: fetch.as_ref().map_or(key.finish(), |fetch| fetch.key),
            fetch,
        }
    }

    /// Remembers every answer, and returns the first.
    fn put(self, askings: Vec<&Asking>, device: &'static Device) -> Result<Arc<Outcome>> {
        let mut records = Vec::new();
        for Asking { node, fetch, .. } in &askings {
            let Making { numbers, mut calls } = match (fetch, self.room) {
                (Some(fetch), _) => fetch.making(device)?,
                (None, room) => {
                    let elements = if let Room::Bytes(bytes) = room {
                        output(bytes)
                    } else {
                        Argument::Value(0)
                    };
                    let get = node::get(
                        node.on(device)?,
                        self.name,
                        self.element_type,
                        self.requested,
                        elements,
                    );
                    Making { numbers: Vec::new(), calls: vec![get] }
                }
            };
            let get = calls.pop().map(answered);
            records.extend(calls.into_iter().map(Record::Call).chain(get));
            if let Some(fetch) = fetch {
                fetch.adopt(device, numbers);
            }
        }
        let outcomes = askings.iter().zip(device.line.ask(&records)?);
        let kept: Vec<_> = outcomes
            .map(|(asking, outcome)| device.memo.put(asking.key, Library::Cudnn, outcome))
            .collect();
        kept.into_iter().next().ok_or(Status::UNKNOWN)
    }
}

/// For one of a heuristic's results, or for its engine: the same of each result.
fn siblings(node: &Node, device: &Device) -> Vec<Arc<Node>> {
    let Recipe::Fetched(fetch, _) = &node.recipe else { return Vec::new() };
    match fetch.name {
        HEURISTIC_RESULTS => (0..fetch.filled.get().copied().unwrap_or(0))
            .map(|index| Node::fetched(fetch, index))
            .collect(),
        ENGINE_OF_CONFIGURATION => {
            let engine_of = |configuration: Arc<Node>| {
                let own = Fetch::new(&configuration, fetch.name, fetch.kind, fetch.requested);
                let known = device.memo.get(own.key)?;
                (known.status == 0 && known.number(0) > 0).then(|| Node::fetched(&own, 0))
            };
            siblings(&fetch.parent, device).into_iter().filter_map(engine_of).collect()
        }
        _ => Vec::new(),
    }
}
