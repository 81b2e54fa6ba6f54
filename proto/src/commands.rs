//! Pairs each request with its place in `Command`, and its response with its place in `Reply`.

use prost::bytes::{Buf, BufMut};
use prost::{DecodeError, Message};

use crate::v1::{self, command, reply};

/// A request that can be a unary call or a command in an `Execute` stream.
pub trait Operation: Into<command::Kind> {
    /// What a success returns.
    type Response;

    /// Takes this operation's response out of a reply.
    fn response(reply: reply::Kind) -> Option<Self::Response>;
}

macro_rules! operations {
    ($($kind:ident($request:ident) -> $response:ident,)*) => {
        $(
            impl From<v1::$request> for command::Kind {
                fn from(request: v1::$request) -> Self {
                    Self::$kind(request)
                }
            }

            impl From<v1::$response> for reply::Kind {
                fn from(response: v1::$response) -> Self {
                    Self::$kind(response)
                }
            }

            impl Operation for v1::$request {
                type Response = v1::$response;

                fn response(reply: reply::Kind) -> Option<Self::Response> {
                    match reply {
                        reply::Kind::$kind(response) => Some(response),
                        _ => None,
                    }
                }
            }
        )*

        impl reply::Kind {
            /// The name of the RPC that it answers, unless it is a failure.
            #[doc(hidden)]
            pub fn name(&self) -> Option<&'static str> {
                match self {
                    $(Self::$kind(_) => Some(stringify!($kind)),)*
                    Self::Failure(_) => None,
                }
            }

            /// Writes the message inside it, as a unary call returns it.
            #[doc(hidden)]
            pub fn encode_response(&self, bytes: &mut impl BufMut) {
                match self {
                    $(Self::$kind(response) => response.encode_raw(bytes),)*
                    Self::Failure(failure) => failure.encode_raw(bytes),
                }
            }
        }

        impl command::Kind {
            /// Every name that [`Self::name`] can return.
            #[doc(hidden)]
            pub const NAMES: &[&str] = &[$(stringify!($kind),)*];

            /// Reads the request of the RPC with this name, if that is a command.
            #[doc(hidden)]
            pub fn decode_request(name: &str, bytes: impl Buf) -> Result<Option<Self>, DecodeError> {
                Ok(match name {
                    $(stringify!($kind) => Some(Self::$kind(Message::decode(bytes)?)),)*
                    _ => None,
                })
            }

            /// The name of the matching RPC.
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$kind(_) => stringify!($kind),)*
                }
            }

            /// The request's own `context` and `queue` fields.
            #[doc(hidden)]
            pub fn target(&self) -> (&str, u64) {
                match self {
                    $(Self::$kind(request) => (&request.context, request.queue),)*
                }
            }
        }
    };
}

