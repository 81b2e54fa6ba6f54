use remgpu_proto::v1::{self, device_service_server::DeviceService};
use tonic::{Request, Response};

use super::{Answer, Api};
use crate::fault::{Result, off_thread};
use crate::{describe, limits};

#[tonic::async_trait]
impl DeviceService for Api {
    async fn get_server_info(
        &self,
        _: Request<v1::GetServerInfoRequest>,
    ) -> Answer<v1::GetServerInfoResponse> {
        Ok(Response::new(v1::GetServerInfoResponse {
            version: env!("CARGO_PKG_VERSION").into(),
            node: Some(self.node.identity.clone()),
            features: describe::FEATURES.map(String::from).into(),
            limits: Some(limits::describe(&self.node.workers.config)),
        }))
    }

    async fn list_platforms(
        &self,
        _: Request<v1::ListPlatformsRequest>,
    ) -> Answer<v1::ListPlatformsResponse> {
        Ok(Response::new(v1::ListPlatformsResponse {
            platforms: describe::device::platforms(&self.node),
        }))
    }

    async fn get_summary(
        &self,
        _: Request<v1::GetSummaryRequest>,
    ) -> Answer<v1::GetSummaryResponse> {
        let devices = self.describe(|_| true).await?;
        Ok(Response::new(v1::GetSummaryResponse {
            summary: describe::device::summary(&self.node, &devices),
        }))
    }

    async fn list_devices(
        &self,
        request: Request<v1::ListDevicesRequest>,
    ) -> Answer<v1::ListDevicesResponse> {
        let v1::ListDevicesRequest { platform, backend, r#type } = request.into_inner();
        let matches = move |device: &v1::Device| {
            (platform.is_empty() || platform.eq_ignore_ascii_case(&device.platform))
                && [0, device.backend].contains(&backend)
                && [0, device.r#type].contains(&r#type)
        };
        let (devices, node) = (self.describe(matches).await?, Some(self.node.identity.clone()));
        Ok(Response::new(v1::ListDevicesResponse { devices, node }))
    }

    async fn get_device(
        &self,
        request: Request<v1::GetDeviceRequest>,
    ) -> Answer<v1::GetDeviceResponse> {
        let index = self.node.select(request.into_inner().device)?.description.index;
        let device = self.describe(move |device| device.index == index).await?.pop();
        Ok(Response::new(v1::GetDeviceResponse { device }))
    }
}

impl Api {
    async fn describe(
        &self,
        wanted: impl Fn(&v1::Device) -> bool + Send + 'static,
    ) -> Result<Vec<v1::Device>> {
        let node = self.node.clone();
        off_thread(move || {
            let devices = node.devices.iter().filter(|device| wanted(&device.description));
            Ok(devices.map(|device| describe::device::current(&node, device)).collect())
        })
        .await
    }
}
