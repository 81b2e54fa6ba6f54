//! Allocating, and moving data.

use bytemuck::{cast_slice, cast_slice_mut};
use remgpu_proto::v1;
use remgpu_proto::wire::MAX_INLINE_BYTES;

use crate::{Buffer, Context, Element, Error, Result, View, ViewMut, transfer};

impl Context {
    /// A new buffer of zeros.
    pub async fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        self.zeros_shaped(&[len]).await
    }

    /// A new buffer of zeros, with one to four dimensions.
    pub async fn zeros_shaped<T: Element>(&self, shape: &[usize]) -> Result<Buffer<T>> {
        self.allocate(shape, &[]).await
    }

    /// A new buffer that holds `data`.
    pub async fn upload<T: Element>(&self, data: &[T]) -> Result<Buffer<T>> {
        if size_of_val(data) <= MAX_INLINE_BYTES {
            return self.allocate(&[data.len()], data).await;
        }
        let mut buffer = self.zeros(data.len()).await?;
        self.write(&mut buffer, data).await?;
        Ok(buffer)
    }

    /// Stores `data` in as many adjacent elements. Pipelined up to 1 MiB.
    pub async fn write<'a, T: Element>(
        &self,
        to: impl Into<ViewMut<'a, T>>,
        data: &[T],
    ) -> Result<()> {
        let to = to.into();
        let (range, bytes) = (to.n_matching(data.len()).and(to.range())?, cast_slice(data));
        if bytes.len() > MAX_INLINE_BYTES {
            return transfer::upload(self, range, bytes).await;
        }
        let v1::Range { buffer, offset, .. } = range;
        self.send(v1::WriteRequest { buffer, offset, data: bytes.into(), ..Default::default() })
            .await
    }

    /// Fetches adjacent elements.
    pub async fn download<'a, T: Element>(&self, from: impl Into<View<'a, T>>) -> Result<Vec<T>> {
        let from = from.into();
        let mut data = bytemuck::try_zeroed_vec(from.len()).map_err(|()| {
            let message = format!("this process has no room for {} elements", from.len());
            Error::rejected(crate::ErrorReason::OutOfMemory, message)
        })?;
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
        let (range, bytes) = (from.n_matching(data.len()).and(from.range())?, cast_slice_mut(data));
        if bytes.len() > MAX_INLINE_BYTES {
            return transfer::download(self, range, bytes).await;
        }
        let v1::Range { buffer, offset, count } = range;
        let reply = self
            .call(v1::ReadRequest { buffer, offset, count, raw: true, ..Default::default() })
            .await?;
        if reply.data.len() != bytes.len() {
            return Err(Error::malformed_reply());
        }
        bytes.copy_from_slice(&reply.data);
        Ok(())
    }

    /// Sets adjacent elements to `value`. Pipelined.
    pub async fn fill<'a, T: Element>(
        &self,
        to: impl Into<ViewMut<'a, T>>,
        value: T,
    ) -> Result<()> {
        let (range, data) = (Some(to.into().range()?), bytemuck::bytes_of(&value).into());
        self.send(v1::FillRequest { range, data, ..Default::default() }).await
    }

    /// Copies adjacent elements of any type within the device. Pipelined.
    pub async fn copy_buffer<'a, T: Element>(
        &self,
        from: impl Into<View<'a, T>>,
        to: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        let (from, to) = (from.into(), to.into());
        let source = Some(from.n_matching(to.len()).and(from.range())?);
        let v1::Range { buffer, offset, .. } = to.range()?;
        let destination = Some(v1::Element { buffer, offset });
        self.send(v1::CopyBufferRequest { source, destination, ..Default::default() }).await
    }

    /// The memory counters of the context and its device, once the queue's work has finished.
    pub async fn memory_info(&self) -> Result<v1::GetMemoryInfoResponse> {
        self.call(v1::GetMemoryInfoRequest::default()).await
    }

    async fn allocate<T: Element>(&self, shape: &[usize], data: &[T]) -> Result<Buffer<T>> {
        let buffer = Buffer::planned(self, shape);
        self.call(v1::AllocateRequest {
            handle: buffer.handle(),
            r#type: T::DATA_TYPE.into(),
            shape: shape.iter().map(|&extent| extent as u64).collect(),
            data: cast_slice(data).into(),
            ..Default::default()
        })
        .await?;
        Ok(buffer)
    }
}