operations! {
    CreateQueue(CreateQueueRequest) -> CreateQueueResponse,
    ReleaseQueue(ReleaseQueueRequest) -> ReleaseQueueResponse,
    Synchronize(SynchronizeRequest) -> SynchronizeResponse,
    AcknowledgeError(AcknowledgeErrorRequest) -> AcknowledgeErrorResponse,
    Allocate(AllocateRequest) -> AllocateResponse,
    Free(FreeRequest) -> FreeResponse,
    GetBuffer(GetBufferRequest) -> GetBufferResponse,
    GetMemoryInfo(GetMemoryInfoRequest) -> GetMemoryInfoResponse,
    Write(WriteRequest) -> WriteResponse,
    Read(ReadRequest) -> ReadResponse,
    Fill(FillRequest) -> FillResponse,
    CopyBuffer(CopyBufferRequest) -> CopyBufferResponse,
    BeginTransfer(BeginTransferRequest) -> BeginTransferResponse,
    SetStepSize(SetStepSizeRequest) -> SetStepSizeResponse,
    CollectMemory(CollectMemoryRequest) -> CollectMemoryResponse,
    CreateView(CreateViewRequest) -> CreateViewResponse,
    LockBuffer(LockBufferRequest) -> LockBufferResponse,
    UnlockBuffer(UnlockBufferRequest) -> UnlockBufferResponse,
    PublishBuffer(PublishBufferRequest) -> PublishBufferResponse,
    AttachBuffer(AttachBufferRequest) -> AttachBufferResponse,
    DeletePublishedBuffer(DeletePublishedBufferRequest) -> DeletePublishedBufferResponse,
    Axpy(AxpyRequest) -> AxpyResponse,
    Copy(CopyRequest) -> CopyResponse,
    Swap(SwapRequest) -> SwapResponse,
    Scal(ScalRequest) -> ScalResponse,
    Dot(DotRequest) -> DotResponse,
    Nrm2(Nrm2Request) -> Nrm2Response,
    Asum(AsumRequest) -> AsumResponse,
    Iamax(IamaxRequest) -> IamaxResponse,
    Iamin(IaminRequest) -> IaminResponse,
    Rot(RotRequest) -> RotResponse,
    Rotg(RotgRequest) -> RotgResponse,
    Rotm(RotmRequest) -> RotmResponse,
    Rotmg(RotmgRequest) -> RotmgResponse,
    Flush(FlushRequest) -> FlushResponse,
    RecordEvent(RecordEventRequest) -> RecordEventResponse,
    Barrier(BarrierRequest) -> BarrierResponse,
    WaitForEvents(WaitForEventsRequest) -> WaitForEventsResponse,
    GetEvent(GetEventRequest) -> GetEventResponse,
    ReleaseEvent(ReleaseEventRequest) -> ReleaseEventResponse,
    CreateProgram(CreateProgramRequest) -> CreateProgramResponse,
    BuildProgram(BuildProgramRequest) -> BuildProgramResponse,
    GetProgram(GetProgramRequest) -> GetProgramResponse,
    ReleaseProgram(ReleaseProgramRequest) -> ReleaseProgramResponse,
    CreateKernel(CreateKernelRequest) -> CreateKernelResponse,
    ReleaseKernel(ReleaseKernelRequest) -> ReleaseKernelResponse,
    LaunchKernel(LaunchKernelRequest) -> LaunchKernelResponse,
    ListImageFormats(ListImageFormatsRequest) -> ListImageFormatsResponse,
    CreateImage(CreateImageRequest) -> CreateImageResponse,
    GetImage(GetImageRequest) -> GetImageResponse,
    WriteImage(WriteImageRequest) -> WriteImageResponse,
    ReadImage(ReadImageRequest) -> ReadImageResponse,
    ReleaseImage(ReleaseImageRequest) -> ReleaseImageResponse,
    ExtendProgram(ExtendProgramRequest) -> ExtendProgramResponse,
    ReadProgramBinary(ReadProgramBinaryRequest) -> ReadProgramBinaryResponse,
    FillImage(FillImageRequest) -> FillImageResponse,
    CopyImage(CopyImageRequest) -> CopyImageResponse,
    CopyRectangle(CopyRectangleRequest) -> CopyRectangleResponse,
    TakeProfile(TakeProfileRequest) -> TakeProfileResponse,
    Multiply(MultiplyRequest) -> MultiplyResponse,
    Divide(DivideRequest) -> DivideResponse,
    Gemv(GemvRequest) -> GemvResponse,
    Ger(GerRequest) -> GerResponse,
    Symv(SymvRequest) -> SymvResponse,
    Trmv(TrmvRequest) -> TrmvResponse,
    Trsv(TrsvRequest) -> TrsvResponse,
    Gemm(GemmRequest) -> GemmResponse,
    Symm(SymmRequest) -> SymmResponse,
    Syrk(SyrkRequest) -> SyrkResponse,
    Trmm(TrmmRequest) -> TrmmResponse,
    Trsm(TrsmRequest) -> TrsmResponse,
    SetBlasModes(SetBlasModesRequest) -> SetBlasModesResponse,
    GetBlasModes(GetBlasModesRequest) -> GetBlasModesResponse,
    ImportMemory(ImportMemoryRequest) -> ImportMemoryResponse,
    Calculate(CalculateRequest) -> CalculateResponse,
    CreateGraph(CreateGraphRequest) -> CreateGraphResponse,
    RunGraph(RunGraphRequest) -> RunGraphResponse,
    CancelGraph(CancelGraphRequest) -> CancelGraphResponse,
    ReleaseGraph(ReleaseGraphRequest) -> ReleaseGraphResponse,
    StartCuda(StartCudaRequest) -> StartCudaResponse,
    RunCuda(RunCudaRequest) -> RunCudaResponse,
    FindCudaModule(FindCudaModuleRequest) -> FindCudaModuleResponse,
    SendCudaModule(SendCudaModuleRequest) -> SendCudaModuleResponse,
    Evaluate(EvaluateRequest) -> EvaluateResponse,
    Sort(SortRequest) -> SortResponse,
    Factorize(FactorizeRequest) -> FactorizeResponse,
    FourierTransform(FourierTransformRequest) -> FourierTransformResponse,
}
