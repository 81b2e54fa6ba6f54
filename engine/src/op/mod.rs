//! Operations: work that has been checked, and that holds its memory.
//!
//! `check` makes an [`Op`] from a request's operands, and `plan` makes one from other operations.
//! One of its fields is private, so nothing outside this module can make one.

mod check;
mod estimate;
mod footprint;
mod plan;

use smallvec::SmallVec;

use crate::backend::Deadline;
use crate::data_type::DataType;
use crate::host_libraries::HostTask;
use crate::memory::{Region, Use};
use crate::task::{Pixels, Task};

pub use check::{Argument, GemmOptions, Grid, Matrix, MatrixRoutines, Rectangle};
pub use check::{Array, ArrayRoutines, Expression, Output, Reduction, Step};
pub use check::{Element, MAX_ZERO_STRIDE_LENGTH, Range, Reduce, Scalar, Vector};
pub use check::{PixelPlace, Rows};
pub(crate) use plan::Fusion;
pub use plan::{Graph, GraphOptions, Outcome, Replay, Stop, Until};

/// A checked operation. It holds its operands' memory.
pub struct Op {
    pub(crate) action: Action,
    pub(crate) uses: SmallVec<[Use; 3]>,
    answer: Option<(DataType, u64)>,
}

pub(crate) enum Action {
    /// Its answer, if it has one, is zero.
    Nothing,
    Allocate {
        data: Vec<u8>,
        /// Its size before rounding. No request can reach the rest.
        bytes: u64,
    },
    /// Allocates, and copies from a buffer that may be in another process.
    Duplicate(Region),
    Read(Region),
    ReadImage(Pixels),
    Launch(Task, Deadline),
    Run(Task),
    /// Once all earlier work has finished.
    OnHost(Box<HostTask>),
    /// Operations that answer nothing, one after another.
    InTurn(Vec<Op>),
}

impl Op {
    /// The type of what it returns by value, if it returns anything.
    pub fn answer_type(&self) -> Option<DataType> {
        self.answer.map(|(data_type, _)| data_type)
    }

    /// The size of what it returns by value.
    pub fn answer_bytes(&self) -> u64 {
        self.answer.map_or(0, |(data_type, count)| data_type.size() * count)
    }

    /// One that only keeps an allocation alive.
    pub(crate) fn holding(held: Use) -> Self {
        Self { action: Action::Nothing, uses: [held].into_iter().collect(), answer: None }
    }

    fn in_turn(steps: Vec<Self>) -> Self {
        match <[_; 1]>::try_from(steps) {
            Ok([only]) => only,
            Err(steps) => {
                Self { action: Action::InTurn(steps), uses: SmallVec::new(), answer: None }
            }
        }
    }

    fn answering(self, data_type: DataType, count: u64) -> Self {
        Self { answer: Some((data_type, count)), ..self }
    }
}
