//! Factorisations and transforms, as libraries are given them.

use crate::data_type::DataType;

/// What to make of a matrix.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Factorization {
    Cholesky,
    Lu,
    Solve,
    Qr,
    Svd,
    Eigh,
    Eig,
    LogDeterminant,
}

#[derive(Clone, Copy)]
pub(crate) enum LibraryRoutine {
    /// With `is_full`, orthogonal factors are square.
    Factorize {
        kind: Factorization,
        rows: u64,
        columns: u64,
        is_full: bool,
    },
    Fourier {
        length: u64,
        is_inverse: bool,
    },
}

/// A routine on each of a batch, for a device's own library.
///
/// Its memory is the inputs, the outputs and a workspace, each from its allocation's start. They have
/// no gaps, and matrices are column-major. The inputs are finite, and must be left as they are. What
/// lies outside a triangular result's triangle is ignored.
pub(crate) struct LibraryCall {
    pub routine: LibraryRoutine,
    /// The first input's.
    pub data_type: DataType,
    pub batches: u64,
    /// Of each input and output, for one of the batch. None is 0.
    pub array_bytes: Vec<u64>,
    pub workspace_bytes: u64,
}
