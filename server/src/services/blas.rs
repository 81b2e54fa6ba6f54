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
});
