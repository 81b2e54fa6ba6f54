//! What only CUDA has. These use the first CUDA device, whichever backend is under test.

use remgpu_client::{
    Argument, Backend, Blocking, Client, Context, ContextOptions, Device, ErrorReason, Launch,
    Source, args, f16,
};

use crate::support::{ok, rejection, shared_url};

fn cuda() -> Context {
    ok(ok(Client::connect(shared_url()))
        .context(ContextOptions::new(Device::First(Backend::Cuda)).isolated()))
}

#[test]
#[ignore = "needs an NVIDIA card"]
fn nvidia_assembles_ptx() {
    const PTX: &str = ".version 7.0\n.target sm_70\n.address_size 64
        .visible .entry put(.param .u64 to, .param .f32 value) {
            .reg .u64 %address; .reg .f32 %value;
            ld.param.u64 %address, [to]; ld.param.f32 %value, [value];
            st.f32 [%address], %value; ret;
        }";
    let gpu = cuda();
    let (put, x) = (ok(ok(gpu.build(Source::ptx(PTX))).kernel("put")), ok(gpu.zeros::<f32>(2)));
    ok(gpu.launch(&put, 1, args![x.at(1), 2.5f32]));
    assert_eq!(ok(gpu.download(&x)), [0.0, 2.5]);
    ok(gpu.launch(&put, 1, args![&x, 2i32]));
    assert_eq!(rejection(gpu.synchronize()), ErrorReason::ArgumentMismatch);
    ok(gpu.launch(&put, Launch::global([1]).offset([1]), args![&x, 1f32]));
    assert_eq!(rejection(gpu.synchronize()), ErrorReason::ArgumentMismatch);
    assert_eq!(
        rejection(gpu.build(Source::ptx(PTX.replace("st.f32", "store")))),
        ErrorReason::BuildFailed
    );
}

#[test]
#[ignore = "needs an NVIDIA card"]
fn nvidia_has_templates_headers_addresses_and_large_shared_memory() {
    let gpu = cuda();
    let program = ok(gpu.build(
        r#"
        #include <cuda_fp16.h>
        namespace demo { template <typename T> __global__ void twice(T* x) { *x = *x + *x; } }
        template __global__ void demo::twice<__half>(__half*);
        extern "C" __global__ void follow(int** where) {
            extern __shared__ int room[];
            room[20000] = 7;
            **where = *(volatile int*)(room + 20000);
        }"#,
    ));
    let (half, target) = (ok(gpu.upload(&[f16::ONE])), ok(gpu.zeros::<i32>(1)));
    ok(gpu.launch(&ok(program.kernel("demo::twice<__half>")), 1, args![&half]));
    let pointer = ok(gpu.upload(&[ok(gpu.device_address(&target)).unwrap()]));
    ok(gpu.launch(
        &ok(program.kernel("follow")),
        1,
        args![&pointer, Argument::local::<i32>(20001)],
    ));
    assert_eq!((ok(gpu.download(&half))[0].to_f32(), ok(gpu.download(&target))[0]), (2.0, 7));
}

#[test]
#[ignore = "needs an NVIDIA card"]
fn nvidia_instantiates_a_template_that_is_named() {
    let text = r#"
        #include <stdint.h>
        #include <cmath>
        typedef float real;
        __device__ int32_t calls;
        template <class T, int N> __global__ void put(T* x, bool is_on) {
            static_assert(N < 5, "too many");
            if (is_on) *x = std::sqrt(T(N * N)) + 10 * ++calls;
        }"#;
    let gpu = cuda();
    let x = ok(gpu.zeros::<f32>(1));
    let program =
        ok(gpu.build(Source::cuda(text).instantiate("put<real, 1>").instantiate("put<float, 2>")));
    // The last gets a build, and so a `calls`, of its own.
    for (name, expected) in
        [("put<real,1>", 11.0), ("put<float, 2>", 22.0), ("put<float, 3>", 13.0)]
    {
        let put = ok(program.kernel(name));
        ok(gpu.launch(&put, 1, args![&x, true]));
        ok(gpu.launch(&put, 1, args![&x, false]));
        assert_eq!(ok(gpu.download(&x)), [expected], "{name}");
    }
    let error = program.kernel("put<float, 7>").wait().unwrap_err();
    assert_eq!(error.reason(), Some(ErrorReason::UnknownName));
    assert!(error.to_string().contains("too many"), "{error}");
}

#[test]
#[ignore = "needs an NVIDIA card"]
fn nvidia_prints_a_failed_assertion() {
    let gpu = cuda();
    let text =
        "#include <assert.h>\nextern \"C\" __global__ void check(bool holds) { assert(holds); }";
    let check = ok(ok(gpu.build(Source::cuda(text).name("check.cu"))).kernel("check"));
    let capture = gpu.capture_printf();
    ok(gpu.launch(&check, 1, args![true]));
    ok(gpu.synchronize());
    ok(gpu.launch(&check, 1, args![false]));
    assert_eq!(rejection(gpu.synchronize()), ErrorReason::KernelFault);
    let printed = capture.take();
    assert!(printed.contains("check.cu:2"), "{printed:?}");
}

#[test]
#[ignore = "needs an NVIDIA card"]
fn nvidia_workers_are_charged_for_their_programs_variables() {
    let gpu = cuda();
    let held = || ok(gpu.memory_info()).context.unwrap().worker_bytes;
    let (before, x) = (held(), ok(gpu.zeros::<i8>(1 << 30)));
    assert!(before > 100 << 20 && held() < before + (100 << 20), "{before}, then {}", held());
    let program = ok(gpu.build(
        "__device__ char hoard[1 << 30]; __global__ void touch(char* x) { *x = hoard[*x]++; }",
    ));
    ok(gpu.launch(&ok(program.kernel("touch")), 1, args![&x]));
    assert!(held() > before + (900 << 20), "{before}, then {}", held());
}
