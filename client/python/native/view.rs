//! The native form of an array: a buffer, an element type and a layout.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;
use remgpu_client::array::Elements;
use remgpu_client::proto::v1::{self, DataType};

use crate::layout::{Layout, Line, row_major_strides};
use crate::messages::ToPython;
use crate::resource::Resource;
use crate::session::Session;

#[pyclass(frozen, module = "remgpu._core")]
pub(crate) struct View {
    #[pyo3(get)]
    buffer: Py<Resource>,
    pub data_type: DataType,
    pub layout: Layout,
}

impl View {
    pub fn of_elements(
        py: Python<'_>,
        session: &Py<Session>,
        elements: &Elements,
    ) -> PyResult<Self> {
        let layout = Layout {
            offset: elements.offset as u64,
            shape: elements.shape.iter().map(|&extent| extent as u64).collect(),
            strides: elements.strides.iter().map(|&stride| stride as i64).collect(),
        };
        let allocated = elements.buffer_shape().unwrap_or_default();
        let buffer = Resource::of_buffer(session.clone_ref(py), elements.buffer.clone(), allocated);
        Ok(Self { buffer: Py::new(py, buffer)?, data_type: elements.data_type, layout })
    }

    #[allow(clippy::cast_possible_truncation, reason = "only 64-bit hosts are supported")]
    pub fn elements(&self) -> Elements {
        let Layout { offset, shape, strides } = &self.layout;
        Elements::new(
            self.buffer.get().device_buffer(),
            self.data_type,
            *offset as usize,
            shape.iter().map(|&extent| extent as usize).collect(),
            strides.iter().map(|&stride| stride as isize).collect(),
        )
    }

    pub fn session(&self) -> &Session {
        self.buffer.get().session.get()
    }

    fn handle(&self, py: Python<'_>) -> u64 {
        Resource::handle(self.buffer.bind(py))
    }

    /// Its first element.
    pub fn element(&self, py: Python<'_>) -> v1::Element {
        v1::Element { buffer: self.handle(py), offset: self.layout.offset }
    }

    /// A line of its elements.
    pub fn vector(&self, py: Python<'_>, line: Line) -> Option<v1::Vector> {
        Some(line.vector(self.handle(py)))
    }
}

#[pymethods]
impl View {
    #[new]
    #[pyo3(signature = (buffer, data_type, shape, offset = 0, strides = None))]
    fn new(
        buffer: Py<Resource>,
        data_type: i32,
        shape: Vec<u64>,
        offset: u64,
        strides: Option<Vec<i64>>,
    ) -> Self {
        let strides = strides.unwrap_or_else(|| row_major_strides(&shape));
        let data_type = data_type.try_into().unwrap_or_default();
        Self { buffer, data_type, layout: Layout { offset, shape, strides } }
    }

    #[pyo3(signature = (shape, offset, strides = None))]
    fn with_layout(
        &self,
        py: Python<'_>,
        shape: Vec<u64>,
        offset: u64,
        strides: Option<Vec<i64>>,
    ) -> Self {
        Self::new(self.buffer.clone_ref(py), self.data_type.into(), shape, offset, strides)
    }

    #[getter(session)]
    pub fn session_for_python(&self, py: Python<'_>) -> Py<Session> {
        self.buffer.get().session.clone_ref(py)
    }

    #[getter]
    fn data_type(&self) -> i32 {
        self.data_type.into()
    }

    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        static FROM_WIRE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        FROM_WIRE.import(py, "remgpu._dtypes", "from_wire")?.call1((self.data_type(),))
    }

    #[getter]
    fn offset(&self) -> u64 {
        self.layout.offset
    }

    #[getter]
    pub fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.layout.shape)
    }

    #[getter]
    fn strides<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.layout.strides)
    }

    #[getter]
    fn size(&self) -> u64 {
        self.layout.size()
    }

    fn is_row_major(&self) -> bool {
        self.layout.is_row_major()
    }

    fn span<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.layout.span(self.handle(py)).to_python(py)
    }

    #[pyo3(name = "element")]
    fn element_for_python<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.element(py).to_python(py)
    }

    #[pyo3(name = "vector")]
    fn vector_for_python<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let line = self.layout.line().ok_or_else(|| PyValueError::new_err("it is no vector"))?;
        line.vector(self.handle(py)).to_python(py)
    }
}
