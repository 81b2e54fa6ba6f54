//! The numbers by which a client names what its context owns.

use std::collections::{HashMap, VecDeque};
use std::mem;
use std::sync::Arc;

use remgpu_engine::{Charge, Image, Kernel, Meter};
use remgpu_proto::v1::{ErrorReason, Failure};
use remgpu_proto::wire::FIRST_SERVER_HANDLE;

use super::buffers::Buffers;
use super::{Event, Program, Transfer};
use crate::fault::{OrFailure, Result, invalid, missing};
use crate::limits;
use crate::schedule::{Gate, Graph, Queue};

/// How many freed handles a table remembers, to tell them from ones that never existed.
const REMEMBERED: usize = 256;

pub struct Handles {
    default_queue: Arc<Queue>,
    pub queues: Table<Arc<Queue>>,
    pub buffers: Buffers,
    pub transfers: Table<Arc<Transfer>>,
    pub events: Table<Arc<Event>>,
    pub graphs: Table<Arc<Graph>>,
    pub programs: Table<Arc<Program>>,
    pub kernels: Table<Kernel>,
    /// Each with the gate that opens once it is allocated.
    pub images: Table<(Image, Arc<Gate>)>,
}

impl Handles {
    pub(super) fn new(default_queue: Arc<Queue>, quota: &Arc<Meter>) -> Self {
        Self {
            default_queue,
            queues: Table::new("queue", limits::QUEUES_PER_CONTEXT, quota),
            buffers: Buffers::new(quota),
            transfers: Table::new("ticket", limits::TRANSFERS_PER_CONTEXT, quota),
            events: Table::new("event", limits::EVENTS_PER_CONTEXT, quota),
            graphs: Table::new("graph", limits::GRAPHS_PER_CONTEXT, quota),
            programs: Table::new("program", limits::PROGRAMS_PER_CONTEXT, quota),
            kernels: Table::new("kernel", limits::KERNELS_PER_CONTEXT, quota),
            images: Table::new("image", limits::IMAGES_PER_CONTEXT, quota),
        }
    }

    pub fn queue(&self, handle: u64) -> Result<&Arc<Queue>> {
        if handle == 0 { Ok(&self.default_queue) } else { self.queues.get(handle) }
    }

    /// Returns all that it held, and the transfers among that.
    pub(super) fn take_all(&mut self) -> (Self, Vec<Arc<Transfer>>) {
        let all = mem::replace(self, Self::new(self.default_queue.clone(), &self.queues.quota));
        let transfers = all.transfers.iter().map(|(_, transfer)| transfer.clone()).collect();
        (all, transfers)
    }
}

pub struct Table<T> {
    kind: &'static str,
    limit: usize,
    quota: Arc<Meter>,
    entries: HashMap<u64, (T, Charge)>,
    freed: VecDeque<u64>,
    next: u64,
}

impl<T> Table<T> {
    pub(super) fn new(kind: &'static str, limit: usize, quota: &Arc<Meter>) -> Self {
        // A random start makes another context's handle unknown here, and not someone else's
        // number. Handles stay below 2^53, so JSON tools keep them whole.
        let next = FIRST_SERVER_HANDLE + uuid::Uuid::new_v4().as_u64_pair().1 % (1 << 52);
        Self {
            kind,
            limit,
            quota: quota.clone(),
            entries: HashMap::new(),
            freed: VecDeque::new(),
            next,
        }
    }

    /// Adds a value under the client's choice of handle or, for 0, the server's.
    pub fn insert(&mut self, chosen: u64, value: T) -> Result<u64> {
        let kind = self.kind;
        if chosen >= FIRST_SERVER_HANDLE {
            return Err(invalid("handle", format!("must be below 2^48, not {chosen}")));
        }
        if self.entries.contains_key(&chosen) {
            let message = format!("this context already has {kind} {chosen}");
            return Err(Failure::new(ErrorReason::HandleInUse, message).with("handle", chosen));
        }
        if self.entries.len() >= self.limit {
            limits::check(&format!("{kind}s in a context"), self.entries.len() + 1, self.limit)?;
        }
        self.next += 1;
        let handle = if chosen == 0 { self.next } else { chosen };
        self.entries.insert(handle, (value, self.quota.charge(1).or_failure()?));
        Ok(handle)
    }

    pub fn get(&self, handle: u64) -> Result<&T> {
        self.entries.get(&handle).map(|(value, _)| value).ok_or_else(|| self.absent(handle))
    }

    pub fn get_mut(&mut self, handle: u64) -> Option<&mut T> {
        self.entries.get_mut(&handle).map(|(value, _)| value)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&u64, &T)> {
        self.entries.iter().map(|(handle, (value, _))| (handle, value))
    }

    pub fn remove(&mut self, handle: u64) -> Result<T> {
        let (value, _) = self.entries.remove(&handle).ok_or_else(|| self.absent(handle))?;
        self.freed.truncate(REMEMBERED - 1);
        self.freed.push_front(handle);
        Ok(value)
    }

    fn absent(&self, handle: u64) -> Failure {
        let kind = self.kind;
        let (reason, message) = match handle {
            0 => return missing(kind),
            _ if self.freed.contains(&handle) => {
                (ErrorReason::FreedHandle, format!("{kind} {handle} has been freed"))
            }
            _ => (
                ErrorReason::UnknownHandle,
                format!(
                    "this context has no {kind} {handle}; a handle works only in its own context"
                ),
            ),
        };
        Failure::new(reason, message).with("handle", handle)
    }
}
