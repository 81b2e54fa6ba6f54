//! Matrix routines as backends are given them: column-major, in the terms of BLAS itself.

use serde::{Deserialize, Serialize};

use crate::data_type::DataType;
use crate::task::{Coefficient, MemoryRef};

/// What is done to a matrix before it is used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Transform {
    None,
    Transpose,
    Adjoint,
}

/// The triangle that holds a matrix.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Fill {
    Lower,
    Upper,
}

/// Which side of B the matrix A stands on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Side {
    Left,
    Right,
}

/// How a triangular matrix is read.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Triangle {
    pub fill: Fill,
    pub transform: Transform,
    pub is_unit: bool,
}

/// What gemm computes in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Compute {
    Float16,
    Float32,
    Float64,
    Int32,
    FastTf32,
    FastFloat16,
    FastBfloat16,
}

/// cuBLAS's math mode.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Math {
    #[default]
    Default,
    Pedantic,
    Tf32,
}

/// What cuBLAS is allowed to do. Other backends never use the liberty.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Modes {
    pub math: Math,
    pub allows_atomics: bool,
}

/// What makes a gemm a gemmEx.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Mixed {
    /// Of A and B.
    pub input: DataType,
    /// Of alpha and beta.
    pub scale: DataType,
    pub compute: Compute,
    pub algorithm: i32,
}

/// `hermitian` and `conjugate` are set only for complex types.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Family {
    /// A is m by n.
    Gemv(Transform),
    /// The inputs are x and y, and the output is m by n.
    Ger {
        conjugate: bool,
    },
    /// symv for real types, hemv for complex ones.
    Hemv(Fill),
    /// trmv or trsv.
    TriangularVector {
        solves: bool,
        triangle: Triangle,
    },
    /// The only one, with `Syrk`, whose k may be 0. It then scales the output by beta.
    Gemm {
        transforms: [Transform; 2],
        batches: u64,
        mixed: Option<Mixed>,
    },
    Symm {
        side: Side,
        fill: Fill,
        hermitian: bool,
    },
    Syrk {
        fill: Fill,
        transform: Transform,
        hermitian: bool,
    },
    /// trmm or trsm.
    Triangular {
        solves: bool,
        side: Side,
        triangle: Triangle,
    },
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Operand {
    /// Its lowest element.
    pub at: MemoryRef,
    /// A matrix's leading dimension, or a vector's stride.
    pub step: i64,
    pub batch_stride: u64,
}

/// One routine whose output is not empty.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Dense {
    pub family: Family,
    /// The output's.
    pub data_type: DataType,
    /// m, n and k. For a square matrix m is n.
    pub sizes: [u64; 3],
    /// alpha and beta: both literals, or both on the device. One that the family lacks is 1.
    pub scalars: [Coefficient; 2],
    /// A family with one input has it twice.
    pub inputs: [Operand; 2],
    pub output: Operand,
    pub modes: Modes,
}

impl Dense {
    /// The type of alpha and beta.
    pub fn scale_type(&self) -> DataType {
        match self.family {
            Family::Gemm { mixed: Some(mixed), .. } => mixed.scale,
            Family::Syrk { hermitian: true, .. } => self.data_type.real(),
            _ => self.data_type,
        }
    }

    /// The type of A and B.
    pub fn input_type(&self) -> DataType {
        match self.family {
            Family::Gemm { mixed: Some(mixed), .. } => mixed.input,
            _ => self.data_type,
        }
    }

    /// How many times the routine is applied.
    pub fn batches(&self) -> u64 {
        match self.family {
            Family::Gemm { batches, .. } => batches,
            _ => 1,
        }
    }

    /// How many real multiplications a full product of its sizes takes.
    pub fn multiplications(&self) -> f64 {
        let [m, n, k] = self.sizes.map(|size| size as f64);
        let for_each_term = if self.input_type().is_complex() { 4.0 } else { 1.0 };
        self.batches() as f64 * m * n * k * for_each_term
    }

    /// The routine's name in BLAS, without its type's letter.
    pub fn name(&self) -> &'static str {
        let is_complex = self.data_type.is_complex();
        let either = |condition, yes, no| if condition { yes } else { no };
        match self.family {
            Family::Gemv(_) => "gemv",
            Family::Ger { conjugate } => {
                either(conjugate, "gerc", either(is_complex, "geru", "ger"))
            }
            Family::Hemv(_) => either(is_complex, "hemv", "symv"),
            Family::TriangularVector { solves, .. } => either(solves, "trsv", "trmv"),
            Family::Gemm { batches, .. } => either(batches > 1, "gemmStridedBatched", "gemm"),
            Family::Symm { hermitian, .. } => either(hermitian, "hemm", "symm"),
            Family::Syrk { hermitian, .. } => either(hermitian, "herk", "syrk"),
            Family::Triangular { solves, .. } => either(solves, "trsm", "trmm"),
        }
    }

    /// The output as a matrix: its rows and columns. A vector is one row.
    pub fn output_shape(&self) -> [u64; 2] {
        let [m, n, _] = self.sizes;
        match self.family {
            Family::Gemv(Transform::None) => [1, m],
            Family::Gemv(_) | Family::Hemv(_) | Family::TriangularVector { .. } => [1, n],
            _ => [m, n],
        }
    }
}

impl Transform {
    pub(crate) fn apply(self, [rows, columns]: [u64; 2]) -> [u64; 2] {
        if self == Self::None { [rows, columns] } else { [columns, rows] }
    }
}
