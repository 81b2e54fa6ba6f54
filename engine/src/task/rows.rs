//! Copies of rows that have gaps between them.

use serde::{Deserialize, Serialize};

use super::{MemoryRef, Task};

/// Where rows lie. The pitches are in bytes, and no two rows share one.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Pitched {
    pub start: MemoryRef,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

impl Pitched {
    /// Where each row starts, lowest first.
    pub fn rows(self, [_, rows, slices]: [u64; 3]) -> impl Iterator<Item = MemoryRef> {
        (0..slices).flat_map(move |slice| {
            let first = self.start.plus(slice * self.slice_pitch);
            (0..rows).map(move |row| first.plus(row * self.row_pitch))
        })
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct RowCopy {
    pub from: Pitched,
    pub to: Pitched,
    /// Bytes in a row, rows in a slice, and slices.
    pub size: [u64; 3],
}

impl RowCopy {
    /// The same work for a backend that copies only adjacent bytes.
    pub fn one_by_one(&self) -> impl Iterator<Item = Task> {
        let pairs = self.from.rows(self.size).zip(self.to.rows(self.size));
        pairs.map(|(from, to)| Task::Copy { from, to, bytes: self.size[0] })
    }
}
