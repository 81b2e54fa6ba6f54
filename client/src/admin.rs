//! Tenants, their contexts and their use. An admin sees everyone's; any other tenant, its own.

use remgpu_proto::v1::{self, admin_service_client::AdminServiceClient};

use crate::link::unary;
use crate::{Client, Result};

impl Client {
    /// Tenants, with their quotas and what they use now.
    pub async fn tenants(&self) -> Result<v1::ListTenantsResponse> {
        unary!(self.link, AdminServiceClient::list_tenants(v1::ListTenantsRequest {})).await
    }

    /// Open contexts, oldest first.
    pub async fn contexts(&self) -> Result<v1::ListContextsResponse> {
        unary!(self.link, AdminServiceClient::list_contexts(v1::ListContextsRequest {})).await
    }

    /// Ends a context, by the number that [`Client::contexts`] gives it.
    pub async fn end_context(&self, number: u64) -> Result<()> {
        unary!(self.link, AdminServiceClient::end_context(v1::EndContextRequest { number }))
            .await
            .map(drop)
    }

    /// Past use, from the server's hourly ledger.
    pub async fn usage(&self, request: v1::GetUsageRequest) -> Result<v1::GetUsageResponse> {
        unary!(self.link, AdminServiceClient::get_usage(request)).await
    }

    /// Keeps new contexts and jobs off a device, or lets them back. Returns how many contexts are
    /// still open on it.
    pub async fn drain_device(&self, request: v1::DrainDeviceRequest) -> Result<u64> {
        Ok(unary!(self.link, AdminServiceClient::drain_device(request)).await?.contexts())
    }

    /// Has the server read its tenants and certificates again.
    pub async fn reload_config(&self) -> Result<()> {
        unary!(self.link, AdminServiceClient::reload_config(v1::ReloadConfigRequest {}))
            .await
            .map(drop)
    }
}
