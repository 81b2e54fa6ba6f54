//! Protobuf messages cross between the two languages in their encoded form.

use prost::Message;
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyType};
use remgpu_client::proto::v1;

/// Reads an instance of one of Python's generated classes.
pub(crate) fn from_python<M: Message + Default>(message: &Bound<'_, PyAny>) -> PyResult<M> {
    let encoded = message.call_method0(intern!(message.py(), "SerializeToString"))?;
    M::decode(encoded.cast::<PyBytes>()?.as_bytes())
        .map_err(|error| PyValueError::new_err(error.to_string()))
}

/// A message that can become an instance of its generated class.
pub(crate) trait ToPython {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>>;
}

macro_rules! generated_classes {
    ($($module:ident.$name:ident,)*) => {$(
        impl ToPython for v1::$name {
            fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
                static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
                let module = concat!("remgpu.v1.", stringify!($module));
                let class = CLASS.import(py, module, stringify!($name))?;
                let encoded = PyBytes::new(py, &self.encode_to_vec());
                class.call_method1(intern!(py, "FromString"), (encoded,))
            }
        }
    )*};
}

generated_classes! {
    admin_pb2.GetUsageResponse,
    command_pb2.Command,
    command_pb2.Reply,
    device_pb2.Device,
    device_pb2.ListDevicesResponse,
    errors_pb2.Failure,
    job_pb2.Job,
    job_pb2.SubmitJobResponse,
    types_pb2.Element,
    types_pb2.Number,
    types_pb2.Range,
    types_pb2.Scalar,
    types_pb2.Vector,
}
