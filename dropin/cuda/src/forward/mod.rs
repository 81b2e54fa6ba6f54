//! Forwards any function that has a row in the table of `remgpu_cuda_calls`.

mod arguments;
pub mod object;
pub mod sizes;

use std::sync::Arc;

use remgpu_cuda_calls::table::{self, Mode, Novelty, Role, Signature};
use remgpu_cuda_calls::wire::{Call, Outcome};

use crate::device::{Key, call};
use crate::host::{Pointer, low_half};
use crate::objects;
use crate::status::{Result, Status, ensure};
use arguments::{Given, Prepared};
use object::Object;

/// Makes a call whose arguments are these words, and gives its library's status.
pub fn forward(signature: &'static Signature, words: &[u64]) -> Result<i32> {
    match signature.roles[..] {
        [Role::Gone] => {
            let handle = arguments::handle(signature.library, words[0]);
            if handle != 0 {
                objects::remove::<Object>(handle)?.destroy(&signature.name);
            }
            return Ok(0);
        }
        [Role::Object, Role::OwnStream] => {
            let stream = objects::get::<Object>(words[0])?.state().stream;
            return Pointer(words[1]).write(stream.map_or(0, |stream| stream.number)).map(|()| 0);
        }
        _ => {}
    }
    let mut given = Given::new(signature, words)?;
    given.device.require(signature.library)?;
    let new = new_object(&given)?;
    let prepared = given.prepare(new.as_ref().map_or(0, |(_, object)| object.number))?;
    let content = prepared.content;
    let (status, unsent) = perform(&given, prepared, new.as_ref().map(|(_, object)| &**object))?;
    if status != 0 {
        return Ok(status);
    }
    if let Some((index, object)) = &new {
        given.objects[*index] = Some(object.clone());
    }
    note_changes(&given, content, unsent);
    if let Some((index, object)) = new {
        let place = Pointer(words[index]);
        let handle = objects::insert(object.number, object);
        match signature.roles[index] {
            Role::New(Novelty::Plan) => place.write(low_half(handle))?,
            _ => place.write(handle)?,
        }
    }
    Ok(0)
}

/// For a function that is written by hand around its row.
pub fn by_name(function: &str, words: &[u64]) -> Result<i32> {
    forward(table::find(function).ok_or(Status::NOT_SUPPORTED)?, words)
}

/// What the call is to make, and the argument that receives it.
fn new_object(given: &Given<'_>) -> Result<Option<(usize, Arc<Object>)>> {
    let novelty = |(index, role): (usize, &Role)| {
        if let Role::New(kind) = *role { Some((index, kind)) } else { None }
    };
    let Some((index, kind)) = given.signature.roles.iter().enumerate().find_map(novelty) else {
        return Ok(None);
    };
    ensure(given.words[index] != 0, Status::INVALID_VALUE)?;
    let number =
        if kind == Novelty::Plan { objects::new_small_number() } else { objects::new_number() };
    let home = (kind != Novelty::Descriptor).then_some(given.device);
    Ok(Some((index, Arc::new(Object::new(number, given.signature.library, home)))))
}

/// How far a change to a descriptor has gone.
enum Sent {
    /// To its device, which is the only one that will use it.
    ForGood,
    /// Other devices may need it too.
    Here(Call<'static>),
    Nowhere(Call<'static>),
}

fn perform(given: &Given<'_>, prepared: Prepared, new: Option<&Object>) -> Result<(i32, Sent)> {
    let Given { signature, device, .. } = *given;
    let Prepared { arguments, outputs, shape, content } = prepared;
    let mut call = call(&signature.name, arguments);
    if matches!(signature.mode, Mode::Work | Mode::Run) {
        call.stream = Some(given.stream.number);
    }
    let mut involved = given.objects.iter().flatten().map(|object| &**object).chain(new);
    let is_portable = signature.mode == Mode::Set
        && involved.clone().count() == 1
        && involved.all(|object| object.state().home.is_none());
    let known = match signature.mode {
        Mode::Ask => device.memo.get(content),
        Mode::Set if is_portable => device.memo.get(shape).filter(|known| known.status == 0),
        _ => None,
    };
    if let Some(known) = known {
        store(&known, &outputs, signature.mode)?;
        if signature.mode == Mode::Ask
            && signature.roles.contains(&Role::Changed)
            && known.status == 0
        {
            // Its answer is known, but the worker's descriptors have still to be filled in.
            given.objects.iter().flatten().try_for_each(|object| object.send_to(device))?;
            return device.send(call).map(|()| (0, Sent::ForGood));
        }
        return device.line.check().map(|()| (known.status, Sent::Nowhere(call)));
    }

    given.objects.iter().flatten().try_for_each(|object| object.send_to(device))?;
    let sent = if is_portable { Sent::Here(call.clone()) } else { Sent::ForGood };
    let outcome = match signature.mode {
        Mode::Set | Mode::Work if outputs.is_empty() => {
            return Ok((device.send_checked(shape, call)?, sent));
        }
        Mode::Ask => device.recall(content, call)?,
        _ => Arc::new(device.ask(call)?),
    };
    store(&outcome, &outputs, signature.mode).map(|()| (outcome.status, sent))
}

fn store(outcome: &Outcome, places: &[Pointer], mode: Mode) -> Result {
    // A remembered failure has zeros where the program had its own values.
    if mode == Mode::Ask && outcome.status != 0 {
        return Ok(());
    }
    places.iter().zip(&outcome.outputs).try_for_each(|(place, output)| place.store(output))
}

/// For a call that has succeeded.
fn note_changes(given: &Given<'_>, content: Key, sent: Sent) {
    let roles = &given.signature.roles;
    let code_of =
        |wanted: Role| Some(low_half(given.words[roles.iter().position(|role| *role == wanted)?]));
    let changed = roles
        .iter()
        .zip(&given.objects)
        .filter(|(role, _)| matches!(role, Role::Changed | Role::New(_)));
    for (position, (_, object)) in (0..).zip(changed) {
        let Some(mut state) = object.as_ref().map(|object| object.state()) else { continue };
        let slot = (given.signature.name.as_str(), code_of(Role::Which).unwrap_or(0));
        // Two objects that one call has filled in differ.
        let key = content.wrapping_add(position);
        match &sent {
            Sent::ForGood => {
                state.home = Some(given.device);
                state.add_step(slot, key, None);
            }
            Sent::Here(call) | Sent::Nowhere(call) => state.add_step(slot, key, Some(call.clone())),
        }
        if !matches!(sent, Sent::Nowhere(_)) {
            state.note_sent(given.device);
        }
        if roles.contains(&Role::Stream) {
            state.stream = Some(given.stream);
        }
        if let Some(mode) = code_of(Role::PointerMode) {
            state.has_device_scalars = mode != 0;
        }
        let scale_bytes = code_of(Role::ScaleType).map(sizes::of_type);
        if let Some(bytes) = scale_bytes.or(code_of(Role::TensorType).map(sizes::of_tensor_scalar))
        {
            state.scalar_bytes = bytes;
        }
    }
}
