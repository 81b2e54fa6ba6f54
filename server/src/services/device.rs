//! `DeviceService`: what the server is, and which devices it has.

use std::sync::Arc;

use remgpu_proto::v1::{self, device_service_server::DeviceService};
use tonic::{Request, Response};

use super::{Answer, Api, caller};
use crate::fault::{Result, off_thread};
use crate::tenant::Tenant;
use crate::{describe, report};

#[tonic::async_trait]
impl DeviceService for Api {
    async fn get_server_info(
        &self,
        request: Request<v1::GetServerInfoRequest>,
    ) -> Answer<v1::GetServerInfoResponse> {
        let (caller, _) = caller(request)?;
        let config_warnings =
            if caller.is_admin() { self.node.config_warnings.lock().clone() } else { Vec::new() };
        Ok(Response::new(v1::GetServerInfoResponse {
            version: env!("CARGO_PKG_VERSION").into(),
            node: Some(self.node.identity.clone()),
            features: describe::FEATURES.map(String::from).into(),
            limits: Some(report::limits(&self.node.workers.config)),
            config_warnings,
        }))
    }

    async fn list_platforms(
        &self,
        _: Request<v1::ListPlatformsRequest>,
    ) -> Answer<v1::ListPlatformsResponse> {
        Ok(Response::new(v1::ListPlatformsResponse {
            platforms: report::device::platforms(&self.node),
        }))
    }

    async fn get_summary(
        &self,
        request: Request<v1::GetSummaryRequest>,
    ) -> Answer<v1::GetSummaryResponse> {
        let devices = self.describe(caller(request)?.0, |_| true).await?;
        Ok(Response::new(v1::GetSummaryResponse {
            summary: report::device::summary(&self.node, &devices),
        }))
    }

    async fn list_devices(
        &self,
        request: Request<v1::ListDevicesRequest>,
    ) -> Answer<v1::ListDevicesResponse> {
        let (tenant, v1::ListDevicesRequest { platform, backend, r#type }) = caller(request)?;
        let matches = move |device: &v1::Device| {
            (platform.is_empty() || platform.eq_ignore_ascii_case(&device.platform))
                && [0, device.backend].contains(&backend)
                && [0, device.r#type].contains(&r#type)
        };
        let (queued_jobs, _) = self.node.jobs.counts(&tenant);
        let devices = self.describe(tenant, matches).await?;
        let node = Some(self.node.identity.clone());
        Ok(Response::new(v1::ListDevicesResponse { devices, node, queued_jobs }))
    }

    async fn get_device(
        &self,
        request: Request<v1::GetDeviceRequest>,
    ) -> Answer<v1::GetDeviceResponse> {
        let (tenant, request) = caller(request)?;
        let index = self.node.devices.select(&tenant, request.device)?.description.index;
        let device = self.describe(tenant, move |device| device.index == index).await?.pop();
        Ok(Response::new(v1::GetDeviceResponse { device }))
    }
}

impl Api {
    async fn describe(
        &self,
        tenant: Arc<Tenant>,
        wanted: impl Fn(&v1::Device) -> bool + Send + 'static,
    ) -> Result<Vec<v1::Device>> {
        let node = self.node.clone();
        off_thread(move || {
            let devices = node
                .devices
                .iter()
                .filter(|device| tenant.may_use(&device.engine) && wanted(&device.description));
            Ok(devices.map(|device| report::device::current(&node, device)).collect())
        })
        .await
    }
}
