//! The host's memory that commands read and write, often after their call has returned.

use std::{ptr, slice};

use memmap2::MmapRaw;

/// Null, or memory that the program keeps for as long as its command or memory object needs it.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct HostPointer(usize);

impl HostPointer {
    pub const NULL: Self = Self(0);

    /// The driver's own memory. Whoever uses the pointer must also hold the mapping's owner.
    pub fn of(mapping: &MmapRaw) -> Self {
        Self(mapping.as_mut_ptr().expose_provenance())
    }

    pub fn address(self) -> usize {
        self.0
    }

    pub fn plus(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes))
    }
}

/// Rows of bytes in the host's memory.
#[derive(Clone, Copy)]
pub struct HostRows {
    pub start: HostPointer,
    /// From one row to the next, and from one slice to the next.
    pub pitches: [usize; 2],
    /// Bytes in a row, rows in a slice, and slices.
    pub size: [usize; 3],
}

impl HostRows {
    pub fn line(start: HostPointer, bytes: usize) -> Self {
        Self { start, pitches: [bytes; 2], size: [bytes, 1, 1] }
    }

    pub fn bytes(self) -> usize {
        self.size.iter().product()
    }

    pub fn has_gaps(self) -> bool {
        let [width, rows, slices] = self.size;
        rows > 1 && self.pitches[0] != width || slices > 1 && self.pitches[1] != width * rows
    }

    fn rows(self) -> impl Iterator<Item = *mut u8> {
        let [_, rows, slices] = self.size;
        let offset = move |row: usize| row % rows * self.pitches[0] + row / rows * self.pitches[1];
        (0..rows * slices).map(move |row| self.start.plus(offset(row))).map(Self::pointer)
    }

    fn pointer(at: HostPointer) -> *mut u8 {
        ptr::with_exposed_provenance_mut(at.0)
    }

    /// Lends its bytes without their gaps.
    pub fn read<T>(self, reader: impl FnOnce(&[u8]) -> T) -> T {
        // SAFETY: the program has promised these rows, and leaves them alone during the command.
        let bytes = |start: *mut u8, length| unsafe { slice::from_raw_parts(start, length) };
        if self.has_gaps() {
            reader(&self.rows().map(|row| bytes(row, self.size[0])).collect::<Vec<_>>().concat())
        } else {
            reader(bytes(Self::pointer(self.start), self.bytes()))
        }
    }

    /// Lends rows that have no gaps, to be filled.
    pub fn fill<T>(self, writer: impl FnOnce(&mut [u8]) -> T) -> T {
        assert!(!self.has_gaps());
        // SAFETY: the program has promised these bytes, and leaves them alone during the command.
        writer(unsafe { slice::from_raw_parts_mut(Self::pointer(self.start), self.bytes()) })
    }

    /// Stores rows that come without gaps.
    pub fn write(self, packed: &[u8]) {
        for (to, row) in self.rows().zip(packed.chunks(self.size[0])) {
            // SAFETY: the program has promised the row, and the chunk is no longer.
            unsafe { to.copy_from(row.as_ptr(), row.len()) };
        }
    }
}
