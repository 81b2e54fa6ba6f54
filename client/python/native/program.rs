//! A program's headers, and its parts on their way to the server.

use pyo3::prelude::*;
use remgpu_client::proto::v1;
use remgpu_client::raw;

use crate::messages::ToPython;

/// Each header's name and text.
type Pairs = Vec<(String, String)>;

fn headers(pairs: Pairs) -> Vec<v1::ProgramHeader> {
    pairs.into_iter().map(|(name, text)| v1::ProgramHeader { name, text }).collect()
}

#[pyfunction]
pub(crate) fn gather_headers(
    source: &str,
    options: Vec<String>,
    given: Pairs,
) -> (String, Vec<String>, Pairs) {
    let found = raw::gather_headers(source, &options, &headers(given));
    let pairs = found.headers.into_iter().map(|header| (header.name, header.text));
    (found.source, found.options, pairs.collect())
}

#[pyfunction]
pub(crate) fn program_parts<'py>(
    py: Python<'py>,
    program: u64,
    given: Pairs,
    binary: &[u8],
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let parts = raw::program_parts(program, "", &headers(given), binary).into_iter();
    parts
        .map(|part| v1::Command { kind: Some(part.into()), ..Default::default() }.to_python(py))
        .collect()
}
