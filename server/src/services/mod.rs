//! The gRPC services. They find the context and hand over; decisions are made elsewhere.

mod admin;
mod blas;
mod context;
mod device;
mod execute;
mod graph;
mod job;
mod kernel;
mod memory;
mod transfer;

use std::sync::Arc;

use remgpu_proto::Operation;
use remgpu_proto::v1::{
    admin_service_server, blas_service_server, context_service_server, device_service_server,
    graph_service_server, job_service_server, kernel_service_server, memory_service_server,
};
use tonic::service::Routes;
use tonic::{Request, Response, Status};

use crate::decode;
use crate::fault::internal;
use crate::node::Node;
use crate::tenant::Tenant;

pub const NAMES: [&str; 8] = [
    device_service_server::SERVICE_NAME,
    context_service_server::SERVICE_NAME,
    memory_service_server::SERVICE_NAME,
    blas_service_server::SERVICE_NAME,
    graph_service_server::SERVICE_NAME,
    kernel_service_server::SERVICE_NAME,
    job_service_server::SERVICE_NAME,
    admin_service_server::SERVICE_NAME,
];

type Answer<T> = Result<Response<T>, Status>;

/// The tenant that the guard found, and the message.
fn caller<T>(request: Request<T>) -> Result<(Arc<Tenant>, T), Status> {
    let (_, mut extensions, message) = request.into_parts();
    Ok((extensions.remove().ok_or_else(|| internal("a call passed the guard by"))?, message))
}

/// Implements every service.
#[derive(Clone)]
struct Api {
    node: Arc<Node>,
}

impl Api {
    async fn call<R: Operation>(&self, request: Request<R>) -> Answer<R::Response> {
        let (tenant, request) = caller(request)?;
        let command = request.into();
        let context = self.node.contexts.get(&tenant, command.target().0)?;
        Ok(Response::new(decode::call::<R>(&context, command).await?))
    }
}

/// Implements a service whose listed methods are commands, and whose others are written out.
macro_rules! service {
    ($service:path { $($method:ident: $request:ident,)* } $($others:tt)*) => {
        #[tonic::async_trait]
        impl $service for super::Api {
            $(
                async fn $method(
                    &self,
                    request: tonic::Request<remgpu_proto::v1::$request>,
                ) -> super::Answer<<remgpu_proto::v1::$request as remgpu_proto::Operation>::Response> {
                    self.call(request).await
                }
            )*
            $($others)*
        }
    };
}
use service;

/// Everything but health.
pub fn routes(node: &Arc<Node>) -> Result<Routes, tonic_reflection::server::Error> {
    let api = Api { node: node.clone() };
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(remgpu_proto::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            // Lets grpcurl print the ErrorInfo in a status.
            .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
    };
    Ok(Routes::new(device_service_server::DeviceServiceServer::new(api.clone()))
        .add_service(context_service_server::ContextServiceServer::new(api.clone()))
        .add_service(memory_service_server::MemoryServiceServer::new(api.clone()))
        .add_service(kernel_service_server::KernelServiceServer::new(api.clone()))
        .add_service(graph_service_server::GraphServiceServer::new(api.clone()))
        .add_service(job_service_server::JobServiceServer::new(api.clone()))
        .add_service(admin_service_server::AdminServiceServer::new(api.clone()))
        .add_service(blas_service_server::BlasServiceServer::new(api))
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?))
}
