//! `BlasService`, whose methods are all commands.

use remgpu_proto::v1::blas_service_server::BlasService;

super::service!(BlasService {
    axpy: AxpyRequest,
    copy: CopyRequest,
    swap: SwapRequest,
    scal: ScalRequest,
    dot: DotRequest,
    nrm2: Nrm2Request,
    asum: AsumRequest,
    iamax: IamaxRequest,
    iamin: IaminRequest,
    rot: RotRequest,
    rotg: RotgRequest,
    rotm: RotmRequest,
    rotmg: RotmgRequest,
    multiply: MultiplyRequest,
    divide: DivideRequest,
    calculate: CalculateRequest,
    gemv: GemvRequest,
    ger: GerRequest,
    symv: SymvRequest,
    trmv: TrmvRequest,
    trsv: TrsvRequest,
    gemm: GemmRequest,
    symm: SymmRequest,
    syrk: SyrkRequest,
    trmm: TrmmRequest,
    trsm: TrsmRequest,
    set_blas_modes: SetBlasModesRequest,
    get_blas_modes: GetBlasModesRequest,
});
