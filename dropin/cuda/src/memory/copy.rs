//! Copies, in one dimension or two, between any two kinds of memory.
//!
//! Small ones travel in the line, in their stream's order. A large one first waits for its stream,
//! and then takes the transfers' own connections, which are several times faster.

use remgpu_client::proto::v1;
use remgpu_client::raw::IfAbandoned;
use remgpu_cuda_calls::wire::{Argument, COPY_BYTES, Record, Rows};

use super::{Block, Kind, pinned};
use crate::device::{Device, HostRows, input, is_device_range};
use crate::host::{Pointer, low_half, to_usize};
use crate::stats;
use crate::status::{Result, Status, ensure};
use crate::streams::{Stream, capture};

/// From this size on, a copy is worth the round trips of a transfer.
const BULK_BYTES: u64 = 8 << 20;
/// A copy between two devices passes through this much of the program's memory at a time.
const RELAY_BYTES: u64 = 64 << 20;

/// What a caller says of one end of a copy.
#[derive(Clone, Copy, PartialEq)]
pub enum Claim {
    Host,
    Device,
    Either,
}

/// One end of a copy, as it is given.
#[derive(Clone, Copy)]
pub struct End {
    pub start: Pointer,
    pub pitch: u64,
    pub claim: Claim,
}

#[derive(Clone, Copy)]
pub struct Extent {
    pub width: u64,
    pub height: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Return {
    /// Once the program may use its host memory again, or see the result in it.
    WhenDone,
    /// As soon as CUDA would: at once, unless the host's memory is not pinned.
    Early,
}

/// Where an end has been found to be.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Host { is_pinned: bool },
    Device(&'static Device, Option<Block>),
}

impl End {
    pub(super) fn locate(self, extent: Extent) -> Result<Place> {
        ensure(extent.height == 1 || self.pitch >= extent.width, Status::INVALID_PITCH)?;
        let span = extent.span(self.pitch).ok_or(Status::INVALID_VALUE)?;
        // Outside the devices' own range an address may be both a worker's and the program's.
        let may_be_device = self.claim != Claim::Host || is_device_range(self.start.0);
        match super::find(self.start).map(|region| (region.kind, region.covers(self.start, span))) {
            Some((Kind::Device(device, block), true)) if may_be_device => {
                Ok(Place::Device(device, block))
            }
            Some((Kind::Device(..), false)) if may_be_device => Err(Status::INVALID_VALUE),
            Some((Kind::Pinned { .. }, is_pinned)) => Ok(Place::Host { is_pinned }),
            _ if self.claim == Claim::Device
                || self.start.is_null()
                || is_device_range(self.start.0) =>
            {
                Err(Status::INVALID_VALUE)
            }
            _ => Ok(Place::Host { is_pinned: false }),
        }
    }

    fn plus(self, bytes: u64) -> Self {
        Self { start: self.start.plus(bytes), ..self }
    }
}

impl Extent {
    pub fn of(bytes: u64) -> Self {
        Self { width: bytes, height: 1 }
    }

    /// From the first byte to just after the last.
    fn span(self, pitch: u64) -> Option<u64> {
        pitch.checked_mul(self.height - 1)?.checked_add(self.width)
    }

