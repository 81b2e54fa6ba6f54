//! Describing a job, by recording calls on a context that exists on no server.

use std::time::Duration;

use remgpu_proto::v1::{self, command};

use crate::{Buffer, Client, Context, ContextOptions, Element, Kernel, Result, Source, raw};

/// A job in the making.
///
/// ```
/// # use remgpu_client::{Blocking, Client, Device};
/// # let server = remgpu_server::Server::start(Default::default())?;
/// # let client = Client::connect(&server.address().to_string()).wait()?;
/// let mut job = client.new_job(Device::Best);
/// let x = job.input(&[1.0f32, 2.0, 2.0]);
/// let mut y = job.steps().zeros::<f32>(3).wait()?;
/// job.steps().axpy(2.0, &x, &mut y).wait()?;
/// job.output("y", &y);
/// let id = job.submit().wait()?.id;
///
/// // Later, from any client of the same tenant:
/// client.wait_for_job(&id).wait()?;
/// assert_eq!(client.job_output::<f32>(&id, "y").wait()?, [2.0, 4.0, 4.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct JobBuilder<'a> {
    steps: Context,
    spec: v1::JobSpec,
    inputs: Vec<&'a [u8]>,
}

impl Client {
    /// Starts to describe a job. The options give its device, labels, reservation and priority.
    pub fn new_job<'a>(&self, options: impl Into<ContextOptions>) -> JobBuilder<'a> {
        let v1::OpenContextRequest {
            device,
            blas,
            required_features,
            labels,
            reservation,
            disable_fusion,
            ..
        } = options.into().request();
        let v1::Reservation { bytes: reserve_bytes, priority, .. } =
            reservation.unwrap_or_default();
        let spec = v1::JobSpec {
            device,
            blas,
            required_features,
            labels,
            reserve_bytes,
            priority,
            disable_fusion,
            ..Default::default()
        };
        JobBuilder { steps: raw::Context::for_job(self).into(), spec, inputs: Vec::new() }
    }
}

impl<'a> JobBuilder<'a> {
    /// A name for people.
    pub fn name(&mut self, name: impl Into<String>) -> &mut Self {
        self.spec.name = name.into();
        self
    }

    /// It fails if it has not ended this long after its submission.
    pub fn deadline(&mut self, deadline: Duration) -> &mut Self {
        self.spec.deadline_seconds = Some(deadline.as_secs_f64());
        self
    }

    /// Submitting the same job with the same key again returns the first.
    pub fn idempotency_key(&mut self, key: impl Into<String>) -> &mut Self {
        self.spec.idempotency_key = key.into();
        self
    }

    /// A buffer that the job starts with.
    pub fn input<T: Element>(&mut self, data: &'a [T]) -> Buffer<T> {
        self.input_shaped(data, &[data.len()])
    }

    /// As [`JobBuilder::input`], with one to four dimensions.
    pub fn input_shaped<T: Element>(&mut self, data: &'a [T], shape: &[usize]) -> Buffer<T> {
        let buffer = Buffer::new(raw::Buffer::unallocated(&self.steps.raw), shape);
        let shape = crate::memory::extents(shape);
        self.spec.inputs.push(v1::JobInput {
            handle: buffer.handle(),
            r#type: T::DATA_TYPE.into(),
            shape,
            ..Default::default()
        });
        self.inputs.push(bytemuck::cast_slice(data));
        buffer
    }

    /// A context whose calls become the job's commands. Those that return a result are refused:
    /// use the `_into` forms, and make the result an output.
    pub fn steps(&self) -> &Context {
        &self.steps
    }

    /// Adds a command as the generated stubs take it. Its answer will be in the job's `results`.
    pub fn command(&mut self, request: impl Into<command::Kind>) -> &mut Self {
        self.steps.raw.send_now(request);
        self
    }

    /// A kernel for [`Context::launch`], which the job builds at this point.
    pub fn kernel(&mut self, source: Source, name: &str) -> Kernel {
        source.record(&self.steps, name)
    }

    /// Keeps a buffer when the job has succeeded.
    pub fn output<T: Element>(&mut self, name: impl Into<String>, buffer: &Buffer<T>) -> &mut Self {
        self.spec.outputs.push(v1::JobOutput {
            name: name.into(),
            buffer: buffer.handle(),
            ..Default::default()
        });
        self
    }

    /// Sends the job. Once this has returned, the server has it on disk.
    pub async fn submit(&self) -> Result<v1::Job> {
        let spec = v1::JobSpec { commands: self.steps.raw.recorded(), ..self.spec.clone() };
        let submitted = self.steps.raw.client().submit_job(spec, &self.inputs).await?;
        submitted.job.ok_or_else(crate::Error::malformed_reply)
    }
}

impl std::fmt::Debug for JobBuilder<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("JobBuilder").field("name", &self.spec.name).finish_non_exhaustive()
    }
}
