use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use crate::Config;
use crate::listen::Network;
use crate::node::Node;

/// A running server. Dropping it stops it without a grace period.
pub struct Server {
    address: SocketAddr,
    grace: Duration,
    node: Arc<Node>,
    network: Network,
}

impl Server {
    /// Opens the devices and starts serving on threads of its own. Returns once it is ready.
    pub fn start(config: Config) -> io::Result<Self> {
        let listener = TcpListener::bind(&config.listen).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot listen on {}: {error}", config.listen))
        })?;
        let address = listener.local_addr()?;
        let node = Arc::new(Node::open(&config, address)?);
        let network = Network::start(listener, &node)?;
        tracing::info!(%address, instance = node.identity.instance, "ready");
        Ok(Self { address, grace: Duration::ZERO, node, network })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Refuses new contexts, gives connected clients and running work the grace period, then
    /// ends every context. Blocks until that is done.
    pub fn stop(mut self, grace: Duration) {
        self.grace = grace;
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let (done, finished) = mpsc::channel();
        let (node, grace, control) = (self.node.clone(), self.grace, self.network.control());
        self.network.handle().spawn(async move {
            control.fail_health().await;
            node.contexts.drain(grace).await;
            control.hang_up().await;
            done.send(())
        });
        let _ = finished.recv();
        self.node.workers.stop();
        self.node.devices.iter().for_each(|device| device.lanes.stop());
        tracing::info!("stopped");
    }
}
