//! The images of a guest's modules: from its tenant's cache, or piece by piece into it.

use bytes::Bytes;
use remgpu_proto::v1;
use remgpu_proto::wire::MAX_INLINE_BYTES;
use sha2::{Digest as _, Sha256};

use super::{Delivery, Guest};
use crate::fault::{Result, invalid};
use crate::limits;
use crate::tenant::Digest;

/// The image whose pieces are coming.
pub(super) struct Arriving {
    object: u64,
    missing_bytes: usize,
    /// `None` for one that would push too much else out of the cache.
    kept: Option<(Sha256, Vec<u8>)>,
}

impl Guest {
    /// `None` if the cache lacks it.
    pub fn find_image(&self, request: &v1::FindCudaModuleRequest) -> Result<Option<Delivery>> {
        let digest = Digest::try_from(&request.sha256[..]);
        let digest = digest.map_err(|_| invalid("sha256", "must have 32 bytes"))?;
        let response = Box::new(v1::FindCudaModuleResponse { found: true }.into());
        let cached = self.tenant.images.get(&digest);
        Ok(cached.map(|bytes| Delivery::Image { object: request.object, bytes, response }))
    }

    pub fn image_piece(&self, request: v1::SendCudaModuleRequest) -> Result<Delivery> {
        let v1::SendCudaModuleRequest { object, size_bytes, data, .. } = request;
        let size = usize::try_from(size_bytes).unwrap_or(usize::MAX);
        limits::check("bytes of a module", size, limits::IMAGE_BYTES)?;
        limits::check("bytes of data in one command", data.len(), MAX_INLINE_BYTES)?;
        let mut arriving = self.arriving.lock();
        let mut image =
            arriving.take().filter(|image| image.object == object).unwrap_or_else(|| {
                let is_kept = size <= limits::IMAGE_CACHE_BYTES_PER_TENANT / 4;
                Arriving { object, missing_bytes: size, kept: is_kept.then(Default::default) }
            });
        let left = image.missing_bytes.checked_sub(data.len());
        image.missing_bytes = left.ok_or_else(|| invalid("data", "goes past size_bytes"))?;
        if let Some((hash, whole)) = &mut image.kept {
            hash.update(&data);
            whole.extend_from_slice(&data);
        }
        if image.missing_bytes > 0 {
            *arriving = Some(image);
        } else if let Some((hash, whole)) = image.kept {
            self.tenant.images.keep(hash.finalize().into(), whole.into_boxed_slice().into());
        }
        let response = Box::new(v1::SendCudaModuleResponse {}.into());
        Ok(Delivery::Image { object, bytes: Bytes::from(data), response })
    }
}
