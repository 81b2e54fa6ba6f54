//! The environment in which `python -m remgpu run` starts a program.

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;
use remgpu_client::Credentials;
use remgpu_dropin::Launch;

#[pyfunction]
pub(crate) fn dropin_environment(
    directory: PathBuf,
    devices: Option<String>,
    labels: Vec<(String, String)>,
    wants_stats: bool,
) -> PyResult<Vec<(&'static str, OsString)>> {
    // A file that cannot be read is better reported now than at the program's first GPU call.
    drop(Credentials::default().or_from_env().map_err(std::io::Error::other)?);
    Ok(Launch { directories: vec![directory], devices, labels, wants_stats }.environment()?)
}
