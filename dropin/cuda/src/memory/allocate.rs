//! Device memory. Each block is a buffer of the context, so it is zeroed and counts against the quota.

use parking_lot::Mutex;
use remgpu_client::proto::v1;
use remgpu_client::{Blocking, ErrorReason};
use remgpu_cuda_calls::wire::Awaited;

use super::{Block, Kind, Region};
use crate::device::Device;
use crate::host::Pointer;
use crate::stats;
use crate::status::{Result, Status};

/// The driver maps memory in pieces of this size. Allocations of under half that share one.
const GRANULE_BYTES: u64 = 2 << 20;
const ALIGNMENT: u64 = 512;

#[derive(Default)]
struct Blocks(Mutex<Vec<Shared>>);

/// A block that is handed out from its start on, and freed with its last allocation.
struct Shared {
    block: Block,
    used_bytes: u64,
    allocations: usize,
}

pub fn allocate(device: &'static Device, bytes: u64) -> Result<Pointer> {
    if bytes == 0 {
        return device.line.check().map(|()| Pointer(0));
    }
    let (start, block) = match take(device, bytes) {
        Err(Status::OUT_OF_MEMORY) if super::pool::trim(device)? => take(device, bytes)?,
        outcome => outcome?,
    };
    super::add(Region { start, bytes, kind: Kind::Device(device, Some(block)) }).map_err(|_| {
        Status::OUT_OF_MEMORY
            .because("the server's driver has given an address that this program already uses")
    })?;
    Ok(Pointer(start))
}

/// As in CUDA, it first waits for the device.
pub fn free(address: Pointer) -> Result {
    let region = super::find(address).filter(|region| region.start == address.0);
    let Some(Kind::Device(device, Some(_))) = region.map(|region| region.kind) else {
        return Err(Status::INVALID_VALUE);
    };
    device.line.wait(Awaited::Device)?;
    super::pool::forget(device, address);
    release(address)
}

/// For memory that no work uses any longer.
pub(super) fn release(address: Pointer) -> Result {
    let region = super::take(address, |kind| matches!(kind, Kind::Device(_, Some(_))));
    let Some(Kind::Device(device, Some(block))) = region.map(|region| region.kind) else {
        return Err(Status::INVALID_VALUE);
    };
    let mut blocks = device.state::<Blocks>().0.lock();
    let Some(index) = blocks.iter().position(|shared| shared.block == block) else {
        return Err(Status::INVALID_VALUE);
    };
    blocks[index].allocations -= 1;
    if blocks[index].allocations > 0 {
        return Ok(());
    }
    blocks.remove(index);
    drop(blocks);
    let context = &device.line.context;
    context.post(v1::FreeRequest { buffer: block.buffer, ..Default::default() });
    // A program that frees memory means others to have it, so the server is not to cache it.
    let collected = stats::round_trip(context.call(v1::CollectMemoryRequest::default()));
    collected.map(drop).map_err(|error| device.line.fail(error))
}

/// What this process's blocks take of the device.
pub fn held_bytes(device: &Device) -> u64 {
    device.state::<Blocks>().0.lock().iter().map(|shared| shared.block.bytes).sum()
}

fn take(device: &'static Device, bytes: u64) -> Result<(u64, Block)> {
    device.line.check()?;
    let bytes = bytes.checked_next_multiple_of(ALIGNMENT).ok_or(Status::OUT_OF_MEMORY)?;
    let blocks = &device.state::<Blocks>().0;
    let has_room = |shared: &&mut Shared| {
        shared.block.bytes == GRANULE_BYTES && shared.used_bytes + bytes <= GRANULE_BYTES
    };
    if bytes <= GRANULE_BYTES / 2
        && let Some(shared) = blocks.lock().iter_mut().rev().find(has_room)
    {
        let start = shared.block.start + shared.used_bytes;
        shared.used_bytes += bytes;
        shared.allocations += 1;
        return Ok((start, shared.block));
    }
    let block = new_block(
        device,
        bytes.checked_next_multiple_of(GRANULE_BYTES).ok_or(Status::OUT_OF_MEMORY)?,
    )?;
    blocks.lock().push(Shared { block, used_bytes: bytes, allocations: 1 });
    Ok((block.start, block))
}

fn new_block(device: &Device, bytes: u64) -> Result<Block> {
    let context = &device.line.context;
    let buffer = context.new_handle();
    let r#type = v1::DataType::Uint8.into();
    let allocate =
        v1::AllocateRequest { handle: buffer, r#type, shape: vec![bytes], ..Default::default() };
    // Locking is how a buffer's address is learnt. All three travel together.
    let allocated = context.start(allocate).wait();
    let locked = context.start(v1::LockBufferRequest { buffer, ..Default::default() }).wait();
    context.post(v1::UnlockBufferRequest { buffer, ..Default::default() });
    let address = stats::round_trip(async {
        allocated?.response().await?;
        Ok(locked?.response().await?.device_address)
    });
    let is_shortage = |error: &remgpu_client::Error| {
        use ErrorReason::{OutOfMemory, QuotaExceeded, SizeOverflow};
        // A context that has been ended for its quota gives the same reason to every call.
        matches!(error.reason(), Some(OutOfMemory | QuotaExceeded | SizeOverflow))
            && context.ended().is_none()
    };
    match address {
        Ok(address) => Ok(Block { buffer, start: address.ok_or(Status::UNKNOWN)?, bytes }),
        Err(error) if is_shortage(&error) => Err(Status::OUT_OF_MEMORY),
        Err(error) => Err(device.line.fail(error)),
    }
}
