//! Running the client's own kernels.

use std::marker::PhantomData;
use std::time::Duration;

use bytemuck::NoUninit;
use remgpu_proto::v1::{self, argument::Kind};

use crate::context::event;
use crate::memory::extents;
use crate::raw::PrintfCapture;
use crate::{Buffer, Context, Element, Event, Image, Kernel, Result, Slot};

/// How many work-items run, in one to three dimensions, and on what terms.
#[derive(Debug, Clone)]
#[must_use]
pub struct Launch(v1::LaunchKernelRequest);

impl Launch {
    /// This many work-items, or threads, in all.
    pub fn global(size: impl AsRef<[usize]>) -> Self {
        Self(v1::LaunchKernelRequest { global: extents(size.as_ref()), ..Default::default() })
    }

    /// As CUDA's `<<<blocks, threads>>>`.
    pub fn blocks<const N: usize>(blocks: [usize; N], threads: [usize; N]) -> Self {
        let global: [_; N] = std::array::from_fn(|axis| blocks[axis].saturating_mul(threads[axis]));
        Self::global(global).local(threads)
    }

    /// The size of a work-group, or block, which must divide the global size.
    pub fn local(mut self, size: impl AsRef<[usize]>) -> Self {
        self.0.local = extents(size.as_ref());
        self
    }

    /// What is added to each global id. A CUDA kernel takes it through a last parameter of type
    /// `ulonglong3`, which gets no argument.
    pub fn offset(mut self, offset: impl AsRef<[usize]>) -> Self {
        self.0.offset = extents(offset.as_ref());
        self
    }

    /// A kernel that runs longer ends its context. By default a minute, or the server's limit.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.timeout_seconds = Some(timeout.as_secs_f64());
        self
    }

    /// Runs only once these have completed. They must still exist when it is launched.
    pub fn after(mut self, events: &[&Event]) -> Self {
        self.0.wait_for.extend(event::handles(events));
        self
    }
}

impl From<usize> for Launch {
    fn from(work_items: usize) -> Self {
        Self::global([work_items])
    }
}

/// What a launch gives one parameter. [`args!`](crate::args) makes these from buffers, their
/// elements (the buffer from there on), images, samplers, numbers, `bool`s, and arrays for vectors
/// such as `float4`. An `Option` of a buffer is a null pointer when it is `None`.
#[derive(Debug, Clone)]
pub struct Argument<'a>(Kind, PhantomData<&'a ()>);

impl Argument<'_> {
    /// Local memory for `len` elements. On CUDA it is the dynamic shared memory, and takes no
    /// parameter.
    pub fn local<T>(len: usize) -> Self {
        Self(Kind::LocalBytes(len.saturating_mul(size_of::<T>()) as u64), PhantomData)
    }

    /// A null pointer.
    pub fn null() -> Self {
        Self(Kind::NullPointer(v1::NullPointer {}), PhantomData)
    }

    /// A structure by value. Only its size can be checked.
    pub fn structure<T: NoUninit>(value: &T) -> Self {
        Self::scalar(v1::DataType::Unspecified, bytemuck::bytes_of(value))
    }

    /// A vector by value, whose length is not known until the program runs.
    pub fn vector<T: Element>(parts: &[T]) -> Self {
        Self::scalar(T::DATA_TYPE, bytemuck::cast_slice(parts))
    }

    fn scalar(data_type: v1::DataType, data: &[u8]) -> Self {
        let scalar =
            v1::ScalarArgument { r#type: data_type.into(), data: data.into(), values: Vec::new() };
        Self(Kind::Scalar(scalar), PhantomData)
    }
}

impl<T: Element> From<T> for Argument<'_> {
    fn from(value: T) -> Self {
        Self::vector(&[value])
    }
}

impl<T: Element, const N: usize> From<[T; N]> for Argument<'_> {
    fn from(parts: [T; N]) -> Self {
        Self::vector(&parts)
    }
}

impl From<v1::Sampler> for Argument<'_> {
    fn from(sampler: v1::Sampler) -> Self {
        Self(Kind::Sampler(sampler), PhantomData)
    }
}

impl From<bool> for Argument<'_> {
    fn from(value: bool) -> Self {
        Self(Kind::Boolean(value), PhantomData)
    }
}

impl<'a, T: Element> From<Option<&'a Buffer<T>>> for Argument<'a> {
    fn from(buffer: Option<&'a Buffer<T>>) -> Self {
        buffer.map_or_else(Self::null, Self::from)
    }
}

impl<'a, T> From<Slot<'a, T>> for Argument<'a> {
    fn from(from: Slot<'a, T>) -> Self {
        Self(Kind::Buffer(from.element().unwrap_or_default()), PhantomData)
    }
}

impl<'a, T: Element> From<&'a Buffer<T>> for Argument<'a> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        buffer.at(0).into()
    }
}

impl<'a, T: Element> From<&'a mut Buffer<T>> for Argument<'a> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        buffer.at(0).into()
    }
}

impl<'a> From<&'a Image> for Argument<'a> {
    fn from(image: &'a Image) -> Self {
        Self(Kind::Image(image.info().handle), PhantomData)
    }
}

impl<'a> From<&'a mut Image> for Argument<'a> {
    fn from(image: &'a mut Image) -> Self {
        Self::from(&*image)
    }
}

/// A launch's [`Argument`]s.
#[macro_export]
macro_rules! args {
    ($($argument:expr),* $(,)?) => { [$($crate::Argument::from($argument)),*] };
}

impl Context {
    /// Diverts what this context's kernels write with `printf`, on any queue. Otherwise it goes to
    /// standard output, before the call that waits for their launch returns.
    pub fn capture_printf(&self) -> PrintfCapture {
        self.raw.capture_printf()
    }

    /// Runs a kernel. Pipelined.
    ///
    /// ```no_run
    /// # use remgpu_client::{Backend, Blocking, Client, ContextOptions, Device, args};
    /// # let client = Client::connect("http://127.0.0.1:50051").wait()?;
    /// let gpu = client.context(ContextOptions::new(Device::First(Backend::Cuda)).isolated()).wait()?;
    /// let source = "__global__ void add(float* x, float a) { x[blockIdx.x * blockDim.x + threadIdx.x] += a; }";
    /// let add = gpu.build(source).wait()?.kernel("add").wait()?;
    /// let mut x = gpu.zeros::<f32>(1000).wait()?;
    /// gpu.launch(&add, x.len(), args![&mut x, 2.5f32]).wait()?;
    /// assert_eq!(gpu.asum(&x).wait()?, 2500.0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub async fn launch<'a>(
        &self,
        kernel: &Kernel,
        launch: impl Into<Launch>,
        arguments: impl IntoIterator<Item = Argument<'a>>,
    ) -> Result<()> {
        let arguments =
            arguments.into_iter().map(|argument| v1::Argument { kind: Some(argument.0) }).collect();
        self.send(v1::LaunchKernelRequest {
            kernel: kernel.info().handle,
            arguments,
            ..launch.into().0
        })
        .await
    }
}
