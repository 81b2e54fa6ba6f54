use std::sync::{Arc, OnceLock};
use std::time::Duration;

use remgpu_proto::v1::context_service_client::ContextServiceClient;
use remgpu_proto::v1::device_service_client::DeviceServiceClient;
use remgpu_proto::v1::{self, device_selector::By};
use tonic::transport::Endpoint;

use crate::link::{self, Link};
use crate::{Backend, BlasImplementation, Context, Result};

/// One connection is served under one lock, so bulk data needs several to fill a fast network.
const MOST_BULK_LINKS: usize = 8;

/// Which of a server's devices to use.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Device {
    /// The first GPU, else the CPU.
    #[default]
    Best,
    /// By its place in [`Client::devices`].
    Index(u32),
    /// The first of this backend.
    First(Backend),
}

/// How to open a context. A [`Device`] alone gives the defaults.
#[derive(Debug, Clone)]
#[must_use]
pub struct ContextOptions {
    device: Device,
    blas: BlasImplementation,
    pub(crate) lease: Duration,
    required_features: Vec<String>,
}

impl From<Device> for ContextOptions {
    fn from(device: Device) -> Self {
        Self::new(device)
    }
}

impl ContextOptions {
    /// The defaults, on `device`.
    pub fn new(device: Device) -> Self {
        let lease = Duration::from_secs(20);
        Self { device, blas: BlasImplementation::Unspecified, lease, required_features: Vec::new() }
    }

    /// Insists on one BLAS implementation.
    pub fn blas(self, blas: BlasImplementation) -> Self {
        Self { blas, ..self }
    }

    /// How long the server keeps the context without hearing from this client, and so how long
    /// the client tries to resume a dropped connection. 20 seconds by default.
    pub fn lease(self, lease: Duration) -> Self {
        Self { lease, ..self }
    }

    /// Fails to open unless the server has this feature, or the device this capability.
    pub fn require(mut self, feature: impl Into<String>) -> Self {
        self.required_features.push(feature.into());
        self
    }
}

/// A connection to a server. Clones share it.
#[derive(Clone)]
pub struct Client {
    endpoint: Arc<Endpoint>,
    pub(crate) link: Link,
    bulk_links: Arc<OnceLock<Result<Vec<Link>>>>,
}

impl Client {
    /// Connects to a URL such as `http://gpu-node:50051`.
    pub async fn connect(url: &str) -> Result<Self> {
        let endpoint = link::endpoint(url)?;
        let link = Link::connect(endpoint.clone()).await?;
        Ok(Self { endpoint: Arc::new(endpoint), link, bulk_links: Arc::default() })
    }

    /// The server's version, identity, features and limits.
    pub async fn server_info(&self) -> Result<v1::GetServerInfoResponse> {
        let request = v1::GetServerInfoRequest {};
        self.link
            .call(|channel| async move {
                DeviceServiceClient::new(channel).get_server_info(request).await
            })
            .await
    }

    /// The server's devices: GPUs first, the CPU last.
    pub async fn devices(&self) -> Result<v1::ListDevicesResponse> {
        let request = v1::ListDevicesRequest::default();
        self.link.call(|channel| async move { DeviceServiceClient::new(channel).list_devices(request).await }).await
    }

    /// Opens a context. The client renews its lease until the last clone and buffer are dropped.
    pub async fn context(&self, options: impl Into<ContextOptions>) -> Result<Context> {
        let ContextOptions { device, blas, lease, required_features } = options.into();
        let by = match device {
            Device::Best => None,
            Device::Index(index) => Some(By::Index(index)),
            Device::First(backend) => Some(By::Backend(backend.into())),
        };
        let request = v1::OpenContextRequest {
            device: Some(v1::DeviceSelector { by }),
            lease_seconds: Some(lease.as_secs_f64()),
            blas: blas.into(),
            required_features,
        };
        let opened = self.link.call(|channel| async move {
            ContextServiceClient::new(channel).open_context(request).await
        });
        Ok(Context::new(self.clone(), opened.await?, lease))
    }

    /// Connections that carry only transfers, so that those never delay a command.
    pub(crate) fn bulk_links(&self) -> Result<&[Link]> {
        let count = remgpu_reactor::cores().min(MOST_BULK_LINKS);
        let links = self
            .bulk_links
            .get_or_init(|| (0..count).map(|_| Link::lazy(&self.endpoint)).collect());
        links.as_deref().map_err(Clone::clone)
    }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Client").field(self.endpoint.uri()).finish()
    }
}
