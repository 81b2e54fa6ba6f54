//! Tenants, their contexts and their use. An admin sees everyone's; any other tenant, its own.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;
use remgpu_proto::v1::{self, admin_service_client::AdminServiceClient};

use crate::client::pool::PoolSurvey;
use crate::net::link::unary;
use crate::{Client, Drain, Result, UsageQuery};

impl Client {
    /// Tenants, with their quotas and what they use now.
    pub async fn tenants(&self) -> Result<v1::ListTenantsResponse> {
        unary!(
            self.only_node().await?.link,
            AdminServiceClient::list_tenants(v1::ListTenantsRequest {})
        )
        .await
    }

    /// Open contexts, oldest first.
    pub async fn contexts(&self) -> Result<v1::ListContextsResponse> {
        unary!(
            self.only_node().await?.link,
            AdminServiceClient::list_contexts(v1::ListContextsRequest {})
        )
        .await
    }

    /// Ends a context, by the number that [`Client::contexts`] gives it.
    pub async fn end_context(&self, number: u64) -> Result<()> {
        unary!(
            self.only_node().await?.link,
            AdminServiceClient::end_context(v1::EndContextRequest { number })
        )
        .await
        .map(drop)
    }

    /// Past use, from the hourly ledger. A pool's is the sum of its nodes', and fails if one is away.
    pub async fn usage(&self, UsageQuery(request): UsageQuery) -> Result<v1::GetUsageResponse> {
        if let Some(node) = self.lone_node().await? {
            return node.usage_here(request).await;
        }
        let PoolSurvey { nodes, absence } = self.survey(Default::default()).await?;
        absence.map_or(Ok(()), Err)?;
        let mut sums = BTreeMap::new();
        for row in try_join_all(nodes.iter().map(|(node, _)| node.usage_here(request.clone())))
            .await?
            .into_iter()
            .flat_map(|report| report.rows)
        {
            let key = (
                row.tenant.clone(),
                row.hour.map(|hour| hour.seconds),
                row.device,
                row.labels.clone(),
            );
            let add = |sum: &mut v1::Usage| {
                sum.device_seconds = Some(sum.device_seconds() + row.device_seconds());
                sum.memory_byte_seconds =
                    Some(sum.memory_byte_seconds() + row.memory_byte_seconds());
                sum.uploaded_bytes = Some(sum.uploaded_bytes() + row.uploaded_bytes());
                sum.downloaded_bytes = Some(sum.downloaded_bytes() + row.downloaded_bytes());
            };
            sums.entry(key).and_modify(add).or_insert(row);
        }
        Ok(v1::GetUsageResponse { rows: sums.into_values().collect(), ..Default::default() })
    }

    /// All the pages of one node's report.
    async fn usage_here(&self, mut request: v1::GetUsageRequest) -> Result<v1::GetUsageResponse> {
        // The server ends a page when its message is full.
        request.page_size = u32::MAX;
        let mut report = v1::GetUsageResponse::default();
        loop {
            let page = unary!(self.link, AdminServiceClient::get_usage(request.clone())).await?;
            report.rows.extend(page.rows);
            if page.next_page_token.is_empty() {
                return Ok(report);
            }
            request.page_token = page.next_page_token;
        }
    }

    /// Keeps new contexts and jobs off a device. Returns how many contexts are still open on it.
    pub async fn drain_device(&self, index: u32) -> Result<u64> {
        self.drain(Drain::device(index)).await
    }

    /// As [`Client::drain_device`], and ends its contexts. Their jobs go back to the queue.
    pub async fn drain_device_and_end_contexts(&self, index: u32) -> Result<u64> {
        self.drain(Drain::device(index).end_contexts(true)).await
    }

    /// Serves a drained device again. Returns how many contexts are open on it.
    pub async fn undrain_device(&self, index: u32) -> Result<u64> {
        self.drain(Drain(v1::DrainDeviceRequest { undo: true, ..Drain::device(index).0 })).await
    }

    /// As [`Client::drain_device`], with options. In a pool it drains the device of that index on every
    /// node that answers, and then fails if any did not.
    pub async fn drain(&self, Drain(request): Drain) -> Result<u64> {
        let drain = |node: &Self| unary!(node.link, AdminServiceClient::drain_device(request));
        Ok(self.on_every_node(drain).await?.iter().map(v1::DrainDeviceResponse::contexts).sum())
    }

    /// Has the server, or every node of a pool, read its tenants and certificates again.
    /// [`Client::server_info`] then has any warnings.
    pub async fn reload_config(&self) -> Result<()> {
        let request = v1::ReloadConfigRequest {};
        let reload = |node: &Self| unary!(node.link, AdminServiceClient::reload_config(request));
        self.on_every_node(reload).await.map(drop)
    }
}
