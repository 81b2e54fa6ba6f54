//! The open contexts, their leases, and why an id no longer works.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use dashmap::DashMap;
use futures_util::future::join_all;
use parking_lot::Mutex;
use remgpu_proto::v1::{ErrorReason, Failure};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::lifetime::outlived;
use super::parking::Parking;
use super::{Context, ContextResources, Receipts};
use crate::audit::Audit;
use crate::bandwidth::Bandwidth;
use crate::device::Devices;
use crate::fault::{Result, missing, off_thread};
use crate::ledger::Ledger;
use crate::limits;
use crate::tenant::Tenant;

/// How many ended contexts are remembered, to say why they ended.
const REMEMBERED: usize = 16_384;
const MEASURE_WORKERS_EVERY: Duration = Duration::from_secs(1);
const TAG_LENGTH: usize = 8;

/// An id is `NODE-INSTANCE-SECRET`, so that one from elsewhere or from before a restart is
/// recognised without any record of it.
pub struct Registry {
    node: String,
    instance: String,
    open: DashMap<String, Arc<Context>>,
    /// Those that have left `open` and are still waiting for their work to stop, by number.
    ending: DashMap<u64, Arc<Context>>,
    /// Each with its tenant's number.
    ended: DashMap<String, (u64, Failure)>,
    ended_in_order: Mutex<VecDeque<String>>,
    opened_so_far: AtomicU64,
    deadline: OnceLock<Instant>,
    pub devices: Devices,
    pub ledger: Ledger,
    pub audit: Arc<Audit>,
    pub bandwidth: Arc<Bandwidth>,
    pub receipts: Receipts,
    /// Set if the operator has turned it on.
    pub(super) parking: OnceLock<Parking>,
    pub(super) longest_shared_operation: Duration,
}

impl Registry {
    /// `node` must be the same at each start of this server, and differ between servers.
    pub fn new(
        node: &str,
        devices: Devices,
        ledger: Ledger,
        audit: Arc<Audit>,
        longest_shared_operation: Duration,
    ) -> Self {
        Self {
            node: format!("{:x}", Sha256::digest(node))[..TAG_LENGTH].into(),
            instance: Uuid::new_v4().simple().to_string()[..TAG_LENGTH].into(),
            open: DashMap::new(),
            ending: DashMap::new(),
            ended: DashMap::new(),
            ended_in_order: Mutex::default(),
            opened_so_far: AtomicU64::new(0),
            deadline: OnceLock::new(),
            devices,
            ledger,
            audit,
            bandwidth: Arc::default(),
            receipts: Receipts::default(),
            parking: OnceLock::new(),
            longest_shared_operation,
        }
    }

    pub fn instance(&self) -> &str {
        &self.instance
    }

    /// How many contexts are open.
    pub(super) fn len(&self) -> usize {
        self.open.len()
    }

    /// When a stopping server will end its contexts.
    pub fn deadline(&self) -> Option<Instant> {
        self.deadline.get().copied()
    }

    pub fn open(
        self: &Arc<Self>,
        resources: ContextResources,
        lease: Duration,
    ) -> Result<(String, Arc<Context>)> {
        if self.deadline().is_some() {
            return Err(ending(ErrorReason::ShuttingDown));
        }
        limits::check("open contexts", self.open.len() + 1, limits::CONTEXTS)?;
        let number = self.opened_so_far.fetch_add(1, Ordering::Relaxed) + 1;
        tracing::info!(
            context = number,
            tenant = resources.tenant.name,
            device = resources.device.description.index,
            blas = ?resources.blas,
            worker = resources.isolate.as_ref().map(|isolate| isolate.worker.pid()),
            ?lease,
            "context opened"
        );

        let context = Arc::new(Context::new(self, number, resources, lease));
        let id = format!("{}-{}-{}", self.node, self.instance, Uuid::new_v4().simple());
        self.open.insert(id.clone(), context.clone());
        if context.isolate.is_some() {
            tokio::spawn(self.clone().supervise(id.clone(), context.clone()));
        }

        let registry = self.clone();
        let watched = id.clone();
        let is_job = context.job.is_some();
        let end = outlived(context.activity.clone(), context.tenant.clone(), lease, is_job);
        tokio::spawn(async move {
            if let Some(why) = end.await {
                // An error means that something else ended it first.
                let _ = registry.end_with(&watched, why).await;
            }
        });
        Ok((id, context))
    }

    /// Keeps an isolated context's charge up to date, and ends the context with its worker.
    async fn supervise(self: Arc<Self>, id: String, context: Arc<Context>) {
        let Some(isolate) = &context.isolate else { return };
        let why = loop {
            match tokio::time::timeout(MEASURE_WORKERS_EVERY, isolate.gone()).await {
                Ok(why) => break why,
                Err(_) => {
                    let context = context.clone();
                    if let Err(over_quota) = off_thread(move || context.measure_worker()).await {
                        break over_quota;
                    }
                }
            }
        };
        if self.end_with(&id, why.clone()).await.is_ok() {
            context.report_death(isolate, &why);
        }
    }

