//! The answers of the `clGet...Info` calls.

use opencl_sys::CL_INVALID_VALUE;

use super::pointers::{Handle, Out};
use crate::failure::{Result, require};

/// A value as C lays it out.
#[derive(Clone)]
pub struct Info(pub Vec<u8>);

impl Info {
    /// As a `cl_uint`.
    pub fn count(count: usize) -> Self {
        u32::try_from(count).unwrap_or(u32::MAX).into()
    }
}

macro_rules! from_numbers {
    ($($number:ty),*) => {$(
        impl From<$number> for Info {
            fn from(number: $number) -> Self {
                Self(number.to_ne_bytes().into())
            }
        }
    )*};
}
from_numbers!(i32, u32, u64, usize);

impl From<bool> for Info {
    fn from(flag: bool) -> Self {
        u32::from(flag).into()
    }
}

impl From<Handle> for Info {
    fn from(handle: Handle) -> Self {
        handle.0.into()
    }
}

impl From<&str> for Info {
    fn from(text: &str) -> Self {
        Self([text.as_bytes(), &[0]].concat())
    }
}

impl<T: Into<Info>> FromIterator<T> for Info {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Self(values.into_iter().flat_map(|value| value.into().0).collect())
    }
}

/// The last three arguments of such a call.
pub struct Answer {
    pub room: usize,
    pub value: Out<u8>,
    pub size: Out<usize>,
}

impl Answer {
    pub fn new(room: usize, value: Out<u8>, size: Out<usize>) -> Self {
        Self { room, value, size }
    }

    pub fn give(self, Info(bytes): Info) -> Result<()> {
        self.measure(bytes.len())?;
        self.value.set_all(&bytes);
        Ok(())
    }

    /// Tells the value's size, and fails if the value is wanted but does not fit.
    pub fn measure(&self, bytes: usize) -> Result<()> {
        require(self.value.is_null() || self.room >= bytes, CL_INVALID_VALUE)?;
        self.size.set(bytes);
        Ok(())
    }
}
