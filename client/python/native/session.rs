//! Where commands go: to a queue of a context, into a graph that is being recorded, or into a job.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ThreadId};
use std::time::Instant;

use numpy::{PyReadonlyArray1, PyReadwriteArray1};
use parking_lot::Mutex;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;
use remgpu_client::proto::Operation;
use remgpu_client::proto::v1::{self, command::Kind};
use remgpu_client::{Context, Error, ErrorReason, PrintfCapture, raw};

use crate::errors::{self, refusal};
use crate::messages::{ToPython, from_python};
use crate::waiting::wait;

#[pyclass(frozen, module = "remgpu._core")]
pub(crate) struct Session {
    /// The default queue. A job's only records.
    pub context: raw::Context,
    /// Only an isolated context has kernels.
    printf: Option<PrintfCapture>,
    /// Locked only under the GIL, and never while Python code could run.
    state: Mutex<State>,
    /// Whether the program has been told of the context's end, or has asked for it.
    is_end_known: AtomicBool,
    /// Whether it has been told that the node is away, which need not be the end.
    is_absence_known: AtomicBool,
}

#[derive(Default)]
struct State {
    graph: Option<Recording>,
    /// The queues whose `with` blocks threads are in, the innermost last.
    entered: Vec<(ThreadId, raw::Context)>,
    traceparent: String,
    inputs: Vec<Arc<JobInput>>,
}

struct Recording {
    recorder: raw::Context,
    /// By handle, what the commands use. It must live until the server has the graph.
    used: HashMap<u64, Py<PyAny>>,
}

pub(crate) struct JobInput {
    pub description: v1::JobInput,
    pub content: Vec<u8>,
}

/// One of a context's queues, released when it is collected.
#[pyclass(frozen, module = "remgpu._core")]
pub(crate) struct Queue(raw::Context);

fn kind_of(command: &Bound<'_, PyAny>) -> PyResult<Kind> {
    let kind = from_python::<v1::Command>(command)?.kind;
    kind.ok_or_else(|| refusal(ErrorReason::UnknownCommand, "the command is empty"))
}

pub(crate) fn cannot_pickle() -> PyErr {
    PyTypeError::new_err(
        "what lives on a server cannot be pickled; use numpy() for an array's data",
    )
}

impl State {
    /// This thread's queue, with the trace that its commands join.
    fn queue(&self, default: &raw::Context) -> raw::Context {
        let entered = self.entered.iter().rfind(|(owner, _)| *owner == thread::current().id());
        let queue = entered.map_or(default, |(_, queue)| queue);
        if self.traceparent.is_empty() { queue.clone() } else { queue.traced(&self.traceparent) }
    }
}

impl Session {
    pub fn of(context: raw::Context) -> Self {
        Self {
            printf: context.is_isolated().then(|| context.capture_printf()),
            context,
            state: Mutex::default(),
            is_end_known: AtomicBool::new(false),
            is_absence_known: AtomicBool::new(false),
        }
    }

    pub fn queue(&self) -> raw::Context {
        self.state.lock().queue(&self.context)
    }

    /// Where this thread's commands go: into the graph that is being recorded, or to its queue.
    pub fn target(&self) -> Context {
        let state = self.state.lock();
        let recorder = state.graph.as_ref().map(|graph| graph.recorder.clone());
        recorder.unwrap_or_else(|| state.queue(&self.context)).into()
    }

    /// Waits for room in the pipeline, and raises any error that this thread's queue has had.
    pub fn wait_for_room(&self, py: Python<'_>) -> PyResult<()> {
        self.wait(py, self.target().raw().wait_for_room())
    }

    /// Waits for a call of this context.
    pub fn wait<T: Send>(
        &self,
        py: Python<'_>,
        call: impl Future<Output = remgpu_client::Result<T>> + Send,
    ) -> PyResult<T> {
        let outcome = wait(py, call)?;
        self.show_printed(py)?;
        outcome.map_err(|error| self.exception(py, error))
    }

    /// Kernels' text goes through `sys.stdout`, since a notebook does not show the process's own.
    fn show_printed(&self, py: Python<'_>) -> PyResult<()> {
        let text = self.printf.as_ref().map(PrintfCapture::take).unwrap_or_default();
        if !text.is_empty() {
            let options = [("end", "")].into_py_dict(py)?;
            py.import("builtins")?.call_method("print", (text,), Some(&options))?;
        }
        Ok(())
    }

    /// Whatever has ended the context is raised as a `ContextLostError`.
    fn exception(&self, py: Python<'_>, error: Error) -> PyErr {
        let end = self.context.ended().filter(|_| !self.is_job());
        if end.is_none() && matches!(error, Error::NodeLost(_)) {
            self.is_absence_known.store(true, Ordering::Relaxed);
            return errors::context_lost(py, error);
        }
        let mut exception = errors::from_core(error);
        if !errors::is_context_lost(py, &exception) {
            let Some(cause) = end else { return exception };
            exception = errors::context_lost(py, cause);
        }
        self.is_end_known.store(true, Ordering::Relaxed);
        exception
    }

    /// Queues or records a command that has no result.
    pub fn send(&self, py: Python<'_>, request: impl Into<Kind>) -> PyResult<()> {
        let target = self.target();
        let queue = target.raw();
        match queue.try_send(request) {
            Ok(None) => Ok(()),
            Ok(Some(without_room)) => self.wait(py, queue.send(without_room)),
            Err(error) => self.show_printed(py).and(Err(self.exception(py, error))),
        }
    }

