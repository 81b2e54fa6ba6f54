//! Accepts connections and deals them out to the network threads.

use std::sync::Arc;
use std::time::Duration;
use std::{io, net};

use remgpu_proto::v1::kernel_service_server;
use remgpu_proto::wire;
use remgpu_reactor::Reactor;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, watch};
use tokio_stream::StreamExt;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::service::Routes;
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

use crate::context::Registry;
use crate::node::Node;
use crate::{limits, services};

const MOST_THREADS: usize = 16;
const KEEPALIVE: Duration = Duration::from_secs(30);
/// tonic would wait for ever on a stream that its client leaves open.
const LAST_REPLIES: Duration = Duration::from_millis(500);

pub struct Network {
    reactors: Vec<Reactor>,
    control: Control,
}

/// What stopping needs.
#[derive(Clone)]
pub struct Control {
    health: HealthReporter,
    stopping: watch::Sender<bool>,
}

impl Network {
    pub fn start(listener: net::TcpListener, node: &Arc<Node>) -> io::Result<Self> {
        let (health, health_service) = tonic_health::server::health_reporter();
        let routes = services::routes(node).map_err(io::Error::other)?.add_service(health_service);
        let control = Control { health, stopping: watch::Sender::new(false) };

        let (mut reactors, mut doors) = (Vec::new(), Vec::new());
        for _ in 0..remgpu_reactor::cores().min(MOST_THREADS) {
            let (reactor, (door, connections)) =
                (Reactor::start("remgpu-net")?, mpsc::unbounded_channel());
            reactor.handle().spawn(serve(
                routes.clone(),
                connections,
                control.stopping.subscribe(),
            ));
            reactors.push(reactor);
            doors.push(door);
        }
        let network = Self { reactors, control: control.clone() };
        listener.set_nonblocking(true)?;
        let listener = {
            let _runtime = network.handle().enter();
            TcpListener::from_std(listener)?
        };
        let (workers, contexts) = (node.workers.health(), node.contexts.clone());
        network.handle().spawn(async move {
            control.set_health(ServingStatus::Serving).await;
            tokio::join!(control.follow_workers(workers, contexts), accept(listener, doors));
        });
        Ok(network)
    }

    pub fn handle(&self) -> &Handle {
        self.reactors[0].handle()
    }

    pub fn control(&self) -> Control {
        self.control.clone()
    }
}

impl Control {
    pub async fn fail_health(&self) {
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

async fn accept(listener: TcpListener, doors: Vec<mpsc::UnboundedSender<net::TcpStream>>) {
    for door in doors.iter().cycle() {
        match listener.accept().await {
            Ok((socket, _)) => {
                // Either fails only for a socket that is already dead, or a server that is stopping.
                let _ = socket.set_nodelay(true);
                let _ = socket.into_std().map(|socket| door.send(socket));
            }
            Err(error) => {
                tracing::warn!(%error, "a connection was not accepted");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn serve(
    routes: Routes,
    connections: mpsc::UnboundedReceiver<net::TcpStream>,
    mut stopping: watch::Receiver<bool>,
) {
    let outcome = tonic::transport::Server::builder()
        .initial_stream_window_size(wire::STREAM_WINDOW_BYTES)
        .initial_connection_window_size(wire::CONNECTION_WINDOW_BYTES)
        .max_frame_size(wire::FRAME_BYTES)
        .max_concurrent_streams(limits::STREAMS_PER_CONNECTION)
        .http2_keepalive_interval(Some(KEEPALIVE))
        .add_routes(routes)
        .serve_with_incoming_shutdown(
            UnboundedReceiverStream::new(connections).map(TcpStream::from_std),
            async { drop(stopping.wait_for(|&stopping| stopping).await) },
        )
        .await;
    if let Err(error) = outcome {
        tracing::error!(%error, "a network thread stopped serving");
    }
}
