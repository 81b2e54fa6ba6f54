//! What backends are given: plain descriptions of work whose operands have been checked.

pub(crate) mod dense;
pub(crate) mod library;
mod pixels;
mod routine;
mod rows;
mod whole_loop;

use std::sync::Arc;
use std::time::Duration;

use enum_iterator::Sequence;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use dense::Dense;
pub(crate) use pixels::{ImageRef, ImageTask, PixelAction, Pixels};
pub use routine::Operator;
pub(crate) use routine::Routine;
pub(crate) use rows::{Pitched, RowCopy};
pub(crate) use whole_loop::{LoopScalar, LoopStep, WholeLoop};

use crate::array::Pass;
use crate::data_type::DataType;
use crate::image::Sampler;

/// A byte offset into one of the operation's allocations.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct MemoryRef {
    /// Index into the memory handles that come with the task.
    pub allocation: usize,
    pub offset: u64,
}

impl MemoryRef {
    /// For backends whose memory handles are addresses.
    pub fn address(self, memory: &[u64]) -> u64 {
        memory[self.allocation] + self.offset
    }

    pub fn plus(self, bytes: u64) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Strided {
    pub lowest: MemoryRef,
    pub stride: i64,
}

/// A few elements by value, aligned for any type.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[repr(C, align(16))]
pub(crate) struct Packed<const BYTES: usize>(#[serde(with = "serde_bytes")] pub [u8; BYTES]);

impl<const BYTES: usize> Packed<BYTES> {
    /// Pads `bytes` with zeros.
    pub fn new(bytes: &[u8]) -> Self {
        let mut packed = [0; BYTES];
        packed[..bytes.len()].copy_from_slice(bytes);
        Self(packed)
    }
}

/// Room for whatever a task returns by value: the largest is drotmg's nine numbers.
pub(crate) type Answer = Packed<80>;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Coefficient {
    Literal(Packed<16>),
    Device(MemoryRef),
}

/// One vector routine on at least one element.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Level1 {
    pub routine: Routine,
    pub data_type: DataType,
    pub n: u64,
    pub vectors: SmallVec<[Strided; 2]>,
    /// All literals or all device elements.
    pub coefficients: SmallVec<[Coefficient; 2]>,
    /// Where a reduction goes. `None` is the stream's answer.
    pub result: Option<MemoryRef>,
}

impl Level1 {
    /// A written vector with stride 0 makes each step depend on the one before.
    pub fn is_sequential(&self) -> bool {
        self.vectors.iter().zip(self.routine.writes()).any(|(v, &written)| written && v.stride == 0)
    }

    pub fn reduces(&self) -> bool {
        self.routine.result(self.data_type).is_some()
    }
}

/// Routines of one type and length, to be applied to each element in turn. Only the last may
/// reduce. No stride is 0, and nothing written overlaps anything but the very same vector.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Fused {
    /// Two or more.
    pub steps: Vec<Level1>,
    /// Each that the steps name, once.
    pub vectors: SmallVec<[Strided; Fused::VECTORS]>,
    /// The allocations that hold their coefficients.
    pub sources: SmallVec<[usize; Fused::SOURCES]>,
}

/// What fits a block's shared memory, and the 1 KiB of arguments that every OpenCL device takes.
impl Fused {
    pub const STEPS: usize = 32;
    pub const COEFFICIENTS: usize = 32;
    pub const VECTORS: usize = 6;
    pub const SOURCES: usize = 4;

    pub fn last(&self) -> &Level1 {
        &self.steps[self.steps.len() - 1]
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Calculation {
    pub operator: Operator,
    pub operands: [Coefficient; 2],
    pub result: MemoryRef,
}

impl Calculation {
    /// The most in one task.
    pub const AT_ONCE: usize = 4;
}

/// One iteration of a graph.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Body {
    /// Equal only for the same tasks on the same memory.
    pub id: u64,
    /// Each with the indices of its allocations among the loop's.
    pub tasks: Vec<(Task, SmallVec<[usize; 3]>)>,
    pub watch: Option<(MemoryRef, DataType)>,
    /// How many of the tasks it takes to give the watched element its value.
    pub tasks_before_test: usize,
    /// About how long it takes.
    pub time: Duration,
    /// The same work, if one kernel may do all of it.
    pub whole: Option<WholeLoop>,
}

/// Iterations that the device runs and tests by itself. The answer is how many ran, as a `u64`,
/// and the watched value, as an `f64`. None ran if the backend could not make a loop of the body.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Loop {
    pub body: Arc<Body>,
    pub iterations: u64,
    /// It goes on only while the watched value is strictly between these.
    pub between: Option<[f64; 2]>,
}

