//! Buffers that outlive their contexts under a name.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use remgpu_engine::Buffer;
use remgpu_proto::v1::{self, ErrorReason, Failure};
use tokio::runtime::Handle;
use tokio::task::AbortHandle;

use super::Tenant;
use crate::fault::{OrFailure, Result};
use crate::{describe, limits};

/// Names are separate on each device.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    pub device: u32,
    pub text: String,
}

pub(super) struct Published {
    buffer: Buffer,
    expires: Instant,
    timer: AbortHandle,
}

impl Drop for Published {
    fn drop(&mut self) {
        self.timer.abort();
    }
}

pub(super) type Names = BTreeMap<Name, Published>;

impl Tenant {
    /// Returns false, and changes nothing, if the name is taken. Otherwise `freeze` has the last word.
    pub fn publish(
        self: &Arc<Self>,
        name: Name,
        buffer: Buffer,
        retention: Duration,
        timers: &Handle,
        freeze: impl FnOnce() -> remgpu_engine::Result<()>,
    ) -> Result<bool> {
        let mut published = self.published.lock();
        if published.contains_key(&name) {
            return Ok(false);
        }
        limits::check(
            "a tenant's published buffers",
            published.len() + 1,
            limits::PUBLISHED_PER_TENANT,
        )?;
        freeze().or_failure()?;

        let tenant = self.clone();
        let expiring = name.clone();
        let expires = Instant::now() + retention;
        let timer = timers.spawn(async move {
            tokio::time::sleep_until(expires.into()).await;
            // The name may have been deleted and published again while this waited for a thread.
            tokio::task::spawn_blocking(move || {
                tenant.remove_if(&expiring, |found| found.expires == expires)
            });
        });
        published.insert(name, Published { buffer, expires, timer: timer.abort_handle() });
        Ok(true)
    }

    pub fn published(&self, name: &Name) -> Result<Buffer> {
        self.published
            .lock()
            .get(name)
            .map(|found| found.buffer.clone())
            .ok_or_else(|| unknown(name))
    }

    /// May block.
    pub fn delete(&self, name: &Name) -> Result<()> {
        self.remove_if(name, |_| true).then_some(()).ok_or_else(|| unknown(name))
    }

    /// May block.
    pub fn delete_all_published(&self) {
        // Dropped without the lock, as in `remove_if`.
        let all = std::mem::take(&mut *self.published.lock());
        drop(all);
    }

    pub fn describe_published(&self, device: u32) -> Vec<v1::PublishedBuffer> {
        let describe = |(name, found): (&Name, &Published)| v1::PublishedBuffer {
            name: name.text.clone(),
            buffer: Some(describe::memory::buffer(&found.buffer)),
            seconds_left: found.expires.saturating_duration_since(Instant::now()).as_secs_f64(),
        };
        self.published
            .lock()
            .iter()
            .filter(|(name, _)| name.device == device)
            .map(describe)
            .collect()
    }

    fn remove_if(&self, name: &Name, is_wanted: impl FnOnce(&Published) -> bool) -> bool {
        let mut published = self.published.lock();
        let removed = published.get(name).is_some_and(is_wanted).then(|| published.remove(name));
        // Dropping the buffer may call the driver, which must not hold up the other names.
        drop(published);
        removed.is_some()
    }
}

fn unknown(Name { device, text }: &Name) -> Failure {
    let message = format!("nothing is published as {text:?} on device {device}");
    Failure::new(ErrorReason::UnknownName, message).with("name", text)
}
