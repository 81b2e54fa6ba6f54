//! Devices, their properties, and versions.

use std::sync::OnceLock;

use remgpu_client::Blocking;
use remgpu_cuda_calls::wire::Argument;

use super::export;
use crate::device::{Layout, call, int, output, own_versions};
use crate::host::{Out, Pointer, low_half};
use crate::status::{Result, Status, ensure};
use crate::{memory, process, streams};

fn device_count() -> Result<i32> {
    let count = process::get()?.visible().len();
    ensure(count > 0, Status::NO_DEVICE).map(|()| i32::try_from(count).unwrap_or(i32::MAX))
}

fn properties(place: Pointer, ordinal: i32, layout: Layout) -> Result {
    let card = process::card(ordinal)?;
    let device = process::device(ordinal)?;
    place.store(&device.attributes.properties(
        layout,
        &card.description.name,
        card.uuid(),
        device.total_bytes,
    ))
}

pub(super) fn reset(ordinal: i32) -> Result {
    if let Some(device) = process::card(ordinal)?.take_opened() {
        // A device is often reset because it has failed.
        let _ = streams::synchronize_device(device);
        device.line.fail(Status::CONTEXT_DESTROYED);
        memory::forget_all(device);
        let _ = device.line.context.close().wait();
    }
    Ok(())
}

export! {
    fn cuInit(_flags: u32) {
        device_count().map(drop)
    }

    fn cudaGetDeviceCount | cuDeviceGetCount(count: Out<i32>) {
        count.set(0)?;
        count.set(device_count()?)
    }

    fn cuDeviceGet(device: Out<i32>, ordinal: i32) {
        process::card(ordinal)?;
        device.set(ordinal)
    }

    fn cudaGetDevice(ordinal: Out<i32>) {
        device_count()?;
        ordinal.set(process::current_ordinal())
    }

    fn cudaSetDevice(ordinal: i32) {
        process::make_current(Some(ordinal))
    }

    fn cudaInitDevice(ordinal: i32, _device_flags: u32, _flags: u32) {
        process::device(ordinal).map(drop)
    }

    fn cudaDeviceReset() {
        reset(process::current_ordinal())
    }

    fn cudaDeviceSynchronize | cuCtxSynchronize() {
        let device = process::current()?;
        streams::synchronize_device(device)?;
        memory::pool::trim_to_threshold(device)
    }

    fn cudaGetDeviceProperties(place: Pointer, ordinal: i32) {
        properties(place, ordinal, Layout::Cuda13)
    }

    fn cudaGetDeviceProperties_v2(place: Pointer, ordinal: i32) {
        properties(place, ordinal, Layout::Cuda12)
    }

    fn cudaDeviceGetAttribute | cuDeviceGetAttribute(value: Out<i32>, attribute: i32, ordinal: i32) {
        value.set(process::device(ordinal)?.attributes.get(attribute)?)
    }

    fn cuDeviceComputeCapability(major: Out<i32>, minor: Out<i32>, ordinal: i32) {
        let attributes = &process::device(ordinal)?.attributes;
        major.set(attributes.get(75)?)?;
        minor.set(attributes.get(76)?)
    }

    fn cuDeviceGetName(name: Pointer, room: u32, ordinal: i32) {
        name.store_text(&process::card(ordinal)?.description.name, room.into())
    }

    fn cuDeviceGetUuid | cuDeviceGetUuid_v2(uuid: Out<[u8; 16]>, ordinal: i32) {
        uuid.set(process::card(ordinal)?.uuid())
    }

    fn cuDeviceTotalMem_v2(bytes: Out<u64>, ordinal: i32) {
        bytes.set(process::card(ordinal)?.tenant_memory()?.total_bytes)
    }

    fn cudaDeviceGetPCIBusId | cuDeviceGetPCIBusId(text: Pointer, room: u32, ordinal: i32) {
        text.store_text(&process::device(ordinal)?.attributes.pci_bus_id(), room.into())
    }

    fn cudaDeviceGetStreamPriorityRange | cuCtxGetStreamPriorityRange(least: Out<i32>, most: Out<i32>) {
        let priorities = process::current()?.attributes.priorities;
        least.offer(priorities[0]);
        most.offer(priorities[1]);
        Ok(())
    }

    fn cudaDeviceGetLimit | cuCtxGetLimit(value: Out<u64>, limit: i32) {
        value.set(process::current()?.ask_driver(call("cuCtxGetLimit", [output(8), int(limit)]))?.number(0))
    }

    fn cudaDeviceSetLimit | cuCtxSetLimit(limit: i32, value: u64) {
        process::current()?.ask_driver(call("cuCtxSetLimit", [int(limit), Argument::Value(value)])).map(drop)
    }

    fn cudaDeviceGetCacheConfig | cuCtxGetCacheConfig(config: Out<u32>) {
        config.set(low_half(process::current()?.ask_driver(call("cuCtxGetCacheConfig", [output(4)]))?.number(0)))
    }

    fn cudaDeviceSetCacheConfig | cuCtxSetCacheConfig(config: i32) {
        process::current()?.ask_driver(call("cuCtxSetCacheConfig", [int(config)])).map(drop)
    }

    // The flags say how a thread waits for a local device.
    fn cudaSetDeviceFlags | cuCtxSetFlags(_flags: u32) {
        device_count().map(drop)
    }

    fn cudaGetDeviceFlags | cuCtxGetFlags(flags: Out<u32>) {
        flags.set(0)
    }

    fn cudaDeviceCanAccessPeer | cuDeviceCanAccessPeer(can: Out<i32>, ordinal: i32, peer: i32) {
        process::card(ordinal).and(process::card(peer))?;
        can.set(0)
    }

    fn cudaDeviceEnablePeerAccess | cuCtxEnablePeerAccess() {
        Err::<(), _>(Status::NO_PEER_ACCESS)
    }

    fn cudaDriverGetVersion | cuDriverGetVersion(version: Out<i32>) {
        static KNOWN: OnceLock<Result<i32>> = OnceLock::new();
        let ask = || process::get()?.cards.first().ok_or(Status::NO_DEVICE)?.driver_version();
        // Without a driver, CUDA gives 0 and no error.
        version.set(KNOWN.get_or_init(ask).unwrap_or(0))
    }

    fn cudaRuntimeGetVersion(version: Out<u32>) {
        // The last release of CUDA 12 whose headers this library was checked against.
        version.set(if own_versions("cudart") == [12] { 12_080 } else { 13_000 })
    }
}
