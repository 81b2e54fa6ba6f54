//! OpenCL's mapping, as a copy in the client that is written back.

use std::ops::{Deref, DerefMut};

use bytemuck::cast_slice;
use remgpu_proto::v1::{self, command};
use remgpu_proto::wire::MAX_INLINE_BYTES;

use crate::memory::zeroed;
use crate::{Context, Element, Error, ErrorReason, Pixels, Result, ViewMut};

/// OpenCL's map flags.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum MapMode {
    /// Fetches the content, and writes nothing back.
    Read,
    /// Fetches the content, and writes it back. It is what `CL_MAP_WRITE` means too.
    ReadWrite,
    /// Starts from zeros, and writes those back with whatever has changed.
    WriteInvalidate,
}

enum Target<'a, T> {
    Buffer(ViewMut<'a, T>),
    Image(Pixels<'a>),
}

/// Part of a buffer or an image, as a slice. [`Mapped::unmap`] writes it back. So does dropping it,
/// more slowly, and any error then comes from a later call.
pub struct Mapped<'a, T: Element> {
    context: Context,
    /// `None` if nothing is to be written back.
    target: Option<Target<'a, T>>,
    data: Vec<T>,
}

impl<T: Element> Mapped<'_, T> {
    /// Writes it back, unless it was mapped for reading only.
    pub async fn unmap(mut self) -> Result<()> {
        let written = match self.target {
            Some(Target::Buffer(to)) => self.context.write(to, &self.data).await,
            Some(Target::Image(to)) => self.context.write_image(to, &self.data).await,
            None => Ok(()),
        };
        self.target = None;
        written
    }

    fn writes(&self) -> Result<Vec<command::Kind>> {
        let bytes: &[u8] = cast_slice(&self.data);
        Ok(match self.target {
            Some(Target::Buffer(to)) => {
                let v1::Range { buffer, offset, .. } = to.range()?;
                let offsets = (offset..).step_by(MAX_INLINE_BYTES / size_of::<T>());
                let write = |(offset, data): (u64, &[u8])| {
                    v1::WriteRequest { buffer, offset, data: data.into(), ..Default::default() }
                        .into()
                };
                offsets.zip(bytes.chunks(MAX_INLINE_BYTES)).map(write).collect()
            }
            Some(Target::Image(to)) => to.rows()?.writes(bytes).map(Into::into).collect(),
            None => Vec::new(),
        })
    }
}

impl<T: Element> Drop for Mapped<'_, T> {
    fn drop(&mut self) {
        // The target was checked when it was mapped.
        for write in self.writes().unwrap_or_default() {
            self.context.raw.send_now(write);
        }
    }
}

impl<T: Element> Deref for Mapped<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.data
    }
}

impl<T: Element> DerefMut for Mapped<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.data
    }
}

impl<T: Element> std::fmt::Debug for Mapped<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Mapped({} of {:?})", self.data.len(), T::DATA_TYPE)
    }
}

impl Context {
    /// Adjacent elements of a buffer, as a slice.
    ///
    /// ```
    /// # use remgpu_client::{Blocking, Client, Device, MapMode};
    /// # let server = remgpu_server::Server::start(Default::default())?;
    /// # let gpu = Client::connect(&server.address().to_string()).wait()?.context(Device::Best).wait()?;
    /// let mut x = gpu.upload(&[1, 2, 3]).wait()?;
    /// let mut tail = gpu.map(x.slice_mut(1..), MapMode::ReadWrite).wait()?;
    /// tail.reverse();
    /// tail.unmap().wait()?;
    /// assert_eq!(gpu.download(&x).wait()?, [1, 3, 2]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub async fn map<'a, T: Element>(
        &self,
        view: impl Into<ViewMut<'a, T>>,
        mode: MapMode,
    ) -> Result<Mapped<'a, T>> {
        let view = view.into();
        let mut data = view.range().and_then(|_| zeroed(view.len()))?;
        if mode != MapMode::WriteInvalidate {
            self.read(view, &mut data).await?;
        }
        Ok(self.mapped(Target::Buffer(view), mode, data))
    }

    /// Pixels of an image, as a slice of their channels, from the top row down.
    pub async fn map_image<'a, T: Element>(
        &self,
        pixels: impl Into<Pixels<'a>>,
        mode: MapMode,
    ) -> Result<Mapped<'a, T>> {
        let pixels = pixels.into();
        let bytes = pixels.rows()?.bytes();
        if !bytes.is_multiple_of(size_of::<T>()) {
            return Err(Error::rejected(
                ErrorReason::TypeMismatch,
                format!("{bytes} bytes of pixels are not a whole number of {:?}", T::DATA_TYPE),
            ));
        }
        let mut data = zeroed(bytes / size_of::<T>())?;
        if mode != MapMode::WriteInvalidate {
            self.read_image(pixels, &mut data).await?;
        }
        Ok(self.mapped(Target::Image(pixels), mode, data))
    }

    fn mapped<'a, T: Element>(
        &self,
        target: Target<'a, T>,
        mode: MapMode,
        data: Vec<T>,
    ) -> Mapped<'a, T> {
        Mapped { context: self.clone(), target: (mode != MapMode::Read).then_some(target), data }
    }
}
