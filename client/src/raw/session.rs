//! One open context as this process knows it, which all its queues, buffers and handles share.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use remgpu_proto::v1::{self, context_service_client::ContextServiceClient};
use tokio::sync::watch;

use super::cache::Cache;
use super::credit::{Credit, Demand};
use super::deferred::Deferrals;
use super::pipeline::{self, Pipeline};
use crate::net::fork::PerProcess;
use crate::net::link::unary;
use crate::net::retry::Patience;
use crate::{Client, Error, ErrorReason, Result};

const DEFAULT_LEASE: Duration = Duration::from_secs(20);
const DEFAULT_SILENCE: Duration = Duration::from_secs(600);
const PATIENCE_WITH_LOST_NODE: Duration = Duration::from_secs(2);
/// Those below are left for jobs.
const FIRST_SHARED_HANDLE: u64 = 1 << 20;

/// The sessions that are open or closing, by their contexts' ids.
static SESSIONS: PerProcess<Mutex<HashMap<String, Listed>>> = PerProcess::new();

#[derive(Clone)]
struct Listed {
    session: Weak<Session>,
    /// Its node's instance, and what this process has asked of that.
    node: String,
    demand: Arc<Demand>,
    /// Loses its sender once the server has answered `CloseContext`, or has failed to.
    closing: watch::Receiver<()>,
}

/// Closes the context when it is dropped.
pub(super) struct Session {
    /// Of the one node that has the context.
    pub client: Client,
    pub opened: v1::OpenContextResponse,
    pub device: v1::Device,
    pub node: v1::Node,
    pub patience: Patience,
    pub pipeline: Arc<Pipeline>,
    pub cache: Arc<Cache>,
    pub credit: Credit,
    pub deferrals: Deferrals,
    /// A job counts its own, so that building it again gives the same job for its idempotency key.
    job_handles: Option<AtomicU64>,
    /// Taken by the first attempt to close.
    closing: Mutex<Option<watch::Sender<()>>>,
}

impl Session {
    pub async fn open(client: &Client, mut request: v1::OpenContextRequest) -> Result<Arc<Self>> {
        if request.lease_seconds.is_none() {
            request.lease_seconds = Some(DEFAULT_LEASE.as_secs_f64());
            request.silent_lease_seconds.get_or_insert(DEFAULT_SILENCE.as_secs_f64());
        }
        let (client, mut opened) = client.open_context(request).await?;
        let lease = Duration::try_from_secs_f64(opened.lease_seconds).unwrap_or(DEFAULT_LEASE);
        let silence =
            Duration::try_from_secs_f64(opened.silent_lease_seconds()).unwrap_or_default();
        let patience = Patience { of_calls: lease, of_context: lease.max(silence) };
        let node = opened.node.take().unwrap_or_default();

        let mut sessions = SESSIONS.get().lock();
        let neighbour = sessions.values().find(|listed| listed.node == node.instance);
        let credit = Credit::new(neighbour.map(|listed| listed.demand.clone()).unwrap_or_default());
        // A reservation or a worker takes memory too.
        credit.count(None);
        if client.address.is_local_socket_of(&node) {
            // However slow it is, that is from load and not from distance.
            credit.decline();
        }
        let (closing, is_closing) = watch::channel(());
        let session = Arc::new(Self {
            pipeline: pipeline::start(&client.link, &opened.context, patience),
            client,
            device: opened.device.take().unwrap_or_default(),
            node,
            opened,
            patience,
            cache: Arc::default(),
            credit,
            deferrals: Deferrals::default(),
            job_handles: None,
            closing: Mutex::new(Some(closing)),
        });
        let listed = Listed {
            session: Arc::downgrade(&session),
            node: session.node.instance.clone(),
            demand: session.credit.demand(),
            closing: is_closing,
        };
        sessions.insert(session.id().into(), listed);
        Ok(session)
    }

    /// One that exists on no server.
    pub fn for_job(client: Client) -> Arc<Self> {
        let pipeline = Arc::new(Pipeline::default());
        pipeline.end(closed());
        Arc::new(Self {
            client,
            opened: Default::default(),
            device: Default::default(),
            node: Default::default(),
            patience: Patience::default(),
            pipeline,
            cache: Arc::default(),
            credit: Credit::default(),
            deferrals: Deferrals::default(),
            job_handles: Some(AtomicU64::new(1)),
            closing: Mutex::new(None),
        })
    }

    pub fn id(&self) -> &str {
        &self.opened.context
    }

    /// Handles are unique in the process, so one context refuses another's buffer.
    pub fn new_handle(&self) -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(FIRST_SHARED_HANDLE);
        self.job_handles.as_ref().unwrap_or(&NEXT).fetch_add(1, Ordering::Relaxed)
    }

    /// Starts to close the context, which goes on even if nobody waits for it.
    pub fn close(&self) -> Result<impl Future<Output = Result<()>> + use<>> {
        let link = &self.client.link;
        link.check_not_inherited()?;
        let closing = self.closing.lock().take().ok_or_else(closed)?;
        // Otherwise the server may take as long as the context's running work does.
        let is_lost = matches!(self.pipeline.check_connected(), Err(Error::NodeLost(_)));
        let limit = if is_lost { PATIENCE_WITH_LOST_NODE } else { Duration::MAX };
        self.pipeline.end(closed());
        let context = self.id().to_owned();
        let request = v1::CloseContextRequest { context: context.clone() };
        let answer = unary!(link, ContextServiceClient::close_context(request));
        Ok(link.run(async move {
            let silence = |_| Err(Error::connection("the context's node is still out of reach"));
            let outcome = tokio::time::timeout(limit, answer).await.unwrap_or_else(silence);
            SESSIONS.get().lock().remove(&context);
            drop(closing);
            outcome.map(drop)
        }))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        drop(self.close());
        // Still there only in a forked child, where waking the parent's waiters is not safe.
        std::mem::forget(self.closing.get_mut().take());
    }
}

fn closed() -> Error {
    Error::rejected(ErrorReason::ContextClosed, "the context has been closed")
}

/// Closes every context that this process has opened, and waits for the servers' answers, also
/// about contexts that were dropped before. A process that exits without this leaves their memory
/// to the lease.
pub async fn close_all() {
    let all: Vec<_> = SESSIONS.get().lock().values().cloned().collect();
    let finish = |mut listed: Listed| async move {
        if let Some(session) = listed.session.upgrade() {
            drop(session.close());
        }
        // Nothing is ever sent, so this returns when the sender has gone.
        let _ = listed.closing.changed().await;
    };
    join_all(all.into_iter().map(finish)).await;
}
