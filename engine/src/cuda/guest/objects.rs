//! What the client's numbers stand for: the driver's and libraries' handles, and modules' images.

use std::collections::HashMap;

use crate::address::address;
use crate::cuda::status::Status;

const INVALID_HANDLE: Status = Status(400);

#[derive(Default)]
pub(super) struct Objects {
    handles: HashMap<u64, u64>,
    images: HashMap<u64, Vec<u8>>,
}

impl Objects {
    /// An object is missing if the call that was to make it has failed.
    pub fn get(&self, object: u64) -> Result<u64, Status> {
        let image = || self.images.get(&object).map(|image| address(image.as_ptr().cast_mut()));
        let found = self.handles.get(&object).copied().or_else(image);
        found.or((object == 0).then_some(0)).ok_or(INVALID_HANDLE)
    }

    pub fn insert(&mut self, object: u64, handle: u64) {
        self.handles.insert(object, handle);
    }

    pub fn extend_image(&mut self, object: u64, bytes: &[u8]) {
        self.images.entry(object).or_default().extend_from_slice(bytes);
    }

    pub fn forget(&mut self, object: u64) {
        self.handles.remove(&object);
        self.images.remove(&object);
    }
}
