//! What a launch may give each kind of parameter, also behind a typedef.

use remgpu_client::{Argument, Blocking, Buffer, Complex64, Context, ErrorReason, Kernel, args};

use super::{isolated, isolated_opencl, kernel};
use crate::support::ok;

/// Runs one work-item, and returns what it left in `out`, or why it was refused.
fn outcome<'a>(
    gpu: &Context,
    kernel: &Kernel,
    out: &'a Buffer<f64>,
    argument: Argument<'a>,
) -> Result<f64, ErrorReason> {
    ok(gpu.launch(kernel, 1, args![out, argument]));
    gpu.download(out).wait().map(|values| values[0]).map_err(|error| error.reason().unwrap())
}

const REFUSED: Result<f64, ErrorReason> = Err(ErrorReason::ArgumentMismatch);

#[test]
#[ignore = "needs OpenCL"]
fn values_and_buffers_behind_typedefs_are_converted_or_refused() {
    let gpu = isolated_opencl();
    let program = ok(gpu.build(
        "typedef float real;
        typedef int count;
        typedef uint word;
        typedef float2 pair;
        typedef float3 point;
        typedef global const real* reals;
        typedef struct { int n; double weight; float more[124]; } Large;
        enum Side { LEFT, RIGHT };
        struct Opaque;
        kernel void of_real(global double* out, real x) { *out = x; }
        kernel void of_count(global double* out, count x) { *out = x; }
        kernel void of_pair(global double* out, pair x) { *out = x.y; }
        kernel void of_point(global double* out, point x) { *out = x.z; }
        kernel void of_side(global double* out, enum Side x) { *out = x; }
        kernel void of_large(global double* out, Large x) { *out = x.weight; }
        kernel void at_real(global double* out, reals x) { *out = *x; }
        kernel void at_count(global double* out, global count* x) { *out = *x; }
        kernel void at_word(global double* out, global word* x) { *out = as_float(*x); }
        kernel void at_opaque(global double* out, global struct Opaque* x) { *out = x != 0; }",
    ));
    let out = ok(gpu.zeros::<f64>(1));
    let floats = ok(gpu.upload(&[1.5f32]));
    let doubles = ok(gpu.upload(&[1.5f64]));
    let bytes = ok(gpu.upload(&1.5f32.to_le_bytes()));
    let ints = ok(gpu.upload(&[7u32]));
    let longs = ok(gpu.upload(&[7i64]));
    let cases: Vec<(_, Argument<'_>, _)> = vec![
        ("of_real", 1.25f32.into(), Ok(1.25)),
        ("of_real", 1.25f64.into(), Ok(1.25)),
        ("of_real", 3i32.into(), Ok(3.0)),
        ("of_real", 1e300f64.into(), REFUSED),
        ("of_real", [1f32, 2.0].into(), REFUSED),
        ("of_real", Argument::structure(&1.25f64), REFUSED),
        ("of_count", (-5i64).into(), Ok(-5.0)),
        ("of_count", (-5i8).into(), Ok(-5.0)),
        ("of_count", (1i64 << 40).into(), REFUSED),
        ("of_count", 2f32.into(), REFUSED),
        ("of_pair", Complex64::new(1.0, 2.0).into(), Ok(2.0)),
        ("of_pair", 1f64.into(), REFUSED),
        ("of_point", [1f32, 2.0, 3.0].into(), Ok(3.0)),
        ("of_side", 1i64.into(), Ok(1.0)),
        ("of_large", Argument::structure(&[2.5f64; 64]), Ok(2.5)),
        ("of_large", Argument::structure(&[0u32; 96]), REFUSED),
        ("at_real", (&floats).into(), Ok(1.5)),
        ("at_real", (&bytes).into(), Ok(1.5)),
        ("at_real", (&doubles).into(), REFUSED),
        ("at_real", (&longs).into(), REFUSED),
        ("at_count", (&ints).into(), Ok(7.0)),
        ("at_count", (&longs).into(), REFUSED),
        ("at_count", (&floats).into(), REFUSED),
        ("at_word", (&floats).into(), Ok(1.5)),
        ("at_opaque", (&doubles).into(), Ok(1.0)),
    ];
    for (index, (name, argument, expected)) in cases.into_iter().enumerate() {
        let kernel = ok(program.kernel(name));
        assert_eq!(outcome(&gpu, &kernel, &out, argument), expected, "case {index}, {name}");
    }

    ok(gpu.launch(&ok(program.kernel("at_real")), 1, args![&out, &doubles]));
    let message = gpu.synchronize().wait().unwrap_err().to_string();
    assert!(message.contains("`real* x` (float32), but is a float64 buffer"), "{message}");
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn null_pointers_booleans_and_vectors_of_three_are_accepted() {
    let gpu = isolated();
    let out = ok(gpu.zeros::<f64>(1));
    let run = |kernel: &Kernel, argument| outcome(&gpu, kernel, &out, argument);

    let bias = ok(gpu.upload(&[5]));
    let optional =
        kernel(&gpu, "KERNEL k(GLOBAL double* out, GLOBAL int* x) { *out = x ? *x : 2; }");
    assert_eq!(run(&optional, Argument::null()), Ok(2.0));
    assert_eq!(run(&optional, Some(&bias).into()), Ok(5.0));
    assert_eq!(run(&optional, true.into()), REFUSED);

    let flag = kernel(&gpu, "KERNEL k(GLOBAL double* out, int x) { *out = x; }");
    assert_eq!(run(&flag, true.into()), Ok(1.0));
    assert_eq!(run(&flag, false.into()), Ok(0.0));
    assert_eq!(run(&flag, Argument::null()), REFUSED);

    let point = kernel(&gpu, "KERNEL k(GLOBAL double* out, float3 x) { *out = x.z; }");
    assert_eq!(run(&point, [1f32, 2.0, 3.0].into()), Ok(3.0));
    assert_eq!(run(&point, [1f32, 2.0].into()), REFUSED);
    let four = kernel(&gpu, "KERNEL k(GLOBAL double* out, float4 x) { *out = x.w; }");
    assert_eq!(run(&four, [1f32, 2.0, 3.0].into()), REFUSED);
}
