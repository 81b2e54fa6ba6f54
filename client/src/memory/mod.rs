//! Typed buffers: allocating them, and moving their data.

#[cfg(feature = "ndarray")]
mod arrays;
pub(crate) mod buffer;
pub(crate) mod element;
mod manager;
pub(crate) mod map;
mod published;
mod rows;
#[cfg(target_os = "linux")]
pub(crate) mod shared_memory;
pub(crate) mod view;

use bytemuck::{cast_slice, cast_slice_mut};
use remgpu_proto::v1;

use crate::raw::IfAbandoned;
use crate::{
    Buffer, Context, Element, Error, ErrorReason, KernelAccess, Location, Result, View, ViewMut,
};

impl Context {
    /// A new buffer of zeros.
    ///
    /// An allocation waits for the server only if it might not fit. It is pipelined if the context
    /// has freed a buffer of the same rounded size, or the server has just said that there is room.
    pub async fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        self.zeros_shaped(&[len]).await
    }

    /// A new buffer of zeros, with one to four dimensions.
    pub async fn zeros_shaped<T: Element>(&self, shape: &[usize]) -> Result<Buffer<T>> {
        self.zeros_in(Location::Device, shape).await
    }

    /// A new buffer of zeros, on the device or in the memory of the server's host.
    pub async fn zeros_in<T: Element>(
        &self,
        location: Location,
        shape: &[usize],
    ) -> Result<Buffer<T>> {
        self.allocate(location, KernelAccess::Unspecified, shape, &[]).await
    }

    /// A new buffer of zeros, with a promise that the client's own kernels will only read or only
    /// write it. A write-only one is refused for a const parameter; nothing else is checked.
    pub async fn zeros_for_kernels<T: Element>(
        &self,
        access: KernelAccess,
        shape: &[usize],
    ) -> Result<Buffer<T>> {
        self.allocate(Location::Device, access, shape, &[]).await
    }

    /// Some of a buffer's bytes as another type and shape. An empty shape takes all from the offset
    /// on. The memory lives until the buffer and all its aliases are dropped.
    pub async fn alias<U: Element>(
        &self,
        buffer: &Buffer<impl Element>,
        offset_bytes: usize,
        shape: &[usize],
    ) -> Result<Buffer<U>> {
        let alias = Buffer::new(buffer.raw().alias(), &[]);
        let request = v1::CreateViewRequest {
            handle: alias.handle(),
            buffer: buffer.handle(),
            offset_bytes: offset_bytes as u64,
            r#type: U::DATA_TYPE.into(),
            shape: extents(shape),
            ..Default::default()
        };
        alias.shaped_as(&self.call(request).await?.buffer.ok_or_else(Error::malformed_reply)?)
    }

    /// A new buffer that holds `data`.
    pub async fn upload<T: Element>(&self, data: &[T]) -> Result<Buffer<T>> {
        self.upload_shaped(data, &[data.len()]).await
    }

    /// [`Context::upload`] with one to four dimensions, row-major.
    pub async fn upload_shaped<T: Element>(
        &self,
        data: &[T],
        shape: &[usize],
    ) -> Result<Buffer<T>> {
        if shape.iter().fold(1, |count, &extent| extent.saturating_mul(count)) != data.len() {
            let message = format!("{} elements do not have the shape {shape:?}", data.len());
            return Err(Error::rejected(crate::ErrorReason::LengthMismatch, message));
        }
        self.allocate(Location::Device, KernelAccess::Unspecified, shape, data).await
    }

    /// Stores `data` in as many adjacent elements. Pipelined up to 1 MiB.
    pub async fn write<'a, T: Element>(
        &self,
        to: impl Into<ViewMut<'a, T>>,
        data: &[T],
    ) -> Result<()> {
        let to = to.into();
        let range = to.n_matching(data.len()).and(to.range())?;
        self.raw.write(range, cast_slice(data), IfAbandoned::HaltQueue).await
    }

    /// Fetches adjacent elements.
    pub async fn download<'a, T: Element>(&self, from: impl Into<View<'a, T>>) -> Result<Vec<T>> {
        let from = from.into();
        let mut data = zeroed(from.len())?;
        self.read(from, &mut data).await?;
        Ok(data)
    }

    /// Fetches adjacent elements into a slice of the same length.
    pub async fn read<'a, T: Element>(
        &self,
        from: impl Into<View<'a, T>>,
        data: &mut [T],
    ) -> Result<()> {
        let from = from.into();
        let range = from.n_matching(data.len()).and(from.range())?;
        self.raw.read(range, cast_slice_mut(data)).await
    }

    /// Sets adjacent elements to `value`. Pipelined.
    pub async fn fill<'a, T: Element>(
        &self,
        to: impl Into<ViewMut<'a, T>>,
        value: T,
    ) -> Result<()> {
        let range = Some(to.into().range()?);
        let data = bytemuck::bytes_of(&value).into();
        self.send(v1::FillRequest { range, data, ..Default::default() }).await
    }

    /// Copies adjacent elements of any type, between any locations. Pipelined.
    pub async fn copy_buffer<'a, T: Element>(
        &self,
        from: impl Into<View<'a, T>>,
        to: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        self.send(copy(from.into(), to.into(), "")?).await
    }

    /// Copies from a buffer of another context on the same server, which may be on another
    /// device. Waits for that context's queue, and then for the copy.
    pub async fn copy_from<'a, T: Element>(
        &self,
        source: &Self,
        from: impl Into<View<'a, T>>,
        to: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        let request = copy(from.into(), to.into(), source.raw.id())?;
        source.synchronize().await?;
        self.call(request).await.map(drop)
    }

    async fn allocate<T: Element>(
        &self,
        location: Location,
        access: KernelAccess,
        shape: &[usize],
        data: &[T],
    ) -> Result<Buffer<T>> {
        let request = v1::AllocateRequest {
            r#type: T::DATA_TYPE.into(),
            shape: extents(shape),
            location: location.into(),
            access: access.into(),
            ..Default::default()
        };
        Ok(Buffer::new(self.raw.allocate(request, cast_slice(data)).await?, shape))
    }
}

pub(crate) fn zeroed<T: Element>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| {
        Error::rejected(
            ErrorReason::OutOfMemory,
            format!("this process has no room for {len} elements"),
        )
    })
}

pub(crate) fn extents(shape: &[usize]) -> Vec<u64> {
    shape.iter().map(|&extent| extent as u64).collect()
}

pub(crate) fn copy<T: Element>(
    from: View<'_, T>,
    to: ViewMut<'_, T>,
    source_context: &str,
) -> Result<v1::CopyBufferRequest> {
    let source = Some(from.n_matching(to.len()).and(from.range())?);
    let v1::Range { buffer, offset, .. } = to.range()?;
    let destination = Some(v1::Element { buffer, offset });
    Ok(v1::CopyBufferRequest {
        source,
        destination,
        source_context: source_context.into(),
        ..Default::default()
    })
}
