//! The gRPC services. They find the context and hand over; decisions are made elsewhere.

mod admin;
mod command;
mod context;
mod control;
mod cuda;
mod device;
mod execute;
mod graph;
mod job;
mod job_queue;
mod memory;
mod opencl;
mod printf;
mod router;
mod transfer;

use std::sync::Arc;

use futures_util::stream::BoxStream;
use remgpu_proto::v1::{
    admin_service_server, array_service_server, blas_service_server, context_service_server,
    control_service_server, cuda_service_server, device_service_server, graph_service_server,
    job_queue_service_server, job_service_server, kernel_service_server, memory_service_server,
    open_cl_service_server, printf_service_server,
};
use tonic::service::Routes;
use tonic::{Request, Response, Status};

use crate::audit::Actor;
use crate::fault::internal;
use crate::node::Node;
use crate::tenant::Tenant;
use router::Router;

pub const NAMES: [&str; 14] = [
    device_service_server::SERVICE_NAME,
    context_service_server::SERVICE_NAME,
    control_service_server::SERVICE_NAME,
    memory_service_server::SERVICE_NAME,
    blas_service_server::SERVICE_NAME,
    array_service_server::SERVICE_NAME,
    graph_service_server::SERVICE_NAME,
    kernel_service_server::SERVICE_NAME,
    printf_service_server::SERVICE_NAME,
    open_cl_service_server::SERVICE_NAME,
    cuda_service_server::SERVICE_NAME,
    job_service_server::SERVICE_NAME,
    job_queue_service_server::SERVICE_NAME,
    admin_service_server::SERVICE_NAME,
];

type Answer<T> = Result<Response<T>, Status>;
type Responses<T> = BoxStream<'static, Result<T, Status>>;

/// The tenant that the guard found, and the message.
fn caller<T>(request: Request<T>) -> Result<(Arc<Tenant>, T), Status> {
    let (_, mut extensions, message) = request.into_parts();
    Ok((extensions.remove().ok_or_else(|| internal("a call passed the guard by"))?, message))
}

/// Who makes a call, for the audit log and for its work's labels.
fn actor<T>(request: &Request<T>) -> Result<Actor, Status> {
    Ok(request.extensions().get().cloned().ok_or_else(|| internal("a call passed the guard by"))?)
}

/// Implements the services that have no commands.
#[derive(Clone)]
struct Api {
    node: Arc<Node>,
}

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
    let mut router = Router::new(node.clone());
    router.unary("ContextService/OpenContext", context::open_context);
    router.unary("ContextService/RenewContext", context::renew_context);
    router.unary("ContextService/CloseContext", context::close_context);
    router.streaming("ContextService/Execute", context::execute);
    router.unary("ControlService/SuspendTenant", control::suspend_tenant);
    router.unary("ControlService/ResumeTenant", control::resume_tenant);
    router.unary("ControlService/ListAuditEntries", control::list_audit_entries);
    router.unary("ControlService/GetContextInfo", control::get_context_info);
    router.unary("MemoryService/GetMemoryReport", memory::get_memory_report);
    router.unary("MemoryService/EndTransfer", memory::end_transfer);
    router.client_streaming("MemoryService/Upload", memory::upload);
    router.server_streaming("MemoryService/Download", memory::download);
    router.unary("PrintfService/ReadPrintfOutput", printf::read_printf_output);
    router.unary("OpenClService/QueryOpenClDevice", opencl::query_device);
    router.unary("GraphService/CancelGraph", graph::cancel_graph);
    router.unary("CudaService/GetTenantMemory", cuda::get_tenant_memory);
    router.remaining_commands();
    Ok(router
        .into_routes()
        .add_service(device_service_server::DeviceServiceServer::new(api.clone()))
        .add_service(job_service_server::JobServiceServer::new(api.clone()))
        .add_service(job_queue_service_server::JobQueueServiceServer::new(api.clone()))
        .add_service(admin_service_server::AdminServiceServer::new(api))
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?))
}
