//! Memory that two processes map. The other may change it at any moment, so a server only copies it.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::{ptr, slice};

use memmap2::{MmapOptions, MmapRaw};
use rustix::fs::{
    MemfdFlags, SealFlags, fcntl_add_seals, fcntl_get_seals, fstat, fstatfs, ftruncate,
    memfd_create,
};

/// Linux may back even an ordinary memfd with pages of this size.
const LARGEST_PAGE: usize = 2 << 20;

pub(crate) struct SharedMemory(MmapRaw);

impl SharedMemory {
    /// New memory, and the descriptor by which another process maps it.
    pub fn create(bytes: usize) -> io::Result<(Self, OwnedFd)> {
        let file = memfd_create("remgpu", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
        ftruncate(&file, bytes as u64)?;
        fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
        Ok((Self::open(&file, bytes)?, file))
    }

    /// Maps a memfd. Touching a page that cannot be had would kill this process, so it refuses one
    /// that could shrink, and huge pages, which come from a pool that can run dry. A mapping keeps
    /// the whole file alive, so it also refuses one that is, or could become, larger than is counted.
    pub fn open(file: &OwnedFd, bytes: usize) -> io::Result<Self> {
        if !fcntl_get_seals(file.as_fd())
            .is_ok_and(|seals| seals.contains(SealFlags::SHRINK | SealFlags::GROW))
        {
            return Err(io::Error::other(
                "it is not a memfd that is sealed against shrinking and growing",
            ));
        }
        if fstatfs(file)?.f_type == libc::HUGETLBFS_MAGIC {
            return Err(io::Error::other("it is made of huge pages"));
        }
        let status = fstat(file)?;
        let [size, held] = [status.st_size, status.st_blocks.saturating_mul(512)]
            .map(|count| usize::try_from(count).unwrap_or(usize::MAX));
        if size < bytes || size.max(held) > bytes.next_multiple_of(LARGEST_PAGE) {
            let size = if size < bytes { size } else { size.max(held) };
            return Err(io::Error::other(format!(
                "it has {size} bytes, and the buffer has {bytes}"
            )));
        }
        MmapOptions::new().len(bytes).map_raw(file).map(Self)
    }

    /// Its address and length.
    pub fn extent(&self) -> (u64, u64) {
        (crate::address::address(self.0.as_mut_ptr()), self.0.len() as u64)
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

    /// Lends some of the memory itself. Panics outside it.
    ///
    /// # Safety
    /// Nothing else uses that range meanwhile. A worker can promise that of its server, but a
    /// server cannot of anyone.
    pub unsafe fn lend<T>(
        &self,
        offset: usize,
        bytes: usize,
        work: impl FnOnce(&mut [u8]) -> T,
    ) -> T {
        // SAFETY: the range is inside the mapping, and the caller's promise makes it exclusive.
        work(unsafe { slice::from_raw_parts_mut(self.at(offset, bytes), bytes) })
    }

    fn at(&self, offset: usize, bytes: usize) -> *mut u8 {
        assert!(offset.checked_add(bytes).is_some_and(|end| end <= self.0.len()));
        self.0.as_mut_ptr().wrapping_add(offset)
    }
}
