//! The images of the modules that one tenant's guests have loaded lately. They go only to its own
//! workers, so no tenant can run, or learn of, another's code.

use bytes::Bytes;
use lru::LruCache;
use parking_lot::Mutex;

use crate::limits::IMAGE_CACHE_BYTES_PER_TENANT;

/// An image's SHA-256, as the server has worked it out.
pub type Digest = [u8; 32];

/// What an entry takes besides its image.
const ENTRY_BYTES: usize = 256;

pub struct ImageCache {
    /// With the bytes that they take.
    entries: Mutex<(LruCache<Digest, Bytes>, usize)>,
}

impl Default for ImageCache {
    fn default() -> Self {
        Self { entries: Mutex::new((LruCache::unbounded(), 0)) }
    }
}

impl ImageCache {
    pub fn get(&self, digest: &Digest) -> Option<Bytes> {
        self.entries.lock().0.get(digest).cloned()
    }

    pub fn keep(&self, digest: Digest, image: Bytes) {
        let (entries, bytes) = &mut *self.entries.lock();
        let size = ENTRY_BYTES + image.len();
        if entries.put(digest, image).is_none() {
            *bytes += size;
        }
        while *bytes > IMAGE_CACHE_BYTES_PER_TENANT
            && let Some((_, oldest)) = entries.pop_lru()
        {
            *bytes -= ENTRY_BYTES + oldest.len();
        }
    }
}
