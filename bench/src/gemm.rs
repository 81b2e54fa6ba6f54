//! The rows `gemm-bf16` and `gemm-f64`.

use anyhow::{Result, ensure};
use bytemuck::cast_slice;
use remgpu_client::{Blocking, Buffer, Context, Element, GemmOptions, Scalar, bf16};

use crate::{Bench, Figure, median_seconds, random};

/// A card at its power limit swings its clock over tenths of a second. So a run lasts that long,
/// and the server's runs and the baseline's alternate.
const RUNS: usize = 11;
const CHECKED_ELEMENTS: usize = 64;

/// A type to multiply in.
pub(crate) trait Factor: Element + Into<f64> {
    type Scale: From<f32> + Copy + for<'a> Into<Scalar<'a, Self::Scale>> + 'static;
    const NAME: &str;
    const CALLS_PER_RUN: usize;
    /// The error allowed in an element, over the square root of the order.
    const TOLERANCE: f64;

    fn round(value: f64) -> Self;
}

impl Factor for bf16 {
    type Scale = f32;
    const NAME: &str = "gemm-bf16";
    const CALLS_PER_RUN: usize = 160;
    const TOLERANCE: f64 = 1e-2;

    fn round(value: f64) -> Self {
        Self::from_f64(value)
    }
}

impl Factor for f64 {
    type Scale = f64;
    const NAME: &str = "gemm-f64";
    const CALLS_PER_RUN: usize = 12;
    const TOLERANCE: f64 = 1e-12;

    fn round(value: f64) -> Self {
        value
    }
}

/// C = A B on the server. With vectors of the default size the order is 8,192, or 1,024 on a CPU.
pub(crate) struct Product<T> {
    order: usize,
    host: [Vec<T>; 2],
    remote: [Buffer<T>; 3],
}

impl<T: Factor> Product<T> {
    pub fn new(gpu: &Context, vector_bytes: usize) -> Result<Self> {
        let is_cpu = gpu.device().r#type() == remgpu_client::DeviceType::Cpu;
        let order = (vector_bytes / if is_cpu { 256 } else { 16 }).isqrt();
        let host = [7, 8]
            .map(|seed| random(order * order, seed).into_iter().map(T::round).collect::<Vec<_>>());
        let upload = |values: &[T]| gpu.upload_shaped(values, &[order; 2]).wait();
        let remote = [upload(&host[0])?, upload(&host[1])?, gpu.zeros_shaped(&[order; 2]).wait()?];
        Ok(Self { order, host, remote })
    }

    pub fn queue(&self, gpu: &Context) -> Result<()> {
        let ([a, b, c], [one, zero]) = (&self.remote, [1.0, 0.0].map(T::Scale::from));
        Ok(gpu.gemm_ex(one, a, b, zero, c.matrix().writable(), GemmOptions::default()).wait()?)
    }

    pub fn check(&self, gpu: &Context) -> Result<()> {
        let (Self { order, host: [a, b], .. }, mut rng) = (self, fastrand::Rng::with_seed(9));
        for index in (0..CHECKED_ELEMENTS).map(|_| rng.usize(..order * order)) {
            let (row, column) =
                (a[index - index % order..].iter(), b[index % order..].iter().step_by(*order));
            let expected: f64 = row.zip(column).map(|(&a, &b)| a.into() * b.into()).sum();
            let found: f64 = gpu.download(self.remote[2].slice(index..=index)).wait()?[0].into();
            ensure!(
                (found - expected).abs() <= T::TOLERANCE * (*order as f64).sqrt(),
                "{} gave {found}, not {expected}",
                T::NAME
            );
        }
        Ok(())
    }
}

pub(crate) fn run(bench: &mut Bench<'_>) -> Result<()> {
    row::<bf16>(bench, "blas.gemm_ex")?;
    row::<f64>(bench, "blas.matrix")
}

fn row<T: Factor>(bench: &mut Bench<'_>, capability: &str) -> Result<()> {
    if !bench.wants(T::NAME) || !bench.can(capability) {
        return Ok(());
    }
    let (gpu, product) = (&bench.gpu, Product::<T>::new(&bench.gpu, bench.vector_bytes)?);
    if let Some(local) = &mut bench.local {
        local.load(cast_slice(&product.host[0]), cast_slice(&product.host[1]))?;
    }
    let calls = if product.order < 4096 { 2 } else { T::CALLS_PER_RUN };
    let (mut remote_runs, mut local_runs) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        remote_runs.push(
            median_seconds(1, || {
                (0..calls).try_for_each(|_| product.queue(gpu))?;
                Ok(gpu.synchronize().wait()?)
            })?
            .median,
        );
        if let Some(local) = bench.local.as_mut().and_then(|local| local.cuda()) {
            local_runs
                .push(median_seconds(1, || local.gemm(T::DATA_TYPE, product.order, calls))?.median);
        }
    }
    product.check(gpu)?;
    let work = 2e-12 * (calls * product.order.pow(3)) as f64;
    let teraflops = |runs| Some(Figure::of(runs)?.map(|seconds| work / seconds));
    bench.record(
        T::NAME,
        "TFLOP/s",
        teraflops(remote_runs).expect("there are runs"),
        &[("local", teraflops(local_runs))],
    );
    Ok(())
}
