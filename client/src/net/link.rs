//! Connections, each on one of the process's shared network threads.

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use remgpu_reactor::Reactor;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::service::interceptor::InterceptedService;
use tonic::{Response, Status, Streaming};

use crate::error::root_cause;
use crate::net::address::Address;
use crate::net::credentials::Headers;
use crate::{Error, Result};

const MOST_THREADS: usize = 8;
const MESSAGES_AHEAD: usize = 4;

pub(crate) type Channel = InterceptedService<tonic::transport::Channel, Headers>;

/// Starts a unary call of a generated stub on a link.
macro_rules! unary {
    ($link:expr, $stub:ident::$method:ident($request:expr)) => {{
        let request = $request;
        $link.call(move |channel| async move { $stub::new(channel).$method(request).await })
    }};
}
pub(crate) use unary;

/// Network threads, started as they are needed and then used in turn.
pub(crate) struct Threads {
    name: &'static str,
    started: Mutex<Vec<Reactor>>,
    turn: AtomicUsize,
}

pub(crate) static FOR_CALLS: Threads = Threads::new("remgpu-client");
/// Apart from the others, so that no command waits while a chunk is being encoded.
pub(crate) static FOR_TRANSFERS: Threads = Threads::new("remgpu-transfer");

impl Threads {
    const fn new(name: &'static str) -> Self {
        Self { name, started: Mutex::new(Vec::new()), turn: AtomicUsize::new(0) }
    }

    pub fn next(&self) -> Result<Handle> {
        let mut threads = self.started.lock();
        if threads.len() < remgpu_reactor::cores().min(MOST_THREADS) {
            let refusal =
                |error| Error::connection(format!("cannot start a network thread: {error}"));
            threads.push(Reactor::start(self.name).map_err(refusal)?);
        }
        Ok(threads[self.turn.fetch_add(1, Ordering::Relaxed) % threads.len()].handle().clone())
    }
}

/// One connection, which reconnects when it is next used.
#[derive(Clone)]
pub(crate) struct Link {
    pub thread: Handle,
    transport: tonic::transport::Channel,
    pub headers: Headers,
}

impl Link {
    pub async fn connect(address: &Address) -> Result<Self> {
        let (thread, endpoint) = (FOR_CALLS.next()?, address.endpoint.clone());
        let connected =
            thread.spawn(async move { endpoint.connect().await }).await.map_err(lost)?;
        let channel = connected.map_err(|error| {
            Error::connection(format!(
                "cannot connect to {}: {}",
                address.url.trim_end_matches('/'),
                root_cause(&error)
            ))
        })?;
        Ok(Self { thread, transport: channel, headers: address.headers.clone() })
    }

    /// Connects at its first use.
    pub fn lazy(address: &Address, threads: &Threads) -> Result<Self> {
        let thread = threads.next()?;
        let channel = {
            let _runtime = thread.enter();
            address.endpoint.connect_lazy()
        };
        Ok(Self { thread, transport: channel, headers: address.headers.clone() })
    }

    pub fn channel(&self) -> Channel {
        Channel::new(self.transport.clone(), self.headers.clone())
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
        let ((sink, mut messages), started) = (mpsc::channel(MESSAGES_AHEAD), call(self.channel()));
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
        let started = self.thread.spawn(call(self.channel()));
        async { started.await.map_err(lost)?.map(Response::into_inner).map_err(Error::from_status) }
    }
}

pub(crate) fn lost(error: tokio::task::JoinError) -> Error {
    Error::connection(format!("the client's network task failed: {error}"))
}
