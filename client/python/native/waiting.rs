//! Runs the core's futures for a Python thread, without the GIL and mindful of Ctrl-C.

use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyTimeoutError;
use pyo3::prelude::*;
use remgpu_client::raw;

/// How often a wait lets Python's signal handlers run.
const SIGNAL_PERIOD: Duration = Duration::from_millis(50);

/// Fails with what a signal handler raises. The future is then dropped, which cancels its call.
pub(crate) fn wait<T: Send>(py: Python<'_>, future: impl Future<Output = T> + Send) -> PyResult<T> {
    wait_at_most(py, None, future)
}

/// As [`wait`], and raises `TimeoutError` once that many seconds have passed.
pub(crate) fn wait_at_most<T: Send>(
    py: Python<'_>,
    seconds: Option<f64>,
    future: impl Future<Output = T> + Send,
) -> PyResult<T> {
    let mut future = pin!(future);
    // Taking the GIL back from a busy thread takes milliseconds, so it is kept if nothing waits.
    if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        return Ok(output);
    }
    let began = Instant::now();
    let check = || {
        if seconds.is_some_and(|seconds| began.elapsed().as_secs_f64() >= seconds) {
            return Err(PyTimeoutError::new_err("the server did not answer in time"));
        }
        // A daemon thread may outlive the interpreter, and then has no signals to handle.
        Python::try_attach(|py| py.check_signals()).unwrap_or(Ok(()))
    };
    py.detach(|| raw::wait(future, SIGNAL_PERIOD, check))
}
