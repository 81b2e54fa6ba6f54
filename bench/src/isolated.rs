//! The rows of an isolated context, beside the same work in a shared one.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use remgpu_client::{Backend, Blocking, Context, args};

use crate::latency::{
    first_result_millis, fresh_process_millis, pipelined_micros, round_trip_micros,
};
use crate::{Bench, Figure, median, transfer};

/// Long enough for the server to replace the worker that the last context took.
const REFILL: Duration = Duration::from_millis(2500);

const CUDA_SAXPY: &str = "__global__ void saxpy(float a, const float* x, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = fmaf(a, x[i], y[i]);
}";
const OPENCL_SAXPY: &str = "kernel void saxpy(float a, global const float* x, global float* y) {
    size_t i = get_global_id(0);
    y[i] = fma(a, x[i], y[i]);
}";

pub(crate) fn run(bench: &mut Bench<'_>) -> Result<()> {
    let rows = ["first-result", "round-trip", "pipelined", "launch", "upload", "download"];
    let [first_result, round_trip, pipelined, launch, upload, download] =
        rows.map(|row| bench.wants(&format!("{row}-isolated")));
    if !bench.can("isolated") {
        return Ok(());
    }
    let (plan, options, shared) =
        (bench.plan, bench.plan.options.clone().isolated().without_fusion(), bench.unfused.clone());
    if first_result {
        let warm = median(5, || {
            thread::sleep(REFILL);
            first_result_millis(plan, options.clone())
        })?;
        // Straight after another, so that no worker is waiting.
        let cold = first_result_millis(plan, options.clone())?;
        thread::sleep(REFILL);
        bench.record(
            "first-result-isolated",
            "ms",
            warm,
            &[("local", fresh_process_millis(bench)?), ("cold", Some(cold.into()))],
        );
    }
    if ![round_trip, pipelined, launch, upload, download].contains(&true) {
        return Ok(());
    }
    let gpu = plan.open(options)?;
    thread::sleep(REFILL);
    if round_trip {
        bench.record(
            "round-trip-isolated",
            "us",
            round_trip_micros(&gpu)?,
            &[("shared", Some(round_trip_micros(&shared)?))],
        );
    }
    if pipelined {
        bench.record(
            "pipelined-isolated",
            "us",
            pipelined_micros(&gpu, None)?,
            &[("shared", Some(pipelined_micros(&shared, None)?))],
        );
    }
    if launch && let Some(micros) = launch_micros(&gpu)? {
        bench.record(
            "launch-isolated",
            "us",
            micros,
            &[("shared", Some(pipelined_micros(&shared, None)?))],
        );
    }
    if upload || download {
        let sent = transfer::random_bytes(bench.vector_bytes);
        let (rates, shared) = (transfer::rates(&gpu, &sent)?, transfer::rates(&shared, &sent)?);
        for (index, name) in ["upload-isolated", "download-isolated"].into_iter().enumerate() {
            if bench.wants(name) {
                bench.record(name, "GB/s", rates[index], &[("shared", Some(shared[index]))]);
            }
        }
    }
    Ok(gpu.close().wait()?)
}

/// The client's own saxpy, where the device builds kernels.
fn launch_micros(gpu: &Context) -> Result<Option<Figure>> {
    let source = match gpu.device().backend() {
        Backend::Cuda => CUDA_SAXPY,
        Backend::Opencl => OPENCL_SAXPY,
        _ => return Ok(None),
    };
    let saxpy = gpu.build(source).wait()?.kernel("saxpy").wait()?;
    pipelined_micros(
        gpu,
        Some(&|alpha, x, y| gpu.launch(&saxpy, x.len(), args![alpha, x, y]).wait()),
    )
    .map(Some)
}
