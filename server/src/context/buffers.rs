//! A context's buffer handles, and the locks on their allocations.

use std::collections::HashMap;
use std::sync::Arc;

use remgpu_engine::{Buffer, Meter};
use remgpu_proto::v1::{self, ErrorReason, Failure};

use super::handles::Table;
use crate::describe;
use crate::fault::Result;
use crate::limits;
use crate::schedule::Gate;

/// A buffer, and what another queue must wait for before it uses it.
#[derive(Clone)]
pub struct BufferEntry {
    pub buffer: Buffer,
    /// Its id, not its handle.
    pub allocating_queue: u64,
    pub allocated: Arc<Gate>,
    /// Freed, and kept only because its allocation is locked.
    is_freed: bool,
}

impl BufferEntry {
    pub fn new(buffer: Buffer, allocating_queue: u64, allocated: Arc<Gate>) -> Self {
        Self { buffer, allocating_queue, allocated, is_freed: false }
    }
}

pub struct Buffers {
    table: Table<BufferEntry>,
    /// For each locked allocation, its freed handles. A locked allocation always has a handle.
    locks: HashMap<usize, Vec<u64>>,
}

impl Buffers {
    pub(super) fn new(quota: &Arc<Meter>) -> Self {
        Self {
            table: Table::new("buffer", limits::BUFFERS_PER_CONTEXT, quota),
            locks: HashMap::new(),
        }
    }

    pub fn insert(&mut self, chosen: u64, entry: BufferEntry) -> Result<v1::Buffer> {
        let handle = self.table.insert(chosen, entry)?;
        self.describe(handle)
    }

    pub(super) fn len(&self) -> usize {
        self.table.iter().len()
    }

    pub fn get(&self, handle: u64) -> Result<&BufferEntry> {
        let entry = self.table.get(handle)?;
        if entry.is_freed {
            let message = format!("buffer {handle} has been freed, and waits only to be unlocked");
            return Err(Failure::new(ErrorReason::FreedHandle, message).with("handle", handle));
        }
        Ok(entry)
    }

    pub fn describe(&self, handle: u64) -> Result<v1::Buffer> {
        let BufferEntry { buffer, is_freed, .. } = self.table.get(handle)?;
        let locked = Some(self.locks.contains_key(&buffer.allocation_key()));
        Ok(v1::Buffer { handle, locked, freed: *is_freed, ..describe::memory::buffer(buffer) })
    }

    /// Up to `most` of them, and how many there are in all.
    pub fn describe_some(&self, most: usize) -> (Vec<v1::Buffer>, usize) {
        let mut some: Vec<_> = self
            .table
            .iter()
            .take(most)
            .filter_map(|(&handle, _)| self.describe(handle).ok())
            .collect();
        some.sort_by_key(|buffer| buffer.handle);
        (some, self.table.iter().len())
    }

    /// Returns the buffer, unless a lock keeps it.
    pub fn free(&mut self, handle: u64) -> Result<Option<Buffer>> {
        let key = self.get(handle)?.buffer.allocation_key();
        let Some((freed, entry)) = self.locks.get_mut(&key).zip(self.table.get_mut(handle)) else {
            return self.table.remove(handle).map(|entry| Some(entry.buffer));
        };
        entry.is_freed = true;
        freed.push(handle);
        Ok(None)
    }

    /// Frees the handle of an allocation that failed, unless it has been freed and chosen again.
    pub fn withdraw(&mut self, handle: u64, allocated: &Arc<Gate>) {
        if self.get(handle).is_ok_and(|entry| Arc::ptr_eq(&entry.allocated, allocated)) {
            drop(self.free(handle));
        }
    }

    /// A lock is a flag, not a count.
    pub fn lock(&mut self, handle: u64) -> Result<()> {
        let key = self.get(handle)?.buffer.allocation_key();
        self.locks.entry(key).or_default();
        Ok(())
    }

    /// Returns the freed buffers that the lock was keeping.
    pub fn unlock(&mut self, handle: u64) -> Result<Vec<Buffer>> {
        let freed = self.locks.remove(&self.table.get(handle)?.buffer.allocation_key());
        freed.into_iter().flatten().map(|handle| Ok(self.table.remove(handle)?.buffer)).collect()
    }
}
