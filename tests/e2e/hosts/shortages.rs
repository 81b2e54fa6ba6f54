//! A full card can fail nearly any call. That is the caller's error, and only while it lasts.

use remgpu_client::{BlasImplementation, Blocking, Context, ErrorReason, JobState, Location, Run};
use remgpu_client::{Source, args};

use super::lines_with;
use super::stub_cuda::{OUT_OF_MEMORY, StubHost, client, on_card};
use crate::support::{eventually, ok, rejection};

const OPERATING_SYSTEM: i64 = 304;
const CUBLAS_ALLOC_FAILED: i64 = 3;
const CUBLAS_EXECUTION_FAILED: i64 = 13;

/// Makes each of the calls that the tests let fail.
async fn work(gpu: &Context) -> remgpu_client::Result<()> {
    gpu.free_cache().await?;
    let mut x = gpu.zeros::<f32>(1 << 19).await?;
    gpu.synchronize().await?;
    gpu.nrm2(&x).await?;
    let pinned = gpu.zeros_in::<f32>(Location::Pinned, &[1 << 19]).await?;
    gpu.copy_buffer(&pinned, &mut x).await?;
    gpu.synchronize().await?;
    gpu.download(&x).await.map(drop)
}

#[test]
#[ignore = "needs a C compiler"]
fn any_call_that_runs_out_of_memory_fails_only_its_caller() {
    use BlasImplementation::{Auto, Vendor};
    let host = StubHost::new();
    let server = host.serve(&[]);
    let client = client(&server);
    host.set("free_bytes", 64 << 20);
    for (function, status, options) in [
        ("cuMemsetD8Async", OUT_OF_MEMORY, on_card().blas(Auto)),
        ("cuLaunchKernel", OUT_OF_MEMORY, on_card().blas(Auto)),
        ("cuMemcpyAsync", OUT_OF_MEMORY, on_card().blas(Auto)),
        ("cuMemcpyDtoHAsync_v2", OUT_OF_MEMORY, on_card().blas(Auto)),
        ("cuMemHostAlloc", OPERATING_SYSTEM, on_card().blas(Auto)),
        ("cublasSnrm2_v2_64", CUBLAS_ALLOC_FAILED, on_card().blas(Vendor)),
        ("cublasSnrm2_v2_64", CUBLAS_EXECUTION_FAILED, on_card().blas(Vendor)),
        ("cuLaunchKernel", OUT_OF_MEMORY, on_card().blas(Auto).isolated()),
        ("cublasSnrm2_v2_64", CUBLAS_EXECUTION_FAILED, on_card().blas(Vendor).isolated()),
    ] {
        let gpu = ok(client.context(options));
        host.set(function, status);
        assert_eq!(rejection(work(&gpu)), ErrorReason::OutOfMemory, "{function}");
        host.set(function, 0);
        ok(work(&gpu));
    }
    assert!(ok(client.is_serving()));
    assert_eq!(lines_with(&server, "\"ERROR\""), [""; 0]);
}

#[test]
#[ignore = "needs a C compiler"]
fn a_graph_runs_step_by_step_when_the_card_has_no_room_for_it() {
    let host = StubHost::new();
    let server = host.serve(&[]);
    let gpu = ok(client(&server).context(on_card()));
    let mut x = ok(gpu.zeros::<f32>(8));
    let graph = gpu.new_graph();
    ok(graph.steps().scal(2.0, &mut x));
    let graph = ok(graph.build());

    // A small graph is one kernel, and needs no CUDA graph.
    host.set("cuGraphLaunch", OUT_OF_MEMORY);
    assert_eq!(ok(gpu.run_graph(&graph, Run::times(100))).iterations, 100);
    host.set("cuLaunchCooperativeKernel", OUT_OF_MEMORY);
    host.set("cuGraphInstantiateWithFlags", OUT_OF_MEMORY);
    assert_eq!(ok(gpu.run_graph(&graph, Run::times(100))).iterations, 100);
    // The next run is a CUDA graph again, as its failure shows.
    host.set("cuGraphInstantiateWithFlags", 0);
    assert_eq!(rejection(gpu.run_graph(&graph, Run::times(100))), ErrorReason::OutOfMemory);
}

#[test]
#[ignore = "needs a C compiler"]
fn a_worker_that_finds_the_card_full_says_so_and_the_next_one_starts() {
    let host = StubHost::new();
    let server = host.serve(&["--warm-workers", "0"]);
    let client = client(&server);
    for (function, status, cause) in [
        ("cuDevicePrimaryCtxRetain", OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY"),
        ("cuModuleLoadData", OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY"),
        ("cuStreamCreateWithPriority", OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY"),
        ("cuEventCreate", OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY"),
        ("cublasCreate_v2", CUBLAS_ALLOC_FAILED, "could not allocate"),
    ] {
        host.set(function, status);
        let refusal = client.context(on_card().isolated()).wait().unwrap_err();
        assert_eq!(refusal.reason(), Some(ErrorReason::OutOfMemory), "{refusal}");
        assert!(refusal.to_string().contains(cause), "{function}: {refusal}");
        host.set(function, 0);
    }
    ok(client.context(on_card().isolated()));
    assert_eq!(lines_with(&server, "\"ERROR\""), [""; 0]);
}

#[test]
#[ignore = "needs a C compiler"]
fn a_job_waits_until_the_card_has_room_for_its_worker() {
    let host = StubHost::new();
    let server = host.serve(&["--warm-workers", "0"]);
    let client = client(&server);
    host.set("cuDevicePrimaryCtxRetain", OUT_OF_MEMORY);
    let mut job = client.new_job(on_card());
    let kernel = job.kernel(Source::cuda("__global__ void stub() {}"), "stub");
    ok(job.steps().launch(&kernel, 1, args![]));
    let id = ok(job.submit()).id;
    eventually("the job waits", || ok(client.job(&id)).waiting_for.contains("no room"));
    host.set("cuDevicePrimaryCtxRetain", 0);
    eventually("the job has run", || ok(client.job(&id)).state() == JobState::Succeeded);
}
