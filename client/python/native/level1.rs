//! The vector routines. `remgpu.blas` gives them their public names and defaults.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyComplex;
use remgpu_client::ErrorReason;
use remgpu_client::proto::v1::{self, DataType};

use crate::errors::refusal;
use crate::layout::Line;
use crate::operand::Operand;
use crate::operands::{
    check_type, element, line_of, real, real_or_same_scalar, require_blas_type, scalar, view_of,
};
use crate::view::View;

type Object<'py> = Bound<'py, PyAny>;

/// A routine's first vector, which sets the context, type and shape for the other operands.
struct First<'a, 'py> {
    py: Python<'py>,
    view: &'a View,
    line: Line,
}

impl<'a, 'py> First<'a, 'py> {
    fn of(x: &'a Object<'py>) -> PyResult<Self> {
        let view = view_of("x", x, None)?;
        let line = line_of("x", view)?;
        require_blas_type("x", view, false)?;
        Ok(Self { py: x.py(), view, line })
    }

    fn n(&self) -> Option<u64> {
        Some(self.line.length)
    }

    fn vector(&self) -> Option<v1::Vector> {
        self.view.vector(self.py, self.line)
    }

    fn forwards(&self) -> Option<v1::Vector> {
        self.view.vector(self.py, self.line.forwards())
    }

    /// Another vector, of the same shape and type.
    fn alike(&self, name: &str, array: &Object<'_>) -> PyResult<Option<v1::Vector>> {
        let other = view_of(name, array, Some(self.view.session()))?;
        let line = line_of(name, other)?;
        if other.layout.shape != self.view.layout.shape {
            let expected = self.view.shape(self.py)?;
            let found = other.shape(self.py)?;
            let message = format!("x has shape {expected}, but {name} has shape {found}");
            return Err(refusal(ErrorReason::LengthMismatch, message));
        }
        check_type(name, other, self.view.data_type)?;
        Ok(other.vector(self.py, line))
    }

    /// Where a reduction leaves its result, if not in the reply.
    fn out(&self, out: Option<&Object<'_>>, data_type: DataType) -> PyResult<Option<v1::Element>> {
        out.map(|out| element("out", out, self.view.session(), Some(data_type))).transpose()
    }

    fn send(&self, request: impl Into<v1::command::Kind>) -> PyResult<()> {
        self.view.session().send(self.py, request)
    }
}

#[pyfunction]
pub(crate) fn axpy(x: &Object<'_>, y: &Object<'_>, a: &Object<'_>) -> PyResult<()> {
    let x = First::of(x)?;
    x.send(v1::AxpyRequest {
        n: x.n(),
        x: x.vector(),
        y: x.alike("y", y)?,
        alpha: Some(scalar("a", a, x.view.session(), Some(x.view.data_type))?),
        ..Default::default()
    })
}

#[pyfunction]
pub(crate) fn copy(x: &Object<'_>, y: &Object<'_>) -> PyResult<()> {
    let x = First::of(x)?;
    x.send(v1::CopyRequest { n: x.n(), x: x.vector(), y: x.alike("y", y)?, ..Default::default() })
}

#[pyfunction]
pub(crate) fn swap(x: &Object<'_>, y: &Object<'_>) -> PyResult<()> {
    let x = First::of(x)?;
    x.send(v1::SwapRequest { n: x.n(), x: x.vector(), y: x.alike("y", y)?, ..Default::default() })
}

#[pyfunction]
pub(crate) fn scal(a: &Object<'_>, x: &Object<'_>) -> PyResult<()> {
    let x = First::of(x)?;
    let alpha = Some(real_or_same_scalar("a", a, x.view)?);
    x.send(v1::ScalRequest { n: x.n(), alpha, x: x.forwards(), ..Default::default() })
}

/// Multiplies or divides, element by element.
#[pyfunction]
pub(crate) fn combine(
    x: &Object<'_>,
    y: &Object<'_>,
    out: &Object<'_>,
    divides: bool,
) -> PyResult<()> {
    let first = First::of(x)?;
    let n = first.n();
    let x = first.vector();
    let y = first.alike("y", y)?;
    let result = first.alike("out", out)?;
    if divides {
        first.send(v1::DivideRequest { n, x, y, result, ..Default::default() })
    } else {
        first.send(v1::MultiplyRequest { n, x, y, result, ..Default::default() })
    }
}

