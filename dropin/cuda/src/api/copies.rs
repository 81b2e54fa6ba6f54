//! Copies and fills, of memory and of modules' variables.

use super::export;
use crate::host::{Out, Pointer, low_half};
use crate::kernels::Symbol;
use crate::memory::copy::{self, Claim, End, Extent, Return};
use crate::memory::fill::{self, Pattern};
use crate::status::{Result, Status, ensure};
use crate::streams::StreamHandle;
use crate::{objects, process};

/// Of `cudaMemcpyKind`.
const TO_DEVICE: i32 = 1;
const TO_HOST: i32 = 2;
const WITHIN_DEVICE: i32 = 3;
const INFERRED: i32 = 4;

/// One end of a `CUDA_MEMCPY2D`.
#[derive(Clone, Copy)]
#[repr(C)]
struct DriverEnd {
    column: u64,
    row: u64,
    kind: u32,
    on_host: Pointer,
    on_device: Pointer,
    array: u64,
    pitch: u64,
}

/// `None` is a copy without `Async` in its name.
fn copy_2d(
    to: (Pointer, u64),
    from: (Pointer, u64),
    extent: Extent,
    kind: i32,
    stream: Option<StreamHandle>,
) -> Result {
    let claims = match kind {
        0 => [Claim::Host, Claim::Host],
        TO_DEVICE => [Claim::Device, Claim::Host],
        TO_HOST => [Claim::Host, Claim::Device],
        WITHIN_DEVICE => [Claim::Device, Claim::Device],
        INFERRED => [Claim::Either, Claim::Either],
        _ => return Err(Status::INVALID_DIRECTION),
    };
    let end = |(start, pitch), claim| End { start, pitch, claim };
    between(end(to, claims[0]), end(from, claims[1]), extent, stream)
}

pub(super) fn between(to: End, from: End, extent: Extent, stream: Option<StreamHandle>) -> Result {
    let when = if stream.is_some() { Return::Early } else { Return::WhenDone };
    copy::copy(to, from, extent, stream.unwrap_or(StreamHandle::DEFAULT).resolve()?, when)
}

fn copy(to: Pointer, from: Pointer, bytes: u64, kind: i32, stream: Option<StreamHandle>) -> Result {
    copy_2d((to, bytes), (from, bytes), Extent::of(bytes), kind, stream)
}

fn driver_2d(description: Pointer, stream: Option<StreamHandle>) -> Result {
    let end = |index| {
        let DriverEnd { column, row, kind, on_host, on_device, pitch, .. } =
            description.element(index)?;
        let (start, claim) = match kind {
            1 => (on_host, Claim::Host),
            2 => (on_device, Claim::Device),
            4 => (on_device, Claim::Either),
            _ => return Err(Status::NOT_SUPPORTED.because("CUDA's arrays are not supported")),
        };
        Ok(End { start: start.plus(row.wrapping_mul(pitch).wrapping_add(column)), pitch, claim })
    };
    let [width, height] = description.plus(2 * size_of::<DriverEnd>() as u64).read()?;
    between(end(1)?, end(0)?, Extent { width, height }, stream)
}

fn variable(symbol: u64) -> Result<(Pointer, u64)> {
    let symbol = objects::get::<Symbol>(symbol).map_err(|_| Status::INVALID_SYMBOL)?;
    symbol
        .variable(process::current()?)
        .map_err(|status| if status == Status::NOT_FOUND { Status::INVALID_SYMBOL } else { status })
}

fn within(symbol: u64, offset: u64, bytes: u64) -> Result<Pointer> {
    let (start, size) = variable(symbol)?;
    ensure(offset.checked_add(bytes).is_some_and(|end| end <= size), Status::INVALID_VALUE)?;
    Ok(start.plus(offset))
}

