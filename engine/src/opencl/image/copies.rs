//! Copies from an image or to one, in the ways that every driver gets right.

use std::ptr;

use super::{create, line};
use crate::address::pointer;
use crate::image::ImageKind;
use crate::opencl::raw::{Handle, Owned, Status, enqueue};
use crate::task::{MemoryRef, Pixels, to_usize};

/// Pixels that are a buffer's bytes are moved as such, since drivers handle that kind poorly.
#[derive(Clone, Copy)]
pub(super) enum End {
    /// With the first pixel.
    Image(Handle, [usize; 3], ImageKind),
    /// With the first byte.
    Buffer(Handle, usize),
}

impl End {
    pub fn of_buffer(memory: &[u64], at: MemoryRef) -> Self {
        Self::Buffer(pointer(memory[at.allocation]), to_usize(at.offset))
    }

    pub fn of(memory: &[u64], pixels: Pixels) -> Self {
        match pixels.in_buffer() {
            Some(at) => Self::of_buffer(memory, at),
            None => {
                let image = pointer(memory[pixels.image.at.allocation]);
                Self::Image(image, pixels.origin.map(to_usize), pixels.image.shape.format.kind)
            }
        }
    }

    fn is_line_array(self) -> bool {
        matches!(self, Self::Image(_, _, ImageKind::LineArray))
    }

    fn after_rows(self, rows: usize, row_bytes: usize) -> Self {
        match self {
            Self::Image(image, [x, y, z], kind) => Self::Image(image, [x, y + rows, z], kind),
            Self::Buffer(buffer, at) => Self::Buffer(buffer, at + rows * row_bytes),
        }
    }
}

/// Between an array of lines and anything else, NVIDIA's driver refuses a copy of several rows or
/// misplaces them, and lets a buffer reach only the first layer. So each row goes by way of a line.
///
/// # Safety
/// The queue and both ends are alive and of this context. Each end has room for these pixels.
pub(super) unsafe fn copy(
    context: &Owned,
    queue: Handle,
    [from, to]: [End; 2],
    pixels: Pixels,
) -> Status<Owned> {
    // SAFETY: the caller's promise, and the line has room for a row.
    unsafe {
        if from.is_line_array() == to.is_line_array() {
            return copy_at_once(queue, [from, to], pixels);
        }
        let shape = line(pixels.image.shape.format, pixels.size[0]);
        let image = create(context, shape, ptr::null_mut())?;
        let between = End::Image(image.raw, [0; 3], ImageKind::Line);
        let row = Pixels::all(shape);
        let row_bytes = to_usize(row.bytes());
        let copy_row = |index| {
            copy_at_once(queue, [from.after_rows(index, row_bytes), between], row)?;
            copy_at_once(queue, [between, to.after_rows(index, row_bytes)], row)
        };
        // The queue is in order, so the last event stands for all.
        (1..to_usize(pixels.rows())).try_fold(copy_row(0)?, |_, index| copy_row(index))
    }
}

/// # Safety
/// As for [`copy`].
unsafe fn copy_at_once(queue: Handle, ends: [End; 2], pixels: Pixels) -> Status<Owned> {
    let region = pixels.size.map(to_usize);
    let region = region.as_ptr();
    // SAFETY: the caller's promise.
    unsafe {
        match ends {
            [End::Image(from, start, _), End::Image(to, at, _)] => {
                enqueue!(enqueue_copy_image(queue, from, to, start.as_ptr(), at.as_ptr(), region))
            }
            [End::Image(from, start, _), End::Buffer(to, at)] => {
                enqueue!(enqueue_copy_image_to_buffer(queue, from, to, start.as_ptr(), region, at))
            }
            [End::Buffer(from, start), End::Image(to, at, _)] => {
                enqueue!(enqueue_copy_buffer_to_image(queue, from, to, start, at.as_ptr(), region))
            }
            [End::Buffer(from, start), End::Buffer(to, at)] => {
                enqueue!(enqueue_copy_buffer(queue, from, to, start, at, to_usize(pixels.bytes())))
            }
        }
    }
}
