//! Rectangular copies between buffers.

use remgpu_engine::{Op, Rows};
use remgpu_proto::v1;

use super::Admission;
use crate::fault::{OrFailure, Result, invalid, required};
use crate::schedule::Work;

/// Those left out are 1.
pub(super) fn three_sizes(given: &[u64]) -> Result<[u64; 3]> {
    if !(1..=3).contains(&given.len()) {
        return Err(invalid("size", format!("has 1 to 3 numbers, not {}", given.len())));
    }
    Ok([0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(1)))
}

impl Admission<'_> {
    pub(super) fn copy_rectangle(&self, request: v1::CopyRectangleRequest) -> Result<Work> {
        let source = self.rows("source", request.source)?;
        let destination = self.rows("destination", request.destination)?;
        let op = Op::copy_rows(source, destination, three_sizes(&request.size)?);
        Ok(Work::plain(Some(op.or_failure()?), v1::CopyRectangleResponse {}))
    }

    fn rows(&self, field: &str, given: Option<v1::PitchedRows>) -> Result<Rows<'_>> {
        let v1::PitchedRows { start, row_pitch, slice_pitch } = required(field, given)?;
        Ok(Rows { start: self.element(field, start)?, row_pitch, slice_pitch })
    }
}
