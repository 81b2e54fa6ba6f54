//! One connection to a server, and the three shapes of call that go over it.

use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::ReceiverStream;
use tonic::service::interceptor::InterceptedService;
use tonic::{Response, Status, Streaming};

use super::address::Address;
use super::fork::ProcessBound;
use super::headers::Headers;
use super::scheme::SchemeCheck;
use super::threads::{FOR_CALLS, Threads, run_on};
use crate::error::root_cause;
use crate::{Error, Result};

const MESSAGES_AHEAD: usize = 4;

pub(crate) type Channel = InterceptedService<tonic::transport::Channel, Headers>;

/// Starts a unary call of a generated stub on a link.
macro_rules! unary {
    ($link:expr, $stub:ident::$method:ident($request:expr)) => {{
        let request = $request;
        $link.call(move |channel| {
            let request = Clone::clone(&request);
            async move { $stub::new(channel).$method(request).await }
        })
    }};
}
pub(crate) use unary;

/// One connection, which reconnects when it is next used. Clones share it.
#[derive(Clone)]
pub(crate) struct Link {
    connection: Arc<ProcessBound<Connection>>,
    /// The server, for messages.
    label: Arc<str>,
    scheme: Arc<SchemeCheck>,
    pub headers: Headers,
}

struct Connection {
    thread: Handle,
    transport: tonic::transport::Channel,
}

impl Link {
    pub async fn connect(address: &Address) -> Result<Self> {
        let thread = FOR_CALLS.next()?;
        let endpoint = address.endpoint.clone();
        let label = address.label.clone();
        let scheme = address.scheme.clone();
        let connect = async move {
            let cause = match endpoint.connect().await {
                Ok(transport) => return Ok(transport),
                Err(error) => root_cause(&error),
            };
            Err(scheme
                .explain(Error::connection(format!("cannot connect to {label}: {cause}")))
                .await)
        };
        let transport = run_on(Ok(&thread), connect).await?;
        Ok(Self::new(Connection { thread, transport }, address))
    }

    /// Connects at its first use.
    pub fn lazy(address: &Address, threads: &Threads) -> Result<Self> {
        let thread = threads.next()?;
        let transport = {
            let _runtime = thread.enter();
            address.endpoint.connect_lazy()
        };
        Ok(Self::new(Connection { thread, transport }, address))
    }

    fn new(connection: Connection, address: &Address) -> Self {
        let connection = Arc::new(ProcessBound::new(connection));
        Self {
            connection,
            label: address.label.as_str().into(),
            scheme: address.scheme.clone(),
            headers: address.headers.clone(),
        }
    }

    /// Fails in a forked child.
    pub fn check_not_inherited(&self) -> Result<()> {
        self.connection.get().map(drop)
    }

    pub fn channel(&self) -> Result<Channel> {
        Ok(Channel::new(self.connection.get()?.transport.clone(), self.headers.clone()))
    }

    /// The error that a call's status stands for.
    pub fn error(&self, status: Status) -> Error {
        Error::from_status(status, &self.label)
    }

    /// A call's outcome, with a wrong scheme named as the cause if it is. It runs on the connection's thread.
    async fn outcome<T>(&self, answer: std::result::Result<T, Status>) -> Result<T> {
        match answer {
            Ok(value) => {
                self.scheme.answered();
                Ok(value)
            }
            Err(status) => Err(self.scheme.explain(self.error(status)).await),
        }
    }

    /// Starts a task on the connection's thread. It goes on even if nobody waits for it.
    pub fn run<T, F>(&self, task: F) -> impl Future<Output = Result<T>> + use<T, F>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        run_on(self.connection.get().map(|connection| &connection.thread), task)
    }

    /// Starts a unary call, as [`Link::run`] does. It is made again only if its token is refused and
    /// the token's file holds another.
    pub fn call<T, F, C>(&self, call: C) -> impl Future<Output = Result<T>> + use<T, F, C>
    where
        T: Send + 'static,
        F: Future<Output = std::result::Result<Response<T>, Status>> + Send + 'static,
        C: Fn(Channel) -> F + Send + 'static,
    {
        self.run(self.clone().attempt(call))
    }

    /// As [`Link::call`], but dropping the future cancels the call on the server.
    pub async fn call_while_awaited<T, F, C>(&self, call: C) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = std::result::Result<Response<T>, Status>> + Send + 'static,
        C: Fn(Channel) -> F + Send + 'static,
    {
        let (_awaited, is_abandoned) = oneshot::channel::<()>();
        let answer = self.clone().attempt(call);
        self.run(async {
            tokio::select! {
                outcome = answer => outcome,
                _ = is_abandoned => Err(Error::connection("the call was given up")),
            }
        })
        .await
    }

    async fn attempt<T, F>(self, call: impl Fn(Channel) -> F) -> Result<T>
    where
        F: Future<Output = std::result::Result<Response<T>, Status>>,
    {
        let mut token = self.headers.watch_token();
        loop {
            let answer = call(self.channel()?);
            match self.outcome(answer.await).await {
                Err(error) if token.is_replaced_after(&error) => {}
                outcome => return outcome.map(Response::into_inner),
            }
        }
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
        let answer = call(self.channel()?, ReceiverStream::new(stream));
        let link = self.clone();
        let answer = self.run(async move { link.outcome(answer.await).await });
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
            outcome = answer => outcome.map(Response::into_inner),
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
        let (sink, mut messages) = mpsc::channel(MESSAGES_AHEAD);
        let started = call(self.channel()?);
        let link = self.clone();
        let forwarding = self.run(async move {
            let forward = async {
                let mut stream = link.outcome(started.await).await?.into_inner();
                while let Some(message) =
                    stream.message().await.map_err(|status| link.error(status))?
                    && sink.send(message).await.is_ok()
                {}
                Ok(())
            };
            tokio::select! {
                outcome = forward => outcome,
                () = sink.closed() => Ok(()),
            }
        });
        while let Some(message) = messages.recv().await {
            take(message)?;
        }
        forwarding.await
    }
}
