//! The matrix routines. Each is checked in the caller's layouts, and then restated as column-major:
//! a row-major matrix is the transpose of the column-major one in the same memory.

mod call;
mod gemm;
mod level2;
mod level3;
mod matrix;

pub use gemm::GemmOptions;
pub use matrix::Matrix;

use crate::data_type::DataType;
use crate::description::Description;
use crate::error::{Result, error};
use crate::memory::Account;
use crate::task::dense::{Fill, Modes, Side, Transform};

/// Makes the operations of the matrix routines. Scalars are alpha and then beta.
#[derive(Clone, Copy)]
pub struct MatrixRoutines<'a> {
    /// Lends the little memory that some calls need for a vector or a scalar.
    pub account: &'a Account,
    /// Where they will run.
    pub device: &'a Description,
    /// What they will run under.
    pub modes: Modes,
}

impl Fill {
    fn flipped_if(self, condition: bool) -> Self {
        if (self == Self::Lower) == condition { Self::Upper } else { Self::Lower }
    }
}

impl Side {
    fn flipped_if(self, condition: bool) -> Self {
        if (self == Self::Left) == condition { Self::Right } else { Self::Left }
    }
}

impl Transform {
    fn for_type(self, data_type: DataType) -> Self {
        if self == Self::Adjoint && !data_type.is_complex() { Self::Transpose } else { self }
    }

    /// What has the same effect on the transpose. BLAS cannot conjugate without transposing.
    fn flipped_if(self, condition: bool) -> Option<Self> {
        match (self, condition) {
            (same, false) => Some(same),
            (Self::None, true) => Some(Self::Transpose),
            (Self::Transpose, true) => Some(Self::None),
            (Self::Adjoint, true) => None,
        }
    }
}

fn needs_one_layout(operand: &str, other: &str) -> crate::error::Error {
    error!(
        InvalidValue,
        "{operand} and {other} must both be row-major or both be column-major for this call",
        operand,
        other
    )
}

/// `found` is the shape of `operand`, and `expected` the one that `cause` gives it.
fn require_shape(
    operand: &str,
    found: [u64; 2],
    expected: [u64; 2],
    cause: impl FnOnce() -> String,
) -> Result<()> {
    if found == expected {
        return Ok(());
    }
    let cause = cause();
    let [found, expected] = [found, expected].map(shape_text);
    Err(error!(
        LengthMismatch,
        "{operand} is {found}, but must be {expected}, since {cause}", operand, found, expected
    ))
}

fn shape_text([rows, columns]: [u64; 2]) -> String {
    format!("{rows} by {columns}")
}
