//! What backends are given: plain descriptions of work whose operands have been checked.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::dense::Dense;
use crate::{DataType, ImageShape};

/// A byte offset into one of the operation's allocations.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Place {
    /// Index into the memory handles that come with the task.
    pub allocation: usize,
    pub offset: u64,
}

impl Place {
    /// For backends whose memory handles are addresses.
    pub fn address(self, memory: &[u64]) -> u64 {
        memory[self.allocation] + self.offset
    }

    pub fn plus(self, bytes: u64) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Strided {
    pub lowest: Place,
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
    Device(Place),
}

/// A family of vector routines. `real` marks a real coefficient on complex vectors.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Routine {
    Axpy,
    Copy,
    Swap,
    Scal {
        real: bool,
    },
    Rot {
        real: bool,
    },
    Rotm,
    Dot {
        conjugate: bool,
    },
    Nrm2,
    Asum,
    Iamax,
    Iamin,
    /// y = y x.
    Multiply,
    /// y = y / x or, reversed, x / y.
    Divide {
        reversed: bool,
    },
}

impl Routine {
    /// Those that BLAS lacks.
    pub const OWN: [Self; 3] =
        [Self::Multiply, Self::Divide { reversed: false }, Self::Divide { reversed: true }];

    /// Every routine of BLAS that `data_type` has.
    pub fn all(data_type: DataType) -> Vec<Self> {
        use Routine::*;
        let mut all = vec![Axpy, Copy, Swap, Nrm2, Asum, Iamax, Iamin];
        all.extend([Scal { real: false }, Rot { real: false }, Dot { conjugate: false }]);
        if data_type.is_complex() {
            all.extend([Scal { real: true }, Rot { real: true }, Dot { conjugate: true }]);
        } else {
            all.push(Rotm);
        }
        all
    }

    /// For x and, where there is one, y: whether the routine writes it.
    pub fn writes(self) -> &'static [bool] {
        match self {
            Self::Axpy | Self::Copy | Self::Multiply | Self::Divide { .. } => &[false, true],
            Self::Swap | Self::Rot { .. } | Self::Rotm => &[true, true],
            Self::Scal { .. } => &[true],
            Self::Dot { .. } => &[false, false],
            Self::Nrm2 | Self::Asum | Self::Iamax | Self::Iamin => &[false],
        }
    }

    /// The types of its coefficients, in BLAS's order.
    pub fn coefficients(self, data_type: DataType) -> SmallVec<[DataType; 5]> {
        let typed = |real| if real { data_type.real() } else { data_type };
        match self {
            Self::Axpy => SmallVec::from_slice(&[data_type]),
            Self::Scal { real } => SmallVec::from_slice(&[typed(real)]),
            Self::Rot { real } => SmallVec::from_slice(&[data_type.real(), typed(real)]),
            Self::Rotm => SmallVec::from_buf([data_type; 5]),
            _ => SmallVec::new(),
        }
    }

    /// The type of its result, if it is a reduction.
    pub fn result(self, data_type: DataType) -> Option<DataType> {
        match self {
            Self::Dot { .. } => Some(data_type),
            Self::Nrm2 | Self::Asum => Some(data_type.real()),
            Self::Iamax | Self::Iamin => Some(DataType::Uint64),
            _ => None,
        }
    }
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
    pub result: Option<Place>,
}

impl Level1 {
    /// A written vector with stride 0 makes each step depend on the one before.
    pub fn is_sequential(&self) -> bool {
        self.vectors.iter().zip(self.routine.writes()).any(|(v, &written)| written && v.stride == 0)
    }
}

/// The two routines that set up a rotation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
    Device(SmallVec<[Place; 5]>),
}

/// Some pixels of the image that is a task's only allocation.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Pixels {
    pub origin: [u64; 2],
    pub size: [u64; 2],
    pub pixel_bytes: u64,
}

impl Pixels {
    pub fn all(shape: ImageShape) -> Self {
        let pixel_bytes = shape.format.pixel_bytes().unwrap_or(0);
        Self { origin: [0, 0], size: [shape.width, shape.height], pixel_bytes }
    }

    pub fn row_bytes(&self) -> u64 {
        self.size[0] * self.pixel_bytes
    }

    pub fn bytes(&self) -> u64 {
        self.row_bytes() * self.size[1]
    }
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
    Buffer { at: Place, bytes: u64 },
    Image { allocation: usize },
    Value(SmallVec<[u8; 16]>),
    Local { bytes: u64 },
}

/// Work for a backend. No task is empty.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Task {
    Write {
        to: Place,
        #[serde(with = "serde_bytes")]
        data: Vec<u8>,
    },
    Fill {
        to: Place,
        bytes: u64,
        pattern: Vec<u8>,
    },
    Copy {
        from: Place,
        to: Place,
        bytes: u64,
    },
    /// From host memory to the device.
    CopyIn {
        from: Place,
        to: Place,
        bytes: u64,
    },
    /// From the device to host memory.
    CopyOut {
        from: Place,
        to: Place,
        bytes: u64,
    },
    Level1(Level1),
    Dense(Box<Dense>),
    Givens {
        routine: Givens,
        data_type: DataType,
        operands: GivensOperands,
    },
    ClearImage(Pixels),
    WriteImage {
        pixels: Pixels,
        /// Rows with no gap between them.
        #[serde(with = "serde_bytes")]
        data: Vec<u8>,
    },
    Launch(Box<Launch>),
}

impl Task {
    /// Whether it leaves something for [`crate::backend::Stream::answer`].
    pub fn has_answer(&self) -> bool {
        match self {
            Self::Level1(task) => {
                task.result.is_none() && task.routine.result(task.data_type).is_some()
            }
            Self::Givens { operands, .. } => matches!(operands, GivensOperands::Literal(_)),
            _ => false,
        }
    }
}

/// Converts a length that a check has already fitted inside an allocation.
pub(crate) fn to_usize(length: u64) -> usize {
    usize::try_from(length).expect("only 64-bit hosts are supported")
}
