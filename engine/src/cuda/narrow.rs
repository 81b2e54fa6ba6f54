//! Streams that keep off a few of the card's multiprocessors.
//!
//! Priority acts only between thread blocks, and those of a large matrix product can fill the card for
//! a millisecond. In a narrow stream cuBLAS runs the same kernels, and small calls start at once.

use std::{mem, ptr};

use cudarc::driver::sys::{self, CUdevResource};

use super::driver::{Context, RawStream};
use super::status::cu;
use super::timing::Event;
use crate::error::{Result, error};

/// At most one multiprocessor in this many is kept free.
const SMALLEST_CARD: u32 = 16;

/// A green context with all but a few multiprocessors, which is kept until the process ends.
#[derive(Clone, Copy)]
pub(super) struct MostOfCard(sys::CUgreenCtx);

// SAFETY: any thread may make a stream in it.
unsafe impl Send for MostOfCard {}
// SAFETY: as above.
unsafe impl Sync for MostOfCard {}

fn multiprocessors(resource: &CUdevResource) -> u32 {
    // SAFETY: any bytes are a valid count.
    unsafe { resource.__bindgen_anon_1.sm.smCount }
}

/// The largest part that the driver will cut from a card. It rounds a request up.
fn largest_part(whole: &CUdevResource) -> Option<CUdevResource> {
    let all = multiprocessors(whole);
    (1..=all / SMALLEST_CARD).find_map(|kept_free| {
        let mut part = *whole;
        let mut parts = 1;
        let no_rest = ptr::null_mut();
        let least = all - kept_free;
        // SAFETY: the pointers are to locals, and there is room for one part.
        let split = unsafe {
            cu!(cuDevSmResourceSplitByCount(&mut part, &mut parts, whole, no_rest, 0, least))
        };
        (split.is_ok() && parts == 1 && multiprocessors(&part) < all).then_some(part)
    })
}

impl MostOfCard {
    /// Fails with a driver before 12.4, and on a small card.
    pub fn new(context: Context) -> Result<Self> {
        let kind = sys::CUdevResourceType::CU_DEV_RESOURCE_TYPE_SM;
        let flags = sys::CUgreenCtxCreate_flags::CU_GREEN_CTX_DEFAULT_STREAM as u32;
        let mut description = ptr::null_mut();
        let mut raw = ptr::null_mut();
        context.enter()?;
        // SAFETY: zero is a valid value of each field of a resource, and the pointers are to locals.
        unsafe {
            let mut whole: CUdevResource = mem::zeroed();
            cu!(cuDeviceGetDevResource(context.device, &mut whole, kind))?;
            let mut part = largest_part(&whole)
                .ok_or_else(|| error!(Unsupported, "the card has too few multiprocessors"))?;
            cu!(cuDevResourceGenerateDesc(&mut description, &mut part, 1))?;
            cu!(cuGreenCtxCreate(&mut raw, description, context.device, flags))?;
        }
        // A driver that will not let the two contexts share an event fails here, and not in a request.
        let stream = RawStream::new(context)?;
        NarrowStream::new(Self(raw))?.in_order_of(&stream, |_| Ok(()))?;
        stream.finish().map(|()| Self(raw))
    }
}

pub(super) struct NarrowStream {
    stream: RawStream,
    handover: Event,
}

impl NarrowStream {
    /// Needs the card's context to be current.
    pub fn new(part: MostOfCard) -> Result<Self> {
        let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        let mut raw = ptr::null_mut();
        // SAFETY: the pointer is to a local, and the stream that it gets has no other owner.
        let stream = unsafe {
            cu!(cuGreenCtxStreamCreate(&mut raw, part.0, flags, 0))?;
            RawStream::adopt(raw)?
        };
        Ok(Self { stream, handover: Event::untimed()? })
    }

    /// What `start` puts in this stream runs just when it would have in `other`.
    pub fn in_order_of(
        &self,
        other: &RawStream,
        start: impl FnOnce(&RawStream) -> Result<()>,
    ) -> Result<()> {
        self.handover.order(other, &self.stream)?;
        let started = start(&self.stream);
        // Without the event, a wait for `other` would let go of memory that the work still uses.
        let ordered = self.handover.order(&self.stream, other).or_else(|_| self.stream.finish());
        started.and(ordered)
    }
}
