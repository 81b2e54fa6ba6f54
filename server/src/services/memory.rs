//! `MemoryService`: buffers, transfers and the memory report.

use futures_util::stream::BoxStream;
use remgpu_proto::v1::{self, memory_service_server::MemoryService};
use tonic::{Request, Response, Status, Streaming};

use super::{Answer, caller, transfer};
use crate::fault::off_thread;
use crate::report::memory;

super::service!(MemoryService {
        allocate: AllocateRequest,
        import_memory: ImportMemoryRequest,
    free: FreeRequest,
        get_buffer: GetBufferRequest,
        get_memory_info: GetMemoryInfoRequest,
        write: WriteRequest,
        read: ReadRequest,
        fill: FillRequest,
        copy_buffer: CopyBufferRequest,
        begin_transfer: BeginTransferRequest,
        set_step_size: SetStepSizeRequest,
        collect_memory: CollectMemoryRequest,
        create_view: CreateViewRequest,
        lock_buffer: LockBufferRequest,
        unlock_buffer: UnlockBufferRequest,
        publish_buffer: PublishBufferRequest,
        attach_buffer: AttachBufferRequest,
        delete_published_buffer: DeletePublishedBufferRequest,
    }

    async fn get_memory_report(
        &self,
        request: Request<v1::GetMemoryReportRequest>,
    ) -> Answer<v1::GetMemoryReportResponse> {
let node = self.node.clone();
let (tenant, v1::GetMemoryReportRequest { context: id }) = caller(request)?;
        let only = (!id.is_empty()).then(|| node.contexts.get(&tenant, &id)).transpose()?;
        Ok(Response::new(off_thread(move || memory::report(&node, &tenant, only)).await?))
    }

    async fn end_transfer(&self, request: Request<v1::EndTransferRequest>) -> Answer<v1::EndTransferResponse> {
        let (tenant, v1::EndTransferRequest { context, ticket }) = caller(request)?;
        self.node.contexts.get(&tenant, &context)?.end_transfer(ticket)?;
        Ok(Response::new(v1::EndTransferResponse {}))
    }

    async fn upload(&self, request: Request<Streaming<v1::UploadRequest>>) -> Answer<v1::UploadResponse> {
        let (tenant, messages) = caller(request)?;
        let size = transfer::upload(&self.node.contexts, &tenant, messages).await?;
        Ok(Response::new(v1::UploadResponse { size_bytes: Some(size) }))
    }

    type DownloadStream = BoxStream<'static, Result<v1::DownloadResponse, Status>>;

    async fn download(&self, request: Request<v1::DownloadRequest>) -> Answer<Self::DownloadStream> {
        let (tenant, request) = caller(request)?;
        Ok(Response::new(transfer::download(&self.node.contexts, &tenant, request).await?))
    }
);
