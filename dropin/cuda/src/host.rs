//! The program's own memory.
//!
//! These types come only from the arguments of exported functions. NVIDIA's documentation says how
//! much each such pointer must point to, and that promise of the caller's is what makes them safe.

use std::ffi::CStr;
use std::{ptr, slice};

use crate::status::{Result, Status};

/// Where a caller wants a value.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub fn set(&self, value: T) -> Result {
        if self.0.is_null() {
            return Err(Status::INVALID_VALUE);
        }
        // SAFETY: the caller's promise.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }

    /// For an output that a caller may leave out.
    pub fn offer(&self, value: T) {
        let _ = self.set(value);
    }

    pub fn is_wanted(&self) -> bool {
        !self.0.is_null()
    }
}

/// An address that a caller has given. It may turn out to be a device's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[repr(transparent)]
pub struct Pointer(pub u64);

pub fn to_usize(number: u64) -> usize {
    usize::try_from(number).unwrap_or(usize::MAX)
}

/// The 32-bit argument in a register, whose other bits may be anything.
#[expect(clippy::cast_possible_truncation, reason = "that is its purpose")]
pub fn low_half(word: u64) -> u32 {
    word as u32
}

impl Pointer {
    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    pub fn plus(self, bytes: u64) -> Self {
        Self(self.0.wrapping_add(bytes))
    }

    pub fn raw<T>(self) -> *mut T {
        ptr::with_exposed_provenance_mut(to_usize(self.0))
    }

    fn checked<T>(self) -> Result<*mut T> {
        if self.is_null() { Err(Status::INVALID_VALUE) } else { Ok(self.raw()) }
    }

    pub fn bytes<'a>(self, count: u64) -> Result<&'a [u8]> {
        if count == 0 {
            return Ok(&[]);
        }
        // SAFETY: the caller's promise.
        Ok(unsafe { slice::from_raw_parts(self.checked()?, to_usize(count)) })
    }

    pub fn bytes_mut<'a>(self, count: u64) -> Result<&'a mut [u8]> {
        if count == 0 {
            return Ok(&mut []);
        }
        // SAFETY: the caller's promise.
        Ok(unsafe { slice::from_raw_parts_mut(self.checked()?, to_usize(count)) })
    }

    pub fn store(self, bytes: &[u8]) -> Result {
        self.bytes_mut(bytes.len() as u64).map(|room| room.copy_from_slice(bytes))
    }

    /// Element `index` of an array of integers, pointers or structures of those.
    pub fn element<T: Copy>(self, index: usize) -> Result<T> {
        // SAFETY: the caller's promise. Any bits are a value of such a type.
        Ok(unsafe { self.checked::<T>()?.add(index).read_unaligned() })
    }

    pub fn read<T: Copy>(self) -> Result<T> {
        self.element(0)
    }

    pub fn write<T>(self, value: T) -> Result {
        Out(self.raw()).set(value)
    }

    pub fn text<'a>(self) -> Result<&'a CStr> {
        // SAFETY: the caller's promise.
        Ok(unsafe { CStr::from_ptr(self.checked()?) })
    }

    /// Stores as much of the text as fits, and a terminator.
    pub fn store_text(self, text: &str, room: u64) -> Result {
        let length = to_usize(room.checked_sub(1).ok_or(Status::INVALID_VALUE)?).min(text.len());
        self.store(&[&text.as_bytes()[..length], &[0]].concat())
    }
}
