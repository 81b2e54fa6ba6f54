//! The handles that a program holds. Each is a number, by which the worker knows the object too.

use std::any::Any;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use parking_lot::RwLock;

use crate::status::{Result, Status};

static OBJECTS: LazyLock<RwLock<HashMap<u64, Arc<dyn Any + Send + Sync>>>> =
    LazyLock::new(RwLock::default);

/// It looks like an aligned pointer, but lies where Linux maps nothing unasked.
pub fn new_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1 << 32);
    NEXT.fetch_add(16, Ordering::Relaxed)
}

/// For a handle that is an `int`.
pub fn new_small_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// Returns the handle.
pub fn insert<T: Any + Send + Sync>(handle: u64, object: Arc<T>) -> u64 {
    let replaced = OBJECTS.write().insert(handle, object);
    // Outside the lock, as dropping an object may send a call.
    drop(replaced);
    handle
}

pub fn get<T: Any + Send + Sync>(handle: u64) -> Result<Arc<T>> {
    let found = OBJECTS.read().get(&handle).cloned();
    found.and_then(|object| object.downcast().ok()).ok_or(Status::INVALID_HANDLE)
}

pub fn remove<T: Any + Send + Sync>(handle: u64) -> Result<Arc<T>> {
    let object = get(handle)?;
    OBJECTS.write().remove(&handle);
    Ok(object)
}
