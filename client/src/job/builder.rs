//! Describing a job, by recording calls on a context that exists on no server.

use std::time::Duration;

use remgpu_proto::v1::{self, command, stored_input};

use crate::{
    Buffer, Client, Context, ContextOptions, Element, Error, ErrorReason, Kernel, Result, Source,
    raw,
};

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
    options: v1::JobOptions,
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
        JobBuilder {
            steps: raw::Context::for_job(self).into(),
            spec,
            options: Default::default(),
            inputs: Vec::new(),
        }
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

    /// It fails if an attempt runs longer. With a limit, it may start in a gap ahead of its turn.
    pub fn max_run_time(&mut self, limit: Duration) -> &mut Self {
        self.options.max_run_seconds = Some(limit.as_secs_f64());
        self
    }

    /// It waits for this job, or all of this sweep, to succeed, and fails if that does not.
    pub fn after(&mut self, id: impl Into<String>) -> &mut Self {
        self.options.after.push(v1::JobDependency { id: id.into(), may_fail: false });
        self
    }

    /// It waits for this job, or all of this sweep, to end in any way.
    pub fn after_any(&mut self, id: impl Into<String>) -> &mut Self {
        self.options.after.push(v1::JobDependency { id: id.into(), may_fail: true });
        self
    }

    /// Makes this a sweep, with a job for each value and each combination with other parameters'.
    /// The buffer's one element has the job's value, and a kernel takes it by value.
    ///
    /// ```
    /// # use remgpu_client::{Blocking, Client, Device};
    /// # let server = remgpu_server::Server::start(Default::default())?;
    /// # let client = Client::connect(&server.address().to_string()).wait()?;
    /// let mut sweep = client.new_job(Device::Best);
    /// let mut x = sweep.input(&[1.0f32, 2.0]);
    /// let rate = sweep.parameter::<f32>("rate", [0.5, 2.0]);
    /// sweep.steps().scal(rate.at(0), &mut x).wait()?;
    /// let first = sweep.output("x", &x).submit().wait()?;
    ///
    /// let mut total = client.new_job(Device::Best);
    /// let all = total.outputs_of_sweep::<f32>(&first, "x")?; // 2 by 2
    /// let sum = total.steps().zeros::<f32>(1).wait()?;
    /// total.steps().asum_into(&all, sum.at(0)).wait()?;
    /// let id = total.output("sum", &sum).submit().wait()?.id;
    /// client.wait_for_job(&id).wait()?;
    /// assert_eq!(client.job_output::<f32>(&id, "sum").wait()?, [7.5]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn parameter<T: Element>(
        &mut self,
        name: impl Into<String>,
        values: impl IntoIterator<Item = impl Into<f64>>,
    ) -> Buffer<T> {
        let buffer = Buffer::new(raw::Buffer::unallocated(&self.steps.raw), &[1]);
        self.options.parameters.push(v1::SweepParameter {
            name: name.into(),
            handle: buffer.handle(),
            r#type: T::DATA_TYPE.into(),
            values: values.into_iter().map(Into::into).collect(),
        });
        buffer
    }

    /// A copy of another job's output, as an input. This job waits for that one to succeed.
    pub fn output_of<T: Element>(&mut self, job: &v1::Job, name: &str) -> Result<Buffer<T>> {
        Ok(self.take_output(&job.id, name, &shape_of_output(job, name)?))
    }

    /// As [`JobBuilder::output_of`], for all jobs of the sweep that `job` is one of. Their outputs
    /// are stacked along a new first dimension.
    pub fn outputs_of_sweep<T: Element>(&mut self, job: &v1::Job, name: &str) -> Result<Buffer<T>> {
        let sweep = job.sweep.as_ref().ok_or_else(|| {
            Error::rejected(ErrorReason::InvalidValue, format!("job {} is of no sweep", job.id))
        })?;
        let mut shape = shape_of_output(job, name)?;
        shape.insert(0, sweep.size as usize);
        Ok(self.take_output(&sweep.id, name, &shape))
    }

    /// A published buffer of this shape, as an input that cannot be written.
    pub fn published<T: Element>(&mut self, name: impl Into<String>, shape: &[usize]) -> Buffer<T> {
        self.source(stored_input::From::Published(name.into()), shape)
    }

    fn take_output<T: Element>(&mut self, id: &str, name: &str, shape: &[usize]) -> Buffer<T> {
        let output = v1::JobOutputReference { id: id.into(), name: name.into(), sweep_size: 0 };
        self.source(stored_input::From::Output(output), shape)
    }

    fn source<T: Element>(&mut self, from: stored_input::From, shape: &[usize]) -> Buffer<T> {
        let buffer = Buffer::new(raw::Buffer::unallocated(&self.steps.raw), shape);
        self.options.stored_inputs.push(v1::StoredInput {
            handle: buffer.handle(),
            r#type: T::DATA_TYPE.into(),
            shape: crate::memory::extents(shape),
            from: Some(from),
        });
        buffer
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

    /// Sends the job. Once this has returned, the server has it on disk. For a sweep it returns the
    /// first job, whose `sweep` has the id of them all.
    pub async fn submit(&self) -> Result<v1::Job> {
        let spec = v1::JobSpec { commands: self.steps.raw.recorded(), ..self.spec.clone() };
        let client = self.steps.raw.client();
        let submitted = client.submit_jobs(spec, self.options.clone(), &self.inputs).await?;
        submitted.job.ok_or_else(Error::malformed_reply)
    }
}

fn shape_of_output(job: &v1::Job, name: &str) -> Result<Vec<usize>> {
    let output = job.outputs.iter().find(|output| output.name == name).ok_or_else(|| {
        Error::rejected(ErrorReason::UnknownName, format!("job {} has no output {name:?}", job.id))
    })?;
    let extent = |&extent| usize::try_from(extent).map_err(|_| Error::malformed_reply());
    output.shape.iter().map(extent).collect()
}

impl std::fmt::Debug for JobBuilder<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("JobBuilder").field("name", &self.spec.name).finish_non_exhaustive()
    }
}
