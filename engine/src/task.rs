//! What backends are given: plain descriptions of work whose operands have been checked.

use smallvec::SmallVec;

use crate::DataType;

/// A byte offset into one of the operation's allocations.
#[derive(Debug, Clone, Copy)]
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

#[derive(Debug, Clone, Copy)]
pub(crate) struct Strided {
    pub lowest: Place,
    pub stride: i64,
}

/// A few elements by value, aligned for any type.
#[derive(Debug, Clone, Copy)]
#[repr(C, align(16))]
pub(crate) struct Packed<const BYTES: usize>(pub [u8; BYTES]);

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

#[derive(Debug, Clone, Copy)]
pub(crate) enum Coefficient {
    Literal(Packed<16>),
    Device(Place),
}

/// A family of vector routines. `real` marks a real coefficient on complex vectors.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Routine {
    Axpy,
    Copy,
    Swap,
    Scal { real: bool },
    Rot { real: bool },
    Rotm,
    Dot { conjugate: bool },
    Nrm2,
    Asum,
    Iamax,
    Iamin,
}

impl Routine {
    /// Every routine that `data_type` has.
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
            Self::Axpy | Self::Copy => &[false, true],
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
#[derive(Debug, Clone)]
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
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

#[derive(Debug, Clone)]
pub(crate) enum GivensOperands {
    /// The operands side by side, one element apart. Their final state is the answer.
    Literal(Answer),
    Device(SmallVec<[Place; 5]>),
}

/// Work for a backend. No task is empty.
#[derive(Debug, Clone)]
pub(crate) enum Task {
    Write {
        to: Place,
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
    Givens {
        routine: Givens,
        data_type: DataType,
        operands: GivensOperands,
    },
}

/// Converts a length that a check has already fitted inside an allocation.
pub(crate) fn to_usize(length: u64) -> usize {
    usize::try_from(length).expect("only 64-bit hosts are supported")
}
