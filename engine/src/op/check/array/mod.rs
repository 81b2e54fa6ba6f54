//! Arrays of any number of dimensions. Each call is checked, and then restated as passes.
//!
//! No pass can leave its arrays: a strided place has been checked against its buffer, and an index
//! that comes from data is bounded on the device before it is used.

mod draft;
mod expression;
mod factorize;
mod library;
mod outputs;
mod plans;
mod reduce;
mod sort;
mod typed;
mod view;

pub use expression::{Expression, Step};
pub use outputs::{Output, Reduction};
pub use view::Array;

use super::Op;
use crate::data_type::DataType;
use crate::description::Description;
use crate::error::Result;
use crate::memory::{Account, Location};
use view::View;

/// Makes the operations on arrays.
#[derive(Clone, Copy)]
pub struct ArrayRoutines<'a> {
    /// Is charged for their temporaries.
    pub account: &'a Account,
    /// Where they will run.
    pub device: &'a Description,
}

/// The operations of one call so far.
struct Call<'a> {
    routines: ArrayRoutines<'a>,
    ops: Vec<Op>,
}

impl<'a> Call<'a> {
    fn new(routines: ArrayRoutines<'a>) -> Self {
        Self { routines, ops: Vec::new() }
    }

    /// A row-major array of zeros that only this call knows.
    fn temporary(&mut self, data_type: DataType, shape: &[u64]) -> Result<View> {
        let count = [view::element_count(shape)?];
        let (buffer, allocate) =
            Op::allocate(self.routines.account, Location::Device, data_type, &count, Vec::new())?;
        self.ops.push(allocate);
        View::of("a temporary", &Array { buffer: &buffer, offset: 0, shape, strides: &[] })
    }

    fn finish(self) -> Op {
        Op::in_turn(self.ops)
    }
}
