//! What kernels print reaches their own client, once, and nobody else.

use remgpu_client::proto::v1::printf_service_client::PrintfServiceClient;
use remgpu_client::proto::v1::{self, kernel_service_client::KernelServiceClient};
use remgpu_client::{ErrorReason, Launch, args};
use serde_json::json;

use super::{isolated, isolated_at, kernel};
use crate::support::{Proxy, Raw, Server, ok, rejection, shared_url};

const SAY: &str = r#"KERNEL say(int n) { printf("n = %d\n", n); }"#;

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn text_comes_before_each_kind_of_wait_returns_and_only_to_its_context() {
    let server = Server::start();
    let gpu = isolated_at(&server.url);
    let neighbour = isolated_at(&server.url);
    let capture = gpu.capture_printf();
    let overheard = neighbour.capture_printf();
    let say = kernel(&gpu, SAY);
    let large = ok(gpu.zeros::<u8>(8 << 20));
    let other_queue = ok(gpu.queue());
    let waits: [&dyn Fn(); 3] =
        [&|| ok(gpu.synchronize()), &|| drop(ok(gpu.download(&large))), &|| {
            ok(other_queue.wait_for_events(&[&ok(gpu.event())]))
        }];
    for (n, wait) in (0..30).zip(waits.iter().cycle()) {
        ok(gpu.launch(&say, 2, args![n]));
        wait();
        assert_eq!(capture.take(), format!("n = {n}\n").repeat(2));
    }
    ok(neighbour.synchronize());
    assert_eq!(overheard.take(), "");
    assert!(server.logs().iter().all(|entry| !entry.to_string().contains("n = 29")));
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn a_flood_is_cut_to_its_latest_part_and_the_gap_is_marked() {
    let gpu = isolated();
    let capture = gpu.capture_printf();
    let line = "x".repeat(99);
    let flood = kernel(&gpu, &format!(r#"KERNEL flood() {{ printf("{line}\n"); }}"#));
    let say = kernel(&gpu, SAY);
    for _ in 0..30 {
        ok(gpu.launch(&flood, 1000, []));
    }
    ok(gpu.launch(&say, 1, args![7]));
    ok(gpu.synchronize());
    let printed = capture.take();
    let (note, kept) = printed.split_once('\n').unwrap();
    assert!(note.ends_with("bytes of kernels' output were dropped]"), "{note}");
    assert_eq!(kept.len(), 1 << 20);
    assert!(kept.ends_with(&format!("{line}\nn = 7\n")));
}

#[test]
#[ignore = "needs OpenCL"]
fn what_was_printed_before_a_fault_is_not_lost() {
    let gpu = super::isolated_opencl();
    let capture = gpu.capture_printf();
    let program = ok(gpu.build(
        r#"kernel void say(int unused) { printf("so far\n"); }
        kernel void stray(global float* x, long i) { x[i] = 1; }"#,
    ));
    let x = ok(gpu.zeros::<f32>(1));
    let say = ok(program.kernel("say"));
    let stray = ok(program.kernel("stray"));
    ok(gpu.launch(&say, 1, args![0]));
    // Waiting for this has the worker finish the first launch, but sends the client nothing.
    let said = ok(gpu.event());
    ok(gpu.launch(&stray, Launch::global([1]).after(&[&said]), args![&x, 1i64 << 44]));
    assert_eq!(rejection(gpu.synchronize()), ErrorReason::KernelFault);
    assert_eq!(capture.take(), "so far\n");
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn a_resumed_stream_neither_loses_nor_repeats_text() {
    let proxy = Proxy::start(shared_url(), 4000..8000);
    let gpu = isolated_at(&proxy.url);
    let capture = gpu.capture_printf();
    let say = kernel(&gpu, SAY);
    for n in (0..).take_while(|_| proxy.cuts() < 5) {
        ok(gpu.launch(&say, 1, args![n]));
        ok(gpu.synchronize());
        assert_eq!(capture.take(), format!("n = {n}\n"));
    }
}

#[tokio::test]
#[ignore = "needs OpenCL or CUDA"]
async fn a_unary_caller_reads_the_text_from_any_offset() {
    let gpu = isolated();
    let say = kernel(&gpu, SAY);
    let raw = Raw { id: gpu.id().into(), ..Raw::open_at(shared_url(), None).await };
    let mut kernels = KernelServiceClient::new(raw.channel.clone());
    let _quiet = gpu.capture_printf();
    for n in [1, 2] {
        let arguments = json!([{"scalar": {"values": [n]}}]);
        let launch: v1::LaunchKernelRequest = raw
            .request(json!({"kernel": say.info().handle, "global": [1], "arguments": arguments}));
        kernels.launch_kernel(launch).await.unwrap();
    }
    let mut printf = PrintfServiceClient::new(raw.channel.clone());
    for (offset, expected) in [(0, Some("n = 1\nn = 2\n")), (6, Some("n = 2\n")), (12, None)] {
        let request = v1::ReadPrintfOutputRequest { context: raw.id.clone(), offset };
        let printed = printf.read_printf_output(request).await.unwrap().into_inner().output;
        assert_eq!(printed.map(|printed| printed.text).as_deref(), expected);
    }
}
