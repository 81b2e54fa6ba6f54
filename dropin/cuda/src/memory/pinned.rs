//! "Pinned" memory. It is ordinary memory here, but copies to and from it need not block.

use std::ptr;

use remgpu_cuda_calls::wire::Awaited;

use super::{Kind, Region};
use crate::device::is_device_range;
use crate::host::{Pointer, to_usize};
use crate::process;
use crate::status::{Result, Status, ensure};

pub fn allocate(bytes: u64, flags: u32) -> Result<Pointer> {
    process::get()?;
    if bytes == 0 {
        return Ok(Pointer(0));
    }
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let private = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: a new mapping affects no other memory.
    let mapped = unsafe { libc::mmap(ptr::null_mut(), to_usize(bytes), access, private, -1, 0) };
    ensure(mapped != libc::MAP_FAILED, Status::OUT_OF_MEMORY)?;
    let start = mapped.expose_provenance() as u64;
    // The program may have unmapped registered memory here without saying so.
    super::forget_pinned(start, bytes);
    super::add(Region { start, bytes, kind: Kind::Pinned { flags, is_owned: true } })?;
    Ok(Pointer(start))
}

pub fn free(start: Pointer) -> Result {
    let region = take(start, true).ok_or(Status::INVALID_VALUE)?;
    // SAFETY: `allocate` mapped just this, and nothing will copy to or from it again.
    unsafe { libc::munmap(start.raw(), to_usize(region.bytes)) };
    Ok(())
}

pub fn register(start: Pointer, bytes: u64, flags: u32) -> Result {
    ensure(
        !start.is_null() && bytes > 0 && start.0.checked_add(bytes).is_some(),
        Status::INVALID_VALUE,
    )?;
    super::add(Region { start: start.0, bytes, kind: Kind::Pinned { flags, is_owned: false } })
}

pub fn unregister(start: Pointer) -> Result {
    take(start, false).map(drop).ok_or(Status::NOT_REGISTERED)
}

/// A local GPU could follow an address in pinned memory. A remote one would fault, without saying why.
pub fn forbid_on_device(address: Pointer, taker: &str) -> Result {
    if is_device_range(address.0) || super::find(address).is_none_or(|at| at.device().is_some()) {
        return Ok(());
    }
    Err(Status::NOT_SUPPORTED.because(format_args!(
        "{taker} was given pinned host memory, which a remote device cannot reach; copy the data to the device"
    )))
}

/// Returns once no earlier copy is still to write any of this memory.
pub fn wait_for_writers(start: Pointer, bytes: u64) -> Result {
    for device in process::get()?.cards.iter().filter_map(|card| card.opened()) {
        for stream in device.line.streams_writing(start, bytes) {
            // The stream may have been destroyed since.
            let waited = device.line.wait(Awaited::Stream(stream));
            waited.or_else(|_| device.line.wait(Awaited::Device))?;
        }
    }
    Ok(())
}

fn take(start: Pointer, owned: bool) -> Option<Region> {
    let bytes = super::find(start)?.bytes;
    for device in process::get().ok()?.cards.iter().filter_map(|card| card.opened()) {
        device.line.wait_for_callbacks();
    }
    // A device that has failed writes nothing more.
    let _ = wait_for_writers(start, bytes);
    super::take(start, |kind| matches!(kind, Kind::Pinned { is_owned, .. } if *is_owned == owned))
}
