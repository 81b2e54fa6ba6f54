//! Some rows of a buffer or an image, and moving them to and from the host.

use std::collections::VecDeque;
use std::sync::Arc;

use remgpu_client::Blocking;
use remgpu_client::proto::v1;
use remgpu_client::proto::wire::MAX_INLINE_BYTES;
use remgpu_client::raw::IfAbandoned;

use super::Memory;
use super::storage::{Layout, Storage};
use crate::failure::Result;
use crate::ffi::{HostPointer, HostRows};
use crate::object::Shared;
use crate::queue::{Arrival, Pace, Port, Work};

/// Stays well within what the server holds for one context.
const READS_AHEAD: usize = 8;
/// What the server takes in one rectangular copy.
const MOST_ROWS: usize = 1 << 20;

#[derive(Clone, Copy)]
pub(super) enum Start {
    /// With the bytes from one row to the next, and from one slice to the next.
    Byte(usize, [usize; 2]),
    /// With the bytes in a pixel.
    Pixel([usize; 3], usize),
}

#[derive(Clone)]
pub(super) struct Area {
    pub storage: Arc<Storage>,
    pub start: Start,
    /// Bytes in a row, rows in a slice, and slices. None is 0.
    pub size: [usize; 3],
}

/// Some of an area's rows: the first one's row and slice, and how many of each.
type Band = ([usize; 2], [usize; 2]);

/// Each has as many rows as one command takes: whole slices, or a part of one.
fn bands([_, rows, slices]: [usize; 3], most_rows: usize) -> impl Iterator<Item = Band> {
    let height = most_rows.clamp(1, rows);
    let depth = (most_rows / rows).max(1);
    (0..slices).step_by(depth).flat_map(move |slice| {
        let band = move |row| ([row, slice], [height.min(rows - row), depth.min(slices - slice)]);
        (0..rows).step_by(height).map(band)
    })
}

fn host_band(all: HostRows, ([row, slice], [rows, slices]): Band) -> HostRows {
    let start = all.start.plus(row * all.pitches[0] + slice * all.pitches[1]);
    HostRows { start, size: [all.size[0], rows, slices], ..all }
}

fn wide<const N: usize>(numbers: [usize; N]) -> [u64; N] {
    numbers.map(|number| number as u64)
}

/// For a command: the pixels from `origin` on, `size` of them.
pub(super) fn rectangle(origin: [usize; 3], size: [usize; 3]) -> Option<v1::Rectangle> {
    let [[x, y, z], [width, height, depth]] = [origin, size].map(wide);
    Some(v1::Rectangle { x, y, z, width, height, depth })
}

impl Area {
    pub fn line(storage: &Arc<Storage>, offset: usize, bytes: usize) -> Self {
        Self {
            storage: storage.clone(),
            start: Start::Byte(offset, [bytes; 2]),
            size: [bytes, 1, 1],
        }
    }

    /// Of an image. Those that are a buffer's bytes move as such, as their one row may be long.
    pub fn pixels(
        storage: &Arc<Storage>,
        origin: [usize; 3],
        [width, rows, slices]: [usize; 3],
    ) -> Self {
        match &storage.layout {
            Layout::Bytes(_) => Self::line(storage, origin[0], width),
            Layout::InBuffer(shape, buffer, offset) => Self::line(
                buffer,
                offset + origin[0] * shape.pixel_bytes,
                width * shape.pixel_bytes,
            ),
            Layout::Image(shape) => Self {
                storage: storage.clone(),
                start: Start::Pixel(origin, shape.pixel_bytes),
                size: [width * shape.pixel_bytes, rows, slices],
            },
        }
    }

    pub fn whole(storage: &Arc<Storage>) -> Self {
        match &storage.layout {
            Layout::Bytes(bytes) => Self::line(storage, 0, *bytes),
            Layout::Image(shape) | Layout::InBuffer(shape, ..) => {
                Self::pixels(storage, [0; 3], shape.size)
            }
        }
    }

    /// As many rows on the host, with no gaps.
    pub fn packed_at(&self, start: HostPointer) -> HostRows {
        let [width, rows, _] = self.size;
        HostRows { start, pitches: [width, width * rows], size: self.size }
    }

    fn bytes(&self) -> usize {
        self.size.iter().product()
    }

    /// Whether it is rows of a buffer that are not one run of bytes.
    fn has_gaps(&self) -> bool {
        let Start::Byte(_, pitches) = self.start else { return false };
        HostRows { pitches, ..self.packed_at(HostPointer::NULL) }.has_gaps()
    }

    fn band(&self, ([row, slice], [rows, slices]): Band) -> Self {
        let start = match self.start {
            Start::Byte(offset, pitches) => {
                Start::Byte(offset + row * pitches[0] + slice * pitches[1], pitches)
            }
            Start::Pixel([x, y, z], pixel_bytes) => {
                Start::Pixel([x, y + row, z + slice], pixel_bytes)
            }
        };
        Self { storage: self.storage.clone(), start, size: [self.size[0], rows, slices] }
    }

    /// The parts that each take one command, or one large transfer.
    fn parts(&self, host: HostRows) -> impl Iterator<Item = (Self, HostRows)> {
        let is_one_run =
            matches!(self.start, Start::Byte(..)) && !self.has_gaps() && !host.has_gaps();
        let most_rows = if is_one_run { usize::MAX } else { MAX_INLINE_BYTES / self.size[0] };
        bands(self.size, most_rows).map(move |band| (self.band(band), host_band(host, band)))
    }

