use futures_util::stream::BoxStream;
use remgpu_proto::v1::{self, memory_service_server::MemoryService};
use tonic::{Request, Response, Status, Streaming};

use super::{Answer, transfer};
use crate::describe::memory;
use crate::fault::off_thread;

super::service!(MemoryService {
        allocate: AllocateRequest,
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
        let (node, id) = (self.node.clone(), request.into_inner().context);
        let only = (!id.is_empty()).then(|| node.contexts.get(&id)).transpose()?;
        Ok(Response::new(off_thread(move || memory::report(&node, only)).await?))
    }

    async fn end_transfer(&self, request: Request<v1::EndTransferRequest>) -> Answer<v1::EndTransferResponse> {
        let v1::EndTransferRequest { context, ticket } = request.into_inner();
        self.node.contexts.get(&context)?.end_transfer(ticket)?;
        Ok(Response::new(v1::EndTransferResponse {}))
    }

    async fn upload(&self, request: Request<Streaming<v1::UploadRequest>>) -> Answer<v1::UploadResponse> {
        let size = transfer::upload(&self.node.contexts, request.into_inner()).await?;
        Ok(Response::new(v1::UploadResponse { size_bytes: Some(size) }))
    }

    type DownloadStream = BoxStream<'static, Result<v1::DownloadResponse, Status>>;

    async fn download(&self, request: Request<v1::DownloadRequest>) -> Answer<Self::DownloadStream> {
        Ok(Response::new(transfer::download(&self.node.contexts, request.into_inner()).await?))
    }
);
