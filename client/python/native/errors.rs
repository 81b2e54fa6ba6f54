//! The core's errors as the package's exceptions. `remgpu._failures` chooses their classes.

use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use remgpu_client::proto::v1::Failure;
use remgpu_client::{Error, ErrorReason};

use crate::messages::ToPython;

/// What a function of `remgpu._failures` returns, or else why it could not be called.
fn made_by<'py>(py: Python<'py>, function: &str, arguments: impl PyCallArgs<'py>) -> PyErr {
    match py.import("remgpu._failures").and_then(|module| module.call_method1(function, arguments))
    {
        Ok(exception) => PyErr::from_value(exception),
        Err(error) => error,
    }
}

pub(crate) fn from_failure(failure: &Failure) -> PyErr {
    Python::attach(|py| match failure.to_python(py) {
        Ok(failure) => made_by(py, "from_failure", (failure,)),
        Err(error) => error,
    })
}

/// A mistake that is noticed before anything is sent.
pub(crate) fn refusal(reason: ErrorReason, message: impl Into<String>) -> PyErr {
    from_failure(&Failure::new(reason, message))
}

pub(crate) fn from_core(error: Error) -> PyErr {
    match error {
        Error::Rejected(rejection) => from_failure(rejection.failure()),
        outage => Python::attach(|py| made_by(py, "unreachable", (outage.to_string(),))),
    }
}

/// The exception for a context that `cause` has ended.
pub(crate) fn context_lost(py: Python<'_>, cause: Error) -> PyErr {
    made_by(py, "context_lost", (from_core(cause).into_value(py),))
}

pub(crate) fn is_context_lost(py: Python<'_>, error: &PyErr) -> bool {
    py.import("remgpu.errors")
        .and_then(|module| module.getattr("ContextLostError"))
        .is_ok_and(|class| error.is_instance(py, &class))
}
