//! Finalised descriptors, and making their like in a worker.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use remgpu_cuda_calls::Library;
use remgpu_cuda_calls::wire::{Argument, Call, Link, Outcome, Record};

use super::{Attribute, DESCRIPTOR, Value};
use crate::device::{Device, Key, Keyer, answered, call, input, output};
use crate::forward::sizes;
use crate::host::low_half;
use crate::status::{Result, Status};
use crate::{objects, process};

/// Of `cudnnBackendAttributeName_t`.
const TENSOR_TYPE: u32 = 901;
const TENSOR_DIMENSIONS: u32 = 902;
const TENSOR_ID: u32 = 906;
const TENSOR_IS_BY_VALUE: u32 = 908;
const MESSAGE_BYTES: usize = 1024;

pub(super) struct Node {
    pub key: Key,
    /// The device of a handle that it names, however indirectly.
    home: Option<&'static Device>,
    /// The tensors within it whose data is on the host: each one's id and size.
    pub host_tensors: Vec<(u64, u64)>,
    pub recipe: Recipe,
}

pub(super) enum Recipe {
    Built {
        kind: u32,
        attributes: Vec<Attribute>,
        copies: Copies,
    },
    /// cuDNN has filled it in, as one element of another node's attribute.
    Fetched(Arc<Fetch>, usize),
}

/// Reading an attribute whose elements are descriptors.
pub(super) struct Fetch {
    pub key: Key,
    pub parent: Arc<Node>,
    pub name: u32,
    /// The type of the elements, and how many are asked for.
    pub kind: u32,
    pub requested: usize,
    /// How many cuDNN has filled in.
    pub filled: OnceLock<usize>,
    copies: Copies,
}

/// The workers' descriptors, by device, which are destroyed with this.
#[derive(Default)]
pub(super) struct Copies(Mutex<Vec<(&'static Device, Vec<u64>)>>);

impl Copies {
    /// Returns a device's, which `make` first gives the calls for if it has none.
    fn on(
        &self,
        device: &'static Device,
        make: impl FnOnce() -> Result<Making>,
    ) -> Result<Vec<u64>> {
        let mut all = self.0.lock();
        if let Some((_, numbers)) = all.iter().find(|(other, _)| *other == device) {
            return Ok(numbers.clone());
        }
        let Making { numbers, calls } = make()?;
        device.line.push(&calls.into_iter().map(Record::Call).collect::<Vec<_>>())?;
        all.push((device, numbers.clone()));
        Ok(numbers)
    }

    pub fn adopt(&self, device: &'static Device, numbers: Vec<u64>) {
        self.0.lock().push((device, numbers));
    }
}

impl Drop for Copies {
    fn drop(&mut self) {
        for (device, numbers) in self.0.get_mut() {
            for &number in &*numbers {
                device.destroy("cudnnBackendDestroyDescriptor", number);
            }
        }
    }
}

/// New descriptors, and the calls that make them.
pub(super) struct Making {
    pub numbers: Vec<u64>,
    pub calls: Vec<Call<'static>>,
}

/// The handle that all of a device's descriptors name. The program may destroy its own at any time.
fn private_handle(device: &'static Device) -> Result<u64> {
    #[derive(Default)]
    struct Private(OnceLock<Result<u64>>);
    *device.state::<Private>().0.get_or_init(|| {
        let number = objects::new_number();
        let key = Keyer::new("a handle of cuDNN").finish();
        let status = device.send_checked(key, call("cudnnCreate", [Argument::New(number)]))?;
        if status != 0 {
            return Err(Status::UNAVAILABLE
                .because(format_args!("cudnnCreate failed on the server with status {status}")));
        }
        Ok(number)
    })
}

pub(super) fn create(kind: u32, number: u64) -> Call<'static> {
    call("cudnnBackendCreateDescriptor", [Argument::Value(kind.into()), Argument::New(number)])
}

pub(super) fn set(descriptor: u64, attribute: &Attribute, elements: Argument) -> Call<'static> {
    let named = [attribute.name.into(), attribute.element_type.into(), attribute.count]
        .map(Argument::Value);
    let arguments = [Argument::Object(descriptor)].into_iter().chain(named).chain([elements]);
    call("cudnnBackendSetAttribute", arguments.collect::<Vec<_>>())
}

/// The outputs are the count, and then `elements` if that is one.
pub(super) fn get(
    descriptor: u64,
    name: u32,
    element_type: u32,
    requested: i64,
    elements: Argument,
) -> Call<'static> {
    let named = [name.into(), element_type.into(), requested.cast_unsigned()].map(Argument::Value);
    let arguments =
        [Argument::Object(descriptor)].into_iter().chain(named).chain([output(8), elements]);
    call("cudnnBackendGetAttribute", arguments.collect::<Vec<_>>())
}

fn array_of(objects: &[u64]) -> Argument {
    let links = (0..).step_by(8).zip(objects.iter().map(|&object| Link::Object(object)));
    Argument::Input(vec![0; size_of_val(objects)], links.collect())
}

