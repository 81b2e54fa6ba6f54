//! Modules: those that nvcc's code registers as a program starts, and those that it loads itself.
//!
//! The first kind's functions are declared in NVIDIA's crt/host_runtime.h. The driver's modules and
//! its libraries are the same thing here.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use super::export;
use crate::host::{Out, Pointer};
use crate::kernels::Symbol;
use crate::kernels::module::Module;
use crate::status::{Result, Status, ensure};
use crate::{objects, process};

fn publish(handle: &Out<u64>, module: Arc<Module>) -> Result {
    handle.set(objects::insert(objects::new_number(), module))
}

/// A forked child may have inherited any lock held, and can launch nothing anyway.
fn quietly(function: &str, work: impl FnOnce() -> Result) {
    if !process::has_inherited_contexts() {
        remgpu_dropin::contained(function, work);
    }
}

fn register(module: u64, on_host: Pointer, name: Pointer) -> Result {
    objects::get::<Module>(module).map(|module| Symbol::register(module, on_host, name))
}

#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterFatBinary(wrapper: Pointer) -> u64 {
    // Its type says that it points to a pointer, so it does.
    let handle = std::ptr::from_mut(Box::leak(Box::new(wrapper))).expose_provenance() as u64;
    quietly("__cudaRegisterFatBinary", || {
        objects::insert(handle, Module::registered(wrapper));
        Ok(())
    });
    handle
}

#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterFatBinaryEnd(_module: u64) {}

#[unsafe(no_mangle)]
extern "C" fn __cudaUnregisterFatBinary(module: u64) {
    quietly("__cudaUnregisterFatBinary", || {
        objects::remove::<Module>(module).map(|module| module.withdraw())
    });
}

#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterFunction(module: u64, on_host: Pointer, _unused: u64, name: Pointer) {
    quietly("__cudaRegisterFunction", || register(module, on_host, name));
}

#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterVar(module: u64, on_host: Pointer, _unused: u64, name: Pointer) {
    quietly("__cudaRegisterVar", || register(module, on_host, name));
}

/// The variable's pointer stays null, as it does in a program that finds no device.
#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterManagedVar() {}

/// Called at the first use of a managed variable. 0 is failure.
#[unsafe(no_mangle)]
extern "C" fn __cudaInitModule(_module: u64) -> u8 {
    remgpu_dropin::say_once(
        "__managed__ variables are not supported: managed memory cannot be shared with another machine",
    );
    0
}

export! {
    fn cuModuleLoadData | cuModuleLoadDataEx | cuModuleLoadFatBinary | cuLibraryLoadData | cudaLibraryLoadData(
        handle: Out<u64>, image: Pointer,
    ) {
        ensure(handle.is_wanted(), Status::INVALID_VALUE)?;
        publish(&handle, Module::load(process::current()?, image)?)
    }

    fn cuModuleLoad | cuLibraryLoadFromFile | cudaLibraryLoadFromFile(handle: Out<u64>, path: Pointer) {
        let mut image = std::fs::read(OsStr::from_bytes(path.text()?.to_bytes())).map_err(|_| Status::FILE_NOT_FOUND)?;
        // PTX needs its terminator, and the other formats take no notice of one.
        image.push(0);
        publish(&handle, Module::load_bytes(process::current()?, image)?)
    }

    fn cuModuleUnload | cuLibraryUnload | cudaLibraryUnload(module: u64) {
        objects::remove::<Module>(module).map(|module| module.unload())
    }

    fn cuModuleGetFunction | cuLibraryGetKernel | cudaLibraryGetKernel(handle: Out<u64>, module: u64, name: Pointer) {
        let symbol = Symbol::named(objects::get(module)?, name)?;
        symbol.function(process::current()?)?;
        handle.set(symbol.publish(objects::new_number()))
    }

    fn cuModuleGetGlobal_v2 | cuLibraryGetGlobal | cudaLibraryGetGlobal(start: Out<Pointer>, bytes: Out<u64>, module: u64, name: Pointer) {
        let found = Symbol::named(objects::get(module)?, name)?.variable(process::current()?)?;
        start.offer(found.0);
        bytes.offer(found.1);
        Ok(())
    }

    fn cuLibraryGetModule(handle: Out<u64>, module: u64) {
        objects::get::<Module>(module)?;
        handle.set(module)
    }

    fn cuModuleGetLoadingMode(mode: Out<i32>) {
        const LAZY: i32 = 2;
        mode.set(LAZY)
    }
}
