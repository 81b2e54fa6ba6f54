//! Arrays and numbers as the protocol's operands.
//!
//! The server sees buffers and not views, so shapes are compared here. Types are too, so that the
//! call that has the mistake raises it. All other checks are the server's.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFloat, PyInt};
use remgpu_client::ErrorReason;
use remgpu_client::proto::v1::{self, DataType, Failure};

use crate::errors::{from_failure, refusal};
use crate::layout::Line;
use crate::messages::ToPython;
use crate::operand::{Operand, operand_of};
use crate::session::Session;
use crate::view::View;

/// The type of a complex number's parts, or else the type itself.
pub(crate) fn real(data_type: DataType) -> DataType {
    match data_type {
        DataType::Complex64 => DataType::Float32,
        DataType::Complex128 => DataType::Float64,
        other => other,
    }
}

fn type_name(data_type: DataType) -> String {
    data_type.as_str_name().trim_start_matches("DATA_TYPE_").to_lowercase()
}

fn type_mismatch(operand: &str, found: &str, expected: &str) -> PyErr {
    let message = format!("{operand} is {found}, but must be {expected}");
    let failure = Failure::new(ErrorReason::TypeMismatch, message);
    from_failure(&failure.with("operand", operand).with("found", found).with("expected", expected))
}

pub(crate) fn check_type(name: &str, view: &View, expected: DataType) -> PyResult<()> {
    if view.data_type == expected {
        return Ok(());
    }
    Err(type_mismatch(name, &type_name(view.data_type), &type_name(expected)))
}

#[pyfunction]
pub(crate) fn require_type(name: &str, view: &View, expected: i32) -> PyResult<()> {
    check_type(name, view, expected.try_into().unwrap_or_default())
}

#[pyfunction]
#[pyo3(signature = (name, view, must_be_real = false))]
pub(crate) fn require_blas_type(name: &str, view: &View, must_be_real: bool) -> PyResult<()> {
    let expected = match view.data_type {
        DataType::Float32 | DataType::Float64 => return Ok(()),
        _ if must_be_real => "float32 or float64",
        DataType::Complex64 | DataType::Complex128 => return Ok(()),
        _ => "float32, float64, complex64 or complex128",
    };
    Err(type_mismatch(name, &type_name(view.data_type), expected))
}

/// The view of an array, which must be the session's if one is given.
pub(crate) fn view_of<'a>(
    name: &str,
    array: &'a Bound<'_, PyAny>,
    session: Option<&Session>,
) -> PyResult<&'a View> {
    let view = operand_of(name, array)?.view(array.py())?.get();
    // Handles mean something only in their own context, so the server could not tell.
    if session.is_some_and(|session| !std::ptr::eq(session, view.session())) {
        let message = "the arrays belong to different contexts or jobs";
        return Err(refusal(ErrorReason::InvalidValue, message));
    }
    Ok(view)
}

/// The array in one dimension, for routines that work element by element.
pub(crate) fn line_of(name: &str, view: &View) -> PyResult<Line> {
    view.layout.line().ok_or_else(|| {
        let message =
            format!("{name} must have one dimension or be contiguous; use a copy() of it");
        refusal(ErrorReason::InvalidValue, message)
    })
}

/// An array of one element of this type, or of any.
pub(crate) fn element(
    name: &str,
    array: &Bound<'_, PyAny>,
    session: &Session,
    data_type: Option<DataType>,
) -> PyResult<v1::Element> {
    let view = view_of(name, array, Some(session))?;
    if view.layout.size() != 1 {
        let message =
            format!("{name} must have one element, not shape {}", view.shape(array.py())?);
        return Err(refusal(ErrorReason::LengthMismatch, message));
    }
    check_type(name, view, data_type.unwrap_or(view.data_type))?;
    Ok(view.element(array.py()))
}

fn number(name: &str, value: &Bound<'_, PyAny>) -> PyResult<v1::Number> {
    static REAL: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    static COMPLEX: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = value.py();
    let is_plain = value.is_instance_of::<PyFloat>() || value.is_instance_of::<PyInt>();
    if is_plain || value.is_instance(REAL.import(py, "numbers", "Real")?)? {
        return Ok(v1::Number { real: Some(value.extract()?), imag: None });
    }
    if value.is_instance(COMPLEX.import(py, "numbers", "Complex")?)? {
        let real = Some(value.getattr("real")?.extract()?);
        let imag = Some(value.getattr("imag")?.extract()?);
        return Ok(v1::Number { real, imag });
    }
    let kind = value.get_type().name()?;
    Err(PyTypeError::new_err(format!("{name} must be a number, not {kind}")))
}

/// A coefficient of this type, or of any: a number, or an array of one element.
pub(crate) fn scalar(
    name: &str,
    value: &Bound<'_, PyAny>,
    session: &Session,
    data_type: Option<DataType>,
) -> PyResult<v1::Scalar> {
    if value.is_instance_of::<Operand>() {
        let device = Some(element(name, value, session, data_type)?);
        return Ok(v1::Scalar { device, ..Default::default() });
    }
    let literal = number(name, value)?;
    match data_type {
        Some(expected) if literal.imag.is_some() && real(expected) == expected => {
            Err(type_mismatch(name, "complex", &type_name(expected)))
        }
        _ => Ok(v1::Scalar { real: literal.real, imag: literal.imag, device: None }),
    }
}

/// As [`scalar`], but an element may be real even if the vectors are complex.
pub(crate) fn real_or_same_scalar(
    name: &str,
    value: &Bound<'_, PyAny>,
    x: &View,
) -> PyResult<v1::Scalar> {
    let element_type = value.cast::<Operand>().map(|array| array.get().data_type());
    let is_real = element_type.is_ok_and(|found| found == real(found));
    let expected = if is_real { real(x.data_type) } else { x.data_type };
    scalar(name, value, x.session(), Some(expected))
}

fn known(data_type: Option<i32>) -> Option<DataType> {
    data_type?.try_into().ok()
}

#[pyfunction]
#[pyo3(name = "view_of", signature = (name, array, session = None))]
pub(crate) fn view_of_for_python(
    name: &str,
    array: &Bound<'_, PyAny>,
    session: Option<PyRef<'_, Session>>,
) -> PyResult<Py<View>> {
    view_of(name, array, session.as_deref())?;
    Ok(operand_of(name, array)?.view(array.py())?.clone_ref(array.py()))
}

#[pyfunction]
#[pyo3(name = "element", signature = (name, array, session, data_type = None))]
pub(crate) fn element_for_python<'py>(
    name: &str,
    array: &Bound<'py, PyAny>,
    session: &Session,
    data_type: Option<i32>,
) -> PyResult<Bound<'py, PyAny>> {
    element(name, array, session, known(data_type))?.to_python(array.py())
}

#[pyfunction]
#[pyo3(name = "number")]
pub(crate) fn number_for_python<'py>(
    name: &str,
    value: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    number(name, value)?.to_python(value.py())
}

#[pyfunction]
#[pyo3(name = "scalar")]
pub(crate) fn scalar_for_python<'py>(
    name: &str,
    value: &Bound<'py, PyAny>,
    session: &Session,
    data_type: Option<i32>,
) -> PyResult<Bound<'py, PyAny>> {
    scalar(name, value, session, known(data_type))?.to_python(value.py())
}
