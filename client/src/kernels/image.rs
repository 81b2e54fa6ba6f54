//! Two-dimensional images, in an isolated OpenCL context.

use bytemuck::{cast_slice, cast_slice_mut};
use futures_util::{StreamExt, TryStreamExt, stream};
use remgpu_proto::v1::{self, ChannelOrder, ChannelType, KernelAccess};
use remgpu_proto::wire::MAX_INLINE_BYTES;

use crate::raw::Handle;
use crate::{Context, Element, Error, ErrorReason, Result};

const READS_AHEAD: usize = 8;

/// An image on the server, freed when this is dropped.
#[derive(Debug)]
pub struct Image {
    _owned: Handle,
    info: v1::Image,
}

impl Image {
    /// Its handle, format and size.
    pub fn info(&self) -> &v1::Image {
        &self.info
    }

    /// All its pixels.
    pub fn all(&self) -> Pixels<'_> {
        let region = v1::Rectangle { x: 0, y: 0, width: self.info.width, height: self.info.height };
        Pixels { image: self, region, row_pitch: None }
    }

    /// The pixels from `[x, y]` on, `[width, height]` of them.
    pub fn region(&self, origin: [usize; 2], size: [usize; 2]) -> Pixels<'_> {
        let [[x, y], [width, height]] = [origin, size].map(|pair| pair.map(|extent| extent as u64));
        Pixels { region: v1::Rectangle { x, y, width, height }, ..self.all() }
    }
}

/// A rectangle of an [`Image`], and how its rows lie in the client's memory.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Pixels<'a> {
    image: &'a Image,
    region: v1::Rectangle,
    row_pitch: Option<usize>,
}

impl<'a> From<&'a Image> for Pixels<'a> {
    fn from(image: &'a Image) -> Self {
        image.all()
    }
}

impl<'a> From<&'a mut Image> for Pixels<'a> {
    fn from(image: &'a mut Image) -> Self {
        image.all()
    }
}

/// A checked [`Pixels`], in bytes.
#[derive(Clone, Copy)]
pub(crate) struct Rows {
    image: u64,
    region: v1::Rectangle,
    row_bytes: usize,
    pitch: usize,
    count: usize,
}

impl Pixels<'_> {
    /// Rows start this many bytes apart in the client's memory. By default they have no gap.
    pub fn row_pitch(self, bytes: usize) -> Self {
        Self { row_pitch: Some(bytes), ..self }
    }

    /// Checked here, since one call may become many commands, and must not be half done.
    pub(crate) fn rows(self) -> Result<Rows> {
        let v1::Rectangle { x, y, width, height } = self.region;
        let image = &self.image.info;
        if x.saturating_add(width) > image.width || y.saturating_add(height) > image.height {
            let message = format!(
                "{width} by {height} pixels from ({x}, {y}) pass the edge of a {} by {} image",
                image.width, image.height
            );
            return Err(Error::rejected(ErrorReason::OutOfBounds, message));
        }
        let narrow = |number: u64| usize::try_from(number).map_err(|_| Error::malformed_reply());
        let row_bytes = narrow(width * image.pixel_bytes)?;
        let pitch = self.row_pitch.unwrap_or(row_bytes);
        if pitch < row_bytes {
            return Err(Error::rejected(
                ErrorReason::InvalidValue,
                format!("the row pitch is {pitch}, but a row has {row_bytes} bytes"),
            ));
        }
        Ok(Rows {
            image: image.handle,
            region: self.region,
            row_bytes,
            pitch: pitch.max(1),
            count: if width == 0 { 0 } else { narrow(height)? },
        })
    }
}

impl Rows {
    /// With the last row's gap.
    pub fn bytes(self) -> usize {
        self.pitch.saturating_mul(self.count)
    }

    fn check(self, found: usize) -> Result<Self> {
        let least = self.bytes().saturating_sub(self.pitch - self.row_bytes);
        if !(least..=self.bytes()).contains(&found) {
            return Err(Error::rejected(
                ErrorReason::LengthMismatch,
                format!("those pixels take {least} bytes, but the slice has {found}"),
            ));
        }
        Ok(self)
    }

