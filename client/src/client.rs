use std::sync::{Arc, OnceLock};

use remgpu_proto::v1::context_service_client::ContextServiceClient;
use remgpu_proto::v1::device_service_client::DeviceServiceClient;
use remgpu_proto::v1::memory_service_client::MemoryServiceClient;
use remgpu_proto::v1::{self, device_selector::By};
use tonic::transport::Endpoint;

use crate::link::{self, Link};
use crate::{Context, ContextOptions, Device, DeviceFilter, Result};

/// One connection is served under one lock, so bulk data needs several to fill a fast network.
const MOST_BULK_LINKS: usize = 8;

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

    /// The server and its devices, as text for people.
    pub async fn summary(&self) -> Result<String> {
        let request = v1::GetSummaryRequest {};
        let reply = self.link.call(|channel| async move {
            DeviceServiceClient::new(channel).get_summary(request).await
        });
        Ok(reply.await?.summary)
    }

    /// The platforms of the server's devices.
    pub async fn platforms(&self) -> Result<v1::ListPlatformsResponse> {
        let request = v1::ListPlatformsRequest {};
        self.link
            .call(|channel| async move {
                DeviceServiceClient::new(channel).list_platforms(request).await
            })
            .await
    }

    /// Every device's counters, and the buffer tables of the tenant's contexts.
    pub async fn memory_report(&self) -> Result<v1::GetMemoryReportResponse> {
        self.report_on("").await
    }

    pub(crate) async fn report_on(&self, context: &str) -> Result<v1::GetMemoryReportResponse> {
        let request = v1::GetMemoryReportRequest { context: context.into() };
        self.link
            .call(|channel| async move {
                MemoryServiceClient::new(channel).get_memory_report(request).await
            })
            .await
    }

    /// The server's devices, GPUs first.
    pub async fn devices(&self) -> Result<v1::ListDevicesResponse> {
        self.devices_matching(DeviceFilter::default()).await
    }

    /// Some of the server's devices.
    pub async fn devices_matching(
        &self,
        DeviceFilter(request): DeviceFilter,
    ) -> Result<v1::ListDevicesResponse> {
        self.link.call(|channel| async move { DeviceServiceClient::new(channel).list_devices(request).await }).await
    }

    /// Opens a context. The client renews its lease until the last clone and buffer are dropped.
    pub async fn context(&self, options: impl Into<ContextOptions>) -> Result<Context> {
        let ContextOptions { device, blas, lease, required_features, isolated } = options.into();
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
            isolated,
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
