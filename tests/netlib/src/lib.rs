//! A stand-in `libblas.so.3` that sends each call to a remgpu server, for Netlib's test
//! programs. It replaces the system's library outright, so a routine missing here fails loudly.
//!
//! `REMGPU_SERVER` names the server, `REMGPU_DEVICE_INDEX` the device, and `REMGPU_VENDOR`, if
//! set, asks for cuBLAS.

#![allow(unsafe_code, missing_docs, clippy::missing_safety_doc)]
#![allow(clippy::undocumented_unsafe_blocks, reason = "all rest on Fortran's calling convention")]

mod level1;
mod matrix;

use std::sync::LazyLock;
use std::{env, slice};

use remgpu_client::{BlasImplementation, Blocking, Buffer, Client, Context};
use remgpu_client::{ContextOptions, Device, Float, View, ViewMut};

static GPU: LazyLock<Context> = LazyLock::new(|| {
    let index = env::var("REMGPU_DEVICE_INDEX").unwrap().parse().unwrap();
    let blas =
        env::var("REMGPU_VENDOR").map_or(BlasImplementation::Auto, |_| BlasImplementation::Vendor);
    let client = Client::connect(&env::var("REMGPU_SERVER").unwrap()).wait().unwrap();
    client.context(ContextOptions::new(Device::Index(index)).blas(blas)).wait().unwrap()
});

/// A Fortran vector and its copy on the server.
struct Vector<T> {
    host: *mut T,
    n: usize,
    stride: isize,
    remote: Buffer<T>,
}

impl<T: Float> Vector<T> {
    unsafe fn new(n: &i32, host: *mut T, stride: &i32) -> Self {
        let (n, stride) = (usize::try_from(*n).unwrap_or(0), *stride as isize);
        let span = n.checked_sub(1).map_or(0, |last| last * stride.unsigned_abs() + 1);
        Self {
            host,
            n,
            stride,
            remote: GPU.upload(unsafe { slice::from_raw_parts(host, span) }).wait().unwrap(),
        }
    }

    fn view(&self) -> View<'_, T> {
        self.remote.strided(0, self.n, self.stride)
    }

    fn writable(&self) -> ViewMut<'_, T> {
        self.view().writable()
    }

    unsafe fn write_back(self) {
        GPU.read(&self.remote, unsafe { slice::from_raw_parts_mut(self.host, self.remote.len()) })
            .wait()
            .unwrap();
    }
}
