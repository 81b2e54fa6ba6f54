//! Streams, events and host callbacks.

use std::sync::Arc;

use super::contexts::ContextHandle;
use super::export;
use crate::host::Out;
use crate::status::{Result, Status, ensure};
use crate::streams::events::Event;
use crate::streams::{Stream, StreamHandle};
use crate::{objects, process};

type HostFunction = Option<extern "C" fn(data: u64)>;
type Callback = Option<extern "C" fn(stream: StreamHandle, status: i32, data: u64)>;

fn create_stream(handle: &Out<u64>, flags: u32, priority: i32) -> Result {
    ensure(handle.is_wanted(), Status::INVALID_VALUE)?;
    let stream = Stream::create(process::current()?, flags, priority)?;
    handle.set(objects::insert(stream.number, Arc::new(stream)))
}

fn create_event(handle: &Out<u64>, flags: u32) -> Result {
    ensure(handle.is_wanted(), Status::INVALID_VALUE)?;
    let event = Event::create(process::current()?, flags)?;
    handle.set(objects::insert(event.number, Arc::new(event)))
}

fn event(handle: u64) -> Result<Arc<Event>> {
    objects::get(handle)
}

export! {
    fn cudaStreamCreate(handle: Out<u64>) {
        create_stream(&handle, 0, 0)
    }

    fn cudaStreamCreateWithFlags | cuStreamCreate(handle: Out<u64>, flags: u32) {
        create_stream(&handle, flags, 0)
    }

    fn cudaStreamCreateWithPriority | cuStreamCreateWithPriority(handle: Out<u64>, flags: u32, priority: i32) {
        create_stream(&handle, flags, priority)
    }

    fn cudaStreamDestroy | cuStreamDestroy_v2(handle: u64) {
        objects::remove::<Stream>(handle)?.destroy()
    }

    fn cudaStreamGetFlags | cuStreamGetFlags(stream: StreamHandle, flags: Out<u32>) {
        flags.set(stream.resolve()?.flags)
    }

    fn cudaStreamGetPriority | cuStreamGetPriority(stream: StreamHandle, priority: Out<i32>) {
        priority.set(stream.resolve()?.priority)
    }

    fn cudaStreamGetDevice | cuStreamGetDevice(stream: StreamHandle, ordinal: Out<i32>) {
        ordinal.set(stream.resolve()?.device.ordinal)
    }

    fn cudaStreamGetId | cuStreamGetId(stream: StreamHandle, id: Out<u64>) {
        id.set(stream.resolve()?.number)
    }

    fn cuStreamGetCtx(stream: StreamHandle, context: Out<ContextHandle>) {
        context.set(ContextHandle::of(Some(stream.resolve()?.device.ordinal)))
    }

    fn cuStreamGetCtx_v2(stream: StreamHandle, context: Out<ContextHandle>, green_context: Out<u64>) {
        green_context.offer(0);
        context.set(ContextHandle::of(Some(stream.resolve()?.device.ordinal)))
    }

    fn cudaStreamSynchronize | cuStreamSynchronize(stream: StreamHandle) {
        stream.resolve()?.synchronize()
    }

    fn cudaStreamQuery | cuStreamQuery(stream: StreamHandle) {
        stream.resolve()?.query()
    }

    fn cudaStreamWaitEvent | cuStreamWaitEvent(stream: StreamHandle, handle: u64, flags: u32) {
        event(handle)?.precede(stream.resolve()?, flags)
    }

    fn cudaLaunchHostFunc | cuLaunchHostFunc(stream: StreamHandle, function: HostFunction, data: u64) {
        let function = function.ok_or(Status::INVALID_VALUE)?;
        stream.resolve()?.add_callback(move |earlier| earlier.map_or((), |()| function(data)))
    }

    fn cudaStreamAddCallback | cuStreamAddCallback(stream: StreamHandle, callback: Callback, data: u64, _flags: u32) {
        let callback = callback.ok_or(Status::INVALID_VALUE)?;
        stream.resolve()?.add_callback(move |earlier| callback(stream, earlier.err().map_or(0, |status| status.0), data))
    }

    fn cudaEventCreate(handle: Out<u64>) {
        create_event(&handle, 0)
    }

    fn cudaEventCreateWithFlags | cuEventCreate(handle: Out<u64>, flags: u32) {
        create_event(&handle, flags)
    }

    fn cudaEventDestroy | cuEventDestroy_v2(handle: u64) {
        objects::remove::<Event>(handle).map(drop)
    }

    fn cudaEventRecord | cuEventRecord(handle: u64, stream: StreamHandle) {
        event(handle)?.record(stream.resolve()?, 0)
    }

    fn cudaEventRecordWithFlags | cuEventRecordWithFlags(handle: u64, stream: StreamHandle, flags: u32) {
        event(handle)?.record(stream.resolve()?, flags)
    }

    fn cudaEventQuery | cuEventQuery(handle: u64) {
        event(handle)?.query()
    }

    fn cudaEventSynchronize | cuEventSynchronize(handle: u64) {
        event(handle)?.synchronize()
    }

    fn cudaEventElapsedTime | cudaEventElapsedTime_v2 | cuEventElapsedTime | cuEventElapsedTime_v2(
        milliseconds: Out<f32>, start: u64, end: u64,
    ) {
        milliseconds.set(event(start)?.milliseconds_until(&*event(end)?)?)
    }
}
