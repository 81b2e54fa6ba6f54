//! Contexts: what a client opens on one device, and everything that it owns there.

mod buffers;
mod event;
mod handles;
mod program;
mod registry;
mod session;
mod transfer;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use remgpu_engine::{Account, Implementation, Location};
use remgpu_proto::Operation;
use remgpu_proto::v1::{Failure, command};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use crate::fault::{Result, internal, off_thread};
use crate::node::ServedDevice;
use crate::schedule::{Activity, Lanes, Origin, Queue, Recipient};
use crate::tenant::Tenant;
use crate::workers::Isolate;
use crate::{decode, limits};
pub use buffers::Held;
pub use event::Event;
pub use handles::Handles;
pub use program::{Built, Program};
pub use registry::Registry;
pub use session::{Attachment, Sender, Session};
pub use transfer::Transfer;

/// What a context is opened with.
pub struct Terms {
    pub tenant: Arc<Tenant>,
    pub device: Arc<ServedDevice>,
    pub isolate: Option<Arc<Isolate>>,
    pub blas: Implementation,
}

pub struct Context {
    /// Names the context in logs, where its id, a secret, must not appear.
    pub number: u64,
    pub device: Arc<ServedDevice>,
    pub tenant: Arc<Tenant>,
    pub isolate: Option<Arc<Isolate>>,
    pub account: Account,
    registry: Weak<Registry>,
    pub activity: Arc<Activity>,
    pub handles: Mutex<Handles>,
    pub session: Arc<Session>,
    blas: Implementation,
    backlog: Arc<Semaphore>,
    commands: AtomicU64,
}

impl Context {
    fn new(
        registry: &Arc<Registry>,
        number: u64,
        Terms { tenant, device, isolate, blas }: Terms,
    ) -> Self {
        let activity = Arc::new(Activity::new());
        let (engine, lanes) = isolate.as_ref().map_or((&device.engine, &device.lanes), |isolate| {
            (isolate.worker.device(), &isolate.lanes)
        });
        let default_queue = Queue::new(lanes.clone(), activity.clone(), blas, false);
        Self {
            number,
            account: engine.account(&tenant.name),
            registry: Arc::downgrade(registry),
            tenant,
            device,
            isolate,
            activity,
            handles: Mutex::new(Handles::new(default_queue)),
            session: Arc::default(),
            blas,
            backlog: Arc::new(Semaphore::new(limits::BACKLOG_BYTES)),
            commands: AtomicU64::new(0),
        }
    }

    /// Another context on this server, by its id.
    pub fn sibling(&self, id: &str) -> Result<Arc<Self>> {
        self.registry.upgrade().ok_or_else(|| internal("a context outlived its server"))?.get(id)
    }

    pub fn lanes(&self) -> &Arc<Lanes> {
        self.isolate.as_ref().map_or(&self.device.lanes, |isolate| &isolate.lanes)
    }

    pub fn new_queue(&self, is_profiled: bool) -> Arc<Queue> {
        Queue::new(self.lanes().clone(), self.activity.clone(), self.blas, is_profiled)
    }

    /// Charges it for what its worker holds besides buffers. May block.
    pub fn measure_worker(&self) {
        let Some(isolate) = &self.isolate else { return };
        let buffers = || self.account.counters(Location::Device).alloc_bytes;
        // A buffer that comes or goes meanwhile must not pass for the worker's own.
        let (before, held, after) = (buffers(), isolate.worker.bytes_held(), buffers());
        if before == after {
            self.account.set_worker_bytes(isolate.overhead(held, after));
        }
    }

    pub fn try_make_room(&self, cost: u32) -> Option<OwnedSemaphorePermit> {
        self.backlog.clone().try_acquire_many_owned(cost).ok()
    }

    /// Waits until the backlog has room for a command of this [`decode::cost`].
    pub async fn make_room(&self, cost: u32) -> Result<OwnedSemaphorePermit> {
        let share = self.backlog.clone().acquire_many_owned(cost).await;
        self.activity.check_open()?;
        share.map_err(|_| internal("an open context has no backlog"))
    }

    /// Checks a command and queues it. Unary calls and streams both come through here.
    pub fn admit(self: &Arc<Self>, command: Result<command::Kind>, origin: Origin) {
        self.commands.fetch_add(1, Ordering::Relaxed);
        decode::admit(self, command, origin);
    }

    /// Runs a request as a unary call: to its end, and with no effect on later ones if it fails.
    pub async fn call<R: Operation>(
        self: &Arc<Self>,
        command: command::Kind,
    ) -> Result<R::Response> {
        let share = Some(self.make_room(decode::cost(Some(&command))).await?);
        let (caller, outcome) = oneshot::channel();
        let origin = Origin {
            name: command.name(),
            sequence: 0,
            queue: command.target().1,
            wants_reply: true,
            halts_on_error: false,
            recipient: Recipient::Unary(caller),
            share,
        };
        self.admit(Ok(command), origin);
        remgpu_reactor::stay_awake(false);
        let reply = outcome.await.map_err(|_| internal("a command was dropped"))??;
        R::response(reply).ok_or_else(|| internal("a command got another's response"))
    }

    pub fn end_transfer(&self, ticket: u64) -> Result<()> {
        self.activity.check_open()?;
        let transfer = self.handles.lock().transfers.remove(ticket)?;
        transfer.end()
    }

    /// Fails queued work with `why`, waits for running work or ends its worker, and frees everything.
    async fn end(self: Arc<Self>, why: Failure) {
        let reason = why.reason.clone();
        self.activity.end(why.clone());
        self.backlog.close();
        self.session.wake();
        let (memory, transfers) = self.handles.lock().take_all();
        transfers.iter().for_each(|transfer| transfer.abort(why.clone()));
        if let Some(isolate) = &self.isolate {
            isolate.worker.kill();
            isolate.gone().await;
        }
        self.activity.stopped().await;

        let context = self.clone();
        let freed = off_thread(move || {
            drop(memory);
            context.account.set_worker_bytes(0);
            context.account.close();
            Ok(())
        });
        if freed.await.is_ok() {
            let commands = self.commands.load(Ordering::Relaxed);
            tracing::info!(context = self.number, reason, commands, "context ended");
        }
    }
}
