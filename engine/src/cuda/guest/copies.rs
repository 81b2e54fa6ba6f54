//! Copies between a batch's bytes and the device. They go through pinned buffers, since a copy
//! from ordinary memory may wait for its stream.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::{mem, ptr, slice};

use cudarc::driver::sys::{self, CUmemorytype, CUresult};
use remgpu_cuda_calls::wire::{COPY_BYTES, Outcome, Rows};

use super::answers::Slot;
use super::events::{Event, unless_fatal};
use super::{Flow, Guest, Stop};
use crate::address::pointer;
use crate::cuda::driver::{Context, Pinned};
use crate::cuda::status::{Status, cu_status};

/// Copies take pieces of a buffer one after another. It is used again when all have finished.
const BUFFER_BYTES: usize = 2 * COPY_BYTES;
/// With this much waiting to be uploaded, the next upload waits for the oldest.
const MOST_UPLOAD_BYTES: usize = 64 << 20;
const ALIGNMENT: usize = 256;
const OUT_OF_MEMORY: Status = Status(CUresult::CUDA_ERROR_OUT_OF_MEMORY as i32);

type Spares = Rc<RefCell<Vec<Pinned>>>;

struct Buffer {
    /// Absent only while it is dropped.
    memory: Option<Pinned>,
    home: Spares,
}

/// One copy's part of a buffer.
struct Piece {
    _buffer: Rc<Buffer>,
    start: *mut u8,
    bytes: usize,
}

pub(super) struct Copies {
    context: Context,
    spares: Spares,
    /// The buffer that is being handed out, and how much of it has been.
    current: Option<(Rc<Buffer>, usize)>,
    /// Oldest first.
    uploads: VecDeque<(Piece, Rc<Event>)>,
    upload_bytes: usize,
}

pub(super) struct Download {
    piece: Piece,
    done: Rc<Event>,
}

pub(super) fn check(rows: Rows, bytes: usize) -> Flow {
    if bytes != rows.bytes() || bytes > COPY_BYTES {
        let Rows { count, width, .. } = rows;
        return Err(Stop::Malformed(format!(
            "a copy of {count} rows of {width} has {bytes} bytes"
        )));
    }
    Ok(())
}

impl Copies {
    pub fn new(context: Context) -> Self {
        Self {
            context,
            spares: Spares::default(),
            current: None,
            uploads: VecDeque::new(),
            upload_bytes: 0,
        }
    }

    fn piece(&mut self, bytes: usize) -> Result<Piece, Status> {
        self.retire_uploads();
        let (buffer, used) = match self.current.take() {
            Some((buffer, _)) if Rc::strong_count(&buffer) == 1 => (buffer, 0),
            Some((buffer, used)) if used + bytes <= BUFFER_BYTES => (buffer, used),
            _ => (self.buffer()?, 0),
        };
        let base = buffer.memory.as_ref().map_or(ptr::null_mut(), |memory| memory.pointer);
        self.current = Some((buffer.clone(), (used + bytes).next_multiple_of(ALIGNMENT)));
        Ok(Piece { _buffer: buffer, start: base.cast::<u8>().wrapping_add(used), bytes })
    }

    fn buffer(&self) -> Result<Rc<Buffer>, Status> {
        let spare = self.spares.borrow_mut().pop();
        let memory = spare.map_or_else(|| Pinned::new(self.context, BUFFER_BYTES), Ok);
        let memory = Some(memory.map_err(|_| OUT_OF_MEMORY)?);
        Ok(Rc::new(Buffer { memory, home: self.spares.clone() }))
    }

