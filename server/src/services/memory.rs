//! The methods of `MemoryService` that are not commands: bulk transfers and the memory report.

use std::sync::Arc;

use remgpu_proto::v1;
use tonic::{Request, Response, Streaming};

use super::{Answer, Responses, caller, transfer};
use crate::fault::off_thread;
use crate::node::Node;
use crate::report::memory;

pub(super) async fn get_memory_report(
    node: Arc<Node>,
    request: Request<v1::GetMemoryReportRequest>,
) -> Answer<v1::GetMemoryReportResponse> {
    let (tenant, v1::GetMemoryReportRequest { context: id }) = caller(request)?;
    let only = (!id.is_empty()).then(|| node.contexts.get(&tenant, &id)).transpose()?;
    Ok(Response::new(off_thread(move || memory::report(&node, &tenant, only)).await?))
}

pub(super) async fn end_transfer(
    node: Arc<Node>,
    request: Request<v1::EndTransferRequest>,
) -> Answer<v1::EndTransferResponse> {
    let (tenant, v1::EndTransferRequest { context, ticket }) = caller(request)?;
    node.contexts.get(&tenant, &context)?.end_transfer(ticket)?;
    Ok(Response::new(v1::EndTransferResponse {}))
}

pub(super) async fn upload(
    node: Arc<Node>,
    request: Request<Streaming<v1::UploadRequest>>,
) -> Answer<v1::UploadResponse> {
    let (tenant, messages) = caller(request)?;
    let size = transfer::upload(&node.contexts, &tenant, messages).await?;
    Ok(Response::new(v1::UploadResponse { size_bytes: Some(size) }))
}

pub(super) async fn download(
    node: Arc<Node>,
    request: Request<v1::DownloadRequest>,
) -> Answer<Responses<v1::DownloadResponse>> {
    let (tenant, request) = caller(request)?;
    Ok(Response::new(transfer::download(&node.contexts, &tenant, request).await?))
}
