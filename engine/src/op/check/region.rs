//! The constructors of [`Region`].

use super::Range;
use super::operands::{Access, Operands};
use crate::error::Result;
use crate::memory::{Region, Use};

impl Region {
    /// Checks a range that will be read.
    pub fn source(range: Range<'_>) -> Result<Self> {
        Self::new(range, Access::Read)
    }

    /// Checks a range that will be written.
    pub fn destination(range: Range<'_>) -> Result<Self> {
        Self::new(range, Access::Write)
    }

    fn new(range: Range<'_>, access: Access) -> Result<Self> {
        let (vector, count) = range.split();
        let data_type = range.buffer.data_type();
        let reference = Operands::default().claim("range", vector, count, data_type, access)?;
        let held = Use::new("range", &range.buffer.allocation, access)?;
        Ok(Self::within(held, reference.offset, count * data_type.size()))
    }
}