    /// Runs a command and waits for its result.
    pub fn call<R>(&self, py: Python<'_>, what: &str, request: R) -> PyResult<R::Response>
    where
        R: Operation + Send,
        R::Response: Send,
    {
        self.check_can_answer(what)?;
        self.wait(py, self.queue().call(request))
    }

    pub fn check_can_answer(&self, what: &str) -> PyResult<()> {
        if self.is_recording() {
            let advice = "leave results in arrays with out=";
            let message = format!("{what} has an answer, and so cannot be recorded; {advice}");
            return Err(refusal(ErrorReason::Unsupported, message));
        }
        Ok(())
    }

    fn run<'py>(&self, py: Python<'py>, kind: Kind) -> PyResult<Bound<'py, PyAny>> {
        let kind = Some(self.wait(py, self.queue().call_any(kind))?);
        v1::Reply { kind, ..Default::default() }.to_python(py)
    }

    /// Keeps a handle's owner alive for the graph that is being recorded. False if there is none.
    pub fn keep_for_graph(&self, handle: u64, owner: &Bound<'_, PyAny>) -> bool {
        let mut state = self.state.lock();
        let Some(graph) = &mut state.graph else { return false };
        graph.used.entry(handle).or_insert_with(|| owner.clone().unbind());
        true
    }

    pub fn add_input(&self, input: JobInput) {
        self.state.lock().inputs.push(Arc::new(input));
    }

    pub fn inputs(&self) -> Vec<Arc<JobInput>> {
        self.state.lock().inputs.clone()
    }
}

#[pymethods]
impl Session {
    #[getter]
    fn id(&self) -> &str {
        self.context.id()
    }

    #[getter]
    fn device<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.context.device().to_python(py)
    }

    #[getter]
    pub fn is_job(&self) -> bool {
        self.context.is_recording()
    }

    #[getter]
    fn is_recording(&self) -> bool {
        self.is_job() || self.state.lock().graph.is_some()
    }

    #[getter]
    fn has_ended(&self) -> bool {
        self.is_end_known.load(Ordering::Relaxed) || self.context.ended().is_some()
    }

    #[getter]
    fn is_loss_known(&self) -> bool {
        self.is_end_known.load(Ordering::Relaxed)
            || self.is_absence_known.load(Ordering::Relaxed) && !self.context.is_connected()
    }

    #[getter]
    fn draining_seconds(&self) -> Option<f64> {
        let deadline = self.context.draining_deadline()?;
        Some(deadline.saturating_duration_since(Instant::now()).as_secs_f64())
    }

    #[getter]
    fn job_size(&self) -> (usize, usize) {
        (self.inputs().len(), self.context.recorded().len())
    }

    fn set_traceparent(&self, traceparent: String) -> String {
        std::mem::replace(&mut self.state.lock().traceparent, traceparent)
    }

    #[pyo3(name = "send")]
    fn send_for_python(&self, command: &Bound<'_, PyAny>) -> PyResult<()> {
        self.send(command.py(), kind_of(command)?)
    }

    #[pyo3(name = "call")]
    fn call_for_python<'py>(&self, command: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let kind = kind_of(command)?;
        self.check_can_answer(kind.name())?;
        self.run(command.py(), kind)
    }

    fn prepare<'py>(&self, command: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let kind = kind_of(command)?;
        if self.is_job() {
            return self.wait(command.py(), self.context.send(kind)).map(|()| None);
        }
        self.run(command.py(), kind).map(Some)
    }

    fn post(&self, command: &Bound<'_, PyAny>) -> PyResult<()> {
        self.context.post(kind_of(command)?);
        Ok(())
    }

    fn write(&self, to: &Bound<'_, PyAny>, content: PyReadonlyArray1<'_, u8>) -> PyResult<()> {
        let queue = self.queue();
        let write = queue.write(from_python(to)?, content.as_slice()?, raw::IfAbandoned::CarryOn);
        self.wait(to.py(), write)
    }

    fn read(&self, source: &Bound<'_, PyAny>, mut into: PyReadwriteArray1<'_, u8>) -> PyResult<()> {
        self.check_can_answer("reading an array")?;
        self.wait(source.py(), self.queue().read(from_python(source)?, into.as_slice_mut()?))
    }

    fn free_cache(&self, py: Python<'_>) -> PyResult<()> {
        self.check_can_answer("free_cache")?;
        self.wait(py, self.queue().free_cache())
    }

    fn begin_graph(&self) -> PyResult<()> {
        if self.state.lock().graph.is_some() {
            return Err(refusal(ErrorReason::Unsupported, "a graph is being recorded already"));
        }
        let recorder = self.queue().recorder();
        self.state.lock().graph = Some(Recording { recorder, used: HashMap::new() });
        Ok(())
    }

    fn graph_commands<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        self.target().raw().recorded().iter().map(|command| command.to_python(py)).collect()
    }

    fn end_graph(&self) {
        // Its Python objects are dropped only after the lock has been let go.
        let graph = self.state.lock().graph.take();
        drop(graph);
    }

    fn new_queue(&self, request: &Bound<'_, PyAny>) -> PyResult<Queue> {
        self.wait(request.py(), self.context.new_queue(from_python(request)?)).map(Queue)
    }

    fn enter(&self, queue: Option<PyRef<'_, Queue>>) {
        let queue = queue.as_ref().map_or(&self.context, |queue| &queue.0).clone();
        self.state.lock().entered.push((thread::current().id(), queue));
    }

    fn leave(&self) {
        let entered = &mut self.state.lock().entered;
        if let Some(place) = entered.iter().rposition(|(owner, _)| *owner == thread::current().id())
        {
            entered.remove(place);
        }
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        self.is_end_known.store(true, Ordering::Relaxed);
        // If this fails the context is gone already, or goes when its lease lapses.
        wait(py, self.context.close()).map(drop)
    }

    fn __reduce__(&self) -> PyResult<()> {
        Err(cannot_pickle())
    }
}
