//! A server or a pool of them, and the calls that belong to no context.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use numpy::PyReadwriteArray1;
use pyo3::exceptions::{PyBaseException, PyTimeoutError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use remgpu_client::proto::v1;
use remgpu_client::{Credentials, raw};

use crate::errors::from_core;
use crate::messages::{ToPython, from_python};
use crate::session::Session;
use crate::waiting::{wait, wait_at_most};

/// The nodes that answered, each with its devices, and why any other did not.
type Survey<'py> = (Vec<(Client, Bound<'py, PyAny>)>, Option<Py<PyBaseException>>);

#[pyclass(frozen, module = "remgpu._core")]
pub(crate) struct Client(remgpu_client::Client);

#[pymethods]
impl Client {
    #[staticmethod]
    fn connect(
        py: Python<'_>,
        url: &str,
        token: Option<&str>,
        token_file: Option<PathBuf>,
        authority: Option<&[u8]>,
        identity: Option<(Vec<u8>, Vec<u8>)>,
    ) -> PyResult<Self> {
        let mut credentials = Credentials::default();
        if let Some(token) = token {
            credentials = credentials.token(token);
        } else if let Some(path) = token_file {
            credentials = credentials.token_file(path).map_err(from_core)?;
        }
        if let Some(pem) = authority {
            credentials = credentials.authority(pem);
        }
        if let Some((certificate, key)) = identity {
            credentials = credentials.certificate(certificate, key);
        }
        let credentials = credentials.or_from_env().map_err(from_core)?;
        let connected = wait(py, remgpu_client::Client::connect_with(url, &credentials))?;
        connected.map(Self).map_err(from_core)
    }

    #[getter]
    fn url(&self) -> String {
        self.0.url()
    }

    #[getter]
    fn name(&self) -> String {
        self.0.name()
    }

    fn survey<'py>(&self, py: Python<'py>) -> PyResult<Survey<'py>> {
        let survey = wait(py, raw::survey(&self.0))?.map_err(from_core)?;
        let mut nodes = Vec::new();
        for (node, listing) in survey.nodes {
            nodes.push((Self(node), listing.to_python(py)?));
        }
        Ok((nodes, survey.absence.map(|error| from_core(error).into_value(py))))
    }

    #[pyo3(signature = (method, request, response, timeout = None))]
    fn call<'py>(
        &self,
        method: &str,
        request: &Bound<'py, PyAny>,
        response: &Bound<'py, PyAny>,
        timeout: Option<f64>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = request.py();
        let encoded = request.call_method0("SerializeToString")?.extract()?;
        let call = raw::unary_encoded(&self.0, method, encoded);
        let answer = wait_at_most(py, timeout, call)?.map_err(from_core)?;
        response.call_method1("FromString", (PyBytes::new(py, &answer),))
    }

    fn usage<'py>(&self, request: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let query = from_python::<v1::GetUsageRequest>(request)?.into();
        wait(request.py(), self.0.usage(query))?.map_err(from_core)?.to_python(request.py())
    }

    fn open(&self, request: &Bound<'_, PyAny>) -> PyResult<(Session, Self)> {
        let opening = raw::Context::open(&self.0, from_python(request)?);
        let context = wait(request.py(), opening)?.map_err(from_core)?;
        let node = Self(context.client().clone());
        Ok((Session::of(context), node))
    }

    fn new_job(&self) -> Session {
        Session::of(raw::Context::for_job(&self.0))
    }

    fn submit<'py>(
        &self,
        spec: &Bound<'py, PyAny>,
        options: &Bound<'py, PyAny>,
        job: &Session,
    ) -> PyResult<(Bound<'py, PyAny>, Option<String>)> {
        let py = spec.py();
        let mut spec: v1::JobSpec = from_python(spec)?;
        let inputs = job.inputs();
        spec.commands = job.context.recorded();
        spec.inputs = inputs.iter().map(|input| input.description.clone()).collect();
        let contents: Vec<_> = inputs.iter().map(|input| input.content.as_slice()).collect();
        let absence = Arc::new(OnceLock::new());
        let noted = absence.clone();
        let client = self.0.on_absent_node(move |node| {
            noted.get_or_init(|| node.error().to_string());
        });
        let submitted = client.submit_jobs(spec, from_python(options)?, &contents);
        let response = wait(py, submitted)?.map_err(from_core)?;
        Ok((response.to_python(py)?, absence.get().cloned()))
    }

    fn node_of_job(&self, py: Python<'_>, id: &str) -> PyResult<Self> {
        wait(py, raw::node_of_job(&self.0, id))?.map(Self).map_err(from_core)
    }

    fn watch_job<'py>(
        &self,
        py: Python<'py>,
        id: &str,
        timeout: Option<f64>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let mut latest = None;
        let watch = self.0.watch_job(id, |job| latest = Some(job.clone()));
        match wait_at_most(py, timeout, watch) {
            Ok(ended) => latest = Some(ended.map_err(from_core)?),
            Err(error) if timeout.is_some() && error.is_instance_of::<PyTimeoutError>(py) => {}
            Err(error) => return Err(error),
        }
        latest.map(|job| job.to_python(py)).transpose()
    }

    fn read_job_output(
        &self,
        py: Python<'_>,
        id: &str,
        name: &str,
        mut into: PyReadwriteArray1<'_, u8>,
    ) -> PyResult<()> {
        wait(py, raw::read_job_output(&self.0, id, name, into.as_slice_mut()?))?.map_err(from_core)
    }
}

#[pyfunction]
pub(crate) fn close_all(py: Python<'_>) -> PyResult<()> {
    wait(py, raw::close_all())
}
