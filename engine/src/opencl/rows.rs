//! Rectangular copies between buffers.

use super::raw::{Handle, Owned, Status, enqueue};
use crate::address::pointer;
use crate::task::{Pitched, RowCopy, to_usize};

/// OpenCL takes only slices that are a whole number of rows apart, and within one buffer only the
/// same pitches at both ends. There, drivers also misjudge the overlap of a rectangle that runs on
/// past the end of a row or a slice.
pub(super) fn is_native(&RowCopy { from, to, size: [bytes, rows, _] }: &RowCopy) -> bool {
    let is_regular = |end: Pitched| end.slice_pitch.is_multiple_of(end.row_pitch);
    let is_alike = (from.row_pitch, from.slice_pitch) == (to.row_pitch, to.slice_pitch);
    let stays_inside = |end: Pitched| {
        let [x, y, _] = origin(end).map(|coordinate| coordinate as u64);
        x + bytes <= end.row_pitch && y + rows <= end.slice_pitch / end.row_pitch
    };
    let is_one_buffer = from.start.allocation == to.start.allocation;
    [from, to]
        .into_iter()
        .all(|end| is_regular(end) && (!is_one_buffer || is_alike && stays_inside(end)))
}

/// Drivers judge overlap by coordinates, so an offset is not given as x alone.
fn origin(Pitched { start, row_pitch, slice_pitch }: Pitched) -> [usize; 3] {
    let in_slice = start.offset % slice_pitch;
    [in_slice % row_pitch, in_slice / row_pitch, start.offset / slice_pitch].map(to_usize)
}

/// # Safety
/// The copy has been checked, and its memory and the queue are alive.
pub(super) unsafe fn copy(queue: Handle, memory: &[u64], copy: &RowCopy) -> Status<Owned> {
    let RowCopy { from, to, size } = *copy;
    let [source, destination, region] = [origin(from), origin(to), size.map(to_usize)];
    // SAFETY: the caller's promise.
    unsafe {
        enqueue!(enqueue_copy_buffer_rect(
            queue,
            pointer(memory[from.start.allocation]),
            pointer(memory[to.start.allocation]),
            source.as_ptr(),
            destination.as_ptr(),
            region.as_ptr(),
            to_usize(from.row_pitch),
            to_usize(from.slice_pitch),
            to_usize(to.row_pitch),
            to_usize(to.slice_pitch)
        ))
    }
}
