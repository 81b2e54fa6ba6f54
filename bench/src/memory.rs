//! The `live-buffers` row: whether an operation costs more when a context holds more.

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use remgpu_client::{Blocking, Buffer, Context};

use crate::{Bench, Figure, median_seconds};

const STEPS: usize = 2000;
const RUNS: usize = 7;

pub(crate) fn run(bench: &mut Bench<'_>) -> Result<()> {
    if !bench.wants("live-buffers") {
        return Ok(());
    }
    let gpu = bench.plan.open(bench.plan.options.clone())?;
    let mut live = Vec::new();
    let mut measure = |count: usize| {
        while live.len() < count {
            live.extend(try_join_all((0..1000).map(|_| gpu.upload(&[1.0f32; 16]))).wait()?);
        }
        micros_per_step(&gpu, &live)
    };
    let (few, many) = (measure(1_000)?, measure(100_000)?);
    gpu.close().wait()?;
    bench.record("live-buffers", "us", many, &[("1000-buffers", Some(few))]);
    Ok(())
}

/// A step allocates from the cache, adds a random live buffer in, adds that to a total, and frees.
fn micros_per_step(gpu: &Context, live: &[Buffer<f32>]) -> Result<Figure> {
    let (mut rng, mut total) = (fastrand::Rng::with_seed(6), gpu.zeros::<f32>(16).wait()?);
    let seconds = median_seconds(RUNS, || {
        for _ in 0..STEPS {
            let mut scratch = gpu.zeros::<f32>(16).wait()?;
            gpu.axpy(1.0, &live[rng.usize(..live.len())], &mut scratch).wait()?;
            gpu.axpy(1.0, &scratch, &mut total).wait()?;
        }
        Ok(gpu.synchronize().wait()?)
    })?;
    let (found, expected) = (gpu.download(&total).wait()?, (STEPS * (RUNS + 1)) as f32);
    ensure!(found == [expected; 16], "the total is {found:?}, not {expected}");
    Ok(seconds.times(1e6 / STEPS as f64))
}