fn fill_2d(
    start: Pointer,
    pitch: u64,
    pattern: Pattern,
    width: u64,
    height: u64,
    stream: StreamHandle,
) -> Result {
    fill::fill(
        End { start, pitch, claim: Claim::Either },
        pattern,
        Extent { width, height },
        stream.resolve()?,
    )
}

fn fill(start: Pointer, pattern: Pattern, count: u64, stream: StreamHandle) -> Result {
    fill_2d(start, 0, pattern, count, 1, stream)
}

/// The runtime takes a byte as an `int`.
fn byte(value: u64) -> Pattern {
    Pattern::Byte(low_half(value).to_le_bytes()[0])
}

export! {
    fn cudaMemcpy(to: Pointer, from: Pointer, bytes: u64, kind: i32) {
        copy(to, from, bytes, kind, None)
    }

    fn cudaMemcpyAsync(to: Pointer, from: Pointer, bytes: u64, kind: i32, stream: StreamHandle) {
        copy(to, from, bytes, kind, Some(stream))
    }

    fn cudaMemcpy2D(to: Pointer, to_pitch: u64, from: Pointer, from_pitch: u64, width: u64, height: u64, kind: i32) {
        copy_2d((to, to_pitch), (from, from_pitch), Extent { width, height }, kind, None)
    }

    fn cudaMemcpy2DAsync(
        to: Pointer, to_pitch: u64, from: Pointer, from_pitch: u64, width: u64, height: u64, kind: i32, stream: StreamHandle,
    ) {
        copy_2d((to, to_pitch), (from, from_pitch), Extent { width, height }, kind, Some(stream))
    }

    // An address tells its device, so those that are given can be passed over.
    fn cudaMemcpyPeer | cuMemcpyPeer(to: Pointer, _to_device: u64, from: Pointer, _from_device: u64, bytes: u64) {
        for region in [to, from].into_iter().filter_map(crate::memory::find) {
            region.device().map_or(Ok(()), crate::streams::synchronize_device)?;
        }
        copy(to, from, bytes, WITHIN_DEVICE, None)
    }

    fn cudaMemcpyPeerAsync | cuMemcpyPeerAsync(
        to: Pointer, _to_device: u64, from: Pointer, _from_device: u64, bytes: u64, stream: StreamHandle,
    ) {
        copy(to, from, bytes, WITHIN_DEVICE, Some(stream))
    }

    fn cuMemcpy(to: Pointer, from: Pointer, bytes: u64) {
        copy(to, from, bytes, INFERRED, None)
    }

    fn cuMemcpyAsync(to: Pointer, from: Pointer, bytes: u64, stream: StreamHandle) {
        copy(to, from, bytes, INFERRED, Some(stream))
    }

    fn cuMemcpyHtoD_v2(to: Pointer, from: Pointer, bytes: u64) {
        copy(to, from, bytes, TO_DEVICE, None)
    }

    fn cuMemcpyHtoDAsync_v2(to: Pointer, from: Pointer, bytes: u64, stream: StreamHandle) {
        copy(to, from, bytes, TO_DEVICE, Some(stream))
    }

    fn cuMemcpyDtoH_v2(to: Pointer, from: Pointer, bytes: u64) {
        copy(to, from, bytes, TO_HOST, None)
    }

    fn cuMemcpyDtoHAsync_v2(to: Pointer, from: Pointer, bytes: u64, stream: StreamHandle) {
        copy(to, from, bytes, TO_HOST, Some(stream))
    }

    fn cuMemcpyDtoD_v2(to: Pointer, from: Pointer, bytes: u64) {
        copy(to, from, bytes, WITHIN_DEVICE, None)
    }

    fn cuMemcpyDtoDAsync_v2(to: Pointer, from: Pointer, bytes: u64, stream: StreamHandle) {
        copy(to, from, bytes, WITHIN_DEVICE, Some(stream))
    }

    fn cuMemcpy2D_v2 | cuMemcpy2DUnaligned_v2(description: Pointer) {
        driver_2d(description, None)
    }

    fn cuMemcpy2DAsync_v2(description: Pointer, stream: StreamHandle) {
        driver_2d(description, Some(stream))
    }

    fn cudaGetSymbolAddress(start: Out<Pointer>, symbol: u64) {
        start.set(variable(symbol)?.0)
    }

    fn cudaGetSymbolSize(bytes: Out<u64>, symbol: u64) {
        bytes.set(variable(symbol)?.1)
    }

    fn cudaMemcpyToSymbol(symbol: u64, from: Pointer, bytes: u64, offset: u64, kind: i32) {
        copy(within(symbol, offset, bytes)?, from, bytes, kind, None)
    }

    fn cudaMemcpyToSymbolAsync(symbol: u64, from: Pointer, bytes: u64, offset: u64, kind: i32, stream: StreamHandle) {
        copy(within(symbol, offset, bytes)?, from, bytes, kind, Some(stream))
    }

    fn cudaMemcpyFromSymbol(to: Pointer, symbol: u64, bytes: u64, offset: u64, kind: i32) {
        copy(to, within(symbol, offset, bytes)?, bytes, kind, None)
    }

    fn cudaMemcpyFromSymbolAsync(to: Pointer, symbol: u64, bytes: u64, offset: u64, kind: i32, stream: StreamHandle) {
        copy(to, within(symbol, offset, bytes)?, bytes, kind, Some(stream))
    }

    fn cudaMemset | cuMemsetD8_v2(start: Pointer, value: u64, count: u64) {
        fill(start, byte(value), count, StreamHandle::DEFAULT)
    }

    fn cudaMemsetAsync | cuMemsetD8Async(start: Pointer, value: u64, count: u64, stream: StreamHandle) {
        fill(start, byte(value), count, stream)
    }

    fn cuMemsetD16_v2(start: Pointer, value: u16, count: u64) {
        fill(start, Pattern::Short(value), count, StreamHandle::DEFAULT)
    }

    fn cuMemsetD16Async(start: Pointer, value: u16, count: u64, stream: StreamHandle) {
        fill(start, Pattern::Short(value), count, stream)
    }

    fn cuMemsetD32_v2(start: Pointer, value: u32, count: u64) {
        fill(start, Pattern::Word(value), count, StreamHandle::DEFAULT)
    }

    fn cuMemsetD32Async(start: Pointer, value: u32, count: u64, stream: StreamHandle) {
        fill(start, Pattern::Word(value), count, stream)
    }

    fn cudaMemset2D | cuMemsetD2D8_v2(start: Pointer, pitch: u64, value: u64, width: u64, height: u64) {
        fill_2d(start, pitch, byte(value), width, height, StreamHandle::DEFAULT)
    }

    fn cudaMemset2DAsync | cuMemsetD2D8Async(start: Pointer, pitch: u64, value: u64, width: u64, height: u64, stream: StreamHandle) {
        fill_2d(start, pitch, byte(value), width, height, stream)
    }

    fn cuMemsetD2D16_v2(start: Pointer, pitch: u64, value: u16, width: u64, height: u64) {
        fill_2d(start, pitch, Pattern::Short(value), width, height, StreamHandle::DEFAULT)
    }

    fn cuMemsetD2D16Async(start: Pointer, pitch: u64, value: u16, width: u64, height: u64, stream: StreamHandle) {
        fill_2d(start, pitch, Pattern::Short(value), width, height, stream)
    }

    fn cuMemsetD2D32_v2(start: Pointer, pitch: u64, value: u32, width: u64, height: u64) {
        fill_2d(start, pitch, Pattern::Word(value), width, height, StreamHandle::DEFAULT)
    }

    fn cuMemsetD2D32Async(start: Pointer, pitch: u64, value: u32, width: u64, height: u64, stream: StreamHandle) {
        fill_2d(start, pitch, Pattern::Word(value), width, height, stream)
    }
}