    /// The client's bytes for as many rows as one command takes.
    fn band_bytes(self) -> usize {
        (MAX_INLINE_BYTES / self.row_bytes.max(1)).max(1).saturating_mul(self.pitch)
    }

    fn band(self, index: usize, bytes: usize) -> Option<v1::Rectangle> {
        let above = index * (self.band_bytes() / self.pitch);
        let height = bytes.div_ceil(self.pitch);
        Some(v1::Rectangle {
            y: self.region.y + above as u64,
            height: height as u64,
            ..self.region
        })
    }

    /// The gaps do not travel.
    pub fn writes(self, data: &[u8]) -> impl Iterator<Item = v1::WriteImageRequest> {
        data.chunks(self.band_bytes()).enumerate().map(move |(index, band)| v1::WriteImageRequest {
            image: self.image,
            region: self.band(index, band.len()),
            data: band
                .chunks(self.pitch)
                .map(|row| &row[..self.row_bytes])
                .collect::<Vec<_>>()
                .concat(),
            ..Default::default()
        })
    }
}

impl Context {
    /// The formats in which the device can make images.
    pub async fn image_formats(&self) -> Result<Vec<(ChannelOrder, ChannelType)>> {
        let formats = self.call(v1::ListImageFormatsRequest::default()).await?.formats;
        Ok(formats.iter().map(|format| (format.order(), format.r#type())).collect())
    }

    /// A new image of zeros, `[width, height]` pixels large. `access` binds only kernels.
    pub async fn image(
        &self,
        (order, channel): (ChannelOrder, ChannelType),
        [width, height]: [usize; 2],
        access: KernelAccess,
    ) -> Result<Image> {
        let owned = Handle::new(&self.raw, |image| {
            v1::ReleaseImageRequest { image, ..Default::default() }.into()
        });
        let request = v1::CreateImageRequest {
            handle: owned.number(),
            format: Some(v1::ImageFormat { order: order.into(), r#type: channel.into() }),
            width: width as u64,
            height: height as u64,
            access: access.into(),
            ..Default::default()
        };
        Ok(Image {
            info: self.call(request).await?.image.ok_or_else(Error::malformed_reply)?,
            _owned: owned,
        })
    }

    /// Stores pixels, from the top row down. Pipelined.
    pub async fn write_image<'a, T: Element>(
        &self,
        to: impl Into<Pixels<'a>>,
        data: &[T],
    ) -> Result<()> {
        for request in to.into().rows()?.check(size_of_val(data))?.writes(cast_slice(data)) {
            self.send(request).await?;
        }
        Ok(())
    }

    /// Fetches pixels. The gaps between rows stay as they are.
    pub async fn read_image<'a, T: Element>(
        &self,
        from: impl Into<Pixels<'a>>,
        data: &mut [T],
    ) -> Result<()> {
        let rows = from.into().rows()?.check(size_of_val(data))?;
        let bands: Vec<_> = cast_slice_mut(data)
            .chunks_mut(rows.band_bytes())
            .enumerate()
            .map(|(index, band)| self.read_band(rows, index, band))
            .collect();
        stream::iter(bands).buffered(READS_AHEAD).try_collect().await
    }

    async fn read_band(&self, rows: Rows, index: usize, band: &mut [u8]) -> Result<()> {
        let request = v1::ReadImageRequest {
            image: rows.image,
            region: rows.band(index, band.len()),
            ..Default::default()
        };
        let packed = self.call(request).await?.data;
        if packed.len() != band.len().div_ceil(rows.pitch) * rows.row_bytes {
            return Err(Error::malformed_reply());
        }
        for (to, row) in band.chunks_mut(rows.pitch).zip(packed.chunks(rows.row_bytes)) {
            to[..rows.row_bytes].copy_from_slice(row);
        }
        Ok(())
    }
}
