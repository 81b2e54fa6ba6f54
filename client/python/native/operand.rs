//! The base of `remgpu.Array`: a view of a buffer, or an expression that becomes one when it must.

use std::sync::OnceLock;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use remgpu_client::array::{Array, DataType};

use crate::errors::from_core;
use crate::session::{Session, cannot_pickle};
use crate::view::View;

/// It starts with one of its two forms, and makes the other when that is first needed.
#[pyclass(frozen, subclass, module = "remgpu._core")]
pub(crate) struct Operand {
    #[pyo3(get, name = "_session")]
    pub session: Py<Session>,
    view: OnceLock<Py<View>>,
    array: OnceLock<Array>,
}

pub(crate) fn operand_of<'a>(name: &str, array: &'a Bound<'_, PyAny>) -> PyResult<&'a Operand> {
    let Ok(operand) = array.cast::<Operand>() else {
        let kind = array.get_type().name()?;
        let advice = "upload it with asarray()";
        return Err(PyTypeError::new_err(format!(
            "{name} must be a remgpu.Array, not {kind}; {advice}"
        )));
    };
    Ok(operand.get())
}

impl Operand {
    /// For a result of the core's, whose calls never wait for room in the pipeline themselves.
    pub fn computed(py: Python<'_>, session: &Py<Session>, array: Array) -> PyResult<Self> {
        session.get().wait_for_room(py)?;
        Ok(Self { session: session.clone_ref(py), view: OnceLock::new(), array: array.into() })
    }

    /// This starts any expression.
    pub fn view(&self, py: Python<'_>) -> PyResult<&Py<View>> {
        if let Some(view) = self.view.get() {
            return Ok(view);
        }
        let elements = self.own_array().elements().map_err(from_core)?;
        let view = Py::new(py, View::of_elements(py, &self.session, &elements)?)?;
        Ok(self.view.get_or_init(|| view))
    }

    fn own_array(&self) -> &Array {
        self.array.get_or_init(|| {
            let view = self.view.get().expect("it has one form or the other");
            Array::from_elements(&self.session.get().context, view.get().elements())
        })
    }

    /// With its work going where this thread's does.
    pub fn array(&self) -> Array {
        self.own_array().on(&self.session.get().target())
    }

    pub fn data_type(&self) -> DataType {
        self.view.get().map_or_else(|| self.own_array().data_type(), |view| view.get().data_type)
    }
}

#[pymethods]
impl Operand {
    #[new]
    fn new(source: &Bound<'_, PyAny>) -> PyResult<Self> {
        let py = source.py();
        if let Ok(view) = source.cast::<View>() {
            let session = view.get().session_for_python(py);
            return Ok(Self {
                session,
                view: view.clone().unbind().into(),
                array: OnceLock::new(),
            });
        }
        let other = operand_of("its source", source)?;
        let view = other.view.get().map_or_else(OnceLock::new, |view| view.clone_ref(py).into());
        Ok(Self { session: other.session.clone_ref(py), view, array: other.array.clone() })
    }

    #[getter(_view)]
    fn view_for_python(&self, py: Python<'_>) -> PyResult<Py<View>> {
        Ok(self.view(py)?.clone_ref(py))
    }

    #[getter(_shape)]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        match self.view.get() {
            Some(view) => view.get().shape(py),
            None => PyTuple::new(py, self.own_array().shape()),
        }
    }

    #[getter(_data_type)]
    fn data_type_for_python(&self) -> i32 {
        self.data_type().into()
    }

    fn __reduce__(&self) -> PyResult<()> {
        Err(cannot_pickle())
    }
}
