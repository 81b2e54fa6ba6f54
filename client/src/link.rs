//! Connections, each on one of the process's shared network threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use remgpu_proto::wire;
use remgpu_reactor::Reactor;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Endpoint;
use tonic::{Response, Status, Streaming};

use crate::credentials::Bearer;
use crate::error::root_cause;
use crate::{Credentials, Error, ErrorReason, Result};

const MOST_THREADS: usize = 9;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const KEEPALIVE: Duration = Duration::from_secs(10);

const MESSAGES_AHEAD: usize = 2;

pub(crate) type Channel = InterceptedService<tonic::transport::Channel, Bearer>;

/// Starts a unary call of a generated stub on a link.
macro_rules! unary {
    ($link:expr, $stub:ident::$method:ident($request:expr)) => {{
        let request = $request;
        $link.call(move |channel| async move { $stub::new(channel).$method(request).await })
    }};
}
pub(crate) use unary;

/// A server, and how to get in.
pub(crate) struct Address {
    pub url: String,
    endpoint: Endpoint,
    bearer: Bearer,
}

impl Address {
    pub fn new(url: &str, credentials: &Credentials) -> Result<Self> {
        let invalid = |problem: &str| {
            Error::rejected(ErrorReason::InvalidValue, format!("{url:?} {problem}"))
        };
        let url = if url.contains("://") || url.starts_with("unix:") {
            url.into()
        } else {
            format!("http://{url}")
        };
        let endpoint = Endpoint::from_shared(url.clone())
            .map_err(|_| invalid("is not a URL like http://host:50051"))?;
        let endpoint = match url.split(':').next() {
            Some("http" | "unix") => endpoint,
            Some("https") => endpoint.tls_config(credentials.tls()).map_err(|error| {
                invalid(&format!(
                    "cannot be reached with these certificates: {}",
                    root_cause(&error)
                ))
            })?,
            _ => return Err(invalid("does not start with http://, https:// or unix://")),
        };
        let endpoint = endpoint
            .connect_timeout(CONNECT_TIMEOUT)
            .http2_keep_alive_interval(KEEPALIVE)
            .keep_alive_timeout(KEEPALIVE)
            .initial_stream_window_size(wire::STREAM_WINDOW_BYTES)
            .initial_connection_window_size(wire::CONNECTION_WINDOW_BYTES)
            .max_frame_size(wire::FRAME_BYTES);
        Ok(Self { url, endpoint, bearer: credentials.bearer()? })
    }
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
    pub async fn connect(address: &Address) -> Result<Self> {
        let (thread, endpoint) = (next_thread()?, address.endpoint.clone());
        let connected =
            thread.spawn(async move { endpoint.connect().await }).await.map_err(lost)?;
        let channel = connected.map_err(|error| {
            Error::Connection(format!(
                "cannot connect to {}: {}",
                address.url.trim_end_matches('/'),
                root_cause(&error)
            ))
        })?;
        Ok(Self { thread, channel: Channel::new(channel, address.bearer.clone()) })
    }

    /// Connects at its first use.
    pub fn lazy(address: &Address) -> Result<Self> {
        let thread = next_thread()?;
        let channel = {
            let _runtime = thread.enter();
            address.endpoint.connect_lazy()
        };
        Ok(Self { thread, channel: Channel::new(channel, address.bearer.clone()) })
    }

    /// Makes a call that takes a stream. Each message is made only when there is room for it.
    pub async fn send_all<M: Send + 'static, T: Send + 'static, F>(
        &self,
        mut messages: impl Iterator<Item = M>,
        call: impl FnOnce(Channel, ReceiverStream<M>) -> F,
    ) -> Result<T>
    where
        F: Future<Output = std::result::Result<Response<T>, Status>> + Send + 'static,
    {
        let (sink, stream) = mpsc::channel(MESSAGES_AHEAD);
        let call = self.call(|channel| call(channel, ReceiverStream::new(stream)));
        let feed = async move {
            while let Ok(room) = sink.reserve().await
                && let Some(message) = messages.next()
            {
                room.send(message);
            }
            drop(sink);
            std::future::pending().await
        };
        tokio::select! {
            biased;
            outcome = call => outcome,
            never = feed => never,
        }
    }

    /// Makes a call that returns a stream, and hands each message to `take`.
    pub async fn receive_all<M: Send + 'static, F>(
        &self,
        call: impl FnOnce(Channel) -> F,
        mut take: impl FnMut(M) -> Result<()>,
    ) -> Result<()>
    where
        F: Future<Output = std::result::Result<Response<Streaming<M>>, Status>> + Send + 'static,
    {
        let ((sink, mut messages), started) =
            (mpsc::channel(MESSAGES_AHEAD), call(self.channel.clone()));
        let forwarding = self.call(|_| async move {
            let forward = async {
                let mut stream = started.await?.into_inner();
                while let Some(message) = stream.message().await?
                    && sink.send(message).await.is_ok()
                {}
                Ok(Response::new(()))
            };
            tokio::select! {
                outcome = forward => outcome,
                () = sink.closed() => Ok(Response::new(())),
            }
        });
        while let Some(message) = messages.recv().await {
            take(message)?;
        }
        forwarding.await
    }

    /// Starts a call on the connection's thread. It goes on even if nobody waits for it.
    pub fn call<T, F, C>(&self, call: C) -> impl Future<Output = Result<T>> + use<T, F, C>
    where
        T: Send + 'static,
        F: Future<Output = std::result::Result<Response<T>, Status>> + Send + 'static,
        C: FnOnce(Channel) -> F,
    {
        let started = self.thread.spawn(call(self.channel.clone()));
        async { started.await.map_err(lost)?.map(Response::into_inner).map_err(Error::from_status) }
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
