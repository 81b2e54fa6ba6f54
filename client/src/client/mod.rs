//! A server or a pool of them, and the calls that need no context.

mod admin;
pub(crate) mod control;
pub(crate) mod pool;
pub(crate) mod queries;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use remgpu_proto::v1;
use remgpu_proto::v1::context_service_client::ContextServiceClient;
use remgpu_proto::v1::device_service_client::DeviceServiceClient;
use remgpu_proto::v1::memory_service_client::MemoryServiceClient;
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};

use crate::client::pool::{AbsenceReporter, Pool};
use crate::net::address::Address;
use crate::net::link::{Link, unary};
use crate::net::threads::FOR_TRANSFERS;
use crate::{Credentials, DeviceFilter, ErrorReason, Result};

/// One connection is served under one lock, so bulk data needs several to fill a fast network.
const MOST_BULK_LINKS: usize = 6;

/// A connection to a server, or to a pool of them. Clones share it.
///
/// In a pool, a context or a job goes to a node with room and stays there. [`Client::devices`],
/// [`Client::usage`], suspending, draining, reloading and the calls on one job cover all nodes. Other
/// calls are about one server: make them on each of [`Client::nodes`].
#[derive(Clone)]
pub struct Client {
    pub(crate) address: Arc<Address>,
    pub(crate) link: Link,
    bulk_links: Arc<OnceLock<Result<Vec<Link>>>>,
    /// Whether it let the last question to all nodes go unanswered.
    is_unresponsive: Arc<AtomicBool>,
    /// With one, the other fields are of whichever node was reached first.
    pub(crate) pool: Option<Arc<Pool>>,
    report_absence: Option<AbsenceReporter>,
}

impl Client {
    /// Connects to `http://HOST:PORT`, `https://HOST:PORT` or `unix:///PATH`, with
    /// [`Credentials::from_env`]. Several URLs with commas between them, or a name with several
    /// addresses, are a pool.
    pub async fn connect(url: &str) -> Result<Self> {
        Self::connect_with(url, &Credentials::from_env()?).await
    }

    /// As [`Client::connect`], with these credentials and no others.
    pub async fn connect_with(url: &str, credentials: &Credentials) -> Result<Self> {
        let parse = |url: &str| Address::new(url.trim(), None, credentials);
        let mut listed = url.split(',').map(parse).collect::<Result<Vec<_>>>()?;
        if listed.len() == 1
            && let Some(address) = listed.pop_if(|address| address.name().is_none())
        {
            return Ok(Self::of(Link::connect(&address).await?, address));
        }
        let pool = Arc::new(Pool::new(listed, credentials));
        Ok(Self { pool: Some(pool.clone()), ..pool.connect().await? })
    }

    pub(crate) fn of(link: Link, address: Address) -> Self {
        Self {
            link,
            address: Arc::new(address),
            bulk_links: Arc::default(),
            is_unresponsive: Arc::default(),
            pool: None,
            report_absence: None,
        }
    }

    /// Where it connects to. For one of a pool's nodes, that is an IP address.
    pub fn url(&self) -> String {
        self.pool.as_ref().map_or_else(|| self.address.url.clone(), |pool| pool.urls())
    }

    /// For people: the URL as it was listed and, for a node that was found by a name, " at" its
    /// address.
    pub fn name(&self) -> String {
        self.pool.as_ref().map_or_else(|| self.address.label.clone(), |pool| pool.urls())
    }

    /// The same connections, but with this W3C `traceparent` on calls, and on the commands of the
    /// contexts that it opens. A server that exports traces puts their spans under it.
    #[must_use]
    pub fn traced(&self, traceparent: &str) -> Self {
        let mut traced = self.clone();
        traced.link.headers.traceparent = Some(traceparent.into());
        traced
    }

    /// Whether the server takes new work. It needs no credentials. Without them, a name with several
    /// addresses is taken to be one server.
    pub async fn is_serving(&self) -> Result<bool> {
        let node = match self.only_node().await {
            Err(refusal)
                if refusal.reason() == Some(ErrorReason::Unauthenticated)
                    && !self.url().contains(',') =>
            {
                self.clone()
            }
            node => node?,
        };
        let reply = unary!(node.link, HealthClient::check(HealthCheckRequest::default())).await?;
        Ok(reply.status() == ServingStatus::Serving)
    }

    /// The server's version, identity, features and limits.
    pub async fn server_info(&self) -> Result<v1::GetServerInfoResponse> {
        unary!(
            self.only_node().await?.link,
            DeviceServiceClient::get_server_info(v1::GetServerInfoRequest {})
        )
        .await
    }

    /// The server and its devices, as text for people.
    pub async fn summary(&self) -> Result<String> {
        Ok(unary!(
            self.only_node().await?.link,
            DeviceServiceClient::get_summary(v1::GetSummaryRequest {})
        )
        .await?
        .summary)
    }

    /// The platforms of the server's devices.
    pub async fn platforms(&self) -> Result<v1::ListPlatformsResponse> {
        unary!(
            self.only_node().await?.link,
            DeviceServiceClient::list_platforms(v1::ListPlatformsRequest {})
        )
        .await
    }

    /// Every device's counters, and the buffer tables of the tenant's contexts.
    pub async fn memory_report(&self) -> Result<v1::GetMemoryReportResponse> {
        self.report_on("").await
    }

    pub(crate) async fn report_on(&self, context: &str) -> Result<v1::GetMemoryReportResponse> {
        let request = v1::GetMemoryReportRequest { context: context.into() };
        unary!(self.only_node().await?.link, MemoryServiceClient::get_memory_report(request)).await
    }

    /// The devices that the tenant may use, GPUs first on each node that answers.
    pub async fn devices(&self) -> Result<v1::ListDevicesResponse> {
        self.devices_matching(DeviceFilter::default()).await
    }

    /// Some of those devices.
    pub async fn devices_matching(
        &self,
        DeviceFilter(request): DeviceFilter,
    ) -> Result<v1::ListDevicesResponse> {
        if let Some(node) = self.lone_node().await? {
            return unary!(node.link, DeviceServiceClient::list_devices(request)).await;
        }
        let mut all = v1::ListDevicesResponse::default();
        for (_, listing) in self.survey(request).await?.nodes {
            all.devices.extend(listing.devices);
            all.queued_jobs += listing.queued_jobs;
        }
        Ok(all)
    }

    /// Opens a context, and returns its node too.
    pub(crate) async fn open_context(
        &self,
        request: v1::OpenContextRequest,
    ) -> Result<(Self, v1::OpenContextResponse)> {
        match self.lone_node().await? {
            Some(node) => node.open_here(request).await.map(|opened| (node, opened)),
            None => self.place_context(request).await,
        }
    }

    pub(crate) async fn open_here(
        &self,
        request: v1::OpenContextRequest,
    ) -> Result<v1::OpenContextResponse> {
        let open = move |channel| {
            let request = request.clone();
            async move { ContextServiceClient::new(channel).open_context(request).await }
        };
        // A caller that gives up must lose its place in the line for a reservation.
        self.link.call_while_awaited(open).await
    }

    /// Connections that carry only transfers, so that those never delay a command.
    pub(crate) fn bulk_links(&self) -> Result<&[Link]> {
        self.link.check_not_inherited()?;
        let count = remgpu_reactor::cores().min(MOST_BULK_LINKS);
        let links = self.bulk_links.get_or_init(|| {
            (0..count).map(|_| Link::lazy(&self.address, &FOR_TRANSFERS)).collect()
        });
        links.as_deref().map_err(Clone::clone)
    }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Client").field(&self.url()).finish()
    }
}
