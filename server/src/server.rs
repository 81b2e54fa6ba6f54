//! Starts and stops a server.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use crate::audit::Actor;
use crate::config::Config;
use crate::limits::LONGEST_SETTING;
use crate::listen::{Network, Sockets};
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
        config.check().map_err(io::Error::other)?;
        let sockets = Sockets::bind(&config)?;
        let address = sockets.address;
        let metrics_address = sockets.metrics.as_ref().map(TcpListener::local_addr).transpose()?;
        let node = Arc::new(Node::open(&config, address)?);
        node.restore_holds().map_err(|failure| io::Error::other(failure.message))?;
        let server = Self { address, grace: Duration::ZERO, network: Network::start(&node)?, node };
        {
            let _runtime = server.network.handle().enter();
            server.node.jobs.recover().map_err(|failure| io::Error::other(failure.message))?;
            tokio::spawn(server.node.clone().keep_up());
            let control = server.network.control();
            tokio::spawn(server.node.clone().watch_devices(move || control.clone().fail_health()));
            server.network.listen(sockets, &server.node)?;
        }
        tracing::info!(%address, metrics = metrics_address.map(tracing::field::display), instance = server.node.identity.instance, "ready");
        Ok(server)
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Calls `report` with the cause, if a device stops working. The server's health has then failed
    /// for good: only a new process can have the device back.
    pub fn when_device_is_lost(&self, report: impl FnOnce(String) + Send + 'static) {
        let node = self.node.clone();
        self.network.handle().spawn(async move {
            node.has_lost_device.cancelled().await;
            report(node.loss().unwrap_or_default());
        });
    }

    /// Reads the tenants and certificates of [`Config::source`] again. A mistake changes nothing.
    /// The server does this by itself a few seconds after one of those files has changed.
    pub fn reload(&self) -> io::Result<()> {
        let reloaded = self.node.reload(&Actor::server(), "asked for on the host");
        reloaded.map_err(|failure| io::Error::other(failure.message))
    }

    /// Refuses new contexts and jobs, gives connected clients and running work the grace period,
    /// then ends every context. Jobs that have not ended are kept. Blocks until that is done.
    pub fn stop(mut self, grace: Duration) {
        self.grace = grace.min(LONGEST_SETTING);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let (done, finished) = mpsc::channel();
        let node = self.node.clone();
        let grace = self.grace;
        let control = self.network.control();
        self.network.handle().spawn(async move {
            control.clone().fail_health().await;
            node.jobs.stopping.cancel();
            node.contexts.drain(grace).await;
            node.jobs.settled().await;
            control.hang_up().await;
            done.send(())
        });
        let _ = finished.recv();
        self.node.gather_usage();
        self.node.contexts.ledger.flush();
        self.node.audit.flush();
        if let Some(traces) = &self.node.traces {
            traces.stop();
        }
        self.node.workers.stop();
        for device in self.node.devices.iter() {
            device.lanes.stop();
        }
        tracing::info!("stopped");
    }
}
