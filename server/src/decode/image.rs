//! The commands on images.

use std::sync::Arc;

use remgpu_engine::{Image, ImageFormat, ImageShape, Op, Rectangle};
use remgpu_proto::v1;
use remgpu_proto::wire::MAX_INLINE_BYTES;

use super::{Admission, operands};
use crate::describe::kernel as describe;
use crate::fault::{OrFailure, Result, required};
use crate::limits;
use crate::schedule::{Gate, Work};

const INLINE_LIMIT: &str = "bytes of an image in one command";

impl Admission<'_> {
    pub(super) fn list_image_formats(&self) -> Result<Work> {
        let formats =
            self.isolate()?.worker.image_formats().iter().map(describe::image_format).collect();
        Ok(Work::with_result(None, |_| Ok(v1::ListImageFormatsResponse { formats })))
    }

    pub(super) fn create_image(&mut self, request: v1::CreateImageRequest) -> Result<Work> {
        let worker = &self.isolate()?.worker;
        let v1::ImageFormat { order, r#type } = required("format", request.format)?;
        let format =
            ImageFormat { order: order.cast_unsigned(), channel_type: r#type.cast_unsigned() };
        let shape = ImageShape { format, width: request.width, height: request.height };
        let access = operands::access(request.access)?;
        let device = worker.device().description();
        let (image, op) = Op::allocate_image(
            device,
            worker.image_formats(),
            &self.context.account,
            shape,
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
        );
        Ok(Work::plain(Some(op.or_failure()?), v1::WriteImageResponse {}))
    }

    pub(super) fn read_image(&self, request: v1::ReadImageRequest) -> Result<Work> {
        let from = self.rectangle(request.image, request.region)?;
        let [row_bytes, pitch, bytes] = from
            .layout(request.row_pitch)
            .or_failure()?
            .map(|bytes| usize::try_from(bytes).unwrap_or(usize::MAX));
        limits::check(INLINE_LIMIT, bytes, MAX_INLINE_BYTES)?;
        Ok(Work::with_result(Some(Op::read_image(from).or_failure()?), move |packed| {
            let mut data = vec![0; bytes];
            for (to, row) in data.chunks_mut(pitch.max(1)).zip(packed.chunks(row_bytes.max(1))) {
                to[..row_bytes].copy_from_slice(row);
            }
            Ok(v1::ReadImageResponse { data })
        }))
    }

    pub(super) fn image(&self, handle: u64) -> Result<&Image> {
        let (image, allocated) = self.handles.images.get(handle)?;
        self.wait_at(allocated);
        Ok(image)
    }

    fn rectangle(&self, image: u64, region: Option<v1::Rectangle>) -> Result<Rectangle<'_>> {
        let origin = region.map_or([0, 0], |region| [region.x, region.y]);
        Ok(Rectangle {
            image: self.image(image)?,
            origin,
            size: region.map(|region| [region.width, region.height]),
        })
    }
}
