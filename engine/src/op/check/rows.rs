//! Rectangular copies between buffers.

use super::operands::{Access, Operands};
use super::{Action, Element, Op};
use crate::data_type::DataType;
use crate::error::{Result, error};
use crate::task::{MemoryRef, Pitched, RowCopy, Task};

/// Bounds the time that the check for overlap takes, and a copy that goes row by row.
const MOST_ROWS: u64 = 1 << 20;

/// Where rows lie in a buffer. Pitches count elements, and 0 leaves no gap.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Rows<'a> {
    pub start: Element<'a>,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

impl Rows<'_> {
    /// No part of `size` is 0.
    fn held(
        self,
        operands: &mut Operands,
        operand: &'static str,
        [width, rows, slices]: [u64; 3],
        data_type: DataType,
        access: Access,
    ) -> Result<Pitched> {
        let row_pitch = if self.row_pitch == 0 { width } else { self.row_pitch };
        let slice = row_pitch.saturating_mul(rows);
        let slice_pitch = if self.slice_pitch == 0 { slice } else { self.slice_pitch };
        if row_pitch < width || slice_pitch < slice {
            return Err(error!(
                InvalidValue,
                "{operand}: {rows} rows of {width} elements do not fit a row pitch of {row_pitch} and a slice pitch of {slice_pitch}",
                operand,
                row_pitch,
                slice_pitch
            ));
        }
        let last_row = (slices - 1)
            .saturating_mul(slice_pitch)
            .saturating_add((rows - 1).saturating_mul(row_pitch));
        // Claimed apart from the other end, whose rows may lie in the gaps.
        let span = last_row.saturating_add(width);
        let claimed =
            Operands::on_device().claim(operand, self.start.onwards(), span, data_type, access)?;
        let allocation = operands.hold(operand, &self.start.buffer.allocation, access)?;
        // A pitch that is never stepped over may be of any size, which a driver would refuse.
        let row_pitch = if rows == 1 { width } else { row_pitch };
        let slice_pitch = if slices == 1 { row_pitch * rows } else { slice_pitch };
        Ok(Pitched {
            start: MemoryRef { allocation, ..claimed },
            row_pitch: row_pitch * data_type.size(),
            slice_pitch: slice_pitch * data_type.size(),
        })
    }
}

impl RowCopy {
    /// Walks both ends' rows, which each come in order.
    fn overlaps(&self) -> bool {
        if self.from.start.allocation != self.to.start.allocation {
            return false;
        }
        let mut written = self.to.rows(self.size).map(|row| row.offset).peekable();
        let bytes = self.size[0];
        self.from.rows(self.size).any(|read| {
            while written.next_if(|start| start + bytes <= read.offset).is_some() {}
            written.peek().is_some_and(|&start| start < read.offset + bytes)
        })
    }
}

impl Op {
    /// Copies rows of any type. `size` is the elements in a row, the rows in a slice, and the slices.
    pub fn copy_rows(source: Rows<'_>, destination: Rows<'_>, size: [u64; 3]) -> Result<Self> {
        let mut operands = Operands::default();
        if size.contains(&0) {
            return Ok(operands.into_op(Action::Nothing));
        }
        let [width, rows, slices] = size;
        let requested = rows.saturating_mul(slices);
        let limit = MOST_ROWS;
        if requested > limit {
            return Err(error!(
                LimitExceeded,
                "one copy takes {limit} rows, not {requested}", limit, requested
            ));
        }
        let data_type = source.start.buffer.data_type();
        let copy = RowCopy {
            from: source.held(&mut operands, "source", size, data_type, Access::Read)?,
            to: destination.held(&mut operands, "destination", size, data_type, Access::Write)?,
            size: [width * data_type.size(), rows, slices],
        };
        if copy.overlaps() {
            return Err(error!(Overlap, "the source and the destination share elements"));
        }
        Ok(operands.into_op(Action::Run(Task::CopyRows(Box::new(copy)))))
    }
}
