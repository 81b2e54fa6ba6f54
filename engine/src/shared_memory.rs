//! Memory that two processes map. The other may change it at any moment, so no reference to it is
//! ever made.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::ptr;

use memmap2::MmapRaw;
use rustix::fs::{
    MemfdFlags, SealFlags, fcntl_add_seals, fcntl_get_seals, ftruncate, memfd_create,
};

pub(crate) struct SharedMemory(MmapRaw);

impl SharedMemory {
    /// New memory, and the descriptor by which another process maps it.
    pub fn create(bytes: usize) -> io::Result<(Self, OwnedFd)> {
        let file = memfd_create("remgpu", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
        ftruncate(&file, bytes as u64)?;
        fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
        Ok((Self::open(&file)?, file))
    }

    pub fn open(file: &OwnedFd) -> io::Result<Self> {
        // Touching a page that had been cut off would kill this process.
        if !fcntl_get_seals(file.as_fd()).is_ok_and(|seals| seals.contains(SealFlags::SHRINK)) {
            return Err(io::Error::other("it is not a memfd that is sealed against shrinking"));
        }
        MmapRaw::map_raw(file).map(Self)
    }

    /// Panics outside the memory.
    pub fn write(&self, offset: usize, data: &[u8]) {
        // SAFETY: the range is inside the mapping, which `data` cannot be part of.
        unsafe { ptr::copy_nonoverlapping(data.as_ptr(), self.at(offset, data.len()), data.len()) };
    }

    /// Replaces `data` with some of the memory. Panics outside it.
    pub fn read(&self, offset: usize, bytes: usize, data: &mut Vec<u8>) {
        data.clear();
        data.reserve(bytes);
        // SAFETY: the range is inside the mapping, and the copy initialises the room reserved.
        unsafe {
            ptr::copy_nonoverlapping(self.at(offset, bytes), data.as_mut_ptr(), bytes);
            data.set_len(bytes);
        }
    }

    fn at(&self, offset: usize, bytes: usize) -> *mut u8 {
        assert!(offset.checked_add(bytes).is_some_and(|end| end <= self.0.len()));
        self.0.as_mut_ptr().wrapping_add(offset)
    }
}
