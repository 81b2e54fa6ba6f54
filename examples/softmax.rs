//! A CUDA kernel between BLAS calls on the same buffer: a softmax of a million scores.
//!
//! `cargo run --example softmax`, with a server that has a CUDA device. `REMGPU_SERVER` names a
//! server other than the local one.

use anyhow::{Result, ensure};
use remgpu_client::{Backend, Blocking, Client, ContextOptions, Device, Launch, Source, args};

const EXPONENTIAL: &str = "
__global__ void exponential(double* x, const unsigned long long* largest, const double* scores, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    // iamax counts from 1. Taking the largest score off keeps exp from overflowing.
    if (i < n) x[i] = exp(scores[i] - scores[*largest - 1]);
}";

fn main() -> Result<()> {
    let url = std::env::var("REMGPU_SERVER").unwrap_or("http://127.0.0.1:50051".into());
    let options = ContextOptions::new(Device::First(Backend::Cuda)).isolated();
    let gpu = Client::connect(&url).wait()?.context(options).wait()?;
    let exponential = gpu.build(Source::cuda(EXPONENTIAL)).wait()?.kernel("exponential").wait()?;

    let host: Vec<f64> = (0..1_000_000).map(|i| 900.0 + 5.0 * f64::from(i).sin()).collect();
    let (n, scores) = (host.len(), gpu.upload(&host).wait()?);
    let (mut x, largest) = (gpu.zeros::<f64>(n).wait()?, gpu.zeros::<u64>(1).wait()?);

    gpu.iamax_into(&scores, largest.at(0)).wait()?;
    let launch = Launch::blocks([n.div_ceil(256)], [256]);
    gpu.launch(&exponential, launch, args![&mut x, &largest, &scores, i32::try_from(n)?]).wait()?;
    let sum = gpu.asum(&x).wait()?;
    gpu.scal(1.0 / sum, &mut x).wait()?;
    let mean = gpu.dot(&x, &scores).wait()?;

    let weight = |score: &f64| (score - 905.0).exp();
    let expected = host.iter().map(|score| score * weight(score)).sum::<f64>()
        / host.iter().map(weight).sum::<f64>();
    println!("the expected score is {mean:.9} on {}, and {expected:.9} here", gpu.device().name);
    ensure!((mean - expected).abs() < 1e-8, "they differ");
    Ok(gpu.close().wait()?)
}
