//! The commands on images.

use std::sync::Arc;

use remgpu_engine::{Image, ImageFormat, ImageKind, ImageShape, Op, PixelPlace, Rectangle};
use remgpu_proto::v1::{self, pixel_origin};
use remgpu_proto::wire::MAX_INLINE_BYTES;

use super::rows::three_sizes;
use super::{Admission, operands};
use crate::describe::kernel as describe;
use crate::fault::{OrFailure, Result, invalid, required};
use crate::limits;
use crate::schedule::{Gate, Work};

const INLINE_LIMIT: &str = "bytes of an image in one command";

fn image_kind(wire: i32) -> Result<ImageKind> {
    let kind =
        if wire == 0 { Some(ImageKind::Plane) } else { ImageKind::numbered(wire.cast_unsigned()) };
    kind.ok_or_else(|| invalid("kind", format!("has no value {wire}")))
}

impl Admission<'_> {
    pub(super) fn list_image_formats(&self, request: v1::ListImageFormatsRequest) -> Result<Work> {
        let kind = image_kind(request.kind)?;
        let all = self.isolate()?.worker.image_formats().iter();
        let formats =
            all.filter(|format| format.kind == kind).map(describe::image_format).collect();
        Ok(Work::with_result(None, |_| Ok(v1::ListImageFormatsResponse { formats })))
    }

    pub(super) fn create_image(&mut self, request: v1::CreateImageRequest) -> Result<Work> {
        let worker = &self.isolate()?.worker;
        let v1::ImageFormat { order, r#type } = required("format", request.format)?;
        let format = ImageFormat {
            kind: image_kind(request.kind)?,
            order: order.cast_unsigned(),
            channel_type: r#type.cast_unsigned(),
        };
        let shape = ImageShape { format, size: [request.width, request.height, request.depth] };
        let buffer = request.buffer.map(|at| self.element("buffer", Some(at))).transpose()?;
        let access = operands::access(request.access)?;
        let device = worker.device().description();
        let (image, op) = Op::allocate_image(
            device,
            worker.image_formats(),
            &self.context.account,
            shape,
            buffer,
            access,
        )
        .or_failure()?;
        let description = describe::image(&image);
        let allocated = Arc::new(Gate::default());
        let handle = self.handles.images.insert(request.handle, (image, allocated.clone()))?;

        let context = self.context.clone();
        let image = Some(v1::Image { handle, ..description });
        let work = Work::plain(Some(op), v1::CreateImageResponse { image });
        Ok(work
            .always_answered_if(request.handle == 0)
            .then(move |outcome| {
                if outcome.is_err() {
                    let images = &mut context.handles.lock().images;
                    if images.get(handle).is_ok_and(|(_, gate)| Arc::ptr_eq(gate, &allocated)) {
                        drop(images.remove(handle));
                    }
                }
                allocated.open(outcome);
            })
            .awaited())
    }

    pub(super) fn get_image(&self, request: v1::GetImageRequest) -> Result<Work> {
        let image = Some(v1::Image {
            handle: request.image,
            ..describe::image(self.image(request.image)?)
        });
        Ok(Work::with_result(None, move |_| Ok(v1::GetImageResponse { image })))
    }

    pub(super) fn write_image(&self, request: v1::WriteImageRequest) -> Result<Work> {
        limits::check(INLINE_LIMIT, request.data.len(), MAX_INLINE_BYTES)?;
        let op = Op::write_image(
            self.rectangle(request.image, request.region)?,
            request.row_pitch,
            &request.data,
        )
        .or_failure()?;
        self.context.count_upload(request.data.len() as u64);
        Ok(Work::plain(Some(op), v1::WriteImageResponse {}))
    }

    pub(super) fn read_image(&self, request: v1::ReadImageRequest) -> Result<Work> {
        let from = self.rectangle(request.image, request.region)?;
        let [row_bytes, pitch, bytes] = from
            .layout(request.row_pitch)
            .or_failure()?
            .map(|bytes| usize::try_from(bytes).unwrap_or(usize::MAX));
        limits::check(INLINE_LIMIT, bytes, MAX_INLINE_BYTES)?;
        let op = Op::read_image(from).or_failure()?;
        self.context.count_download(bytes as u64);
        Ok(Work::with_result(Some(op), move |packed| {
            let mut data = vec![0; bytes];
            for (to, row) in data.chunks_mut(pitch.max(1)).zip(packed.chunks(row_bytes.max(1))) {
                to[..row_bytes].copy_from_slice(row);
            }
            Ok(v1::ReadImageResponse { data })
        }))
    }

    pub(super) fn fill_image(&self, request: v1::FillImageRequest) -> Result<Work> {
        let op = Op::fill_image(self.rectangle(request.image, request.region)?, &request.color);
        Ok(Work::plain(Some(op.or_failure()?), v1::FillImageResponse {}))
    }

    pub(super) fn copy_image(&self, request: v1::CopyImageRequest) -> Result<Work> {
        let from = self.pixel_origin("source", request.source)?;
        let to = self.pixel_origin("destination", request.destination)?;
        let op = Op::copy_pixels(from, to, three_sizes(&request.size)?);
        Ok(Work::plain(Some(op.or_failure()?), v1::CopyImageResponse {}))
    }

    fn pixel_origin(&self, field: &str, given: Option<v1::PixelOrigin>) -> Result<PixelPlace<'_>> {
        let v1::PixelOrigin { kind, x, y, z } = required(field, given)?;
        Ok(match required(field, kind)? {
            pixel_origin::Kind::Image(image) => PixelPlace::Image(self.image(image)?, [x, y, z]),
            pixel_origin::Kind::Buffer(at) => PixelPlace::Buffer(self.element(field, Some(at))?),
        })
    }

    pub(super) fn image(&self, handle: u64) -> Result<&Image> {
        let (image, allocated) = self.handles.images.get(handle)?;
        self.wait_at(allocated);
        Ok(image)
    }

    fn rectangle(&self, image: u64, region: Option<v1::Rectangle>) -> Result<Rectangle<'_>> {
        let origin = region.map_or([0; 3], |region| [region.x, region.y, region.z]);
        Ok(Rectangle {
            image: self.image(image)?,
            origin,
            size: region.map(|region| [region.width, region.height, region.depth.max(1)]),
        })
    }
}
