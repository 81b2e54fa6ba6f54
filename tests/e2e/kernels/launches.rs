//! Launches: their sizes, their order among other work, and those that are refused.

use std::time::Duration;

use remgpu_client::proto::v1::{
    self, BuildStatus, ParameterKind, kernel_service_client::KernelServiceClient,
};
use remgpu_client::{
    Argument, Blocking, Error, ErrorReason, KernelAccess, Launch, Location, QueueOptions, Source,
    args,
};
use serde_json::json;

use super::{SAXPY, SPIN, is_cuda, isolated, isolated_opencl, kernel, source};
use crate::side_by_side::add_at_growing_sizes;
use crate::support::{Raw, ok, reason_of, rejection, shared_url};

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn kernels_and_routines_share_buffers() {
    let gpu = isolated();
    let saxpy = kernel(&gpu, SAXPY);
    let kinds: Vec<_> = saxpy.info().parameters.iter().map(|parameter| parameter.kind()).collect();
    assert_eq!(kinds, [ParameterKind::Scalar, ParameterKind::Buffer, ParameterKind::Buffer]);

    // 1,031 is prime, and 1,024 elements are aligned for any device.
    let (x, mut y) = (ok(gpu.upload(&[1.0f32; 2055])), ok(gpu.zeros::<f32>(2055)));
    ok(gpu.launch(&saxpy, 2055, args![2.0f32, &x, &mut y]));
    ok(gpu.scal(3.0, &mut y));
    ok(gpu.launch(&saxpy, 1031, args![1.0f32, &x, y.at(1024)]));
    ok(gpu.launch(&saxpy, 0, args![9.0f32, &x, &mut y]));
    drop((saxpy, x));
    assert_eq!(ok(gpu.download(&y)), [[6.0; 1024].as_slice(), &[7.0; 1031]].concat());
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn two_builds_of_a_kernel_run_side_by_side_on_growing_grids() {
    let gpu = isolated();
    let add = "KERNEL add(GLOBAL const double* x, GLOBAL double* y) { y[ID(0)] += x[ID(0)]; }";
    let builds = [kernel(&gpu, add), kernel(&gpu, add)];
    add_at_growing_sizes(&gpu, |gpu, n, ones, sums| {
        let build = &builds[(n >> 10) % 2];
        ok(gpu.launch(build, Launch::global([n]).local([64]), args![ones, sums]));
    });
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn three_dimensions_with_offsets() {
    let gpu = isolated();
    let mark = kernel(
        &gpu,
        "KERNEL mark(GLOBAL int* cube OFFSET_PARAMETER) { cube[(OFFSET_ID(2) * 8 + OFFSET_ID(1)) * 8 + OFFSET_ID(0)] += 1; }",
    );
    let mut cube = ok(gpu.zeros::<i32>(512));
    let launch = Launch::global([4, 6, 2]).offset([1, 2, 3]);
    ok(gpu.launch(&mark, launch.clone().local([2, 3, 1]), args![&mut cube]));
    ok(gpu.launch(&mark, launch, args![&mut cube]));
    let is_marked = |i: usize| {
        (1..5).contains(&(i % 8)) && (2..8).contains(&(i / 8 % 8)) && (3..5).contains(&(i / 64))
    };
    assert_eq!(
        ok(gpu.download(&cube)),
        (0..512).map(|i| 2 * i32::from(is_marked(i))).collect::<Vec<_>>()
    );
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn local_memory_vectors_and_structures() {
    let gpu = isolated();
    let reverse = kernel(
        &gpu,
        "
        typedef struct { float scale; float shift; float unused; } Line;
        KERNEL reverse(GLOBAL float* x, float2 ends, Line line LOCAL_PARAMETER) {
            LOCAL_DECLARATION
            scratch[LOCAL_ID] = x[ID(0)];
            SYNC;
            x[ID(0)] = scratch[LOCAL_SIZE - 1 - LOCAL_ID] * line.scale + line.shift + ends.y;
        }",
    );
    let x = ok(gpu.upload(&[1.0f32, 2.0, 3.0, 4.0]));
    let run = |line: Argument<'_>, local| {
        gpu.launch(
            &reverse,
            Launch::blocks([2], [2]),
            args![&x, [0.0f32, 0.5], line, Argument::local::<f32>(local)],
        )
        .wait()?;
        gpu.download(&x).wait()
    };
    let line = || Argument::structure(&[10.0f32, 100.0, 0.0]);
    assert_eq!(run(line(), 2).unwrap(), [120.5, 110.5, 140.5, 130.5]);
    assert_eq!(run(line(), 1 << 30).unwrap_err().reason(), Some(ErrorReason::LimitExceeded));
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn wrong_launches_are_refused_and_change_nothing() {
    use ErrorReason::*;
    let gpu = isolated();
    let saxpy = kernel(&gpu, SAXPY);
    let (x, doubles) = (ok(gpu.upload(&[1.0f32; 8])), ok(gpu.zeros::<f64>(8)));
    let (host, sink) = (
        ok(gpu.zeros_in::<f32>(Location::Host, &[8])),
        ok(gpu.zeros_for_kernels::<f32>(KernelAccess::WriteOnly, &[8])),
    );
    let (good, eight) = (args![1.0f32, &x, &x].to_vec(), || Launch::global([8]));
    let cases = [
        (eight(), args![1.0f32, &x].to_vec(), ArgumentMismatch),
        (eight(), args![1.0f32, &x, &x, 1].to_vec(), ArgumentMismatch),
        (eight(), args![1.0f64, &x, &x].to_vec(), ArgumentMismatch),
        (eight(), args![1i32, &x, &x].to_vec(), ArgumentMismatch),
        (eight(), args![&x, &x, &x].to_vec(), ArgumentMismatch),
        (eight(), args![1.0f32, 1u64, &x].to_vec(), ArgumentMismatch),
        (eight(), args![1.0f32, &doubles, &x].to_vec(), ArgumentMismatch),
        (eight(), args![1.0f32, &sink, &x].to_vec(), ArgumentMismatch),
        (eight(), args![1.0f32, &host, &x].to_vec(), WrongLocation),
        (eight(), args![1.0f32, x.at(9), &x].to_vec(), OutOfBounds),
        (eight().local([3]), good.clone(), InvalidValue),
        (eight().local([0]), good.clone(), InvalidValue),
        (eight().local([2, 2]), good.clone(), LengthMismatch),
        (Launch::blocks([1], [1 << 20]), good.clone(), InvalidValue),
        (Launch::global([1, 1, 1, 1]), good.clone(), InvalidValue),
        (Launch::global([usize::MAX, 2]), good.clone(), SizeOverflow),
        (Launch::global([0, usize::MAX]).local([1, 2]), good.clone(), SizeOverflow),
        (eight().timeout(Duration::from_secs(1 << 20)), good.clone(), InvalidValue),
    ];
    for (index, (launch, arguments, expected)) in cases.into_iter().enumerate() {
        ok(gpu.launch(&saxpy, launch, arguments));
        assert_eq!(rejection(gpu.synchronize()), expected, "case {index}");
    }
    ok(gpu.launch(&saxpy, 8, args![1.0f32, &x, &sink]));
    assert_eq!([ok(gpu.asum(&x)), ok(gpu.asum(&sink))], [8.0; 2]);
}

#[test]
#[ignore = "needs OpenCL"]
fn signatures_past_their_limit_are_refused() {
    let gpu = isolated_opencl();
    let with_name_of = |bytes| format!("kernel void k(global int* {}) {{}}", "x".repeat(bytes));
    let refusal = gpu.build(Source::opencl(with_name_of(1 << 20))).wait().unwrap_err();
    assert_eq!(refusal.reason(), Some(ErrorReason::LimitExceeded));
    assert!(refusal.to_string().contains("signatures"), "{refusal}");
    assert_eq!(ok(gpu.build(Source::opencl(with_name_of(1000)))).info().kernels, ["k"]);
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn builds_take_options_keep_their_log_and_are_cached() {
    let text = source("KERNEL put(GLOBAL int* x) { x[0] = ANSWER; }");
    let with = |option: &str| Source::from(&*text).option(option);
    let gpu = isolated();
    let Err(Error::Rejected(refusal)) = gpu.build(&*text).wait() else { panic!("it built") };
    assert_eq!(refusal.reason(), ErrorReason::BuildFailed);
    assert!(refusal.detail("log").unwrap().contains("ANSWER"));
    assert_eq!(rejection(gpu.build(with("--no-such-option"))), ErrorReason::BuildFailed);
    assert_eq!(rejection(gpu.build("a\0b")), ErrorReason::InvalidValue);
    let padded =
        |bytes: usize| format!("{}{}", source(SAXPY), " ".repeat(bytes - source(SAXPY).len()));
    ok(gpu.build(&*padded(2 << 20)));
    assert_eq!(rejection(gpu.build(&*padded((2 << 20) + 1))), ErrorReason::LimitExceeded);
    assert_eq!(rejection(gpu.build(&*"x".repeat(5 << 20))), ErrorReason::LimitExceeded);
    let foreign = if is_cuda() { Source::opencl(&text) } else { Source::cuda(&text) };
    assert_eq!(rejection(gpu.build(foreign)), ErrorReason::Unsupported);

    for (gpu, answer, is_cached) in [(&gpu, 41, false), (&gpu, 42, false), (&isolated(), 42, true)]
    {
        let program = ok(gpu.build(with(&format!("-DANSWER={answer}"))));
        assert_eq!(
            (program.info().cached, &program.info().kernels[..]),
            (is_cached, &["put".to_owned()][..])
        );
        assert_eq!(rejection(program.kernel("get")), ErrorReason::UnknownName);
        let mut x = ok(gpu.zeros::<i32>(1));
        ok(gpu.launch(&ok(program.kernel("put")), 1, args![&mut x]));
        assert_eq!(ok(gpu.download(&x)), [answer]);
    }
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn a_launch_waits_for_events_and_is_timed() {
    let gpu = isolated();
    let (spin, saxpy) = (kernel(&gpu, SPIN), kernel(&gpu, SAXPY));
    let (timed, x, y) = (
        ok(gpu.queue_with(QueueOptions::default().profiling())),
        ok(gpu.zeros::<f32>(1)),
        ok(gpu.zeros::<f32>(1)),
    );
    ok(timed.launch(&spin, 1, args![&x, 30_000_000i64]));
    let spun = ok(timed.event());
    ok(gpu.launch(&saxpy, Launch::global([1]).after(&[&spun]), args![1.0f32, &x, &y]));
    assert!((ok(gpu.download(&y))[0] - 1000.0).abs() < 1.0);
    // No device does 30 million dependent steps in 5 ms.
    let times = ok(spun.completed()).profile.unwrap();
    assert!(times.ended_ns - times.started_ns > 5_000_000, "{times:?}");
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn the_largest_work_group_keeps_private_arrays_across_a_barrier() {
    let gpu = isolated();
    let pick = kernel(
        &gpu,
        "KERNEL pick(GLOBAL int* x) {
            int own[2000];
            for (int i = 0; i < 2000; i++) own[i] = x[ID(0)] * i;
            SYNC;
            x[ID(0)] = own[x[ID(0)] + 1000];
        }",
    );
    let size = usize::try_from(pick.info().max_work_group_size).unwrap();
    let mut x = ok(gpu.upload(&vec![2; size]));
    ok(gpu.launch(&pick, Launch::blocks([1], [size]), args![&mut x]));
    assert_eq!(ok(gpu.download(&x)), vec![2004; size]);
}

#[tokio::test]
#[ignore = "needs OpenCL or CUDA"]
async fn unary_calls_do_it_all() {
    let gpu = isolated();
    let raw = Raw { id: gpu.id().into(), ..Raw::open_at(shared_url(), None).await };
    let mut kernels = KernelServiceClient::new(raw.channel.clone());
    let program = kernels
        .create_program(raw.request::<v1::CreateProgramRequest>(json!({"source": source(SAXPY)})));
    let program = program.await.unwrap().into_inner().handle;
    let found = kernels
        .get_program(raw.request::<v1::GetProgramRequest>(json!({"program": program})))
        .await;
    assert_eq!(found.unwrap().into_inner().program.unwrap().status(), BuildStatus::NotBuilt);
    let create: v1::CreateKernelRequest =
        raw.request(json!({"handle": 1u64 << 40, "program": program, "name": "saxpy"}));
    assert_eq!(reason_of(kernels.create_kernel(create.clone()).await), ErrorReason::NotBuilt);
    kernels
        .build_program(raw.request::<v1::BuildProgramRequest>(json!({"program": program})))
        .await
        .unwrap();
    kernels.create_kernel(create).await.unwrap();
    kernels
        .release_program(raw.request::<v1::ReleaseProgramRequest>(json!({"program": program})))
        .await
        .unwrap();

    let x = raw.allocate(json!({"type": "DATA_TYPE_FLOAT32", "values": [1, 2]})).await;
    let (alpha, buffer) = (json!({"scalar": {"values": [2]}}), json!({"buffer": {"buffer": x}}));
    let launch: v1::LaunchKernelRequest = raw.request(
        json!({"kernel": 1u64 << 40, "global": [2], "arguments": [alpha, buffer, buffer]}),
    );
    kernels.launch_kernel(launch.clone()).await.unwrap();
    assert_eq!(raw.read(x).await.unwrap(), [3.0, 6.0]);
    let typed = json!({"scalar": {"type": "DATA_TYPE_FLOAT32", "values": [1]}});
    let again = json!({"kernel": 1u64 << 40, "global": [2], "arguments": [typed, buffer, buffer]});
    kernels.launch_kernel(raw.request::<v1::LaunchKernelRequest>(again)).await.unwrap();
    assert_eq!(raw.read(x).await.unwrap(), [6.0, 12.0]);
    kernels
        .release_kernel(raw.request::<v1::ReleaseKernelRequest>(json!({"kernel": 1u64 << 40})))
        .await
        .unwrap();
    assert_eq!(reason_of(kernels.launch_kernel(launch).await), ErrorReason::FreedHandle);
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn a_graph_launches_a_kernel_that_has_been_released() {
    let gpu = isolated();
    let (x, mut y, sum) =
        (ok(gpu.upload(&[1.0f32; 64])), ok(gpu.zeros::<f32>(64)), ok(gpu.zeros::<f32>(1)));
    let (saxpy, mut graph) = (kernel(&gpu, SAXPY), gpu.new_graph());
    ok(graph.steps().launch(&saxpy, Launch::global([64]), args![0.5f32, &x, &mut y]));
    ok(graph.steps().asum_into(&y, sum.at(0)));
    let graph = ok(graph.watch(sum.at(0)).build());
    drop(saxpy);
    let report = ok(gpu.run_graph(&graph, remgpu_client::Run::times(99).until_at_least(250.0)));
    assert_eq!((report.iterations, report.value), (8, Some(256.0)));
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn a_launch_reads_a_read_only_buffer_after_events_of_two_queues() {
    let gpu = isolated();
    let (mut x, mut y) = (
        ok(gpu.zeros_for_kernels::<f32>(KernelAccess::ReadOnly, &[1 << 20])),
        ok(gpu.zeros::<f32>(1 << 20)),
    );
    let (saxpy, [first, second]) = (kernel(&gpu, SAXPY), [(); 2].map(|()| ok(gpu.queue())));
    (1..=50u8).for_each(|value| ok(first.fill(&mut x, value.into())));
    (1..=90u8).for_each(|value| ok(second.fill(&mut y, value.into())));
    let events = [ok(first.event()), ok(second.event())];
    ok(gpu.launch(
        &saxpy,
        Launch::global([1 << 20]).after(&events.each_ref()),
        args![2.0f32, &x, &mut y],
    ));
    assert!(ok(gpu.download(&y)) == vec![190.0; 1 << 20]);
    ok(gpu.wait_for_events(&events.each_ref()));
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn a_program_is_never_handed_the_error_of_another_queue() {
    let gpu = isolated();
    let (program, x) = (ok(ok(gpu.queue()).build(&*source(SAXPY))), ok(gpu.zeros::<f32>(1)));
    let beyond = x.strided(5, 1, 1).writable();
    ok(gpu.scal(2.0, beyond));
    for _ in 0..5 {
        ok(program.kernel("saxpy"));
    }
    assert_eq!(crate::support::rejection(gpu.synchronize()), ErrorReason::OutOfBounds);
}