impl Attribute {
    pub fn words(&self) -> impl Iterator<Item = u64> {
        let bytes = if let Value::Bytes(bytes) = &self.value { &bytes[..] } else { &[] };
        let size = crate::host::to_usize(super::element_bytes(self.element_type));
        bytes
            .chunks(size)
            .map(|word| word.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// Its elements as a worker takes them.
    pub fn elements_on(&self, device: &'static Device) -> Result<Argument> {
        Ok(match &self.value {
            Value::Bytes(bytes) => input(bytes),
            Value::Handle(..) => array_of(&[private_handle(device)?]),
            Value::Nodes(nodes) => {
                array_of(&nodes.iter().map(|node| node.on(device)).collect::<Result<Vec<_>>>()?)
            }
        })
    }
}

/// The id and the size of a tensor that is passed by value.
fn host_tensor(attributes: &[Attribute]) -> Option<(u64, u64)> {
    let words =
        |name| attributes.iter().filter(move |each| each.name == name).flat_map(Attribute::words);
    words(TENSOR_IS_BY_VALUE).find(|&is_by_value| is_by_value != 0)?;
    let element = sizes::of_tensor_type(low_half(words(TENSOR_TYPE).next()?));
    Some((words(TENSOR_ID).next()?, words(TENSOR_DIMENSIONS).fold(element, u64::saturating_mul)))
}

impl Node {
    pub fn built(kind: u32, attributes: Vec<Attribute>) -> Self {
        let mut key = Keyer::new("descriptor");
        key.number(kind.into());
        let mut home = None;
        let mut host_tensors = Vec::from_iter(host_tensor(&attributes));
        for attribute in &attributes {
            key.number(attribute.name.into())
                .number(attribute.element_type.into())
                .number(attribute.count);
            match &attribute.value {
                Value::Bytes(bytes) => drop(key.bytes(bytes)),
                Value::Handle(_, device) => home = Some(*device),
                Value::Nodes(nodes) => {
                    for node in nodes {
                        key.key(node.key);
                        home = home.or(node.home);
                        host_tensors.extend(&node.host_tensors);
                    }
                }
            }
        }
        host_tensors.sort_unstable();
        host_tensors.dedup();
        let recipe = Recipe::Built { kind, attributes, copies: Copies::default() };
        Self { key: key.finish(), home, host_tensors, recipe }
    }

    pub fn fetched(fetch: &Arc<Fetch>, index: usize) -> Arc<Self> {
        let key = Keyer::new("element").key(fetch.key).number(index as u64).finish();
        let Self { home, host_tensors, .. } = &*fetch.parent;
        let recipe = Recipe::Fetched(fetch.clone(), index);
        Arc::new(Self { key, home: *home, host_tensors: host_tensors.clone(), recipe })
    }

    /// Those that the program has set.
    pub fn attributes(&self) -> &[Attribute] {
        if let Recipe::Built { attributes, .. } = &self.recipe { attributes } else { &[] }
    }

    /// The device to ask about it.
    pub fn device(&self) -> Result<&'static Device> {
        let device = self.home.map_or_else(process::current, Ok)?;
        device.require(Library::Cudnn).map(|()| device)
    }

    /// cuDNN's verdict on a new node. The output is its message.
    pub fn finalize(&self) -> Result<Arc<Outcome>> {
        let device = self.device()?;
        if let Some(known) = device.memo.get(self.key) {
            return Ok(known);
        }
        let Recipe::Built { kind, attributes, copies } = &self.recipe else {
            return Err(Status::INVALID_VALUE);
        };
        let Making { numbers, mut calls } = build(*kind, attributes, device)?;
        calls.push(call(
            "cudnnGetLastErrorString",
            [output(MESSAGE_BYTES), Argument::Value(MESSAGE_BYTES as u64)],
        ));
        let mut outcomes = device.line.ask(&calls.into_iter().map(answered).collect::<Vec<_>>())?;
        let message = outcomes.pop().ok_or(Status::UNKNOWN)?;
        if outcomes.first().is_some_and(|created| created.status == 0) {
            copies.adopt(device, numbers);
        }
        let failure = outcomes.iter().find(|outcome| outcome.status != 0);
        let verdict =
            failure.map_or(Outcome::of(0), |failure| Outcome { status: failure.status, ..message });
        Ok(device.memo.put(self.key, Library::Cudnn, verdict))
    }

    /// Its number in a worker, which is first sent what it lacks. That is known to succeed.
    pub fn on(&self, device: &'static Device) -> Result<u64> {
        let (numbers, index) = match &self.recipe {
            Recipe::Built { kind, attributes, copies } => {
                (copies.on(device, || build(*kind, attributes, device))?, 0)
            }
            Recipe::Fetched(fetch, index) => {
                (fetch.copies.on(device, || fetch.making(device))?, *index)
            }
        };
        numbers.get(index).copied().ok_or(Status::UNKNOWN)
    }
}

fn build(kind: u32, attributes: &[Attribute], device: &'static Device) -> Result<Making> {
    let number = objects::new_number();
    let mut calls = vec![create(kind, number)];
    for attribute in attributes {
        calls.push(set(number, attribute, attribute.elements_on(device)?));
    }
    calls.push(call("cudnnBackendFinalize", [Argument::Object(number)]));
    Ok(Making { numbers: vec![number], calls })
}

impl Fetch {
    pub fn new(parent: &Arc<Node>, name: u32, kind: u32, requested: usize) -> Arc<Self> {
        let mut key = Keyer::new("elements");
        key.key(parent.key).number(name.into()).number(kind.into()).number(requested as u64);
        let parent = parent.clone();
        Arc::new(Self {
            key: key.finish(),
            parent,
            name,
            kind,
            requested,
            filled: OnceLock::new(),
            copies: Copies::default(),
        })
    }

    /// Its last call is the one that reads.
    pub fn making(&self, device: &'static Device) -> Result<Making> {
        let parent = self.parent.on(device)?;
        let numbers: Vec<_> = (0..self.requested).map(|_| objects::new_number()).collect();
        let mut calls: Vec<_> = numbers.iter().map(|&number| create(self.kind, number)).collect();
        let requested = i64::try_from(self.requested).unwrap_or(0);
        calls.push(get(parent, self.name, DESCRIPTOR, requested, array_of(&numbers)));
        Ok(Making { numbers, calls })
    }

    pub fn adopt(&self, device: &'static Device, numbers: Vec<u64>) {
        self.copies.adopt(device, numbers);
    }
}
