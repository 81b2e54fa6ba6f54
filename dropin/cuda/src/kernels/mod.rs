//! Modules, their kernels and variables, and launches.
//!
//! A program registers thousands of kernels as it starts, and uses a few. So registering only takes
//! a note. A module goes to a device when one of its kernels is first needed there.

pub mod function;
pub mod launch;
pub mod module;

use std::ffi::CString;
use std::sync::{Arc, OnceLock};

use crate::host::Pointer;
use crate::objects;
use crate::status::Result;
use function::Function;
use module::Module;

/// A kernel or a variable, whatever the device.
///
/// Its handle is the address by which the program knows it on the host or, for one that was asked
/// for by name, a number. So a `CUfunction`, a `CUkernel` and a host function are all found alike.
pub struct Symbol {
    pub module: Arc<Module>,
    name: Name,
    /// On the first device that used it, which spares nearly every launch a search by name.
    first_function: OnceLock<Arc<Function>>,
}

enum Name {
    /// In the program's own data, and not read until it is needed.
    Registered(Pointer),
    Asked(CString),
}

impl Symbol {
    pub fn register(module: Arc<Module>, on_host: Pointer, name: Pointer) {
        Self { module, name: Name::Registered(name), first_function: OnceLock::new() }
            .publish(on_host.0);
    }

    pub fn named(module: Arc<Module>, name: Pointer) -> Result<Self> {
        Ok(Self { module, name: Name::Asked(name.text()?.into()), first_function: OnceLock::new() })
    }

    /// Returns the handle, which lasts until the module is unloaded.
    pub fn publish(self, handle: u64) -> u64 {
        self.module.handles.lock().push(handle);
        objects::insert(handle, Arc::new(self))
    }

    pub fn name(&self) -> Result<&std::ffi::CStr> {
        match &self.name {
            Name::Registered(name) => name.text(),
            Name::Asked(name) => Ok(name),
        }
    }
}
