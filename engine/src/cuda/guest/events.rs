//! Events by which the worker learns how far a guest's streams have got.

use std::cell::RefCell;
use std::ptr;
use std::rc::Rc;

use cudarc::driver::sys::{self, CUresult};

use super::{Flow, Stop};
use crate::address::pointer;
use crate::cuda::status::{Status, cu_status};

/// The statuses after which, as cuda.h says, a process can do no more work on the device.
const FATAL: [i32; 12] = [214, 220, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719];

type Spares = Rc<RefCell<Vec<sys::CUevent>>>;

#[derive(Default)]
pub(super) struct Events(Spares);

pub(super) struct Event {
    raw: sys::CUevent,
    /// Where it goes when nobody needs it. `None` for one of the guest's own.
    home: Option<Spares>,
}

/// One of the guest's events, which its client keeps alive while it waits.
pub(super) fn borrowed(handle: u64) -> Rc<Event> {
    Rc::new(Event { raw: pointer(handle), home: None })
}

/// Stops the guest if a status means that its context has failed.
pub(super) fn unless_fatal(status: Status) -> Flow<Status> {
    if FATAL.contains(&status.0) { Err(Stop::Fault(status)) } else { Ok(status) }
}

impl Events {
    /// The point after all that a stream has been given.
    pub fn record(&self, stream: u64) -> Result<Rc<Event>, Status> {
        let mut raw = self.0.borrow_mut().pop().unwrap_or(ptr::null_mut());
        if raw.is_null() {
            let flags = sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
            // SAFETY: the pointer is to a local.
            unsafe { cu_status!(cuEventCreate(&mut raw, flags)) }.success()?;
        }
        let event = Rc::new(Event { raw, home: Some(self.0.clone()) });
        // SAFETY: the event is alive. A stream that is not can only bring this worker down.
        unsafe { cu_status!(cuEventRecord(raw, pointer(stream))) }.success()?;
        Ok(event)
    }
}

impl Event {
    /// How the work before it has ended, or `None` while that is running.
    pub fn outcome(&self) -> Flow<Option<Status>> {
        // SAFETY: the event is alive.
        let status = unless_fatal(unsafe { cu_status!(cuEventQuery(self.raw)) })?;
        Ok((!status.is(CUresult::CUDA_ERROR_NOT_READY)).then_some(status))
    }

    /// Unlike a query, this has the driver write out what kernels have printed.
    pub fn synchronize(&self) -> Status {
        // SAFETY: the event is alive.
        unsafe { cu_status!(cuEventSynchronize(self.raw)) }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if let Some(home) = &self.home {
            home.borrow_mut().push(self.raw);
        }
    }
}
