//! What kernels and the host may do with a memory object.

use opencl_sys::*;

use crate::failure::{Result, require};
use crate::ffi::HostPointer;

const KERNEL_ACCESS: u64 = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: u64 = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const HOST_MEMORY: u64 = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

/// Flags that do not contradict each other.
#[derive(Clone, Copy)]
pub struct Flags(u64);

impl Flags {
    pub fn new(bits: u64) -> Result<Self> {
        let is_known = bits & !(KERNEL_ACCESS | HOST_ACCESS | HOST_MEMORY) == 0;
        let is_single =
            [KERNEL_ACCESS, HOST_ACCESS].iter().all(|group| (bits & group).count_ones() <= 1);
        let has_one_memory =
            bits & CL_MEM_USE_HOST_PTR == 0 || bits & HOST_MEMORY == CL_MEM_USE_HOST_PTR;
        require(is_known && is_single && has_one_memory, CL_INVALID_VALUE)?;
        Ok(Self(bits))
    }

    /// For an object with memory of its own, which starts with what is at `host`, if anything.
    pub fn with_content(bits: u64, host: HostPointer) -> Result<Self> {
        let flags = Self::new(if bits == 0 { CL_MEM_READ_WRITE } else { bits })?;
        let has_content = flags.has(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
        require(has_content == (host != HostPointer::NULL), CL_INVALID_HOST_PTR)?;
        Ok(flags)
    }

    /// For an object that is made from this one. It may allow less, and inherits what it leaves out.
    pub fn narrowed(self, bits: u64) -> Result<Self> {
        let asked = Self::new(bits)?;
        let pick = |group| if asked.has(group) { bits & group } else { self.0 & group };
        let own = Self(pick(KERNEL_ACCESS) | pick(HOST_ACCESS) | self.0 & HOST_MEMORY);
        let rights = [Self::kernel_reads, Self::kernel_writes, Self::host_reads, Self::host_writes];
        let is_narrower = rights.iter().all(|allows| allows(self) || !allows(own));
        require(is_narrower && !asked.has(HOST_MEMORY), CL_INVALID_VALUE)?;
        Ok(own)
    }

    pub fn bits(self) -> u64 {
        self.0
    }

    fn has(self, any: u64) -> bool {
        self.0 & any != 0
    }

    /// The pointer, if the object is to go on using it.
    pub fn kept(self, host: HostPointer) -> HostPointer {
        if self.has(CL_MEM_USE_HOST_PTR) { host } else { HostPointer::NULL }
    }

    pub fn kernel_reads(self) -> bool {
        !self.has(CL_MEM_WRITE_ONLY)
    }

    pub fn kernel_writes(self) -> bool {
        !self.has(CL_MEM_READ_ONLY)
    }

    pub fn host_reads(self) -> bool {
        !self.has(CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS)
    }

    pub fn host_writes(self) -> bool {
        !self.has(CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS)
    }
}
