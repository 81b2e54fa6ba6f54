//! `KernelService`, whose methods are all commands.

use remgpu_proto::v1::kernel_service_server::KernelService;

super::service!(KernelService {
    create_program: CreateProgramRequest,
    build_program: BuildProgramRequest,
    get_program: GetProgramRequest,
    release_program: ReleaseProgramRequest,
    create_kernel: CreateKernelRequest,
    release_kernel: ReleaseKernelRequest,
    launch_kernel: LaunchKernelRequest,
    list_image_formats: ListImageFormatsRequest,
    create_image: CreateImageRequest,
    get_image: GetImageRequest,
    write_image: WriteImageRequest,
    read_image: ReadImageRequest,
    release_image: ReleaseImageRequest,
});
