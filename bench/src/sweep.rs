//! The `sweep/*` rows: microseconds for one call or solver step, from 2^10 elements upwards.

use anyhow::Result;
use remgpu_client::{Blocking, DeviceType};

use crate::local::Call;
use crate::routines::{Family, alpha, widen};
use crate::{Bench, Figure, median_seconds, random, reference, solver};

const RUNS: usize = 5;

pub(crate) fn run(bench: &mut Bench<'_>) -> Result<()> {
    let elements_per_run: usize =
        if bench.gpu.device().r#type() == DeviceType::Cpu { 1 << 20 } else { 1 << 30 };
    for power in (10..=(bench.vector_bytes / 4).ilog2()).step_by(2) {
        let (n, name) = (1 << power, |work: &str| format!("sweep/{work}/2^{power}"));
        let calls = (elements_per_run / n).clamp(4, 1000);
        if bench.wants(&name("saxpy")) || bench.wants(&name("sdot")) {
            routines(bench, [&name("sdot"), &name("saxpy")], n, calls)?;
        }
        solver::row(bench, &name("cg"), ("us", 1e6), n, calls as u64)?;
    }
    Ok(())
}

/// sdot awaited, and saxpy pipelined but not fused.
fn routines(bench: &mut Bench<'_>, [sdot, saxpy]: [&str; 2], n: usize, calls: usize) -> Result<()> {
    let (gpu, host_x, host_y) = (bench.unfused.clone(), random::<f32>(n, 1), random::<f32>(n, 2));
    let (x, mut y) = (gpu.upload(&host_x).wait()?, gpu.upload(&host_y).wait()?);
    bench.local.iter_mut().try_for_each(|local| {
        local.load(bytemuck::cast_slice(&host_x), bytemuck::cast_slice(&host_y))
    })?;
    if bench.wants(sdot) {
        let mut found = f32::NAN;
        let seconds =
            median_seconds(calls, || Ok(gpu.dot(&x, &y).wait().map(|dot| found = dot)?))?;
        reference::check_reduction(sdot, Family::Dot, &host_x, &host_y, widen(found))?;
        let local = bench
            .local
            .as_mut()
            .map(|local| median_seconds(calls, || local.sdot(n).map(drop)))
            .transpose()?;
        bench.record(
            sdot,
            "us",
            seconds.times(1e6),
            &[("local", local.map(|seconds| seconds.times(1e6)))],
        );
    }
    if bench.wants(saxpy) {
        let seconds = median_seconds(RUNS, || {
            (0..calls).try_for_each(|_| gpu.axpy(alpha::<f32>(), &x, &mut y).wait())?;
            Ok(gpu.synchronize().wait()?)
        })?;
        let found = gpu.download(y.slice(n - 64..)).wait()?;
        reference::check_saxpys(&host_x[n - 64..], &host_y[n - 64..], calls * (RUNS + 1), &found)?;
        let call = Call {
            family: Family::Axpy,
            name: "saxpy",
            n,
            coefficients: Family::Axpy.coefficients::<f32>(),
        };
        let local = bench
            .local
            .as_mut()
            .map(|local| median_seconds(RUNS, || local.repeat(&call, calls)))
            .transpose()?;
        let each = |seconds: Figure| seconds.times(1e6 / calls as f64);
        bench.record(saxpy, "us", each(seconds), &[("local", local.map(each))]);
    }
    drop((x, y));
    Ok(gpu.free_cache().wait()?)
}
