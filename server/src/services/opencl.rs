//! The method of `OpenClService` that is not a command.

use std::sync::Arc;

use remgpu_engine::Property;
use remgpu_proto::v1::{self, ErrorReason, Failure};
use tonic::{Request, Response};

use super::{Answer, caller};
use crate::fault::required;
use crate::node::Node;

pub(super) async fn query_device(
    node: Arc<Node>,
    request: Request<v1::QueryOpenClDeviceRequest>,
) -> Answer<v1::QueryOpenClDeviceResponse> {
    let (tenant, request) = caller(request)?;
    // There is no default, since the best device may be another backend's.
    let device = node.devices.select(&tenant, Some(required("device", request.device)?))?;
    let description = device.engine.description();
    let Some(Property::Answers(answers)) = description.properties.get("opencl_answers") else {
        let message = format!("device {} is not served through OpenCL", device.description.index());
        return Err(Failure::new(ErrorReason::Unsupported, message)
            .with("feature", "opencl")
            .into());
    };
    Ok(Response::new(v1::QueryOpenClDeviceResponse { answers: answers.iter().cloned().collect() }))
}
