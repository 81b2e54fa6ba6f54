//! Allocating memory, and asking what an address is.

use super::contexts::ContextHandle;
use super::export;
use crate::device::Device;
use crate::host::{Out, Pointer};
use crate::memory::{self, Kind, Region, allocate, pinned, pool};
use crate::process;
use crate::status::{Result, Status, ensure};
use crate::streams::StreamHandle;

const PITCH_ALIGNMENT: u64 = 512;
/// A device's one pool has this handle, plus its ordinal.
const FIRST_POOL: u64 = 3 << 30;

/// `cudaPointerAttributes`, without the padding that CUDA 12 lacks.
#[repr(C)]
struct PointerAttributes {
    kind: i32,
    device: i32,
    on_device: Pointer,
    on_host: Pointer,
}

fn pitched(start: &Out<Pointer>, pitch: &Out<u64>, width: u64, height: u64) -> Result {
    let padded = width.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or(Status::OUT_OF_MEMORY)?;
    pitch.set(padded)?;
    ensure(start.is_wanted(), Status::INVALID_VALUE)?;
    start.set(allocate::allocate(process::current()?, padded.saturating_mul(height))?)
}

fn pool_device(pool: u64) -> Result<&'static Device> {
    let ordinal = pool.checked_sub(FIRST_POOL).and_then(|ordinal| i32::try_from(ordinal).ok());
    process::device(ordinal.ok_or(Status::INVALID_VALUE)?)
}

/// One `CUpointer_attribute`, in as many bytes as it has. Memory that CUDA does not know has zeros.
fn attribute(attribute: i32, address: Pointer, region: Option<Region>) -> Result<Vec<u8>> {
    let device = region.and_then(|region| region.device());
    let ordinal =
        region.map(|_| device.map_or(process::current_ordinal(), |device| device.ordinal));
    let word = |value: u64| value.to_ne_bytes().to_vec();
    let int = |value: i32| value.to_ne_bytes().to_vec();
    Ok(match attribute {
        1 => word(ContextHandle::of(ordinal).0),
        2 => int(i32::from(region.is_some()) + i32::from(device.is_some())),
        3 => word(device.map_or(0, |_| address.0)),
        4 => word(if region.is_some() && device.is_none() { address.0 } else { 0 }),
        // Whether it is managed, can be shared with other processes, or with other devices.
        8 | 10 | 15 => int(0),
        9 => int(ordinal.unwrap_or(-2)),
        // Its allocation's id, its start and its size.
        7 | 11 => word(region.map_or(0, |region| region.start)),
        12 => word(region.map_or(0, |region| region.bytes)),
        _ => {
            return Err(Status::NOT_SUPPORTED
                .because(format_args!("pointer attribute {attribute} is not supported")));
        }
    })
}

