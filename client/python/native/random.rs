//! The core's generator of random arrays.

use parking_lot::Mutex;
use pyo3::prelude::*;
use remgpu_client::array::{self, Array};
use remgpu_client::{Context, Result};

use crate::arrays::known;
use crate::errors::from_core;
use crate::operand::Operand;
use crate::session::Session;

#[pyclass(frozen, module = "remgpu._core")]
pub(crate) struct Generator {
    session: Py<Session>,
    stream: Mutex<array::Generator>,
}

impl Generator {
    fn draw(
        &self,
        py: Python<'_>,
        draw: impl FnOnce(&mut array::Generator, &Context) -> Result<Array>,
    ) -> PyResult<Operand> {
        let drawn = draw(&mut self.stream.lock(), &self.session.get().target());
        Operand::computed(py, &self.session, drawn.map_err(from_core)?)
    }
}

#[pymethods]
impl Generator {
    #[new]
    fn new(session: Py<Session>, seed: u64) -> Self {
        Self { session, stream: array::Generator::new(seed).into() }
    }

    fn uniform(&self, py: Python<'_>, shape: Vec<usize>, data_type: i32) -> PyResult<Operand> {
        self.draw(py, |stream, queue| stream.uniform(queue, &shape, known(data_type)))
    }

    fn normal(&self, py: Python<'_>, shape: Vec<usize>, data_type: i32) -> PyResult<Operand> {
        self.draw(py, |stream, queue| stream.normal(queue, &shape, known(data_type)))
    }

    fn integers(
        &self,
        py: Python<'_>,
        low: i128,
        high: i128,
        shape: Vec<usize>,
        data_type: i32,
    ) -> PyResult<Operand> {
        self.draw(py, |stream, queue| stream.integers(queue, low..high, &shape, known(data_type)))
    }
}
