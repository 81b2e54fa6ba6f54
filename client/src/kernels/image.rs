//! Images and their pixels, in an isolated OpenCL context.

use bytemuck::{cast_slice, cast_slice_mut};
use futures_util::{StreamExt, TryStreamExt, stream};
use remgpu_proto::v1::{self, ChannelOrder, ChannelType, ImageKind, KernelAccess};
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
        let v1::Image { width, height, depth, .. } = self.info;
        let region = v1::Rectangle { width, height, depth, ..Default::default() };
        Pixels { image: self, region, row_pitch: None }
    }

    /// The pixels from `[x, y]` on, `[width, height]` of them.
    pub fn region(&self, [x, y]: [usize; 2], [width, height]: [usize; 2]) -> Pixels<'_> {
        self.block([x, y, 0], [width, height, 1])
    }

    /// As [`Image::region`], along z too. In the client's memory, each z's rows follow the last's.
    pub fn block(&self, origin: [usize; 3], size: [usize; 3]) -> Pixels<'_> {
        let [[x, y, z], [width, height, depth]] =
            [origin, size].map(|triple| triple.map(|extent| extent as u64));
        // On the wire a depth of 0 means 1.
        let height = if depth == 0 { 0 } else { height };
        Pixels { region: v1::Rectangle { x, y, z, width, height, depth }, ..self.all() }
    }
}

/// A rectangle of an [`Image`], and how its rows lie in the client's memory.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Pixels<'a> {
    pub(super) image: &'a Image,
    pub(super) region: v1::Rectangle,
    pub(super) row_pitch: Option<usize>,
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
        let v1::Rectangle { x, y, z, width, height, depth } = self.region;
        let depth = depth.max(1);
        let image = &self.image.info;
        if x.saturating_add(width) > image.width || y.saturating_add(height) > image.height {
            let message = format!(
                "{width} by {height} pixels from ({x}, {y}) pass the edge of a {} by {} image",
                image.width, image.height
            );
            return Err(Error::rejected(ErrorReason::OutOfBounds, message));
        }
        if z.saturating_add(depth) > image.depth.max(1) {
            let message =
                format!("a depth of {depth} from {z} passes the image's {}", image.depth.max(1));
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
            count: if width == 0 { 0 } else { narrow(height * depth)? },
        })
    }
}

impl Rows {
    /// With the last row's gap.
    pub fn bytes(self) -> usize {
        self.pitch.saturating_mul(self.count)
    }

    pub(super) fn check(self, found: usize) -> Result<Self> {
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

    /// The client's bytes for the rows of one z.
    fn layer_bytes(self) -> usize {
        let height = usize::try_from(self.region.height).unwrap_or(usize::MAX);
        height.saturating_mul(self.pitch).max(1)
    }

    /// The pixels of each command, in order.
    fn bands(self) -> impl Iterator<Item = v1::Rectangle> {
        let all = self.region;
        let step = self.band_bytes() / self.pitch;
        (0..all.depth.max(1)).flat_map(move |layer| {
            (0..all.height).step_by(step).map(move |above| v1::Rectangle {
                y: all.y + above,
                z: all.z + layer,
                height: (all.height - above).min(step as u64),
                depth: 1,
                ..all
            })
        })
    }

    /// The gaps do not travel.
    pub fn writes(self, data: &[u8]) -> impl Iterator<Item = v1::WriteImageRequest> {
        let layers = data.chunks(self.layer_bytes());
        let bands = layers.flat_map(move |layer| layer.chunks(self.band_bytes()));
        bands.zip(self.bands()).map(move |(band, region)| v1::WriteImageRequest {
            image: self.image,
            region: Some(region),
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
    /// The formats in which the device can make two-dimensional images.
    pub async fn image_formats(&self) -> Result<Vec<(ChannelOrder, ChannelType)>> {
        self.image_formats_of_kind(ImageKind::Image2d).await
    }

    /// A new image of zeros, `[width, height]` pixels large. `access` binds only kernels.
    pub async fn image(
        &self,
        format: (ChannelOrder, ChannelType),
        [width, height]: [usize; 2],
        access: KernelAccess,
    ) -> Result<Image> {
        self.image_of_kind(ImageKind::Image2d, format, [width, height, 1], access).await
    }

    pub(super) async fn create_image(&self, request: v1::CreateImageRequest) -> Result<Image> {
        let owned = Handle::new(&self.raw, |image| {
            v1::ReleaseImageRequest { image, ..Default::default() }.into()
        });
        let request = v1::CreateImageRequest { handle: owned.number(), ..request };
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
            .chunks_mut(rows.layer_bytes())
            .flat_map(|layer| layer.chunks_mut(rows.band_bytes()))
            .zip(rows.bands())
            .map(|(band, region)| self.read_band(rows, region, band))
            .collect();
        stream::iter(bands).buffered(READS_AHEAD).try_collect().await
    }

    async fn read_band(&self, rows: Rows, region: v1::Rectangle, band: &mut [u8]) -> Result<()> {
        let request =
            v1::ReadImageRequest { image: rows.image, region: Some(region), ..Default::default() };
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
