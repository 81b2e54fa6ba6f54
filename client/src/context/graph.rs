//! Graphs: commands that are sent once and run many times.

use remgpu_proto::v1::graph_service_client::GraphServiceClient;
use remgpu_proto::v1::{self, run_graph_request::Until};

use crate::blas::scalar::to_number;
use crate::net::link::unary;
use crate::raw::Handle;
use crate::{Context, Float, Real, Result, Slot, StopReason};

/// A graph in the making.
///
/// ```
/// # use remgpu_client::{Blocking, Client, Device, Run, StopReason};
/// # let server = remgpu_server::Server::start(Default::default())?;
/// # let gpu = Client::connect(&server.address().to_string()).wait()?.context(Device::Best).wait()?;
/// let mut x = gpu.upload(&[3.0, 4.0]).wait()?;
/// let scalars = gpu.zeros::<f64>(2).wait()?;
/// let (factor, norm) = (scalars.at(0), scalars.at(1));
///
/// let mut shrink = gpu.new_graph();
/// shrink.steps().scal(factor, &mut x).wait()?;
/// shrink.steps().nrm2_into(&x, norm).wait()?;
/// let shrink = shrink.parameter(factor).watch(norm).build().wait()?;
///
/// let report = gpu.run_graph(&shrink, Run::times(100).parameter(0.5).until_at_most(1.0)).wait()?;
/// assert_eq!((report.iterations, report.value), (3, Some(0.625)));
/// assert_eq!(report.stop_reason, StopReason::Converged);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct GraphBuilder {
    context: Context,
    steps: Context,
    request: v1::CreateGraphRequest,
}

/// Checked commands on the server. It holds their buffers until it is dropped.
#[derive(Debug)]
pub struct Graph {
    owned: Handle,
    operations: Option<u64>,
}

/// How to run a graph.
#[derive(Debug, Clone)]
#[must_use]
pub struct Run(v1::RunGraphRequest);

/// How a run ended.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct RunReport {
    /// Every iteration that began was finished.
    pub iterations: u64,
    /// The watched element at the end, if the graph has one and an iteration ran.
    pub value: Option<f64>,
    /// Why it ended.
    pub stop_reason: StopReason,
}

impl GraphBuilder {
    /// A context whose calls become the graph's commands: routines in their `_into` forms,
    /// [`Context::calculate`], fills, copies and launches.
    pub fn steps(&self) -> &Context {
        &self.steps
    }

    /// Adds an element that each run sets first, by [`Run::parameter`].
    pub fn parameter<T: Float>(&mut self, slot: Slot<'_, T>) -> &mut Self {
        self.request.parameters.extend(slot.element());
        self
    }

    /// Names the element that runs test and report.
    pub fn watch<T: Real>(&mut self, slot: Slot<'_, T>) -> &mut Self {
        self.request.watch = slot.element();
        self
    }

    /// Has the server check and keep the commands.
    pub async fn build(&self) -> Result<Graph> {
        let owned = Handle::new(&self.context.raw, |graph| {
            v1::ReleaseGraphRequest { graph, ..Default::default() }.into()
        });
        let request = v1::CreateGraphRequest {
            handle: owned.number(),
            commands: self.steps.raw.recorded(),
            ..self.request.clone()
        };
        let operations = match self.context.raw.is_recording() {
            true => self.context.send(request).await.map(|()| None)?,
            false => self.context.call(request).await?.operations,
        };
        Ok(Graph { owned, operations })
    }
}

impl Graph {
    /// The handle that the generated stubs take.
    pub fn handle(&self) -> u64 {
        self.owned.number()
    }

    /// How many operations an iteration is, after fusion. `None` in a job.
    pub fn operations(&self) -> Option<u64> {
        self.operations
    }

    /// Stops its runs so far, in any queue, each after a whole iteration.
    pub async fn cancel(&self) -> Result<()> {
        // That reaches runs that are still on their way. The call gets past a full stream.
        self.cancel_in_stream();
        let context = self.owned.context();
        let request =
            v1::CancelGraphRequest { context: context.id().into(), queue: 0, graph: self.handle() };
        unary!(context.client().link, GraphServiceClient::cancel_graph(request)).await.map(drop)
    }

    fn cancel_in_stream(&self) {
        let request = v1::CancelGraphRequest { graph: self.handle(), ..Default::default() };
        self.owned.context().post(request);
    }
}

/// Cancels for a caller that gives up. Only by the stream, so that no later run can be caught.
struct Awaited<'a>(Option<&'a Graph>);

impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        if let Some(graph) = self.0 {
            graph.cancel_in_stream();
        }
    }
}

impl Run {
    /// This many iterations, or at most this many if there is a test.
    pub fn times(iterations: u64) -> Self {
        Self(v1::RunGraphRequest { max_iterations: Some(iterations), ..Default::default() })
    }

    /// Stops after the first iteration that leaves the watched element at most this, or not finite.
    pub fn until_at_most(self, threshold: f64) -> Self {
        Self(v1::RunGraphRequest { until: Some(Until::AtMost(threshold)), ..self.0 })
    }

    /// As [`Run::until_at_most`], from below.
    pub fn until_at_least(self, threshold: f64) -> Self {
        Self(v1::RunGraphRequest { until: Some(Until::AtLeast(threshold)), ..self.0 })
    }

    /// The value of the graph's next parameter.
    pub fn parameter<T: Float>(mut self, value: T) -> Self {
        self.0.parameters.extend(to_number(value));
        self
    }

    fn of(self, graph: &Graph) -> v1::RunGraphRequest {
        v1::RunGraphRequest { graph: graph.handle(), ..self.0 }
    }
}

impl Context {
    /// Starts to record a graph.
    pub fn new_graph(&self) -> GraphBuilder {
        let steps = self.raw.recorder().into();
        GraphBuilder { context: self.clone(), steps, request: Default::default() }
    }

    /// Runs a graph, in one round trip. Dropping the future cancels the graph's runs.
    pub async fn run_graph(&self, graph: &Graph, run: Run) -> Result<RunReport> {
        let mut awaited = Awaited(Some(graph));
        let report = self.call(run.of(graph)).await;
        awaited.0 = None;
        let report = report?;
        Ok(RunReport {
            iterations: report.iterations(),
            value: report.value,
            stop_reason: report.stop_reason(),
        })
    }

    /// As [`Context::run_graph`], but pipelined. In a job, the report is among the results.
    pub async fn start_graph(&self, graph: &Graph, run: Run) -> Result<()> {
        self.send(run.of(graph)).await
    }
}
