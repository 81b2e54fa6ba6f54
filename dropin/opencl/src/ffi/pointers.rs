//! Pointers that a program passes.

use std::ffi::{CStr, c_char};
use std::{ptr, slice};

use opencl_sys::CL_INVALID_VALUE;

use crate::failure::{Result, require};

/// The address of an OpenCL object, which is looked up and never followed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Handle(pub usize);

impl Handle {
    pub const NULL: Self = Self(0);
}

/// Null, or as many values as the call's other arguments say.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct In<T>(*const T);

impl<T: Copy> In<T> {
    pub const NOTHING: Self = Self(ptr::null());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn get(self) -> Option<T> {
        self.array().map(|[only]| only)
    }

    pub fn array<const N: usize>(self) -> Option<[T; N]> {
        // SAFETY: the program's promise, for the length that the specification gives.
        (!self.is_null()).then(|| unsafe { self.0.cast::<[T; N]>().read_unaligned() })
    }

    /// Empty if it is null.
    pub fn values(self, count: usize) -> Vec<T> {
        let count = if self.is_null() { 0 } else { count };
        // SAFETY: the program's promise.
        (0..count).map(|index| unsafe { self.0.add(index).read_unaligned() }).collect()
    }

    /// For a list that must be null exactly when it is empty. `code` is for one that is not.
    pub fn list(self, count: u32, code: i32) -> Result<Vec<T>> {
        require(self.is_null() == (count == 0), code)?;
        Ok(self.values(count as usize))
    }

    /// For a parameter whose type depends on the others.
    pub fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }
}

impl In<u64> {
    /// A list of names and values, with the 0 that ends it. Empty if it is null.
    pub fn properties(self) -> Vec<u64> {
        if self.is_null() {
            return Vec::new();
        }
        // SAFETY: the program's promise that a name of 0 ends the list.
        let is_end = |&index: &usize| unsafe { self.0.add(index).read_unaligned() == 0 };
        let end = (0..).step_by(2).find(is_end).unwrap_or_default();
        self.values(end + 1)
    }
}

/// Null, or a C string.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    /// Bytes that are not UTF-8 are replaced. In source they are nearly always in comments.
    pub fn get(self) -> Option<String> {
        // SAFETY: the program's promise.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_string_lossy().into())
    }

    /// For one that comes with its length, where 0 means that a NUL ends it.
    pub fn of_length(self, length: usize) -> Option<String> {
        if length == 0 || self.0.is_null() {
            return self.get();
        }
        // SAFETY: the program's promise.
        let bytes = unsafe { slice::from_raw_parts(self.0.cast::<u8>(), length) };
        // Many programs count the terminator.
        let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
        Some(String::from_utf8_lossy(text).into())
    }
}

/// Null, or room for as many values as the call's other arguments say.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T: Copy> Out<T> {
    pub const NOWHERE: Self = Self(ptr::null_mut());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn set(self, value: T) {
        self.set_all(&[value]);
    }

    pub fn set_all(self, values: &[T]) {
        if !self.is_null() {
            let bytes = size_of_val(values);
            // SAFETY: the program's promise. Bytes need no alignment.
            unsafe { self.0.cast::<u8>().copy_from(values.as_ptr().cast(), bytes) };
        }
    }

    /// Gives as many of `all` as there is room for, and how many there are.
    pub fn set_list(self, room: u32, count: Out<u32>, all: &[T]) -> Result<()> {
        require(room > 0 || self.is_null(), CL_INVALID_VALUE)?;
        self.set_all(&all[..all.len().min(room as usize)]);
        count.set(u32::try_from(all.len()).unwrap_or(u32::MAX));
        Ok(())
    }

    /// For a result that the program has filled with where its parts are to go.
    pub fn destinations(self, count: usize) -> Vec<Out<T>> {
        In(self.0.cast_const().cast()).values(count)
    }
}
