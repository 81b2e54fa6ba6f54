//! Images of every kind, their fills and copies, and samplers.

use remgpu_proto::v1::{self, ChannelOrder, ChannelType, ImageKind, KernelAccess, pixel_origin};

use super::image::{Image, Pixels};
use crate::{Context, Element, Result, View, ViewMut};

/// How a kernel reads images: the argument for a `sampler_t`.
pub type Sampler = v1::Sampler;

fn in_buffer<T: Element>(view: View<'_, T>, pixels: Pixels<'_>) -> Result<v1::PixelOrigin> {
    let v1::Range { buffer, offset, .. } = view.range()?;
    pixels.rows()?.check(view.len() * size_of::<T>())?;
    let kind = pixel_origin::Kind::Buffer(v1::Element { buffer, offset });
    Ok(v1::PixelOrigin { kind: Some(kind), ..Default::default() })
}

impl Pixels<'_> {
    fn place(self) -> v1::PixelOrigin {
        let v1::Rectangle { x, y, z, .. } = self.region;
        v1::PixelOrigin { kind: Some(pixel_origin::Kind::Image(self.image.info().handle)), x, y, z }
    }

    fn packed(self) -> Self {
        Self { row_pitch: None, ..self }
    }
}

impl Context {
    /// The formats in which the device can make images of one kind.
    pub async fn image_formats_of_kind(
        &self,
        kind: ImageKind,
    ) -> Result<Vec<(ChannelOrder, ChannelType)>> {
        let request = v1::ListImageFormatsRequest { kind: kind.into(), ..Default::default() };
        let formats = self.call(request).await?.formats;
        Ok(formats.iter().map(|format| (format.order(), format.r#type())).collect())
    }

    /// A new image of zeros, of any kind but [`ImageKind::Image1dBuffer`]. Its size is along x, y and
    /// z, and an array's layers count along the axis after its images' last.
    pub async fn image_of_kind(
        &self,
        kind: ImageKind,
        format: (ChannelOrder, ChannelType),
        size: [usize; 3],
        access: KernelAccess,
    ) -> Result<Image> {
        self.create_image(image_request(kind, format, size, access)).await
    }

    /// An `image1d_buffer_t` of `width` pixels, which are the bytes of these elements.
    pub async fn image_in_buffer<'a, T: Element>(
        &self,
        elements: impl Into<ViewMut<'a, T>>,
        format: (ChannelOrder, ChannelType),
        width: usize,
    ) -> Result<Image> {
        let v1::Range { buffer, offset, .. } = elements.into().range()?;
        let request =
            image_request(ImageKind::Image1dBuffer, format, [width, 1, 1], KernelAccess::ReadWrite);
        let buffer = Some(v1::Element { buffer, offset });
        self.create_image(v1::CreateImageRequest { buffer, ..request }).await
    }

    /// Sets pixels to red, green, blue and alpha, as a kernel would write them. Pipelined.
    pub async fn fill_image<'a>(&self, to: impl Into<Pixels<'a>>, color: [f64; 4]) -> Result<()> {
        let Pixels { image, region, .. } = to.into();
        let image = image.info().handle;
        let region = Some(region);
        self.send(v1::FillImageRequest { image, region, color: color.into(), ..Default::default() })
            .await
    }

    /// Copies pixels to an image of the same format, where the first goes to `origin`. Pipelined.
    pub async fn copy_image<'a>(
        &self,
        from: impl Into<Pixels<'a>>,
        to: &Image,
        origin: [usize; 3],
    ) -> Result<()> {
        let from = from.into();
        self.copy_pixels(from, from.place(), to.block(origin, [0; 3]).place()).await
    }

    /// Copies pixels to adjacent elements of the same size in all, with no gaps. Pipelined.
    pub async fn copy_image_to_buffer<'a, T: Element>(
        &self,
        from: impl Into<Pixels<'a>>,
        to: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        let from = from.into().packed();
        self.copy_pixels(from, from.place(), in_buffer(to.into().into(), from)?).await
    }

    /// The reverse of [`Context::copy_image_to_buffer`]. Pipelined.
    pub async fn copy_buffer_to_image<'a, T: Element>(
        &self,
        from: impl Into<View<'a, T>>,
        to: impl Into<Pixels<'a>>,
    ) -> Result<()> {
        let to = to.into().packed();
        self.copy_pixels(to, in_buffer(from.into(), to)?, to.place()).await
    }

    async fn copy_pixels(
        &self,
        extent: Pixels<'_>,
        source: v1::PixelOrigin,
        destination: v1::PixelOrigin,
    ) -> Result<()> {
        let v1::Rectangle { width, height, depth, .. } = extent.region;
        self.send(v1::CopyImageRequest {
            source: Some(source),
            destination: Some(destination),
            size: vec![width, height, depth.max(1)],
            ..Default::default()
        })
        .await
    }
}

fn image_request(
    kind: ImageKind,
    (order, channel): (ChannelOrder, ChannelType),
    size: [usize; 3],
    access: KernelAccess,
) -> v1::CreateImageRequest {
    let [width, height, depth] = size.map(|extent| extent as u64);
    v1::CreateImageRequest {
        format: Some(v1::ImageFormat { order: order.into(), r#type: channel.into() }),
        kind: kind.into(),
        width,
        height,
        depth,
        access: access.into(),
        ..Default::default()
    }
}