    /// Finds a context and renews its lease. Another tenant's is as good as absent.
    pub fn get(&self, tenant: &Tenant, id: &str) -> Result<Arc<Context>> {
        let found = self
            .open
            .get(id)
            .map(|entry| entry.clone())
            .filter(|context| context.tenant.number == tenant.number);
        let context = found.ok_or_else(|| self.absent(id, Some(tenant)))?;
        context.activity.touch();
        Ok(context)
    }

    pub fn ids_where(&self, is_wanted: impl Fn(&Context) -> bool) -> Vec<String> {
        self.open.iter().filter(|entry| is_wanted(entry)).map(|entry| entry.key().clone()).collect()
    }

    /// In the order in which they were opened.
    pub fn all(&self) -> Vec<Arc<Context>> {
        let mut all: Vec<_> = self.open.iter().map(|entry| entry.clone()).collect();
        all.sort_by_key(|context| context.number);
        all
    }

    /// Tells the ledger what every context has used so far.
    pub fn report_usage(&self) {
        // In this order, a context that moves from one map to the other is seen in at least one.
        let mut contexts = self.all();
        contexts.extend(self.ending.iter().map(|entry| entry.clone()));
        for context in contexts {
            context.report_usage(&self.ledger);
        }
    }

    /// Takes the last of an ending context's usage, and lets go of it.
    pub(super) fn retire(&self, context: &Context) {
        context.report_usage(&self.ledger);
        self.ending.remove(&context.number);
    }

    /// Returns once its memory is free. That goes on even if the caller stops waiting.
    pub async fn end(&self, id: &str, reason: ErrorReason) -> Result<()> {
        self.end_with(id, ending(reason)).await
    }

    pub async fn end_with(&self, id: &str, why: Failure) -> Result<()> {
        let removed = self.open.remove_if(id, |_, context| {
            self.remember(id, (context.tenant.number, why.clone()));
            self.ending.insert(context.number, context.clone());
            true
        });
        let (_, context) = removed.ok_or_else(|| self.absent(id, None))?;
        let _ = tokio::spawn(async move { context.end(why).await }).await;
        Ok(())
    }

    /// Refuses new contexts, waits up to `grace` for those in use, then ends them all.
    pub async fn drain(&self, grace: Duration) {
        let deadline = *self.deadline.get_or_init(|| Instant::now() + grace);
        tracing::info!(contexts = self.open.len(), ?grace, "stopping");
        for context in self.open.iter() {
            context.session.wake();
        }
        let is_in_use = |context: &Context| {
            context.job.is_some() || context.activity.is_running() || context.session.is_attached()
        };
        while Instant::now() < deadline && self.open.iter().any(|context| is_in_use(&context)) {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        let ids = self.ids_where(|_| true);
        join_all(ids.iter().map(|id| self.end(id, ErrorReason::ShuttingDown))).await;
    }

    fn remember(&self, id: &str, why: (u64, Failure)) {
        self.ended.insert(id.into(), why);
        let mut in_order = self.ended_in_order.lock();
        in_order.push_front(id.into());
        let kept = in_order.len().min(REMEMBERED);
        for oldest in in_order.drain(kept..) {
            drop(self.ended.remove(&oldest));
        }
    }

    fn absent(&self, id: &str, asking: Option<&Tenant>) -> Failure {
        let is_tag =
            |tag: &str| tag.len() == TAG_LENGTH && tag.bytes().all(|b| b.is_ascii_hexdigit());
        ending(match id.splitn(4, '-').collect::<Vec<_>>()[..] {
            [""] => return missing("context"),
            [node, instance, _]
                if is_tag(node) && is_tag(instance) && instance != self.instance =>
            {
                if node == self.node {
                    ErrorReason::ServerRestarted
                } else {
                    ErrorReason::WrongNode
                }
            }
            _ => match self
                .ended
                .get(id)
                .filter(|ended| asking.is_none_or(|tenant| tenant.number == ended.0))
            {
                Some(ended) => return ended.1.clone(),
                None => ErrorReason::UnknownContext,
            },
        })
    }
}

pub(super) fn ending(reason: ErrorReason) -> Failure {
    let message = match reason {
        ErrorReason::ContextClosed => "the context has been closed",
        ErrorReason::LeaseExpired => "the context's lease lapsed, and everything in it was freed",
        ErrorReason::ServerRestarted => "the server has restarted since the context was opened",
        ErrorReason::WrongNode => "the context was opened on another node; send its calls there",
        ErrorReason::ContextEnded => "its tenant or an admin has ended the context",
        ErrorReason::DeviceDraining => "an admin has drained the context's device",
        ErrorReason::ShuttingDown => "the server is stopping",
        _ => "there is no such context; OpenContext makes one",
    };
    Failure::new(reason, message)
}
