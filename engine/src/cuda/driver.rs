//! Owning wrappers for the driver's objects. The backend's other files build on these.

use std::ffi::{CStr, c_void};
use std::ptr;

use cudarc::driver::sys::{self, CUresult};

use super::status::{cu, cu_status};
use crate::error::{Error, Reason, Result, error};
use crate::task::to_usize;

const OLDEST_DRIVER: i32 = 12_000;
/// With less free than this, cuBLAS may be unable to load a kernel.
const NEARLY_FULL_BYTES: u64 = 256 << 20;

/// Loads the driver and counts its cards. `None` means that there is no driver or no card.
pub(super) fn start() -> Result<Option<i32>> {
    let mut count = 0;
    // SAFETY: the library is probed before its first use, and the pointer is to a local.
    unsafe {
        if !sys::is_culib_present() {
            return Ok(None);
        }
        let status = cu_status!(cuInit(0));
        if status.is(CUresult::CUDA_ERROR_NO_DEVICE) {
            return Ok(None);
        }
        status.checked("cuInit")?;
        cu!(cuDeviceGetCount(&mut count))?;
    }
    // Older drivers lack some of the functions that the backend calls.
    if version_number()? < OLDEST_DRIVER {
        let found = version()?;
        return Err(error!(
            Unsupported,
            "the driver supports CUDA {found}, but 12 or later is needed"
        ));
    }
    Ok(Some(count))
}

pub(super) fn version_number() -> Result<i32> {
    let mut version = 0;
    // SAFETY: the pointer is to a local.
    unsafe { cu!(cuDriverGetVersion(&mut version)) }.map(|()| version)
}

pub(super) fn version() -> Result<String> {
    version_number().map(|number| format!("{}.{}", number / 1000, number % 1000 / 10))
}

/// Whether the card's compute mode lets only one process use it.
pub(super) fn is_exclusive(ordinal: usize) -> bool {
    let attribute = sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_MODE;
    let mut device = 0;
    let mut mode = 0;
    // SAFETY: the pointers are to locals.
    let asked = unsafe {
        cu!(cuDeviceGet(&mut device, i32::try_from(ordinal).unwrap_or(-1)))
            .and_then(|()| cu!(cuDeviceGetAttribute(&mut mode, attribute, device)))
    };
    asked.is_ok() && mode == sys::CUcomputemode::CU_COMPUTEMODE_EXCLUSIVE_PROCESS as i32
}

/// A card's primary context, which is kept until the process ends.
#[derive(Clone, Copy)]
pub(super) struct Context {
    pub device: sys::CUdevice,
    pub raw: sys::CUcontext,
}

// SAFETY: any thread may use a context once it has made it current.
unsafe impl Send for Context {}
// SAFETY: as above; the driver locks internally.
unsafe impl Sync for Context {}

impl Context {
    pub fn open(ordinal: i32) -> Result<Self> {
        let mut context = Self { device: 0, raw: ptr::null_mut() };
        // SAFETY: the pointers are to a local's fields.
        unsafe {
            cu!(cuDeviceGet(&mut context.device, ordinal))?;
            cu!(cuDevicePrimaryCtxRetain(&mut context.raw, context.device))?;
        }
        Ok(context)
    }

    /// Must come before any other call on this thread: threads serve several cards.
    pub fn enter(self) -> Result<()> {
        // SAFETY: the context is never released.
        unsafe { cu!(cuCtxSetCurrent(self.raw)) }
    }

    pub fn attribute(self, attribute: sys::CUdevice_attribute) -> Result<i32> {
        let mut value = 0;
        // SAFETY: the pointer is to a local.
        unsafe { cu!(cuDeviceGetAttribute(&mut value, attribute, self.device)) }.map(|()| value)
    }

    pub fn name(self) -> Result<String> {
        let mut name = [0u8; 256];
        // SAFETY: the driver writes at most 255 bytes, so the last stays a terminator.
        unsafe { cu!(cuDeviceGetName(name.as_mut_ptr().cast(), 255, self.device))? };
        Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into())
    }

    pub fn uuid(self) -> Result<[u8; 16]> {
        let mut uuid = [0u8; 16];
        // SAFETY: a CUuuid is 16 bytes.
        unsafe { cu!(cuDeviceGetUuid_v2(uuid.as_mut_ptr().cast(), self.device)) }.map(|()| uuid)
    }

    /// Free and total bytes.
    pub fn memory(self) -> Result<(u64, u64)> {
        self.enter()?;
        let mut free = 0;
        let mut total = 0;
        // SAFETY: the pointers are to locals.
        unsafe { cu!(cuMemGetInfo_v2(&mut free, &mut total))? };
        Ok((free as u64, total as u64))
    }

    /// When a full card keeps cuBLAS from loading a kernel, it reports an internal or execution
    /// failure. A card that has really failed would not tell its free memory either.
    pub fn blame_full_card(self, failure: Error) -> Error {
        if failure.reason != Reason::DeviceFailure {
            return failure;
        }
        match self.memory() {
            Ok((free_bytes, _)) if free_bytes < NEARLY_FULL_BYTES => error!(
                OutOfMemory,
                "the card has only {free_bytes} bytes free, and {failure}", free_bytes
            ),
            _ => failure,
        }
    }
}