    /// A fault is left for the marks to find.
    fn retire_uploads(&mut self) {
        while let Some((piece, done)) = self.uploads.front() {
            if self.upload_bytes > MOST_UPLOAD_BYTES {
                done.synchronize();
            } else if matches!(done.outcome(), Ok(None)) {
                return;
            }
            self.upload_bytes -= piece.bytes;
            self.uploads.pop_front();
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.home.borrow_mut().extend(self.memory.take());
    }
}

impl Guest<'_> {
    /// The data has passed [`check`].
    pub(super) fn upload(&mut self, rows: Rows, data: &[u8], stream: u64) -> Status {
        let started = self.copies.piece(data.len()).and_then(|piece| {
            // SAFETY: the piece has as many bytes, and no other copy uses it.
            unsafe { ptr::copy_nonoverlapping(data.as_ptr(), piece.start, data.len()) };
            copy(Direction::Up, rows, &piece, stream).success()?;
            self.copies.uploads.push_back((piece, self.events.record(stream)?));
            self.copies.upload_bytes += data.len();
            Ok(())
        });
        started.err().unwrap_or(Status(0))
    }

    pub(super) fn download(&mut self, rows: Rows) -> Flow<Slot> {
        check(rows, rows.bytes())?;
        let mut slot = None;
        let status = self.as_work(rows.stream, |guest, stream| {
            let started = guest.copies.piece(rows.bytes()).and_then(|piece| {
                copy(Direction::Down, rows, &piece, stream).success()?;
                Ok(Download { piece, done: guest.events.record(stream)? })
            });
            started.map(|download| slot = Some(download)).err().unwrap_or(Status(0))
        })?;
        Ok(slot.map_or(Slot::Ready(Outcome::of(status.0)), Slot::Downloading))
    }
}

impl Download {
    pub fn outcome(&self) -> Flow<Option<Outcome>> {
        if self.done.outcome()?.is_none() {
            return Ok(None);
        }
        let status = unless_fatal(self.done.synchronize())?;
        // SAFETY: the piece is alive and initialised, and the copy into it has ended.
        let data = unsafe { slice::from_raw_parts(self.piece.start, self.piece.bytes) };
        Ok(Some(Outcome::with(status.0, data.into())))
    }
}

#[derive(PartialEq)]
enum Direction {
    Up,
    Down,
}

fn copy(direction: Direction, rows: Rows, host: &Piece, stream: u64) -> Status {
    let stream = pointer(stream);
    let start = host.start.cast::<std::ffi::c_void>();
    // SAFETY: the piece has the rows' bytes, and is kept until the copy has ended. The driver
    // checks the device's side.
    unsafe {
        match direction {
            _ if rows.count > 1 => {
                cu_status!(cuMemcpy2DAsync_v2(&in_2d(direction, rows, host), stream))
            }
            Direction::Up => cu_status!(cuMemcpyHtoDAsync_v2(
                rows.address,
                start.cast_const(),
                host.bytes,
                stream
            )),
            Direction::Down => {
                cu_status!(cuMemcpyDtoHAsync_v2(start, rows.address, host.bytes, stream))
            }
        }
    }
}

fn in_2d(direction: Direction, rows: Rows, host: &Piece) -> sys::CUDA_MEMCPY2D {
    let width = rows.width as usize;
    let pitch = usize::try_from(rows.pitch).unwrap_or(usize::MAX);
    let mut copy = sys::CUDA_MEMCPY2D {
        srcXInBytes: 0,
        srcY: 0,
        srcMemoryType: CUmemorytype::CU_MEMORYTYPE_HOST,
        srcHost: host.start.cast(),
        srcDevice: rows.address,
        srcArray: ptr::null_mut(),
        srcPitch: width,
        dstXInBytes: 0,
        dstY: 0,
        dstMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
        dstHost: host.start.cast(),
        dstDevice: rows.address,
        dstArray: ptr::null_mut(),
        dstPitch: pitch,
        WidthInBytes: width,
        Height: rows.count as usize,
    };
    // The driver reads only the pointer of each end's kind of memory.
    if direction == Direction::Down {
        mem::swap(&mut copy.srcMemoryType, &mut copy.dstMemoryType);
        mem::swap(&mut copy.srcPitch, &mut copy.dstPitch);
    }
    copy
}
