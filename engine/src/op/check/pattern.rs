//! Fills whose pattern is several elements long.

use super::operands::{Access, Operands};
use super::{Action, Element, Op, Range};
use crate::error::{Result, error};
use crate::task::{Task, to_usize};

const LONGEST_PATTERN: u64 = 4 << 10;
/// Backends fill with what has the size and alignment of some element.
const ELEMENT_SIZES: [u64; 5] = [1, 2, 4, 8, 16];

impl Op {
    /// Repeats the elements of `pattern` through a range.
    pub fn fill_with_pattern(range: Range<'_>, pattern: Vec<u8>) -> Result<Self> {
        let requested = pattern.len() as u64;
        let limit = LONGEST_PATTERN;
        if requested > limit {
            return Err(error!(
                LimitExceeded,
                "a pattern has up to {limit} bytes, not {requested}", limit, requested
            ));
        }
        let (vector, count) = range.split();
        let data_type = range.buffer.data_type();
        let mut operands = Operands::default();
        let to = operands.claim("range", vector, count, data_type, Access::Write)?;
        let bytes = count * data_type.size();
        if !requested.is_multiple_of(data_type.size()) || !bytes.is_multiple_of(requested) {
            return Err(error!(
                LengthMismatch,
                "a pattern of {requested} bytes is not whole {data_type} elements, or does not divide the range's {count}",
                count
            ));
        }
        if count == 0 {
            return Ok(operands.into_op(Action::Nothing));
        }
        if ELEMENT_SIZES.contains(&requested) && to.offset.is_multiple_of(requested) {
            return Ok(operands.into_op(Action::Run(Task::Fill { to, bytes, pattern })));
        }

        // Stores a start, and then keeps doubling what is filled.
        let Range { buffer, offset, .. } = range;
        let start = pattern.repeat(to_usize(bytes.min(LONGEST_PATTERN) / requested));
        let mut filled = start.len() as u64 / data_type.size();
        let mut steps = vec![Self::write(Element { buffer, offset }, start)?];
        while filled < count {
            let more = filled.min(count - filled);
            let source = Range { buffer, offset, count: Some(more) };
            steps.push(Self::copy_range(source, Element { buffer, offset: offset + filled })?);
            filled += more;
        }
        Ok(Self::in_turn(steps))
    }
}
