//! Accepts connections and deals them out to the network threads.

mod connection;
mod descriptors;
mod sockets;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use remgpu_proto::v1::kernel_service_server;
use remgpu_proto::wire;
use remgpu_reactor::Reactor;
use tokio::net::TcpListener;
use tokio::runtime::Handle;
use tokio::sync::{mpsc, watch};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

use crate::access::{Connections, Guard};
use crate::context::Registry;
use crate::node::Node;
use crate::{limits, monitor, services};
use connection::{Accepted, Arrival, LoadToken};
pub use sockets::Sockets;

const MOST_THREADS: usize = 16;
const KEEPALIVE: Duration = Duration::from_secs(30);
/// tonic would wait for ever on a stream that its client leaves open.
const LAST_REPLIES: Duration = Duration::from_millis(500);
/// tokio ends a blocking thread that has been idle for 10 s, and wakes idle ones in turn. So this keeps
/// one alive, where half of 10 s or less would keep several.
const BLOCKING_THREAD_RENEWAL: Duration = Duration::from_secs(6);
/// How long accepting pauses when the process lacks descriptors or memory.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub struct Network {
    reactors: Vec<Reactor>,
    inboxes: Vec<mpsc::UnboundedSender<Arrival>>,
    control: Control,
}

/// What stopping needs.
#[derive(Clone)]
pub struct Control {
    health: HealthReporter,
    stopping: watch::Sender<bool>,
}

impl Network {
    pub fn start(node: &Arc<Node>) -> io::Result<Self> {
        let (health, health_service) = tonic_health::server::health_reporter();
        let routes = services::routes(node).map_err(io::Error::other)?.add_service(health_service);
        let guard = Guard::new(node.access.clone(), node.traces.clone(), routes.prepare());
        let control = Control { health, stopping: watch::Sender::new(false) };

        let mut reactors = Vec::new();
        let mut inboxes = Vec::new();
        for _ in 0..remgpu_reactor::cores().min(MOST_THREADS) {
            let reactor = Reactor::start("remgpu-net")?;
            let (inbox, connections) = mpsc::unbounded_channel();
            reactor.handle().spawn(serve(
                node.clone(),
                guard.clone(),
                connections,
                control.stopping.subscribe(),
            ));
            keep_a_blocking_thread(reactor.handle());
            reactors.push(reactor);
            inboxes.push(inbox);
        }
        Ok(Self { reactors, inboxes, control })
    }

    /// Needs the runtime of [`Network::handle`] to be current.
    pub fn listen(&self, mut sockets: Sockets, node: &Arc<Node>) -> io::Result<()> {
        if let Some(listener) = sockets.metrics.take() {
            listener.set_nonblocking(true)?;
            tokio::spawn(monitor::serve(TcpListener::from_std(listener)?, node.clone()));
        }
        let incoming = sockets.incoming()?;
        let inboxes = self.inboxes.clone();
        let control = self.control();
        let workers = node.workers.health();
        let contexts = node.contexts.clone();
        let connections = node.connections.clone();
        tokio::spawn(async move {
            control.set_health(ServingStatus::Serving).await;
            tokio::join!(
                control.follow_workers(workers, contexts),
                accept(incoming, inboxes, connections)
            );
        });
        Ok(())
    }

    pub fn handle(&self) -> &Handle {
        self.reactors[0].handle()
    }

    pub fn control(&self) -> Control {
        self.control.clone()
    }
}

impl Control {
    pub async fn fail_health(self) {
        self.set_health(ServingStatus::NotServing).await;
    }

    pub async fn hang_up(&self) {
        self.stopping.send_replace(true);
        let _ = tokio::time::timeout(LAST_REPLIES, self.stopping.closed()).await;
    }

    /// Built-in operations go on without workers, so only the kernel service's health follows them.
    async fn follow_workers(
        &self,
        mut are_healthy: watch::Receiver<bool>,
        contexts: Arc<Registry>,
    ) {
        are_healthy.mark_changed();
        while are_healthy.changed().await.is_ok() && contexts.deadline().is_none() {
            let status = if *are_healthy.borrow_and_update() {
                ServingStatus::Serving
            } else {
                ServingStatus::NotServing
            };
            self.health.set_service_status(kernel_service_server::SERVICE_NAME, status).await;
        }
    }

