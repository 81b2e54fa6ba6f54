//! Running a plan. Its variant pack is made, used and destroyed within one batch.

use remgpu_cuda_calls::wire::{Argument, Link, Record};

use super::node::{self, Node};
use super::{Attribute, Descriptor, NOT_FINALIZED, Stage, VARIANT_PACK};
use crate::device::{Keyer, answered, call};
use crate::forward::object::Object;
use crate::host::Pointer;
use crate::status::{Result, Status};
use crate::streams::Stream;
use crate::{memory, objects};

/// Of `cudnnBackendAttributeName_t`.
const IDS: u32 = 1000;
const POINTERS: u32 = 1001;
const WORKSPACE: u32 = 1003;

pub fn execute(handle: u64, plan: u64, pack: u64) -> Result<i32> {
    let handle = objects::get::<Object>(handle)?;
    let Some(plan) = objects::get::<Descriptor>(plan)?.node() else { return Ok(NOT_FINALIZED) };
    let attributes = match &*objects::get::<Descriptor>(pack)?.stage.lock() {
        Stage::Pack(attributes) => attributes.clone(),
        _ => return Ok(NOT_FINALIZED),
    };
    let state = handle.state();
    let device = state.home.ok_or(Status::INVALID_HANDLE)?;
    let stream = state.stream.unwrap_or(Stream::default_of(device));
    drop(state);

    let pack = objects::new_number();
    let mut shape = Keyer::new("cudnnBackendExecute");
    shape.key(plan.key);
    let mut calls = vec![node::create(VARIANT_PACK, pack)];
    for attribute in &*attributes {
        let elements = match attribute.name {
            POINTERS => pointers(&plan, attribute, &attributes, &mut shape)?,
            WORKSPACE => {
                shape.address(attribute.words().next().unwrap_or(0));
                attribute.elements_on(device)?
            }
            IDS => {
                // Their order is whatever a hash table gave.
                shape.number(attribute.words().fold(0, u64::wrapping_add));
                attribute.elements_on(device)?
            }
            name => {
                return Err(Status::NOT_SUPPORTED.because(format_args!(
                    "attribute {name} of cuDNN's variant packs is not supported"
                )));
            }
        };
        calls.push(node::set(pack, attribute, elements));
    }
    calls.push(call("cudnnBackendFinalize", [Argument::Object(pack)]));
    calls.push(stream.work(
        "cudnnBackendExecute",
        [handle.number, plan.on(device)?, pack].map(Argument::Object),
    ));

    // A program tries plans until one runs, so the first run of each gives its own status.
    let shape = shape.finish();
    let is_known_to_run = device.memo.has_succeeded(shape);
    let mut records: Vec<_> =
        calls.into_iter().map(if is_known_to_run { Record::Call } else { answered }).collect();
    records.extend([
        Record::Call(call("cudnnBackendDestroyDescriptor", [Argument::Object(pack)])),
        Record::Forget(pack),
    ]);
    if is_known_to_run {
        return device.line.push(&records).map(|()| 0);
    }
    let failure = device.line.ask(&records)?.into_iter().find(|outcome| outcome.status != 0);
    let status = failure.map_or(0, |failure| failure.status);
    device.memo.note_status(shape, status);
    Ok(status)
}

/// The tensors' addresses, with a copy of each tensor that is passed by value.
fn pointers(
    plan: &Node,
    given: &Attribute,
    pack: &[Attribute],
    shape: &mut Keyer,
) -> Result<Argument> {
    let ids = pack.iter().filter(|each| each.name == IDS).flat_map(Attribute::words);
    let mut links = Vec::new();
    // A null pointer has every bit of alignment.
    let mut all_bits = 0;
    for ((offset, address), id) in (0..).step_by(8).zip(given.words()).zip(ids) {
        let by_value = plan.host_tensors.iter().find(|&&(own, _)| own == id);
        match by_value {
            _ if address == 0 || memory::is_on_device(Pointer(address)) => all_bits |= address,
            Some(&(_, bytes)) => {
                links.push((offset, Link::Bytes(Pointer(address).bytes(bytes)?.into())))
            }
            None => {
                return Err(Status::NOT_SUPPORTED.because(format_args!(
                    "cuDNN's tensor {id} is in host memory, which a remote device cannot reach"
                )));
            }
        }
    }
    shape.address(all_bits).number(given.words().filter(|&address| address == 0).count() as u64);
    Ok(Argument::Input(given.words().flat_map(u64::to_ne_bytes).collect(), links))
}
