//! The families of vector routines and of scalar arithmetic.
//!
//! Every list of routines is derived from the enum, and every match names them all. So a new
//! routine does not compile until each question about it has an answer.

#![deny(clippy::wildcard_enum_match_arm)]

use enum_iterator::Sequence;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::data_type::DataType;

/// A family of vector routines. `real` marks a real coefficient on complex vectors.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Sequence, Serialize, Deserialize)]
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
    /// Every routine of BLAS that `data_type` has.
    pub fn of_blas(data_type: DataType) -> impl Iterator<Item = Self> {
        Self::for_type(data_type).filter(|routine| routine.is_in_blas())
    }

    /// Every routine that `data_type` has.
    pub fn for_type(data_type: DataType) -> impl Iterator<Item = Self> {
        enum_iterator::all::<Self>().filter(move |routine| routine.takes(data_type))
    }

    /// Whether it exists for `data_type`.
    pub fn takes(self, data_type: DataType) -> bool {
        use Routine::*;
        match self {
            Scal { real: true } | Rot { real: true } | Dot { conjugate: true } => {
                data_type.is_complex()
            }
            Rotm => !data_type.is_complex(),
            Scal { real: false } | Rot { real: false } | Dot { conjugate: false } => true,
            Axpy | Copy | Swap | Nrm2 | Asum | Iamax | Iamin | Multiply | Divide { .. } => true,
        }
    }

    /// Whether BLAS has it, so that a vendor's library can run it.
    pub fn is_in_blas(self) -> bool {
        use Routine::*;
        match self {
            Axpy | Copy | Swap | Scal { .. } | Rot { .. } | Rotm => true,
            Dot { .. } | Nrm2 | Asum | Iamax | Iamin => true,
            Multiply | Divide { .. } => false,
        }
    }

    /// Whether its written y may be the very same vector as x.
    pub fn may_alias(self) -> bool {
        use Routine::*;
        match self {
            Axpy | Copy | Swap | Multiply | Divide { .. } => true,
            Scal { .. } | Rot { .. } | Rotm | Dot { .. } | Nrm2 | Asum | Iamax | Iamin => false,
        }
    }

    /// Whether BLAS has it do nothing for a stride of 0 or less.
    pub fn needs_positive_stride(self) -> bool {
        use Routine::*;
        match self {
            Scal { .. } | Asum | Iamax | Iamin => true,
            Axpy | Copy | Swap | Rot { .. } | Rotm | Dot { .. } | Nrm2 => false,
            Multiply | Divide { .. } => false,
        }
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
        use Routine::*;
        let typed = |real| if real { data_type.real() } else { data_type };
        match self {
            Axpy => SmallVec::from_slice(&[data_type]),
            Scal { real } => SmallVec::from_slice(&[typed(real)]),
            Rot { real } => SmallVec::from_slice(&[data_type.real(), typed(real)]),
            Rotm => SmallVec::from_buf([data_type; 5]),
            Copy | Swap | Multiply | Divide { .. } => SmallVec::new(),
            Dot { .. } | Nrm2 | Asum | Iamax | Iamin => SmallVec::new(),
        }
    }

    /// The type of its result, if it is a reduction.
    pub fn result(self, data_type: DataType) -> Option<DataType> {
        use Routine::*;
        match self {
            Dot { .. } => Some(data_type),
            Nrm2 | Asum => Some(data_type.real()),
            Iamax | Iamin => Some(DataType::Uint64),
            Axpy | Copy | Swap | Scal { .. } | Rot { .. } | Rotm | Multiply | Divide { .. } => None,
        }
    }
}

/// Arithmetic on single numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Sequence, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Negate,
    SquareRoot,
    Copy,
    Less,
    LessOrEqual,
    Equal,
}

impl Operator {
    /// Whether it takes only one operand.
    pub(crate) fn is_unary(self) -> bool {
        use Operator::*;
        match self {
            Negate | SquareRoot | Copy => true,
            Add | Subtract | Multiply | Divide | Less | LessOrEqual | Equal => false,
        }
    }

    /// Whether it takes only real types.
    pub(crate) fn is_real_only(self) -> bool {
        use Operator::*;
        match self {
            SquareRoot | Less | LessOrEqual => true,
            Add | Subtract | Multiply | Divide | Negate | Copy | Equal => false,
        }
    }
}
