//! A graph's iteration, in the form in which one kernel can repeat it.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{MemoryRef, Operator, Packed, Routine};
use crate::data_type::DataType;

/// Routines of one type and length, and arithmetic between them. Nothing written overlaps any other of
/// its vectors or scalars. So a thread meets no other's work, except in a sum.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct WholeLoop {
    pub data_type: DataType,
    /// 0 if it has no routine.
    pub n: u64,
    /// Each is contiguous, and starts at a multiple of [`WholeLoop::ALIGNMENT`] bytes.
    pub vectors: Vec<MemoryRef>,
    pub scalars: Vec<LoopScalar>,
    pub steps: Vec<LoopStep>,
    /// Which of the scalars is tested.
    pub watch: Option<u8>,
}

impl WholeLoop {
    pub const ALIGNMENT: u64 = 16;
    // What fits the 4 KiB of arguments that every CUDA kernel can take.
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