    /// Parts of at most `most` bytes, each as its first row, its offset in that, and its extent.
    fn pieces(self, most: u64) -> impl Iterator<Item = (u64, u64, Self)> {
        let rows = (most / self.width).max(1);
        (0..self.height).step_by(to_usize(rows)).flat_map(move |row| {
            let piece = move |offset| Self {
                width: most.min(self.width - offset),
                height: rows.min(self.height - row),
            };
            (0..self.width).step_by(to_usize(most)).map(move |offset| (row, offset, piece(offset)))
        })
    }
}

pub fn copy(to: End, from: End, extent: Extent, stream: Stream, when: Return) -> Result {
    if extent.width == 0 || extent.height == 0 {
        return stream.device.line.check();
    }
    let places = (to.locate(extent)?, from.locate(extent)?);
    let is_dense = to.pitch == extent.width && from.pitch == extent.width;
    let extent = if is_dense { Extent::of(extent.width * extent.height) } else { extent };
    let own = stream.device;
    if let (Place::Device(target, _), Place::Device(source, _)) = places
        && target == own
        && source == own
    {
        return within_device(to, from, extent, stream);
    }
    capture::forbid_because(stream, "a copy that leaves its device")?;
    let is_pinned = |place| matches!(place, Place::Host { is_pinned: true });
    let is_deferrable = when == Return::Early && (is_pinned(places.0) || is_pinned(places.1));
    if is_deferrable && own.line.is_holding() {
        return own.line.in_turn(stream.number, move || copy(to, from, extent, stream, when));
    }
    match places {
        (Place::Device(device, block), Place::Host { is_pinned }) => {
            if is_pinned {
                pinned::wait_for_writers(from.start, extent.span(from.pitch).unwrap_or(0))?;
            }
            let used = stream_on(device, stream)?;
            upload(to, block, from, extent, used)?;
            if when == Return::WhenDone || used != stream { used.synchronize() } else { Ok(()) }
        }
        (Place::Host { .. }, Place::Device(device, block)) => {
            let used = stream_on(device, stream)?;
            download(to, from, block, extent, used, is_deferrable && used == stream)
        }
        (Place::Device(target, to_block), Place::Device(source, from_block)) => {
            stream.drain()?;
            for (row, offset, piece) in extent.pieces(RELAY_BYTES) {
                let mut passing = vec![0u8; to_usize(piece.width * piece.height)];
                let start = Pointer(passing.as_mut_ptr().expose_provenance() as u64);
                let between = End { start, pitch: piece.width, claim: Claim::Host };
                let [to, from] = [to, from].map(|end| end.plus(row * end.pitch + offset));
                download(between, from, from_block, piece, Stream::private(source)?, false)?;
                upload(to, to_block, between, piece, Stream::private(target)?)?;
            }
            Stream::private(target)?.synchronize()
        }
        (Place::Host { .. }, Place::Host { .. }) => {
            stream.synchronize()?;
            for row in 0..extent.height {
                let [target, source] =
                    [to, from].map(|end| end.start.plus(row * end.pitch).raw::<u8>());
                // SAFETY: the caller's promise, as in `host`. The two may overlap.
                unsafe { target.copy_from(source, to_usize(extent.width)) };
            }
            Ok(())
        }
    }
}

/// A stream of another device is waited for, and a private one then stands in for it.
pub(super) fn stream_on(device: &'static Device, wanted: Stream) -> Result<Stream> {
    if wanted.device == device {
        return Ok(wanted);
    }
    wanted.synchronize()?;
    Stream::private(device)
}

fn within_device(to: End, from: End, extent: Extent, stream: Stream) -> Result {
    use Argument::Value;
    const DEVICE: u64 = 2;
    if extent.height == 1 {
        let arguments =
            [Value(to.start.0), Value(from.start.0), Value(extent.width), stream.argument()];
        return stream.device.send(stream.work("cuMemcpyDtoDAsync_v2", arguments));
    }
    // A CUDA_MEMCPY2D. Each end has its column, row, kind, host pointer, address, array and pitch.
    let ends = [from, to].into_iter().flat_map(|end| [0, 0, DEVICE, 0, end.start.0, 0, end.pitch]);
    let words: Vec<_> =
        ends.chain([extent.width, extent.height]).flat_map(u64::to_ne_bytes).collect();
    stream.device.send(stream.work("cuMemcpy2DAsync_v2", [input(&words), stream.argument()]))
}

fn rows(stream: Stream, on_device: End, extent: Extent) -> Rows {
    Rows {
        stream: stream.number,
        address: on_device.start.0,
        pitch: on_device.pitch,
        width: low_half(extent.width),
        count: low_half(extent.height),
    }
}

/// The part of a buffer, if the copy is one for a transfer.
fn bulk_range(on_device: End, block: Option<Block>, extent: Extent) -> Option<v1::Range> {
    let block = block.filter(|_| extent.height == 1 && extent.width >= BULK_BYTES)?;
    Some(v1::Range {
        buffer: block.buffer,
        offset: on_device.start.0 - block.start,
        count: Some(extent.width),
    })
}

fn upload(to: End, block: Option<Block>, from: End, extent: Extent, stream: Stream) -> Result {
    let line = stream.device.line;
    if let Some(range) = bulk_range(to, block, extent) {
        stream.drain()?;
        let data = from.start.bytes(extent.width)?;
        stats::note_bytes(data.len());
        let stored = stats::round_trip(line.context.write(range, data, IfAbandoned::CarryOn));
        return stored.map_err(|error| line.fail(error));
    }
    for (row, offset, piece) in extent.pieces(COPY_BYTES as u64) {
        let [to, from] = [to, from].map(|end| end.plus(row * end.pitch + offset));
        let row_of = |row| from.start.plus(row * from.pitch).bytes(piece.width);
        let packed;
        let data = if piece.height == 1 {
            row_of(0)?
        } else {
            packed = (0..piece.height).map(row_of).collect::<Result<Vec<_>>>()?.concat();
            &packed
        };
        line.push(&[Record::Upload(rows(stream, to, piece), data)])?;
    }
    Ok(())
}

fn download(
    to: End,
    from: End,
    block: Option<Block>,
    extent: Extent,
    stream: Stream,
    may_land_later: bool,
) -> Result {
    let line = stream.device.line;
    if let Some(range) = bulk_range(from, block, extent) {
        stream.drain()?;
        let room = to.start.bytes_mut(extent.width)?;
        stats::note_bytes(room.len());
        return stats::round_trip(line.context.read(range, room)).map_err(|error| line.fail(error));
    }
    let mut started = Vec::new();
    for (row, offset, piece) in extent.pieces(COPY_BYTES as u64) {
        let [to, from] = [to, from].map(|end| end.plus(row * end.pitch + offset));
        started.push(
            line.download(
                rows(stream, from, piece),
                HostRows { start: to.start, pitch: to.pitch },
            )?,
        );
    }
    if may_land_later { line.land_later(started) } else { line.land(started) }
}