    /// Only for a buffer.
    fn rows(&self, port: &Port) -> Result<v1::PitchedRows> {
        let Start::Byte(offset, pitches) = self.start else {
            unreachable!("pixels are copied as such")
        };
        let [row_pitch, slice_pitch] = wide(pitches);
        Ok(v1::PitchedRows {
            start: Some(self.storage.element(port.place, offset)?),
            row_pitch,
            slice_pitch,
        })
    }

    /// Rows with gaps travel without them, by way of the queue's scratch buffer. Returns the bytes
    /// to write or read, and any copy that goes after or before that.
    fn staged(
        &self,
        port: &Port,
        is_upload: bool,
    ) -> Result<(v1::Range, Option<v1::CopyRectangleRequest>)> {
        let own = self.rows(port)?;
        let scratch = self.has_gaps().then(|| port.scratch()).transpose()?;
        let scratch = scratch.map(|buffer| v1::Element { buffer, offset: 0 });
        let v1::Element { buffer, offset } = scratch.or(own.start).unwrap_or_default();
        let packed = v1::PitchedRows { start: scratch, ..Default::default() };
        let ends = if is_upload { [packed, own] } else { [own, packed] };
        let range = v1::Range { buffer, offset, count: Some(self.bytes() as u64) };
        Ok((range, scratch.map(|_| self.copy_request(ends))))
    }

    fn copy_request(
        &self,
        [source, destination]: [v1::PitchedRows; 2],
    ) -> v1::CopyRectangleRequest {
        v1::CopyRectangleRequest {
            source: Some(source),
            destination: Some(destination),
            size: wide(self.size).into(),
            ..Default::default()
        }
    }

    /// Between buffers, to an area of the same size.
    pub fn copy_to(&self, port: &Port, to: &Self) -> Result<()> {
        bands(self.size, MOST_ROWS).try_for_each(|band| {
            let from = self.band(band);
            port.send(from.copy_request([from.rows(port)?, to.band(band).rows(port)?]))
        })
    }

    fn region(&self, origin: [usize; 3], pixel_bytes: usize) -> Option<v1::Rectangle> {
        let [row_bytes, rows, slices] = self.size;
        rectangle(origin, [row_bytes / pixel_bytes, rows, slices])
    }

    pub fn upload(&self, port: &Port, from: HostRows) -> Result<()> {
        self.parts(from).try_for_each(|(part, host)| host.read(|data| part.store(port, data)))
    }

    fn store(&self, port: &Port, data: &[u8]) -> Result<()> {
        if let Start::Pixel(origin, pixel_bytes) = self.start {
            let image = self.storage.handle(port.place)?;
            let region = self.region(origin, pixel_bytes);
            return port.send(v1::WriteImageRequest {
                image,
                region,
                data: data.into(),
                ..Default::default()
            });
        }
        let (range, copy) = self.staged(port, true)?;
        port.gpu.write(range, data, IfAbandoned::CarryOn).wait()?;
        copy.map_or(Ok(()), |copy| port.send(copy))
    }

    /// The last few parts may still be on their way.
    pub fn download(&self, port: &Port, to: HostRows) -> Result<Arrival> {
        let mut arrivals = VecDeque::<Arrival>::new();
        for (part, host) in self.parts(to) {
            let is_full = arrivals.len() == READS_AHEAD;
            arrivals.pop_front_if(|_| is_full).map_or(Ok(()), |oldest| oldest())?;
            arrivals.extend(part.fetch(port, host)?);
        }
        Ok(Box::new(|| arrivals.into_iter().try_for_each(|arrival| arrival())))
    }

    fn fetch(&self, port: &Port, to: HostRows) -> Result<Option<Arrival>> {
        if let Start::Pixel(origin, pixel_bytes) = self.start {
            let image = self.storage.handle(port.place)?;
            let region = self.region(origin, pixel_bytes);
            let read = port
                .gpu
                .start(v1::ReadImageRequest { image, region, ..Default::default() })
                .wait()?;
            return Ok(Some(Box::new(move || {
                Ok(read.response().wait().map(|got| to.write(&got.data))?)
            })));
        }
        let (range, copy) = self.staged(port, false)?;
        copy.map_or(Ok(()), |copy| port.send(copy))?;
        if self.bytes() > MAX_INLINE_BYTES {
            to.fill(|data| port.gpu.read(range, data).wait())?;
            return Ok(None);
        }
        let v1::Range { buffer, offset, count } = range;
        let request = v1::ReadRequest { buffer, offset, count, raw: true, ..Default::default() };
        let read = port.gpu.start(request).wait()?;
        Ok(Some(Box::new(move || Ok(read.response().wait().map(|got| to.write(&got.data))?))))
    }

    fn pace(&self, otherwise: Pace) -> Pace {
        if self.bytes() > MAX_INLINE_BYTES || self.has_gaps() { Pace::Slow } else { otherwise }
    }

    /// A command that writes it. That holds `memory`, whose own the host's rows may be.
    pub fn writing(self, memory: &Shared<Memory>, from: HostRows) -> Work {
        let held = memory.clone();
        let pace = self.pace(Pace::QuickFromHost);
        let send = move |port: &Port| self.upload(port, from).map(|()| drop(held)).map(|()| None);
        Work::new(pace, send).using(memory, true)
    }

    /// A command that reads it, and likewise holds `memory` until the rows have come.
    pub fn reading(self, memory: &Shared<Memory>, to: HostRows) -> Work {
        let held = memory.clone();
        let pace = self.pace(Pace::Quick);
        let send = move |port: &Port| {
            let arrival = self.download(port, to)?;
            Ok(Some(Box::new(move || arrival().map(|()| drop(held))) as Arrival))
        };
        Work::new(pace, send).using(memory, false)
    }
}