    async fn set_health(&self, status: ServingStatus) {
        for service in [""].into_iter().chain(services::NAMES) {
            self.health.set_service_status(service, status).await;
        }
    }
}

/// When no thread can be started, tokio queues a blocking call for one that it has. If it has none,
/// it panics in the calling task, which may be closing a context or watching the devices.
fn keep_a_blocking_thread(runtime: &Handle) {
    drop(runtime.spawn_blocking(|| {}));
    runtime.spawn(async {
        loop {
            tokio::time::sleep(BLOCKING_THREAD_RENEWAL).await;
            // On a task of its own, so that this loop outlives such a panic.
            tokio::spawn(async { drop(tokio::task::spawn_blocking(|| {})) });
        }
    });
}

/// Whether an error from accepting concerns only that connection, which its client has given up.
fn is_clients_doing(error: &io::Error) -> bool {
    use io::ErrorKind::{ConnectionAborted, ConnectionReset, NotConnected};
    matches!(error.kind(), ConnectionAborted | ConnectionReset | NotConnected)
}

async fn accept(
    mut incoming: impl Stream<Item = io::Result<Accepted>> + Unpin,
    inboxes: Vec<mpsc::UnboundedSender<Arrival>>,
    connections: Arc<Connections>,
) {
    let threads: Vec<_> = inboxes.into_iter().map(|inbox| (inbox, LoadToken::default())).collect();
    let mut was_failing = false;
    while let Some(accepted) = incoming.next().await {
        let has_complained = std::mem::take(&mut was_failing);
        // The emptiest thread, so that a client's transfers stay off the one that has its commands.
        let Some((inbox, load)) = threads.iter().min_by_key(|(_, load)| Arc::strong_count(load))
        else {
            return;
        };
        match accepted {
            // It fails only for a server that is stopping.
            Ok(accepted) => drop(inbox.send(Arrival {
                socket: accepted,
                load: load.clone(),
                state: connections.admit(),
            })),
            Err(error) if is_clients_doing(&error) => {}
            Err(error) => {
                if !has_complained {
                    tracing::warn!(%error, "connections cannot be accepted");
                }
                was_failing = true;
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

async fn serve(
    node: Arc<Node>,
    guard: Guard,
    mut accepted: mpsc::UnboundedReceiver<Arrival>,
    mut stopping: watch::Receiver<bool>,
) {
    // Each on a task of its own, so that a slow handshake holds up no other.
    let (established, connections) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        while let Some(arrival) = accepted.recv().await {
            let established = established.clone();
            let node = node.clone();
            tokio::spawn(async move {
                let must_close = arrival.state.must_close.clone();
                let establishing = must_close.run_until_cancelled(arrival.establish(&node));
                match establishing.await.unwrap_or(Ok(None)) {
                    Ok(connection) => {
                        drop(connection.map(|connection| established.send(connection)))
                    }
                    Err(error) => tracing::debug!(%error, "a connection was not established"),
                }
            });
        }
    });
    let outcome = tonic::transport::Server::builder()
        .initial_stream_window_size(wire::STREAM_WINDOW_BYTES)
        .initial_connection_window_size(wire::CONNECTION_WINDOW_BYTES)
        .max_frame_size(wire::FRAME_BYTES)
        .max_concurrent_streams(limits::STREAMS_PER_CONNECTION)
        .http2_keepalive_interval(Some(KEEPALIVE))
        .serve_with_incoming_shutdown(
            guard,
            UnboundedReceiverStream::new(connections).map(Ok::<_, io::Error>),
            async { drop(stopping.wait_for(|&stopping| stopping).await) },
        )
        .await;
    if let Err(error) = outcome {
        tracing::error!(%error, "a network thread stopped serving");
    }
}
