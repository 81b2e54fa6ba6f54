//! Keeps one kernel from running on two queues at once, where the driver cannot bear it.
//!
//! PoCL before 6.0 loads a kernel anew for a wider grid, and counts the uses of each copy. When a
//! launch ends it may lower the wrong copy's count, and an assertion then aborts the process. It
//! knows a kernel by its name and source, so separate builds of one source collide too.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use opencl3::command_queue::{enqueue_barrier_with_wait_list, flush};
use opencl3::event::release_event;
use parking_lot::Mutex;

use super::properties::POCL;
use super::queue::is_complete;
use super::raw::{Checked, Handle, Owned, enqueue};
use crate::description::{Description, Property};
use crate::error::Result;

/// Passes when the last holder's work is over.
type LastEvent = Mutex<Option<Owned>>;

/// Empty for a driver that needs none.
pub(super) struct KernelLocks(Option<Mutex<HashMap<String, Weak<LastEvent>>>>);

pub(super) struct KernelLock(Option<Arc<LastEvent>>);

fn aborts_on_overlap(platform: &str, driver_version: &str) -> bool {
    let major = driver_version.split('.').next().and_then(|major| major.parse::<u32>().ok());
    platform == POCL && major.is_none_or(|major| major < 6)
}

impl KernelLocks {
    pub fn new(device: &Description) -> Self {
        let version = match device.properties.get("driver_version") {
            Some(Property::Text(version)) => version.as_str(),
            _ => "",
        };
        Self(aborts_on_overlap(&device.platform.name, version).then(Mutex::default))
    }

    /// Kernels that the driver may take for each other must give the same name.
    pub fn of(&self, name: impl FnOnce() -> String) -> KernelLock {
        KernelLock(self.0.as_ref().map(|locks| {
            let mut locks = locks.lock();
            locks.retain(|_, last| last.strong_count() > 0);
            let known = locks.entry(name()).or_default();
            let last = known.upgrade().unwrap_or_default();
            *known = Arc::downgrade(&last);
            last
        }))
    }
}

impl KernelLock {
    /// What `launch` puts on the queue starts once the last holder's work is over, on whatever queue.
    ///
    /// # Safety
    /// The queue is alive, and in the context of every other holder's.
    pub unsafe fn in_order<T>(
        &self,
        queue: Handle,
        launch: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let Some(last) = &self.0 else { return launch() };
        let mut last = last.lock();
        // Waiting for a failed event would pass its failure on.
        if let Some(pending) = last.as_ref().filter(|event| is_complete(event) == Ok(false)) {
            // SAFETY: the caller's promise, and the result is a new event.
            unsafe {
                let barrier = enqueue_barrier_with_wait_list(queue, 1, &pending.raw);
                drop(Owned::new(barrier.checked("clEnqueueBarrier")?, release_event));
            }
        }
        // One that fails may have queued a part of its work.
        let outcome = launch();
        // SAFETY: the caller's promise.
        let marker = unsafe { enqueue!(enqueue_marker_with_wait_list(queue)) };
        *last = Some(marker.checked("clEnqueueMarker")?);
        // Another queue may wait only for what has been flushed.
        flush(queue).checked("clFlush")?;
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_pocl_before_6_needs_locks() {
        let pocl = |version| aborts_on_overlap("Portable Computing Language", version);
        assert!(["1.8", "3.1+debian", "5.0", ""].into_iter().all(pocl));
        assert!(!["6.0+debian", "7.1", "10.0"].into_iter().any(pocl));
        assert!(!aborts_on_overlap("NVIDIA CUDA", "5.0"));
    }

    #[test]
    fn a_name_is_shared_while_it_is_held_and_then_forgotten() {
        let locks = KernelLocks(Some(Mutex::default()));
        let of = |name: &str| locks.of(|| name.into()).0.unwrap();
        let held = of("a");
        assert!(Arc::ptr_eq(&held, &of("a")));
        assert!(!Arc::ptr_eq(&held, &of("b")));
        drop(of("c"));
        assert_eq!(locks.0.as_ref().unwrap().lock().len(), 2);
    }
}
