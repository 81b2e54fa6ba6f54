//! Stream-ordered allocation. Freed memory is kept here, where its own stream can have it again at
//! once, and any other as soon as the work before the free is known to have finished.

use parking_lot::Mutex;
use remgpu_cuda_calls::wire::Awaited;

use super::{Kind, allocate};
use crate::device::{Device, Moment};
use crate::host::Pointer;
use crate::status::{Result, Status};
use crate::streams::{Stream, capture};

const RELEASE_THRESHOLD: usize = 4;
const RESERVED: usize = 5;
const USED: usize = 7;

#[derive(Default)]
struct Pool(Mutex<State>);

#[derive(Default)]
struct State {
    freed: Vec<Freed>,
    /// The sizes of what it has handed out, by address.
    live: std::collections::HashMap<u64, u64>,
    /// By `cudaMemPoolAttr`. The highest value of a count comes just after the count.
    attributes: [u64; 9],
}

struct Freed {
    start: Pointer,
    bytes: u64,
    stream: u64,
    moment: Moment,
}

impl State {
    fn recount(&mut self) {
        let used = self.live.values().sum::<u64>();
        let reserved = used + self.freed.iter().map(|freed| freed.bytes).sum::<u64>();
        for (index, bytes) in [(USED, used), (RESERVED, reserved)] {
            self.attributes[index] = bytes;
            self.attributes[index + 1] = self.attributes[index + 1].max(bytes);
        }
    }
}

fn of(device: &Device) -> &'static Mutex<State> {
    &device.state::<Pool>().0
}

pub fn allocate(stream: Stream, bytes: u64) -> Result<Pointer> {
    capture::forbid_because(stream, "a stream-ordered allocation")?;
    let device = stream.device;
    let suits = |freed: &Freed| {
        (bytes..=bytes.saturating_mul(2)).contains(&freed.bytes)
            && (freed.stream == stream.number
                || device.line.progress(|known| known.has_finished(freed.stream, freed.moment)))
    };
    let reused = of(device).lock().freed.extract_if(.., |freed| suits(freed)).next();
    let (start, bytes) = match reused {
        Some(freed) => (freed.start, freed.bytes),
        None => (allocate::allocate(device, bytes)?, bytes),
    };
    let mut state = of(device).lock();
    state.live.insert(start.0, bytes);
    state.recount();
    Ok(start)
}

pub fn free(stream: Stream, start: Pointer) -> Result {
    capture::forbid_because(stream, "a stream-ordered free")?;
    let region =
        super::find(start).filter(|region| region.start == start.0).ok_or(Status::INVALID_VALUE)?;
    let Kind::Device(device, Some(_)) = region.kind else { return Err(Status::INVALID_VALUE) };
    if device != stream.device {
        stream.synchronize()?;
    }
    let moment = device.line.progress(|known| known.now());
    let mut state = of(device).lock();
    if state.freed.iter().any(|freed| freed.start == start) {
        return Err(Status::INVALID_VALUE);
    }
    state.live.remove(&start.0);
    state.freed.push(Freed { start, bytes: region.bytes, stream: stream.number, moment });
    state.recount();
    Ok(())
}

/// For memory of the pool's that has been freed the ordinary way.
pub(super) fn forget(device: &Device, start: Pointer) {
    let mut state = of(device).lock();
    if state.live.remove(&start.0).is_some() {
        state.recount();
    }
}

/// Gives all freed memory back to the server, and returns whether there was any.
pub fn trim(device: &Device) -> Result<bool> {
    let mut state = of(device).lock();
    let freed = std::mem::take(&mut state.freed);
    state.recount();
    drop(state);
    if !freed.is_empty() {
        device.line.wait(Awaited::Device)?;
    }
    freed.iter().try_for_each(|freed| allocate::release(freed.start))?;
    Ok(!freed.is_empty())
}

/// As CUDA does when the device has been waited for.
pub fn trim_to_threshold(device: &Device) -> Result {
    let attributes = of(device).lock().attributes;
    if attributes[RESERVED] > attributes[RELEASE_THRESHOLD] {
        trim(device)?;
    }
    Ok(())
}

/// The first three attributes are `int`s, and the rest have 64 bits.
fn attribute_bytes(attribute: usize) -> Result<usize> {
    match attribute {
        1..RELEASE_THRESHOLD => Ok(4),
        RELEASE_THRESHOLD..=8 => Ok(8),
        _ => Err(Status::INVALID_VALUE),
    }
}

pub fn get_attribute(device: &Device, attribute: usize, value: Pointer) -> Result {
    let bytes = attribute_bytes(attribute)?;
    value.store(&of(device).lock().attributes[attribute].to_le_bytes()[..bytes])
}

pub fn set_attribute(device: &Device, attribute: usize, value: Pointer) -> Result {
    let number = if attribute_bytes(attribute)? == 4 {
        value.read::<u32>()?.into()
    } else {
        value.read()?
    };
    let mut state = of(device).lock();
    state.attributes[attribute] = number;
    state.recount();
    Ok(())
}
