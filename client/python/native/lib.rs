//! `remgpu._core`: the Rust client core, as the Python package uses it.
//!
//! Most requests are made in Python and cross as encoded messages. Views, operations on arrays and
//! the Level 1 routines are native, because those calls are too short to afford that. `src/remgpu/_core.pyi` declares
//! and documents what Python sees, and a test holds the two together.

#![cfg(feature = "extension")]

mod arrays;
mod client;
mod errors;
#[cfg(target_os = "linux")]
mod launch;
mod layout;
mod level1;
mod messages;
mod operand;
mod operands;
mod program;
mod random;
mod resource;
mod session;
mod sparse;
mod view;
mod waiting;

// The locks here are safe across `fork` only because they are taken under the GIL.
#[pyo3::pymodule(name = "_core", gil_used = true)]
mod module {
    #[pymodule_export]
    use crate::arrays::{
        apply, assign, assign_where, concatenate, convert, evaluate, factorize, fourier_transform,
        full, gather, matmul, mean, nonzero, positions, promote, reduce_axes, scan, scatter,
        search_sorted, solve, sort, take, unique, update, variance,
    };
    #[pymodule_export]
    use crate::client::{Client, close_all};
    #[cfg(target_os = "linux")]
    #[pymodule_export]
    use crate::launch::dropin_environment;
    #[pymodule_export]
    use crate::level1::{axpy, combine, copy, dot, reduce, rot, rotm, scal, swap};
    #[pymodule_export]
    use crate::operand::Operand;
    #[pymodule_export]
    use crate::operands::{
        element_for_python, number_for_python, require_blas_type, require_type, scalar_for_python,
        view_of_for_python,
    };
    #[pymodule_export]
    use crate::program::{gather_headers, program_parts};
    #[pymodule_export]
    use crate::random::Generator;
    #[pymodule_export]
    use crate::resource::Resource;
    #[pymodule_export]
    use crate::session::{Queue, Session};
    #[pymodule_export]
    use crate::sparse::CsrMatrix;
    #[pymodule_export]
    use crate::view::View;
}
