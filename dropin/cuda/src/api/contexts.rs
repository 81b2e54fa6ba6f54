//! The driver's contexts. Each device has one, its primary context, whichever way it is asked for.

use std::cell::RefCell;

use super::export;
use crate::host::Out;
use crate::status::{Result, Status};
use crate::{process, streams};

/// Below every object's number.
const FIRST_HANDLE: u64 = 1 << 31;

thread_local! {
    /// What lies under the current context.
    static BELOW: RefCell<Vec<Option<i32>>> = const { RefCell::new(Vec::new()) };
}

/// A `CUcontext`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct ContextHandle(pub u64);

impl ContextHandle {
    pub fn of(ordinal: Option<i32>) -> Self {
        Self(ordinal.map_or(0, |ordinal| FIRST_HANDLE + 16 * u64::from(ordinal.cast_unsigned())))
    }

    fn ordinal(self) -> Result<Option<i32>> {
        let index =
            self.0.checked_sub(FIRST_HANDLE).and_then(|offset| i32::try_from(offset / 16).ok());
        match index.filter(|&ordinal| process::card(ordinal).is_ok()) {
            None if self.0 != 0 => Err(Status::INVALID_CONTEXT),
            ordinal => Ok(ordinal),
        }
    }

    /// Null stands for the current one.
    fn ordinal_or_current(self) -> Result<i32> {
        self.ordinal()?.or(current()).ok_or(Status::INVALID_CONTEXT)
    }
}

fn current() -> Option<i32> {
    process::has_current().then(process::current_ordinal)
}

fn push(ordinal: i32) -> Result {
    let below = current();
    process::make_current(Some(ordinal))?;
    BELOW.with_borrow_mut(|stack| stack.push(below));
    Ok(())
}

fn pop() -> Result<i32> {
    let top = current().ok_or(Status::INVALID_CONTEXT)?;
    process::make_current(BELOW.with_borrow_mut(Vec::pop).flatten()).map(|()| top)
}

fn create(context: &Out<ContextHandle>, ordinal: i32) -> Result {
    context.set(ContextHandle::of(Some(ordinal)))?;
    push(ordinal)
}

export! {
    fn cuDevicePrimaryCtxRetain(context: Out<ContextHandle>, ordinal: i32) {
        process::device(ordinal)?;
        context.set(ContextHandle::of(Some(ordinal)))
    }

    fn cuDevicePrimaryCtxRelease | cuDevicePrimaryCtxRelease_v2 | cuDevicePrimaryCtxSetFlags_v2(ordinal: i32) {
        process::card(ordinal).map(drop)
    }

    fn cuDevicePrimaryCtxReset | cuDevicePrimaryCtxReset_v2(ordinal: i32) {
        super::devices::reset(ordinal)
    }

    fn cuDevicePrimaryCtxGetState(ordinal: i32, flags: Out<u32>, is_active: Out<i32>) {
        flags.set(0)?;
        is_active.set(process::card(ordinal)?.opened().is_some().into())
    }

    fn cuCtxCreate_v2(context: Out<ContextHandle>, _flags: u32, ordinal: i32) {
        create(&context, ordinal)
    }

    fn cuCtxCreate_v4(context: Out<ContextHandle>, _parameters: u64, _flags: u32, ordinal: i32) {
        create(&context, ordinal)
    }

    fn cuCtxDestroy_v2(context: ContextHandle) {
        let ordinal = context.ordinal()?.ok_or(Status::INVALID_VALUE)?;
        if current() == Some(ordinal) { pop().map(drop) } else { Ok(()) }
    }

    fn cuCtxGetCurrent(context: Out<ContextHandle>) {
        context.set(ContextHandle::of(current()))
    }

    fn cuCtxSetCurrent(context: ContextHandle) {
        process::make_current(context.ordinal()?)
    }

    fn cuCtxPushCurrent_v2(context: ContextHandle) {
        push(context.ordinal()?.ok_or(Status::INVALID_CONTEXT)?)
    }

    fn cuCtxPopCurrent_v2(context: Out<ContextHandle>) {
        pop().map(|top| context.offer(ContextHandle::of(Some(top))))
    }

    fn cuCtxGetDevice(ordinal: Out<i32>) {
        ordinal.set(current().ok_or(Status::INVALID_CONTEXT)?)
    }

    fn cuCtxGetDevice_v2(ordinal: Out<i32>, context: ContextHandle) {
        ordinal.set(context.ordinal_or_current()?)
    }

    fn cuCtxSynchronize_v2(context: ContextHandle) {
        streams::synchronize_device(process::device(context.ordinal_or_current()?)?)
    }

    fn cuCtxGetId(context: ContextHandle, id: Out<u64>) {
        id.set(ContextHandle::of(Some(context.ordinal_or_current()?)).0)
    }

    fn cuCtxGetApiVersion(context: ContextHandle, version: Out<u32>) {
        context.ordinal_or_current()?;
        version.set(3020)
    }
}
