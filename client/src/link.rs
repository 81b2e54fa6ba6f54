//! Connections, each on one of the process's shared network threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use remgpu_proto::wire;
use remgpu_reactor::Reactor;
use tokio::runtime::Handle;
use tonic::Status;
use tonic::transport::{Channel, Endpoint};

use crate::error::root_cause;
use crate::{Error, ErrorReason, Result};

const MOST_THREADS: usize = 9;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const KEEPALIVE: Duration = Duration::from_secs(10);

pub(crate) fn endpoint(url: &str) -> Result<Endpoint> {
    let invalid =
        |problem: &str| Error::rejected(ErrorReason::InvalidValue, format!("{url:?} {problem}"));
    let full = if url.contains("://") { url.into() } else { format!("http://{url}") };
    let endpoint =
        Endpoint::from_shared(full).map_err(|_| invalid("is not a URL like http://host:50051"))?;
    if endpoint.uri().scheme_str() != Some("http") {
        return Err(invalid("does not start with http://"));
    }
    Ok(endpoint
        .connect_timeout(CONNECT_TIMEOUT)
        .http2_keep_alive_interval(KEEPALIVE)
        .keep_alive_timeout(KEEPALIVE)
        .initial_stream_window_size(wire::STREAM_WINDOW_BYTES)
        .initial_connection_window_size(wire::CONNECTION_WINDOW_BYTES)
        .max_frame_size(wire::FRAME_BYTES))
}

fn next_thread() -> Result<Handle> {
    static THREADS: Mutex<Vec<Reactor>> = Mutex::new(Vec::new());
    static TURN: AtomicUsize = AtomicUsize::new(0);
    let mut threads = THREADS.lock();
    if threads.len() < remgpu_reactor::cores().min(MOST_THREADS) {
        let started = Reactor::start("remgpu-client");
        threads.push(started.map_err(|error| {
            Error::Connection(format!("cannot start a network thread: {error}"))
        })?);
    }
    Ok(threads[TURN.fetch_add(1, Ordering::Relaxed) % threads.len()].handle().clone())
}

/// One connection, which reconnects when it is next used.
#[derive(Clone)]
pub(crate) struct Link {
    pub thread: Handle,
    pub channel: Channel,
}

impl Link {
    pub async fn connect(endpoint: Endpoint) -> Result<Self> {
        let (thread, url) = (next_thread()?, endpoint.uri().to_string());
        let connected =
            thread.spawn(async move { endpoint.connect().await }).await.map_err(lost)?;
        let channel = connected.map_err(|error| {
            Error::Connection(format!(
                "cannot connect to {}: {}",
                url.trim_end_matches('/'),
                root_cause(&error)
            ))
        })?;
        Ok(Self { thread, channel })
    }

    /// Connects at its first use.
    pub fn lazy(endpoint: &Endpoint) -> Result<Self> {
        let thread = next_thread()?;
        let channel = {
            let _runtime = thread.enter();
            endpoint.connect_lazy()
        };
        Ok(Self { thread, channel })
    }

    /// Starts a call on the connection's thread. It goes on even if nobody waits for it.
    pub fn call<T, F, C>(&self, call: C) -> impl Future<Output = Result<T>> + use<T, F, C>
    where
        T: Send + 'static,
        F: Future<Output = std::result::Result<tonic::Response<T>, Status>> + Send + 'static,
        C: FnOnce(Channel) -> F,
    {
        let started = self.thread.spawn(call(self.channel.clone()));
        async {
            started
                .await
                .map_err(lost)?
                .map(tonic::Response::into_inner)
                .map_err(Error::from_status)
        }
    }
}

fn lost(error: tokio::task::JoinError) -> Error {
    Error::Connection(format!("the client's network task failed: {error}"))
}

/// Paces the attempts to get through after a connection fails.
pub(crate) struct Retry {
    patience: Duration,
    failing_since: Option<Instant>,
}

impl Retry {
    pub fn new(patience: Duration) -> Self {
        Self { patience, failing_since: None }
    }

    pub fn succeeded(&mut self) {
        self.failing_since = None;
    }

    /// Pauses before the next attempt, or returns `error` if none should be made.
    pub async fn after(&mut self, error: Error, link: &Link) -> Result<()> {
        let failing_for = self.failing_since.get_or_insert_with(Instant::now).elapsed();
        if !matches!(error, Error::Connection(_)) || failing_for >= self.patience {
            return Err(error);
        }
        let pause = (failing_for / 2).min(Duration::from_millis(500));
        link.thread.spawn(async move { tokio::time::sleep(pause).await }).await.map_err(lost)
    }
}