#[pyfunction]
pub(crate) fn rot(x: &Object<'_>, y: &Object<'_>, c: &Object<'_>, s: &Object<'_>) -> PyResult<()> {
    let x = First::of(x)?;
    x.send(v1::RotRequest {
        n: x.n(),
        x: x.vector(),
        y: x.alike("y", y)?,
        c: Some(scalar("c", c, x.view.session(), Some(real(x.view.data_type)))?),
        s: Some(real_or_same_scalar("s", s, x.view)?),
        ..Default::default()
    })
}

#[pyfunction]
pub(crate) fn rotm(x: &Object<'_>, y: &Object<'_>, param: &Object<'_>) -> PyResult<()> {
    let x = First::of(x)?;
    require_blas_type("x", x.view, true)?;
    let mut request =
        v1::RotmRequest { n: x.n(), x: x.vector(), y: x.alike("y", y)?, ..Default::default() };
    if param.is_instance_of::<Operand>() {
        let view = view_of("param", param, Some(x.view.session()))?;
        if view.layout.shape != [5] || !view.layout.is_row_major() {
            return Err(refusal(
                ErrorReason::LengthMismatch,
                "param must be five adjacent elements",
            ));
        }
        check_type("param", view, x.view.data_type)?;
        request.device_param = Some(view.element(x.py));
    } else {
        request.param = param.extract()?;
    }
    x.send(request)
}

/// Returns the number, or `out` if that is given.
#[pyfunction]
pub(crate) fn dot<'py>(
    x: &Object<'py>,
    y: &Object<'py>,
    conjugate: bool,
    out: Option<&Object<'py>>,
) -> PyResult<Object<'py>> {
    let x = First::of(x)?;
    let request = v1::DotRequest {
        n: x.n(),
        x: x.vector(),
        y: x.alike("y", y)?,
        conjugate,
        result: x.out(out, x.view.data_type)?,
        ..Default::default()
    };
    if let Some(out) = out {
        return x.send(request).map(|()| out.clone());
    }
    let value = x.view.session().call(x.py, "dot", request)?.value.unwrap_or_default();
    match value.imag {
        Some(imag) => Ok(PyComplex::from_doubles(x.py, value.real(), imag).into_any()),
        None => value.real().into_bound_py_any(x.py),
    }
}

/// A reduction of one vector, from its lowest element up. Returns the number, or `out`.
#[pyfunction]
pub(crate) fn reduce<'py>(
    routine: &str,
    x: &Object<'py>,
    out: Option<&Object<'py>>,
) -> PyResult<Object<'py>> {
    let x = First::of(x)?;
    macro_rules! run {
        ($request:ident, $result_type:expr, $field:ident) => {{
            let result = x.out(out, $result_type)?;
            let request = v1::$request { n: x.n(), x: x.forwards(), result, ..Default::default() };
            match out {
                Some(out) => x.send(request).map(|()| out.clone()),
                None => {
                    x.view.session().call(x.py, routine, request)?.$field().into_bound_py_any(x.py)
                }
            }
        }};
    }
    match routine {
        "nrm2" => run!(Nrm2Request, real(x.view.data_type), value),
        "asum" => run!(AsumRequest, real(x.view.data_type), value),
        "iamax" => run!(IamaxRequest, index_type(out), index),
        "iamin" => run!(IaminRequest, index_type(out), index),
        _ => Err(refusal(ErrorReason::InvalidValue, format!("{routine} is no reduction"))),
    }
}

/// An index goes into an int64 or a uint64.
fn index_type(out: Option<&Object<'_>>) -> DataType {
    match out.map(|out| view_of("out", out, None)) {
        Some(Ok(view)) if view.data_type == DataType::Uint64 => DataType::Uint64,
        _ => DataType::Int64,
    }
}
