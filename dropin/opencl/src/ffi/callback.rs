//! A program's callbacks. Each is paired with its data as a closure that any thread may call.

use std::ffi::{CString, c_char, c_void};
use std::ptr;

use opencl_sys::CL_INVALID_VALUE;

use super::pointers::Handle;
use crate::failure::{Result, require};

/// A pointer that only the program's callback reads.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct UserData(usize);

/// Data without a function is a mistake.
fn optional<F>(function: Option<F>, data: UserData) -> Result<Option<F>> {
    require(function.is_some() || data.0 == 0, CL_INVALID_VALUE)?;
    Ok(function)
}

/// Is told of a build's end, or of an object's.
#[repr(transparent)]
pub struct ObjectCallback(Option<extern "C" fn(Handle, UserData)>);

impl ObjectCallback {
    pub fn with(self, data: UserData) -> Result<Option<impl Fn(Handle) + Send + Sync>> {
        Ok(optional(self.0, data)?.map(|function| move |object| function(object, data)))
    }
}

#[repr(transparent)]
pub struct EventCallback(Option<extern "C" fn(Handle, i32, UserData)>);

impl EventCallback {
    pub fn with(self, data: UserData) -> Result<impl Fn(Handle, i32) + Send> {
        let function = self.0.ok_or(CL_INVALID_VALUE)?;
        Ok(move |event, status| function(event, status, data))
    }
}

/// Is told of a context's errors.
#[repr(transparent)]
pub struct ErrorCallback(Option<extern "C" fn(*const c_char, *const c_void, usize, UserData)>);

impl ErrorCallback {
    pub fn with(self, data: UserData) -> Result<impl Fn(&str) + Send + Sync> {
        let function = optional(self.0, data)?;
        Ok(move |message: &str| {
            if let (Some(function), Ok(message)) = (function, CString::new(message)) {
                function(message.as_ptr(), ptr::null(), 0, data);
            }
        })
    }
}
