//! OpenCL's objects: their handles, and the references that a program holds.
//!
//! An object lives while the program has a reference to it, or another object or a command needs it.

use std::any::Any;
use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::{Arc, Weak};

use opencl_sys::CL_INVALID_VALUE;
use opencl_sys::cl_icd::cl_icd_dispatch;
use parking_lot::{Mutex, RwLock};

use crate::failure::Result;
use crate::ffi::{Handle, ObjectCallback, UserData, dispatch_table};

/// Every object that exists, so that a stale or wrong handle is an error and not a crash.
static LIVE: RwLock<BTreeMap<Handle, Weak<dyn Any + Send + Sync>>> = RwLock::new(BTreeMap::new());

pub trait Kind: Send + Sync + 'static {
    /// The code for a handle that is not one of these.
    const INVALID: i32;
}

pub type Shared<T> = Arc<Object<T>>;
type Destructor = Box<dyn Fn(Handle) + Send + Sync>;

#[repr(C)]
pub struct Object<T> {
    /// The loader reads this through the handle.
    dispatch: &'static cl_icd_dispatch,
    /// How many references the program has, and while it has any, the object itself.
    held: Mutex<(u32, Option<Shared<T>>)>,
    destructors: Mutex<Vec<Destructor>>,
    value: T,
}

impl<T: Kind> Object<T> {
    /// The program has no reference to it yet.
    pub fn new(value: T) -> Shared<T> {
        let held = Mutex::new((0, None));
        let destructors = Mutex::default();
        let object = Arc::new(Self { dispatch: dispatch_table(), held, destructors, value });
        let listed: Weak<Self> = Arc::downgrade(&object);
        LIVE.write().insert(object.handle(), listed);
        object
    }

    /// Gives the program one more reference.
    pub fn hand_out(self: &Arc<Self>) -> Handle {
        let (count, itself) = &mut *self.held.lock();
        *count += 1;
        itself.get_or_insert_with(|| self.clone());
        self.handle()
    }
}

impl<T> Object<T> {
    pub fn handle(&self) -> Handle {
        Handle(std::ptr::from_ref(self).expose_provenance())
    }

    pub fn references(&self) -> u32 {
        self.held.lock().0
    }
}

impl<T> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Drop for Object<T> {
    fn drop(&mut self) {
        let handle = self.handle();
        LIVE.write().remove(&handle);
        self.destructors.get_mut().iter().rev().for_each(|destructor| destructor(handle));
    }
}

impl Handle {
    pub fn get<T: Kind>(self) -> Result<Shared<T>> {
        let found = LIVE.read().get(&self).and_then(Weak::upgrade);
        Ok(found.and_then(|object| object.downcast().ok()).ok_or(T::INVALID)?)
    }
}

pub fn retain<T: Kind>(handle: Handle) -> Result<()> {
    handle.get::<T>()?.hand_out();
    Ok(())
}

pub fn release<T: Kind>(handle: Handle) -> Result<()> {
    let object = handle.get::<T>()?;
    let (count, itself) = &mut *object.held.lock();
    *count = count.checked_sub(1).ok_or(T::INVALID)?;
    itself.take_if(|_| *count == 0);
    Ok(())
}

pub fn on_destruction<T: Kind>(
    handle: Handle,
    callback: ObjectCallback,
    data: UserData,
) -> Result<()> {
    let object = handle.get::<T>()?;
    let destructor = callback.with(data)?.ok_or(CL_INVALID_VALUE)?;
    object.destructors.lock().push(Box::new(destructor));
    Ok(())
}