/// The two routines that set up a rotation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Sequence, Serialize, Deserialize)]
pub(crate) enum Givens {
    /// Operands a, b, c, s.
    Rotg,
    /// Operands d1, d2, x1, y1, param.
    Rotmg,
}

impl Givens {
    pub fn operand_count(self) -> u64 {
        match self {
            Self::Rotg => 4,
            Self::Rotmg => 5,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum GivensOperands {
    /// The operands side by side, one element apart. Their final state is the answer.
    Literal(Answer),
    Device(SmallVec<[MemoryRef; 5]>),
}

/// One launch of a client's kernel.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Launch {
    pub program: u64,
    /// Its place among the program's signatures.
    pub kernel: usize,
    pub dimensions: u32,
    pub global: [u64; 3],
    /// `None` leaves the choice to an OpenCL driver.
    pub local: Option<[u64; 3]>,
    pub offset: [u64; 3],
    pub arguments: Vec<LaunchArgument>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum LaunchArgument {
    Null,
    Buffer { at: MemoryRef, bytes: u64 },
    Image(ImageRef),
    Sampler(Sampler),
    Value(SmallVec<[u8; 16]>),
    Local { bytes: u64 },
}

/// Work for a backend. No task is empty.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Task {
    Write {
        to: MemoryRef,
        #[serde(with = "serde_bytes")]
        data: Vec<u8>,
    },
    Fill {
        to: MemoryRef,
        bytes: u64,
        pattern: Vec<u8>,
    },
    Copy {
        from: MemoryRef,
        to: MemoryRef,
        bytes: u64,
    },
    /// From host memory to the device.
    CopyIn {
        from: MemoryRef,
        to: MemoryRef,
        bytes: u64,
    },
    /// From the device to host memory.
    CopyOut {
        from: MemoryRef,
        to: MemoryRef,
        bytes: u64,
    },
    Level1(Level1),
    Fused(Box<Fused>),
    Calculate {
        data_type: DataType,
        steps: Vec<Calculation>,
    },
    Loop(Loop),
    Dense(Box<Dense>),
    Givens {
        routine: Givens,
        data_type: DataType,
        operands: GivensOperands,
    },
    CopyRows(Box<RowCopy>),
    Image(Box<ImageTask>),
    Launch(Box<Launch>),
    /// Its answer tells of any bad index.
    Array(Arc<Pass>),
}

/// A pattern for the tasks that only store or copy data.
macro_rules! data_movement {
    () => {
        $crate::task::Task::Write { .. }
            | $crate::task::Task::Fill { .. }
            | $crate::task::Task::Copy { .. }
            | $crate::task::Task::CopyIn { .. }
            | $crate::task::Task::CopyOut { .. }
            | $crate::task::Task::CopyRows(_)
            | $crate::task::Task::Image(_)
    };
}
pub(crate) use data_movement;

#[deny(clippy::wildcard_enum_match_arm)]
impl Task {
    /// Whether it leaves something for [`crate::backend::Stream::answer`].
    pub fn has_answer(&self) -> bool {
        match self {
            Self::Level1(task) => task.result.is_none() && task.reduces(),
            Self::Fused(fused) => fused.last().result.is_none() && fused.last().reduces(),
            Self::Loop(_) => true,
            Self::Array(pass) => pass.checks_indices(),
            Self::Givens { operands, .. } => matches!(operands, GivensOperands::Literal(_)),
            Self::Calculate { .. } | Self::Dense(_) | Self::Launch(_) | data_movement!() => false,
        }
    }

    /// Whether its answer may tell of a bad index.
    pub fn checks_indices(&self) -> bool {
        if let Self::Loop(Loop { body, .. }) = self {
            return body.tasks.iter().any(|(task, _)| task.checks_indices());
        }
        matches!(self, Self::Array(pass) if pass.checks_indices())
    }

    /// The type that it computes in, if a generated kernel can do it.
    pub fn generated_type(&self) -> Option<DataType> {
        match self {
            Self::Level1(Level1 { data_type, .. })
            | Self::Calculate { data_type, .. }
            | Self::Givens { data_type, .. } => Some(*data_type),
            Self::Fused(fused) => Some(fused.last().data_type),
            Self::Loop(_)
            | Self::Dense(_)
            | Self::Launch(_)
            | Self::Array(_)
            | data_movement!() => None,
        }
    }
}

/// Converts a length that a check has already fitted inside an allocation.
pub(crate) fn to_usize(length: u64) -> usize {
    usize::try_from(length).expect("only 64-bit hosts are supported")
}
