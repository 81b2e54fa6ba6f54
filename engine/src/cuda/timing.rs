//! Points in a stream, to time work or to see how far it has got.

use std::ptr;
use std::time::Duration;

use cudarc::driver::sys::{self, CUevent_flags, CUresult};

use super::driver::RawStream;
use super::library::call_as;
use super::status::{Status, cu, cu_status, symbol};
use crate::backend::Fence;
use crate::error::Result;

pub(super) struct Event(sys::CUevent);

// SAFETY: the driver lets any thread use an event.
unsafe impl Send for Event {}
// SAFETY: as above.
unsafe impl Sync for Event {}

impl Event {
    /// Like `untimed`, this needs the card's context to be current.
    pub fn timed() -> Result<Self> {
        Self::new(CUevent_flags::CU_EVENT_DEFAULT)
    }

    pub fn untimed() -> Result<Self> {
        Self::new(CUevent_flags::CU_EVENT_DISABLE_TIMING)
    }

    fn new(flags: CUevent_flags) -> Result<Self> {
        let mut raw = ptr::null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { cu!(cuEventCreate(&mut raw, flags as u32)) }.map(|()| Self(raw))
    }

    pub fn record(&self, stream: &RawStream) -> Result<()> {
        // SAFETY: both are alive.
        unsafe { cu!(cuEventRecord(self.0, stream.raw)) }
    }

    /// Makes what `later` is given from now on wait for all that `earlier` has been given.
    pub fn order(&self, earlier: &RawStream, later: &RawStream) -> Result<()> {
        self.record(earlier)?;
        // SAFETY: both are alive.
        unsafe { cu!(cuStreamWaitEvent(later.raw, self.0, 0)) }
    }

    pub fn since(&self, start: &Self) -> Result<Duration> {
        let mut millis = 0f32;
        // The bindings have only the `_v2` form, which CUDA 12 may lack.
        let status = symbol("cuEventElapsedTime").map_or(Status::MISSING, |elapsed| {
            // SAFETY: both forms have the same parameters, and both events are alive.
            Status(unsafe {
                call_as!(sys::cuEventElapsedTime_v2, elapsed, &mut millis, start.0, self.0)
            })
        });
        status.checked("cuEventElapsedTime")?;
        Ok(Duration::try_from_secs_f32(millis / 1e3).unwrap_or_default())
    }
}

impl Fence for Event {
    fn has_passed(&self) -> bool {
        // SAFETY: the event is alive.
        !unsafe { cu_status!(cuEventQuery(self.0)) }.is(CUresult::CUDA_ERROR_NOT_READY)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: `new` created it. The driver keeps it until its work has finished.
        unsafe { cu_status!(cuEventDestroy_v2(self.0)) };
    }
}
