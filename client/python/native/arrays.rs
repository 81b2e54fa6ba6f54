//! The core's operations on arrays. `remgpu.Array` and `remgpu.xp` give them their public names.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyInt};
use remgpu_client::array::{
    self, Array, DataType, Factors, FourierDirection, Number, Order, SearchSide, Term,
};
use remgpu_client::{Complex64, ErrorReason, Result};

use crate::errors::{from_core, refusal};
use crate::operand::{Operand, operand_of};
use crate::session::Session;

type Object<'py> = Bound<'py, PyAny>;

/// One of the schema's enumerations. The core refuses what is left unspecified.
pub(crate) fn known<T: TryFrom<i32> + Default>(number: i32) -> T {
    number.try_into().unwrap_or_default()
}

pub(crate) fn array_of(array: &Object<'_>) -> PyResult<Array> {
    Ok(operand_of("each operand", array)?.array())
}

fn arrays_of(arrays: &[Object<'_>]) -> PyResult<Vec<Array>> {
    arrays.iter().map(array_of).collect()
}

fn number_of(value: &Object<'_>) -> PyResult<Number> {
    if let Ok(truth) = value.cast::<PyBool>() {
        return Ok(truth.is_true().into());
    }
    if let Ok(complex) = value.cast::<PyComplex>() {
        return Ok(Complex64::new(complex.real(), complex.imag()).into());
    }
    let whole = value.cast::<PyInt>().ok().and_then(|whole| whole.extract().ok());
    whole.map_or_else(|| value.extract().map(Number::Float), |whole| Ok(Number::Integer(whole)))
}

fn term_of(value: &Object<'_>) -> PyResult<Term> {
    match value.cast::<Operand>() {
        Ok(operand) => Ok(operand.get().array().into()),
        Err(_) => number_of(value).map(Term::Number),
    }
}

/// The arrays that `make` makes of `x`, in its session.
fn several<All: IntoIterator<Item = Array>>(
    x: &Object<'_>,
    make: impl FnOnce(&Array) -> Result<All>,
) -> PyResult<Vec<Operand>> {
    let operand = operand_of("each operand", x)?;
    let made = make(&operand.array()).map_err(from_core)?;
    made.into_iter().map(|array| Operand::computed(x.py(), &operand.session, array)).collect()
}

pub(crate) fn derived(
    x: &Object<'_>,
    make: impl FnOnce(&Array) -> Result<Array>,
) -> PyResult<Operand> {
    let operand = operand_of("each operand", x)?;
    Operand::computed(x.py(), &operand.session, make(&operand.array()).map_err(from_core)?)
}

/// As [`several`], for a call that waits for the server.
pub(crate) fn awaited(
    what: &str,
    x: &Object<'_>,
    made: impl Future<Output = Result<Vec<Array>>> + Send,
) -> PyResult<Vec<Operand>> {
    let session = operand_of("each operand", x)?.session.get();
    session.check_can_answer(what)?;
    let made = session.wait(x.py(), made)?;
    several(x, |_| Ok(made))
}

/// Runs something that writes `x`.
fn written(x: &Object<'_>, write: impl FnOnce(&Array) -> Result<()>) -> PyResult<()> {
    several(x, |array| write(array).map(|()| None))?;
    operand_of("each operand", x)?.session.get().wait_for_room(x.py())
}

#[pyfunction]
pub(crate) fn promote(a: i32, b: i32) -> i32 {
    array::promote(known(a), known(b)).into()
}

#[pyfunction]
pub(crate) fn apply(function: i32, terms: Vec<Object<'_>>) -> PyResult<Operand> {
    let first = terms.iter().find(|term| term.is_instance_of::<Operand>());
    let first =
        first.ok_or_else(|| PyTypeError::new_err("at least one operand must be a remgpu.Array"))?;
    let terms = terms.iter().map(term_of).collect::<PyResult<Vec<_>>>()?;
    derived(first, |_| Array::apply(known(function), &terms))
}

/// `x = function(x, other)`, if `allows` takes the result's type. No temporary is needed.
#[pyfunction]
pub(crate) fn update(
    function: i32,
    x: &Object<'_>,
    other: &Object<'_>,
    allows: &Object<'_>,
) -> PyResult<()> {
    let target = array_of(x)?;
    target.elements().map_err(from_core)?;
    let result = target.binary(known(function), term_of(other)?).map_err(from_core)?;
    if result.data_type() != target.data_type() {
        allows.call1((i32::from(result.data_type()),))?;
    }
    if result.shape() != target.shape() {
        let message = format!(
            "a result of shape {:?} cannot be stored in shape {:?}",
            result.shape(),
            target.shape()
        );
        return Err(refusal(ErrorReason::LengthMismatch, message));
    }
    written(x, |target| target.assign(result))
}

#[pyfunction]
pub(crate) fn evaluate(x: &Object<'_>) -> PyResult<()> {
    written(x, |array| array.elements().map(drop))
}

#[pyfunction]
pub(crate) fn convert(x: &Object<'_>, data_type: i32) -> PyResult<Operand> {
    derived(x, |x| x.convert(known(data_type)))
}

#[pyfunction]
pub(crate) fn full(
    session: Py<Session>,
    shape: Vec<usize>,
    value: &Object<'_>,
    data_type: i32,
) -> PyResult<Operand> {
    let made = session.get().target().full(&shape, number_of(value)?, known::<DataType>(data_type));
    Operand::computed(value.py(), &session, made.map_err(from_core)?)
}

#[pyfunction]
pub(crate) fn positions(
    py: Python<'_>,
    session: Py<Session>,
    shape: Vec<usize>,
    axis: usize,
) -> PyResult<Operand> {
    Operand::computed(
        py,
        &session,
        session.get().target().positions(&shape, axis).map_err(from_core)?,
    )
}

#[pyfunction]
pub(crate) fn assign(x: &Object<'_>, value: &Object<'_>) -> PyResult<()> {
    let value = term_of(value)?;
    written(x, |x| x.assign(value))
}

#[pyfunction]
pub(crate) fn assign_where(x: &Object<'_>, mask: &Object<'_>, value: &Object<'_>) -> PyResult<()> {
    let chosen = array_of(mask)?.select(term_of(value)?, array_of(x)?).map_err(from_core)?;
    written(x, |x| x.assign(chosen))
}

#[pyfunction]
pub(crate) fn reduce_axes(x: &Object<'_>, reduction: i32, axes: Vec<usize>) -> PyResult<Operand> {
    derived(x, |x| x.reduce(known(reduction), &axes))
}

#[pyfunction]
pub(crate) fn scan(x: &Object<'_>, reduction: i32, axis: usize) -> PyResult<Operand> {
    derived(x, |x| x.scan(known(reduction), axis))
}

#[pyfunction]
pub(crate) fn mean(x: &Object<'_>, axes: Vec<usize>) -> PyResult<Operand> {
    derived(x, |x| x.mean(&axes))
}

#[pyfunction]
pub(crate) fn variance(x: &Object<'_>, axes: Vec<usize>, correction: f64) -> PyResult<Operand> {
    derived(x, |x| x.variance(&axes, correction))
}

#[pyfunction]
pub(crate) fn gather(x: &Object<'_>, indices: Vec<Object<'_>>) -> PyResult<Operand> {
    let indices = arrays_of(&indices)?;
    derived(x, |x| x.gather(&indices))
}

#[pyfunction]
pub(crate) fn scatter(
    x: &Object<'_>,
    indices: Vec<Object<'_>>,
    value: &Object<'_>,
) -> PyResult<()> {
    let indices = arrays_of(&indices)?;
    let value = term_of(value)?;
    written(x, |x| x.scatter(&indices, value))
}

#[pyfunction]
pub(crate) fn take(
    x: &Object<'_>,
    indices: &Object<'_>,
    axis: usize,
    is_along: bool,
) -> PyResult<Operand> {
    let indices = array_of(indices)?;
    derived(
        x,
        |x| if is_along { x.take_along_axis(&indices, axis) } else { x.take(&indices, axis) },
    )
}

#[pyfunction]
pub(crate) fn nonzero(x: &Object<'_>) -> PyResult<Vec<Operand>> {
    awaited("the count of a mask", x, array_of(x)?.nonzero())
}

#[pyfunction]
pub(crate) fn concatenate(
    first: &Object<'_>,
    rest: Vec<Object<'_>>,
    axis: usize,
) -> PyResult<Operand> {
    let all = [vec![array_of(first)?], arrays_of(&rest)?].concat();
    derived(first, |_| Array::concatenate(&all, axis))
}

#[pyfunction]
pub(crate) fn sort(
    x: &Object<'_>,
    axis: usize,
    is_descending: bool,
    count: Option<usize>,
) -> PyResult<Vec<Operand>> {
    let order = if is_descending { Order::Descending } else { Order::Ascending };
    several(x, |x| {
        let sorted = match count {
            Some(count) => x.top_k(count, axis, order),
            None => x.sort(axis, order),
        };
        sorted.map(<[_; 2]>::from)
    })
}

#[pyfunction]
pub(crate) fn search_sorted(
    x: &Object<'_>,
    values: &Object<'_>,
    is_right: bool,
) -> PyResult<Operand> {
    let values = array_of(values)?;
    let side = if is_right { SearchSide::Right } else { SearchSide::Left };
    derived(x, |x| x.search_sorted(&values, side))
}

#[pyfunction]
pub(crate) fn unique(x: &Object<'_>) -> PyResult<Vec<Operand>> {
    let array = array_of(x)?;
    let all = async {
        array.unique().await.map(|all| vec![all.values, all.indices, all.inverse, all.counts])
    };
    awaited("the count of unique values", x, all)
}

#[pyfunction]
pub(crate) fn matmul(a: &Object<'_>, b: &Object<'_>) -> PyResult<Operand> {
    let b = array_of(b)?;
    derived(a, |a| a.matmul(&b))
}

#[pyfunction]
pub(crate) fn solve(a: &Object<'_>, b: &Object<'_>) -> PyResult<Operand> {
    let b = array_of(b)?;
    derived(a, |a| a.solve(&b))
}

#[pyfunction]
#[pyo3(signature = (kind, a, is_full = false))]
pub(crate) fn factorize(kind: &str, a: &Object<'_>, is_full: bool) -> PyResult<Vec<Operand>> {
    let factors = if is_full { Factors::Full } else { Factors::Reduced };
    several(a, |a| match kind {
        "cholesky" => a.cholesky().map(|only| vec![only]),
        "lu" => a.lu().map(Vec::from),
        "qr" => a.qr(factors).map(Vec::from),
        "svd" => a.svd(factors).map(Vec::from),
        "svdvals" => a.singular_values().map(|only| vec![only]),
        "eigh" => a.eigh().map(Vec::from),
        "eigvalsh" => a.eigvalsh().map(|only| vec![only]),
        "eig" => a.eig().map(Vec::from),
        _ => a.log_determinant().map(Vec::from),
    })
}

#[pyfunction]
pub(crate) fn fourier_transform(
    x: &Object<'_>,
    axis: usize,
    is_inverse: bool,
) -> PyResult<Operand> {
    let direction = if is_inverse { FourierDirection::Inverse } else { FourierDirection::Forward };
    derived(x, |x| x.fourier_transform(axis, direction))
}