/// A stream, and an event on which a thread can sleep until the stream is idle.
pub(super) struct RawStream {
    pub raw: sys::CUstream,
    wake: sys::CUevent,
}

// SAFETY: the driver lets any thread use a stream or an event.
unsafe impl Send for RawStream {}
// SAFETY: as above. The event is recorded only through `&mut self`.
unsafe impl Sync for RawStream {}

impl RawStream {
    pub fn new(context: Context) -> Result<Self> {
        Self::with_priority(context, 0)
    }

    /// Its blocks start before any other stream's that are waiting.
    pub fn urgent(context: Context) -> Result<Self> {
        // Lower is more urgent, and the driver clamps it to the card's range.
        Self::with_priority(context, -100)
    }

    fn with_priority(context: Context, priority: i32) -> Result<Self> {
        context.enter()?;
        let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        let mut raw = ptr::null_mut();
        // SAFETY: the pointer is to a local, and the stream that it gets has no other owner.
        unsafe {
            cu!(cuStreamCreateWithPriority(&mut raw, flags, priority))?;
            Self::adopt(raw)
        }
    }

    /// # Safety
    /// The stream is new, and nothing else uses or destroys it.
    pub unsafe fn adopt(raw: sys::CUstream) -> Result<Self> {
        use sys::CUevent_flags::{CU_EVENT_BLOCKING_SYNC, CU_EVENT_DISABLE_TIMING};
        let wake_flags = CU_EVENT_BLOCKING_SYNC as u32 | CU_EVENT_DISABLE_TIMING as u32;
        let mut wake = ptr::null_mut();
        // SAFETY: the caller's promise, and the pointer is to a local.
        unsafe {
            if let Err(error) = cu!(cuEventCreate(&mut wake, wake_flags)) {
                cu_status!(cuStreamDestroy_v2(raw));
                return Err(error);
            }
        }
        Ok(Self { raw, wake })
    }

    pub fn is_idle(&self) -> Result<bool> {
        // SAFETY: the stream is alive.
        let status = unsafe { cu_status!(cuStreamQuery(self.raw)) };
        if status.is(CUresult::CUDA_ERROR_NOT_READY) {
            return Ok(false);
        }
        status.checked("cuStreamQuery").map(|()| true)
    }

    /// Spins, so it suits only work that is known to be short.
    pub fn finish(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        unsafe { cu!(cuStreamSynchronize(self.raw)) }
    }

    pub fn sleep_until_idle(&mut self) -> Result<()> {
        // SAFETY: the stream and the event are alive.
        let slept = unsafe {
            cu!(cuEventRecord(self.wake, self.raw))
                .and_then(|()| cu!(cuEventSynchronize(self.wake)))
        };
        match slept {
            // The work is still running, and the caller is about to give up its memory.
            Err(error) if error.reason == Reason::OutOfMemory => self.finish(),
            outcome => outcome,
        }
    }
}

impl Drop for RawStream {
    fn drop(&mut self) {
        // SAFETY: it owns both. The driver lets their pending work finish.
        unsafe {
            cu_status!(cuEventDestroy_v2(self.wake));
            cu_status!(cuStreamDestroy_v2(self.raw));
        }
    }
}

/// Page-locked host memory. Under unified addressing, kernels reach it by the same address.
pub(super) struct Pinned {
    pub pointer: *mut c_void,
}

// SAFETY: it is plain memory with one owner.
unsafe impl Send for Pinned {}

impl Pinned {
    pub fn new(context: Context, bytes: usize) -> Result<Self> {
        context.enter()?;
        let mut pointer = ptr::null_mut();
        // SAFETY: the first pointer is to a local, and the second to `bytes` new bytes.
        unsafe {
            cu!(cuMemHostAlloc(&mut pointer, bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP))?;
            pointer.write_bytes(0, bytes);
        }
        Ok(Self { pointer })
    }

    pub fn address(&self) -> u64 {
        self.pointer.expose_provenance() as u64
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it, and the driver waits for work that uses it.
        unsafe { cu_status!(cuMemFreeHost(self.pointer)) };
    }
}

/// Device memory for the backend's own use.
pub(super) struct Workspace {
    pub address: u64,
}

impl Workspace {
    pub fn new(context: Context, bytes: u64) -> Result<Self> {
        context.enter()?;
        let mut address = 0;
        // SAFETY: the pointer is to a local.
        unsafe { cu!(cuMemAlloc_v2(&mut address, to_usize(bytes))) }.map(|()| Self { address })
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it, and the driver waits for work that uses it.
        unsafe { cu_status!(cuMemFree_v2(self.address)) };
    }
}
