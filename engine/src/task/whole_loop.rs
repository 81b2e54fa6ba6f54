//! A graph's iteration, in the form in which one kernel can repeat it.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{MemoryRef, Operator, Packed, Routine, Strided};
use crate::data_type::DataType;

/// Routines of one type and length, and arithmetic between them. No stride is 0, and nothing written
/// overlaps any other of its vectors or scalars. So a thread meets no other's work, except in a sum.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct WholeLoop {
    pub data_type: DataType,
    /// 0 if it has no routine.
    pub n: u64,
    pub vectors: Vec<Strided>,
    pub scalars: Vec<LoopScalar>,
    pub steps: Vec<LoopStep>,
    /// Which of the scalars is tested.
    pub watch: Option<u8>,
}

/// What fits the 4 KiB of arguments that every CUDA kernel can take.
impl WholeLoop {
    pub const VECTORS: usize = 32;
    pub const SCALARS: usize = 64;
    pub const STEPS: usize = 64;
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum LoopScalar {
    Literal(Packed<16>),
    Device { at: MemoryRef, bytes: u64, is_written: bool },
}

/// Its numbers are places among the loop's vectors and scalars.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum LoopStep {
    Routine {
        routine: Routine,
        /// A routine of one vector has it twice.
        vectors: [u8; 2],
        coefficients: SmallVec<[u8; 5]>,
        result: Option<u8>,
    },
    Calculation {
        operator: Operator,
        operands: [u8; 2],
        result: u8,
    },
}
