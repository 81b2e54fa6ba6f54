//! Memory handles are numbers. These turn the host's pointers and drivers' handles into them and back.

use std::ptr;

use crate::task::to_usize;

pub(crate) fn pointer<T>(address: u64) -> *mut T {
    ptr::with_exposed_provenance_mut(to_usize(address))
}

pub(crate) fn address<T>(pointer: *mut T) -> u64 {
    pointer.expose_provenance() as u64
}
