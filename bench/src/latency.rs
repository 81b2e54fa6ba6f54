//! The rows of small operations: `round-trip`, `pipelined` and `first-result`.

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use remgpu_client::{Backend, Blocking, Buffer, Context, ContextOptions};

use crate::local::{self, Call};
use crate::routines::{Family, alpha, widen};
use crate::{Bench, Figure, Plan, echo, median, median_seconds, random, reference, repeated};

const N: usize = 1024;
const ROUND_TRIPS: usize = 5001;
const WINDOWS: usize = 3;
const WINDOW: Duration = Duration::from_millis(500);
/// A window goes on until it has enough round trips for a 99th percentile.
const FEWEST_IN_WINDOW: usize = 200;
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
    for (name, gpu) in
        [("pipelined", bench.gpu.clone()), ("pipelined-unfused", bench.unfused.clone())]
    {
        if bench.wants(name) {
            pipelined(bench, name, &gpu)?;
        }
    }
    if bench.wants("first-result") {
        first_result(bench)?;
    }
    Ok(())
}

fn time_sdot(sdot: &mut dyn FnMut() -> Result<f32>) -> Result<Figure> {
    let mut last = f32::NAN;
    let seconds = median_seconds(ROUND_TRIPS, || sdot().map(|found| last = found))?;
    check_dot(last).map(|()| seconds.times(1e6))
}

pub(crate) fn round_trip_micros(gpu: &Context) -> Result<Figure> {
    let (x, y) = vectors();
    let (x, y) = (gpu.upload(&x).wait()?, gpu.upload(&y).wait()?);
    time_sdot(&mut || Ok(gpu.dot(&x, &y).wait()?))
}

/// The 99th percentile of the round trips in each of a few windows.
pub(crate) fn round_trip_p99_micros(gpu: &Context) -> Result<Figure> {
    let (x, y) = vectors();
    let x = gpu.upload(&x).wait()?;
    let y = gpu.upload(&y).wait()?;
    repeated(WINDOWS, || {
        let began = Instant::now();
        let mut times = Vec::new();
        let mut last = f32::NAN;
        while times.len() < FEWEST_IN_WINDOW || began.elapsed() < WINDOW {
            let started = Instant::now();
            last = gpu.dot(&x, &y).wait()?;
            times.push(started.elapsed());
        }
        times.sort();
        check_dot(last).map(|()| times[times.len() * 99 / 100].as_secs_f64() * 1e6)
    })
}

fn round_trip(bench: &mut Bench<'_>) -> Result<()> {
    let micros = round_trip_micros(&bench.gpu)?;
    let local = bench.local.as_mut().map(|local| time_sdot(&mut || local.sdot(N))).transpose()?;
    let floor = floor_micros(bench, local)?;
    bench.record("round-trip", "us", micros, &[("local", local), ("floor", floor)]);
    Ok(())
}

/// The least that a round trip could take: a bare echo, and the device's quickest sdot.
fn floor_micros(bench: &mut Bench<'_>, local: Option<Figure>) -> Result<Option<Figure>> {
    let on_device = match bench.local.as_mut().and_then(|local| local.cuda()) {
        Some(card) => {
            let (x, y) = vectors();
            let mut kernel = card.polled_dot(&x, &y)?;
            Some(time_sdot(&mut || kernel.run())?)
        }
        None => local,
    };
    let Some(on_device) = on_device else { return Ok(None) };
    Ok(Some(echo::seconds(ROUND_TRIPS)?.map(|seconds| seconds * 1e6 + on_device.median)))
}

/// Queues one saxpy, given alpha, x and y.
pub(crate) type Saxpy<'a> =
    &'a dyn Fn(f32, &Buffer<f32>, &mut Buffer<f32>) -> remgpu_client::Result<()>;

pub(crate) fn pipelined_micros(gpu: &Context, saxpy: Option<Saxpy<'_>>) -> Result<Figure> {
    let ((host_x, host_y), alpha) = (vectors(), alpha::<f32>());
    let built_in: Saxpy<'_> = &|alpha, x, y| gpu.axpy(alpha, x, y).wait();
    let (x, mut y, saxpy) =
        (gpu.upload(&host_x).wait()?, gpu.zeros(N).wait()?, saxpy.unwrap_or(built_in));
    let seconds = median_seconds(PIPELINED_RUNS, || {
        gpu.write(&mut y, &host_y).wait()?;
        (0..PIPELINED_CALLS).try_for_each(|_| saxpy(alpha, &x, &mut y))?;
        Ok(gpu.synchronize().wait()?)
    })?;
    reference::check_saxpys(&host_x, &host_y, PIPELINED_CALLS, &gpu.download(&y).wait()?)?;
    Ok(each(seconds))
}

fn each(seconds: Figure) -> Figure {
    seconds.times(1e6 / PIPELINED_CALLS as f64)
}

fn pipelined(bench: &mut Bench<'_>, name: &str, gpu: &Context) -> Result<()> {
    let micros = pipelined_micros(gpu, None)?;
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
    bench.record(name, "us", micros, &[("local", local.transpose()?.map(each))]);
    Ok(())
}

pub(crate) fn first_result_millis(plan: &Plan, options: ContextOptions) -> Result<f64> {
    let ((x, y), started) = (vectors(), Instant::now());
    let gpu = plan.open(options)?;
    let found = gpu.dot(&gpu.upload(&x).wait()?, &gpu.upload(&y).wait()?).wait()?;
    let millis = started.elapsed().as_secs_f64() * 1e3;
    gpu.close().wait()?;
    check_dot(found).map(|()| millis)
}

fn first_result(bench: &mut Bench<'_>) -> Result<()> {
    let millis = median(21, || first_result_millis(bench.plan, bench.plan.options.clone()))?;
    bench.record("first-result", "ms", millis, &[("local", fresh_process_millis(bench)?)]);
    Ok(())
}

pub(crate) fn fresh_process_millis(bench: &Bench<'_>) -> Result<Option<Figure>> {
    let device = bench.gpu.device();
    let fresh = || {
        let output = (bench.plan.fresh_process)()?.arg(&device.uuid).output()?;
        ensure!(
            output.status.success(),
            "the baseline failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(String::from_utf8(output.stdout)?.trim().parse()?)
    };
    let has_baseline = bench.local.is_some() && device.backend() == Backend::Cuda;
    has_baseline.then(|| median(3, fresh)).transpose()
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
