use futures_util::stream::BoxStream;
use remgpu_proto::v1::{self, memory_service_server::MemoryService};
use tonic::{Request, Response, Status, Streaming};

use super::{Answer, transfer};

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
