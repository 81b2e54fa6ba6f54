use futures_util::future::join_all;
use remgpu_proto::v1::{self, device_service_server::DeviceService};
use tonic::{Request, Response};

use super::{Answer, Api};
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
            limits: Some(limits::describe()),
        }))
    }

    async fn list_devices(
        &self,
        _: Request<v1::ListDevicesRequest>,
    ) -> Answer<v1::ListDevicesResponse> {
        let devices = join_all(self.node.devices.iter().map(|device| device.describe_now())).await;
        Ok(Response::new(v1::ListDevicesResponse {
            devices,
            node: Some(self.node.identity.clone()),
        }))
    }

    async fn get_device(
        &self,
        request: Request<v1::GetDeviceRequest>,
    ) -> Answer<v1::GetDeviceResponse> {
        let device = self.node.select(request.into_inner().device)?;
        Ok(Response::new(v1::GetDeviceResponse { device: Some(device.describe_now().await) }))
    }
}
