//! The core's sparse matrices.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use remgpu_client::array::{self, SolverOptions};

use crate::arrays::{array_of, derived};
use crate::operand::{Operand, operand_of};

#[pyclass(frozen, module = "remgpu._core")]
pub(crate) struct CsrMatrix {
    matrix: array::CsrMatrix,
    values: Py<PyAny>,
}

impl CsrMatrix {
    /// With its work going where this thread's does.
    fn here(&self, py: Python<'_>) -> PyResult<array::CsrMatrix> {
        Ok(self.matrix.on(&operand_of("values", self.values.bind(py))?.session.get().target()))
    }
}

#[pymethods]
impl CsrMatrix {
    #[new]
    fn new(
        shape: [usize; 2],
        row_starts: PyReadonlyArray1<'_, usize>,
        columns: PyReadonlyArray1<'_, usize>,
        values: Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let session = operand_of("values", &values)?.session.get();
        // Like any upload, it is no part of a graph.
        let array = array_of(&values)?.on(&session.queue().into());
        let made = array::CsrMatrix::new(shape, row_starts.as_slice()?, columns.as_slice()?, array);
        Ok(Self { matrix: session.wait(values.py(), made)?, values: values.clone().unbind() })
    }

    fn matmul(&self, dense: &Bound<'_, PyAny>) -> PyResult<Operand> {
        let matrix = self.here(dense.py())?;
        derived(dense, |dense| matrix.matmul(dense))
    }

    fn diagonal(&self, py: Python<'_>) -> PyResult<Operand> {
        let matrix = self.here(py)?;
        derived(self.values.bind(py), |_| matrix.diagonal())
    }

    fn conjugate_gradient(
        &self,
        b: &Bound<'_, PyAny>,
        start: Option<&Bound<'_, PyAny>>,
        tolerances: [f64; 2],
        max_iterations: Option<u64>,
        preconditioner: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<(Operand, u64, Option<f64>, i32)> {
        let mut options = SolverOptions::default();
        options.start = start.map(array_of).transpose()?;
        [options.relative_tolerance, options.absolute_tolerance] = tolerances;
        options.max_iterations = max_iterations;
        options.preconditioner = preconditioner.map(array_of).transpose()?;
        let session = operand_of("b", b)?.session.get();
        session.check_can_answer("conjugate_gradient")?;
        let (x, report) =
            session.wait(b.py(), self.here(b.py())?.conjugate_gradient(&array_of(b)?, options))?;
        Ok((derived(b, |_| Ok(x))?, report.iterations, report.value, report.stop_reason.into()))
    }
}
