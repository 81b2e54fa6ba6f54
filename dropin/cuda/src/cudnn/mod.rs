//! cuDNN's backend API.
//!
//! A descriptor collects its attributes here. Finalising it makes a `Node`: a value that never
//! changes, and whose hash is the key of every answer about it. A node goes to a worker only when a
//! question cannot be answered from memory, or a plan that needs it is run.

mod execute;
mod node;
mod questions;

use std::cell::RefCell;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::device::Device;
use crate::forward::object::Object;
use crate::host::Pointer;
use crate::objects;
use crate::status::{Result, Status, ensure};
pub use execute::execute;
use node::Node;

/// Of `cudnnBackendAttributeType_t`.
const HANDLE: u32 = 0;
const DESCRIPTOR: u32 = 15;
/// Of `cudnnBackendDescriptorType_t`.
const VARIANT_PACK: u32 = 16;
/// Of `cudnnStatus_t`.
const BAD_PARAM: i32 = 2000;
const NOT_FINALIZED: i32 = 2004;
/// What one attribute may take. A serialised plan is the largest.
const MOST_BYTES: u64 = 1900 << 10;

thread_local! {
    /// What cuDNN said of this thread's last failure.
    pub static LAST_MESSAGE: RefCell<String> = const { RefCell::new(String::new()) };
}

struct Descriptor {
    kind: u32,
    stage: Mutex<Stage>,
}

enum Stage {
    Open(Vec<Attribute>),
    /// A finalised variant pack. It holds one call's addresses, so nothing about it is worth keeping.
    Pack(Arc<[Attribute]>),
    Final(Arc<Node>),
}

#[derive(Clone)]
struct Attribute {
    name: u32,
    element_type: u32,
    count: u64,
    value: Value,
}

#[derive(Clone)]
enum Value {
    Bytes(Vec<u8>),
    Nodes(Vec<Arc<Node>>),
    /// As the program knows it, and its device.
    Handle(u64, &'static Device),
}

/// The arguments that name an attribute, in both directions.
#[derive(Clone, Copy)]
pub struct Access {
    pub name: u32,
    pub element_type: u32,
    pub count: i64,
    pub elements: Pointer,
}

impl Access {
    fn byte_count(&self) -> Result<u64> {
        let bytes =
            u64::try_from(self.count).unwrap_or(0).saturating_mul(element_bytes(self.element_type));
        if bytes > MOST_BYTES {
            return Err(Status::NOT_SUPPORTED.because(format_args!(
                "an attribute of a cuDNN descriptor has {bytes} bytes, and the limit is {MOST_BYTES}"
            )));
        }
        Ok(bytes)
    }

    fn descriptors(&self) -> Result<Vec<Arc<Descriptor>>> {
        let count = usize::try_from(self.count).unwrap_or(0);
        (0..count).map(|index| objects::get(self.elements.element(index)?)).collect()
    }
}

fn element_bytes(element_type: u32) -> u64 {
    match element_type {
        // A boolean and a character; then a fraction.
        2 | 24 => 1,
        26 => 16,
        HANDLE | 3 | 5 | 6 | DESCRIPTOR => 8,
        _ => 4,
    }
}

impl Descriptor {
    fn node(&self) -> Option<Arc<Node>> {
        if let Stage::Final(node) = &*self.stage.lock() { Some(node.clone()) } else { None }
    }
}

pub fn create(kind: u32) -> u64 {
    let descriptor = Descriptor { kind, stage: Mutex::new(Stage::Open(Vec::new())) };
    objects::insert(objects::new_number(), Arc::new(descriptor))
}

pub fn destroy(handle: u64) -> Result {
    objects::remove::<Descriptor>(handle).map(drop)
}

/// cuDNN sees the attribute, and may refuse it, only when the descriptor is finalised.
pub fn set_attribute(handle: u64, access: Access) -> Result<i32> {
    let descriptor = objects::get::<Descriptor>(handle)?;
    let count = u64::try_from(access.count).map_err(|_| Status::INVALID_VALUE)?;
    let bytes = access.elements.bytes(access.byte_count()?)?;
    let value = match access.element_type {
        HANDLE => {
            ensure(count == 1, Status::INVALID_VALUE)?;
            let handle = access.elements.read()?;
            Value::Handle(
                handle,
                objects::get::<Object>(handle)?.state().home.ok_or(Status::INVALID_HANDLE)?,
            )
        }
        DESCRIPTOR => match access.descriptors()?.iter().map(|each| each.node()).collect() {
            Some(nodes) => Value::Nodes(nodes),
            None => return Ok(NOT_FINALIZED),
        },
        _ => Value::Bytes(bytes.into()),
    };
    let Stage::Open(attributes) = &mut *descriptor.stage.lock() else { return Ok(BAD_PARAM) };
    attributes.retain(|other| other.name != access.name);
    attributes.push(Attribute {
        name: access.name,
        element_type: access.element_type,
        count,
        value,
    });
    Ok(0)
}

pub fn finalize(handle: u64) -> Result<i32> {
    let descriptor = objects::get::<Descriptor>(handle)?;
    let mut stage = descriptor.stage.lock();
    let Stage::Open(attributes) = &*stage else { return Ok(0) };
    if descriptor.kind == VARIANT_PACK {
        *stage = Stage::Pack(attributes[..].into());
        return Ok(0);
    }
    let node = Node::built(descriptor.kind, attributes.clone());
    let outcome = node.finalize()?;
    if outcome.status == 0 {
        *stage = Stage::Final(Arc::new(node));
    } else {
        let message = outcome.output(0).split(|&byte| byte == 0).next().unwrap_or_default();
        LAST_MESSAGE.set(String::from_utf8_lossy(message).into());
    }
    Ok(outcome.status)
}

/// Gives the status, and how many elements the attribute has.
pub fn get_attribute(handle: u64, access: Access) -> Result<(i32, u64)> {
    let descriptor = objects::get::<Descriptor>(handle)?;
    let is_wanted = |attribute: &&Attribute| attribute.name == access.name;
    let (own, node) = match &*descriptor.stage.lock() {
        Stage::Open(_) => return Ok((NOT_FINALIZED, 0)),
        Stage::Pack(attributes) => (attributes.iter().find(is_wanted).cloned(), None),
        Stage::Final(node) => {
            let is_local = |own: &&Attribute| !matches!(own.value, Value::Bytes(_));
            (node.attributes().iter().find(is_wanted).filter(is_local).cloned(), Some(node.clone()))
        }
    };
    let (count, value) = match (own, node) {
        (Some(own), _) if own.element_type == access.element_type => (own.count, own.value),
        (None, Some(node)) => match questions::ask(&node, access)? {
            Ok(found) => found,
            Err(status) => return Ok((status, 0)),
        },
        _ => return Ok((BAD_PARAM, 0)),
    };
    if !access.elements.is_null() && access.count > 0 {
        store(value, access)?;
    }
    Ok((0, count))
}

fn store(value: Value, access: Access) -> Result {
    match value {
        Value::Bytes(bytes) => {
            let room = crate::host::to_usize(access.byte_count()?);
            access.elements.store(&bytes[..bytes.len().min(room)])
        }
        Value::Handle(handle, _) => access.elements.write(handle),
        Value::Nodes(nodes) => {
            for (descriptor, node) in access.descriptors()?.into_iter().zip(nodes) {
                *descriptor.stage.lock() = Stage::Final(node);
            }
            Ok(())
        }
    }
}
