//! Handles that Python's garbage collection releases.
//!
//! Each is made before the server has it, so that an interrupted call leaves nothing behind.

use std::sync::Arc;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use remgpu_client::proto::v1::{self, command::Kind};
use remgpu_client::{ErrorReason, raw};

use crate::errors::refusal;
use crate::session::{JobInput, Session, cannot_pickle};

#[pyclass(frozen, module = "remgpu._core")]
pub(crate) struct Resource {
    #[pyo3(get)]
    pub session: Py<Session>,
    /// A buffer's shape, as it was allocated.
    #[pyo3(get)]
    shape: Vec<u64>,
    owned: Owned,
}

enum Owned {
    Buffer(Arc<raw::Buffer>),
    #[cfg(target_os = "linux")]
    SharedMemory(raw::SharedMemory),
    Other(raw::Handle),
}

impl Resource {
    /// For a buffer that the core has made. Its shape is empty if that is not known.
    pub fn of_buffer(session: Py<Session>, buffer: Arc<raw::Buffer>, shape: Vec<u64>) -> Self {
        Self { session, shape, owned: Owned::Buffer(buffer) }
    }

    /// What an array's elements are in.
    pub fn device_buffer(&self) -> Arc<raw::Buffer> {
        match &self.owned {
            Owned::Buffer(buffer) => buffer.clone(),
            // The server refuses this, as it would the resource itself.
            _ => raw::Buffer::unallocated(&self.session.get().context).into(),
        }
    }

    fn buffer(&self) -> Option<&raw::Buffer> {
        match &self.owned {
            Owned::Buffer(buffer) => Some(buffer),
            #[cfg(target_os = "linux")]
            Owned::SharedMemory(memory) => Some(memory.buffer()),
            Owned::Other(_) => None,
        }
    }

    fn number(&self) -> u64 {
        match &self.owned {
            Owned::Buffer(buffer) => buffer.handle(),
            #[cfg(target_os = "linux")]
            Owned::SharedMemory(memory) => memory.buffer().handle(),
            Owned::Other(handle) => handle.number(),
        }
    }
}

#[pymethods]
impl Resource {
    #[new]
    fn new(session: Py<Session>, kind: &str) -> PyResult<Self> {
        let context = &session.get().context;
        let other = |release: fn(u64) -> Kind| Owned::Other(raw::Handle::new(context, release));
        let owned = match kind {
            "buffer" => Owned::Buffer(raw::Buffer::unallocated(context).into()),
            "event" => {
                other(|event| v1::ReleaseEventRequest { event, ..Default::default() }.into())
            }
            "graph" => {
                other(|graph| v1::ReleaseGraphRequest { graph, ..Default::default() }.into())
            }
            "image" => {
                other(|image| v1::ReleaseImageRequest { image, ..Default::default() }.into())
            }
            "kernel" => {
                other(|kernel| v1::ReleaseKernelRequest { kernel, ..Default::default() }.into())
            }
            "program" => {
                other(|program| v1::ReleaseProgramRequest { program, ..Default::default() }.into())
            }
            _ => return Err(refusal(ErrorReason::InvalidValue, format!("{kind} has no handles"))),
        };
        Ok(Self { session, shape: Vec::new(), owned })
    }

    #[staticmethod]
    fn allocate(
        py: Python<'_>,
        session: Py<Session>,
        data_type: i32,
        shape: Vec<u64>,
        content: Option<PyReadonlyArray1<'_, u8>>,
    ) -> PyResult<Self> {
        let content = content.as_ref().map(|content| content.as_slice()).transpose()?;
        let place = session.get();
        let buffer = match content {
            Some(content) if place.is_job() => {
                let buffer = raw::Buffer::unallocated(&place.context);
                let description = v1::JobInput {
                    handle: buffer.handle(),
                    r#type: data_type,
                    shape: shape.clone(),
                    ..Default::default()
                };
                place.add_input(JobInput { description, content: content.into() });
                buffer
            }
            _ => {
                let request = v1::AllocateRequest {
                    r#type: data_type,
                    shape: shape.clone(),
                    ..Default::default()
                };
                place.wait(py, place.queue().allocate(request, content.unwrap_or_default()))?
            }
        };
        Ok(Self { session, shape, owned: Owned::Buffer(buffer.into()) })
    }

    /// Also returns the address of the mapping, which lives as long as the resource.
    #[cfg(target_os = "linux")]
    #[staticmethod]
    fn share(
        py: Python<'_>,
        session: Py<Session>,
        data_type: i32,
        length: usize,
    ) -> PyResult<(Self, usize)> {
        let place = session.get();
        let data_type = data_type.try_into().unwrap_or_default();
        let mut memory = place.wait(py, place.queue().shared_memory(data_type, length))?;
        let address = memory.as_mut_ptr().expose_provenance();
        let owned = Owned::SharedMemory(memory);
        Ok((Self { session, shape: vec![length as u64], owned }, address))
    }

    /// The number for a command. A graph that is being recorded keeps the resource from here on.
    #[getter]
    pub fn handle(this: &Bound<'_, Self>) -> u64 {
        let resource = this.get();
        let number = resource.number();
        if resource.session.get().keep_for_graph(number, this.as_any()) {
            resource.keep_out_of_cache();
        }
        number
    }

    fn keep_out_of_cache(&self) {
        if let Some(buffer) = self.buffer() {
            buffer.keep_out_of_cache();
        }
    }

    fn __reduce__(&self) -> PyResult<()> {
        Err(cannot_pickle())
    }
}