export! {
    fn cudaMalloc | cuMemAlloc_v2(start: Out<Pointer>, bytes: u64) {
        start.set(Pointer(0))?;
        start.set(allocate::allocate(process::current()?, bytes)?)
    }

    fn cudaMallocPitch | cuMemAllocPitch_v2(start: Out<Pointer>, pitch: Out<u64>, width: u64, height: u64) {
        pitched(&start, &pitch, width, height)
    }

    fn cudaFree | cuMemFree_v2(start: Pointer) {
        // Freeing null is how programs make their context.
        if start.is_null() { process::current()?.line.check() } else { allocate::free(start) }
    }

    fn cudaMemGetInfo | cuMemGetInfo_v2(free: Out<u64>, total: Out<u64>) {
        let share = process::card(process::current()?.ordinal)?.tenant_memory()?;
        free.offer(share.free_bytes);
        total.offer(share.total_bytes);
        Ok(())
    }

    fn cudaMallocAsync | cuMemAllocAsync(start: Out<Pointer>, bytes: u64, stream: StreamHandle) {
        start.set(Pointer(0))?;
        start.set(pool::allocate(stream.resolve()?, bytes)?)
    }

    fn cudaMallocFromPoolAsync | cuMemAllocFromPoolAsync(start: Out<Pointer>, bytes: u64, pool: u64, stream: StreamHandle) {
        let stream = stream.resolve()?;
        ensure(pool_device(pool)? == stream.device && start.is_wanted(), Status::INVALID_VALUE)?;
        start.set(pool::allocate(stream, bytes)?)
    }

    fn cudaFreeAsync | cuMemFreeAsync(start: Pointer, stream: StreamHandle) {
        if start.is_null() { Ok(()) } else { pool::free(stream.resolve()?, start) }
    }

    fn cudaDeviceGetDefaultMemPool | cudaDeviceGetMemPool | cuDeviceGetDefaultMemPool | cuDeviceGetMemPool(pool: Out<u64>, ordinal: i32) {
        process::card(ordinal)?;
        pool.set(FIRST_POOL + u64::from(ordinal.cast_unsigned()))
    }

    fn cudaMemPoolGetAttribute | cuMemPoolGetAttribute(pool: u64, attribute: u32, value: Pointer) {
        pool::get_attribute(pool_device(pool)?, attribute as usize, value)
    }

    fn cudaMemPoolSetAttribute | cuMemPoolSetAttribute(pool: u64, attribute: u32, value: Pointer) {
        pool::set_attribute(pool_device(pool)?, attribute as usize, value)
    }

    fn cudaMemPoolTrimTo | cuMemPoolTrimTo(pool: u64, _bytes_to_keep: u64) {
        pool::trim(pool_device(pool)?).map(drop)
    }

    fn cudaMallocHost | cuMemAllocHost_v2(start: Out<Pointer>, bytes: u64) {
        start.set(Pointer(0))?;
        start.set(pinned::allocate(bytes, 0)?)
    }

    fn cudaHostAlloc | cuMemHostAlloc(start: Out<Pointer>, bytes: u64, flags: u32) {
        start.set(Pointer(0))?;
        start.set(pinned::allocate(bytes, flags)?)
    }

    fn cudaFreeHost | cuMemFreeHost(start: Pointer) {
        if start.is_null() { Ok(()) } else { pinned::free(start) }
    }

    fn cudaHostRegister | cuMemHostRegister_v2(start: Pointer, bytes: u64, flags: u32) {
        pinned::register(start, bytes, flags)
    }

    fn cudaHostUnregister | cuMemHostUnregister(start: Pointer) {
        pinned::unregister(start)
    }

    fn cudaHostGetFlags | cuMemHostGetFlags(place: Out<u32>, address: Pointer) {
        match memory::find(address).map(|region| region.kind) {
            Some(Kind::Pinned { flags, .. }) => place.set(flags),
            _ => Err(Status::INVALID_VALUE),
        }
    }

    fn cudaPointerGetAttributes(place: Out<PointerAttributes>, address: Pointer) {
        let nothing = Pointer(0);
        let (kind, device, on_device, on_host) = match memory::find(address).map(|region| region.device()) {
            None => (0, -2, nothing, address),
            Some(None) => (1, process::current_ordinal(), nothing, address),
            Some(Some(device)) => (2, device.ordinal, address, nothing),
        };
        place.set(PointerAttributes { kind, device, on_device, on_host })
    }

    fn cuPointerGetAttribute(value: Pointer, wanted: i32, address: Pointer) {
        const DEVICE_POINTER: i32 = 3;
        let region = memory::find(address).ok_or(Status::INVALID_VALUE)?;
        ensure(wanted != DEVICE_POINTER || region.device().is_some(), Status::INVALID_VALUE)?;
        value.store(&attribute(wanted, address, Some(region))?)
    }

    fn cuPointerGetAttributes(count: u32, wanted: Pointer, values: Pointer, address: Pointer) {
        let region = memory::find(address);
        (0..count as usize).try_for_each(|index| {
            values.element::<Pointer>(index)?.store(&attribute(wanted.element(index)?, address, region)?)
        })
    }

    fn cuMemGetAddressRange_v2(start: Out<u64>, bytes: Out<u64>, address: Pointer) {
        let region = memory::find(address).ok_or(Status::NOT_FOUND)?;
        start.offer(region.start);
        bytes.offer(region.bytes);
        Ok(())
    }
}
