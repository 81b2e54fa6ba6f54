//! The rows of small operations: `round-trip`, `pipelined` and `first-result`.

use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use remgpu_client::{Backend, Blocking, Client};

use crate::local::{self, Call};
use crate::routines::{Family, alpha, widen};
use crate::{Bench, median, median_seconds, random, reference};

const N: usize = 1024;
const ROUND_TRIPS: usize = 5001;
const PIPELINED_CALLS: usize = 10_000;
const PIPELINED_RUNS: usize = 9;

fn vectors() -> (Vec<f32>, Vec<f32>) {
    (random(N, 3), random(N, 4))
}

fn check_dot(found: f32) -> Result<()> {
    let (x, y) = vectors();
    reference::check_reduction("sdot", Family::Dot, &x, &y, widen(found))
}

pub(crate) fn run(bench: &mut Bench<'_>) -> Result<()> {
    if let Some(local) = &mut bench.local {
        let (x, y) = vectors();
        local.load(bytemuck::cast_slice(&x), bytemuck::cast_slice(&y))?;
    }
    if bench.wants("round-trip") {
        round_trip(bench)?;
    }
    if bench.wants("pipelined") {
        pipelined(bench)?;
    }
    if bench.wants("first-result") {
        first_result(bench)?;
    }
    Ok(())
}

fn round_trip(bench: &mut Bench<'_>) -> Result<()> {
    let (gpu, (x, y)) = (&bench.gpu, vectors());
    let (x, y) = (gpu.upload(&x).wait()?, gpu.upload(&y).wait()?);
    let time = |sdot: &mut dyn FnMut() -> Result<f32>| {
        let mut last = f32::NAN;
        let seconds = median_seconds(ROUND_TRIPS, || sdot().map(|found| last = found))?;
        check_dot(last).map(|()| seconds * 1e6)
    };
    let micros = time(&mut || Ok(gpu.dot(&x, &y).wait()?))?;
    let local = bench.local.as_mut().map(|local| time(&mut || local.sdot(N))).transpose()?;
    bench.record("round-trip", "us", micros, &[("local", local)]);
    Ok(())
}

fn pipelined(bench: &mut Bench<'_>) -> Result<()> {
    let (gpu, (host_x, host_y), alpha) = (&bench.gpu, vectors(), alpha::<f32>());
    let (x, mut y) = (gpu.upload(&host_x).wait()?, gpu.zeros(N).wait()?);
    let seconds = median_seconds(PIPELINED_RUNS, || {
        gpu.write(&mut y, &host_y).wait()?;
        (0..PIPELINED_CALLS).try_for_each(|_| gpu.axpy(alpha, &x, &mut y).wait())?;
        Ok(gpu.sync().wait()?)
    })?;
    // Rounded as the device rounds, since one lost call changes a sum by only 1 in 10,000.
    for ((&x, &y), found) in host_x.iter().zip(&host_y).zip(gpu.download(&y).wait()?) {
        let expected = (0..PIPELINED_CALLS).fold(y, |y, _| alpha.mul_add(x, y));
        ensure!((found - expected).abs() <= x.abs() / 4.0, "saxpy gave {found}, not {expected}");
    }

    let call = Call {
        family: Family::Axpy,
        name: "saxpy",
        n: N,
        coefficients: Family::Axpy.coefficients::<f32>(),
    };
    let local = bench
        .local
        .as_mut()
        .map(|local| median_seconds(PIPELINED_RUNS, || local.repeat(&call, PIPELINED_CALLS)));
    let each = |seconds: f64| seconds * 1e6 / PIPELINED_CALLS as f64;
    bench.record("pipelined", "us", each(seconds), &[("local", local.transpose()?.map(each))]);
    Ok(())
}

fn first_result(bench: &mut Bench<'_>) -> Result<()> {
    let (plan, (x, y)) = (bench.plan, vectors());
    let millis = median(21, || {
        let started = Instant::now();
        let gpu = Client::connect(&plan.url).wait()?.context(plan.options.clone()).wait()?;
        let found = gpu.dot(&gpu.upload(&x).wait()?, &gpu.upload(&y).wait()?).wait()?;
        let millis = started.elapsed().as_secs_f64() * 1e3;
        gpu.close().wait()?;
        check_dot(found).map(|()| millis)
    })?;

    let device = bench.gpu.device();
    let fresh = || {
        let output = (plan.fresh_process)()?.arg(&device.uuid).output()?;
        ensure!(
            output.status.success(),
            "the baseline failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(String::from_utf8(output.stdout)?.trim().parse()?)
    };
    let has_baseline = bench.local.is_some() && device.backend() == Backend::Cuda;
    let local = has_baseline.then(|| median(3, fresh)).transpose()?;
    bench.record("first-result", "ms", millis, &[("local", local)]);
    Ok(())
}

/// In a process that has not used CUDA yet: the milliseconds to a first sdot on that card.
pub fn first_local_result(uuid: &str) -> Result<f64> {
    let ((x, y), started) = (vectors(), Instant::now());
    let mut local = local::cublas(uuid)?.context("this host does not have the card")?;
    local.load(bytemuck::cast_slice(&x), bytemuck::cast_slice(&y))?;
    let found = local.sdot(N)?;
    let millis = started.elapsed().as_secs_f64() * 1e3;
    check_dot(found).map(|()| millis)
}
