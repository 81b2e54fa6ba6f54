//! Fills, in one dimension or two.

use remgpu_cuda_calls::wire::Argument::Value;

use super::copy::{End, Extent, Place, stream_on};
use crate::status::{Result, Status, ensure};
use crate::streams::{Stream, capture};

/// What each element is set to.
#[derive(Clone, Copy)]
pub enum Pattern {
    Byte(u8),
    Short(u16),
    Word(u32),
}

/// The extent's width is in elements.
pub fn fill(to: End, pattern: Pattern, extent: Extent, stream: Stream) -> Result {
    let (value, size, functions) = match pattern {
        Pattern::Byte(value) => (value.into(), 1, ["cuMemsetD8Async", "cuMemsetD2D8Async"]),
        Pattern::Short(value) => (value.into(), 2, ["cuMemsetD16Async", "cuMemsetD2D16Async"]),
        Pattern::Word(value) => (u64::from(value), 4, ["cuMemsetD32Async", "cuMemsetD2D32Async"]),
    };
    let Extent { width, height } = extent;
    if width == 0 || height == 0 {
        return stream.device.line.check();
    }
    let is_aligned =
        to.start.0.is_multiple_of(size) && (height == 1 || to.pitch.is_multiple_of(size));
    ensure(is_aligned, Status::INVALID_VALUE)?;
    let row_bytes = width.checked_mul(size).ok_or(Status::INVALID_VALUE)?;
    match to.locate(Extent { width: row_bytes, height }).map_err(|_| Status::INVALID_VALUE)? {
        Place::Device(device, _) => {
            let used = stream_on(device, stream)?;
            let [start, pitch, value, width] = [to.start.0, to.pitch, value, width].map(Value);
            device.send(match height {
                1 => used.work(functions[0], [start, value, width, used.argument()]),
                _ => used.work(
                    functions[1],
                    [start, pitch, value, width, Value(height), used.argument()],
                ),
            })?;
            if used == stream { Ok(()) } else { used.synchronize() }
        }
        Place::Host { is_pinned: true } => {
            capture::forbid_because(stream, "a fill of host memory")?;
            stream.synchronize()?;
            let element = &value.to_le_bytes()[..crate::host::to_usize(size)];
            for row in 0..height {
                let bytes = to.start.plus(row * to.pitch).bytes_mut(row_bytes)?;
                for place in bytes.chunks_mut(element.len()) {
                    place.copy_from_slice(element);
                }
            }
            Ok(())
        }
        Place::Host { is_pinned: false } => Err(Status::INVALID_VALUE),
    }
}
