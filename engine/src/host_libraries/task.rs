//! Work for the host's libraries, and what it takes.

use crate::data_type::DataType;
use crate::memory::Region;
use crate::task::library::{Factorization, LibraryCall, LibraryRoutine};

/// A routine on each of a batch. Its arrays have no gaps, and matrices are column-major.
pub(crate) struct HostTask {
    pub routine: LibraryRoutine,
    pub batches: u64,
    pub inputs: Vec<(Region, DataType)>,
    pub outputs: Vec<(Region, DataType)>,
    /// The same work for the device to try first, if the bool says that the inputs are finite.
    pub on_device: Option<(LibraryCall, Region)>,
}

impl HostTask {
    /// How many real numbers go in and out.
    fn parts(&self) -> u64 {
        let all = self.inputs.iter().chain(&self.outputs);
        all.map(|(region, data_type)| region.size() / data_type.real().size())
            .fold(0, u64::saturating_add)
    }

    /// A bound on the host memory that it takes: its arrays in double precision, and a library's
    /// copies and tables for one of the batch.
    pub fn workspace_bytes(&self) -> u64 {
        let one = self.parts() / self.batches.max(1);
        self.parts().saturating_add(one.saturating_mul(6)).saturating_mul(8).clamp(1, 1 << 56)
    }

    /// About how long it takes a few cores, which any device may leave it to.
    pub fn seconds(&self) -> f64 {
        const SECONDS_PER_PART: f64 = 5e-9;
        const SECONDS_PER_PRODUCT: f64 = 5e-11;
        const SECONDS_PER_MATRIX: f64 = 2e-6;
        let parts = self.parts() as f64;
        match self.routine {
            LibraryRoutine::Fourier { length, .. } => {
                parts * SECONDS_PER_PART * (1.0 + (length as f64 + 1.0).log2() / 16.0)
            }
            LibraryRoutine::Factorize { kind, rows, columns, .. } => {
                let sweeps = match kind {
                    Factorization::Svd | Factorization::Eigh => 4.0,
                    Factorization::Eig => 16.0,
                    _ => 0.5,
                };
                let products = sweeps * parts * rows.min(columns) as f64;
                let starts = self.batches as f64 * SECONDS_PER_MATRIX;
                starts + parts * SECONDS_PER_PART + products * SECONDS_PER_PRODUCT
            }
        }
    }
}
