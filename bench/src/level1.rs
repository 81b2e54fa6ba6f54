//! The `level1/*` rows: the bandwidth of each vector routine on large vectors.

use anyhow::Result;
use num_complex::{Complex32, Complex64};
use remgpu_client::{Blocking, Buffer, Context, DeviceType, Float, Real};

use crate::local::Call;
use crate::routines::{COSINE, Family, REAL_ALPHA, REAL_SINE, ROTM, alpha, real, sine, widen};
use crate::{Bench, Figure, median_seconds, random, reference};

const CALLS: usize = 21;

type Rotm<T> = fn(&Context, &mut Buffer<T>, &mut Buffer<T>) -> remgpu_client::Result<()>;

fn rotm<T: Real>(gpu: &Context, x: &mut Buffer<T>, y: &mut Buffer<T>) -> remgpu_client::Result<()> {
    gpu.rotm(x, y, ROTM.map(real::<T>)).wait()
}

pub(crate) fn run(bench: &mut Bench<'_>) -> Result<()> {
    run_type::<f32>(bench, Some(rotm))?;
    run_type::<f64>(bench, Some(rotm))?;
    run_type::<Complex32>(bench, None)?;
    run_type::<Complex64>(bench, None)
}

fn run_type<T: Float>(bench: &mut Bench<'_>, rotm: Option<Rotm<T>>) -> Result<()> {
    let mut routines = Family::all::<T>();
    routines.retain(|(_, name)| bench.wants(&format!("level1/{name}")));
    if routines.is_empty() {
        return Ok(());
    }
    let n = bench.vector_bytes / size_of::<T>();
    let (x, y) = (random::<T>(n, 1), random::<T>(n, 2));
    let mut remote = Remote::new(&bench.unfused, &x, &y, rotm)?;
    // An even count with the warm-up would undo swap, and so hide one that does nothing.
    let runs = if bench.gpu.device().r#type() == DeviceType::Cpu { 2 } else { 6 };
    let rate = |passes: usize, seconds: Figure| {
        let gigabytes = (CALLS * passes * n * size_of::<T>()) as f64 / 1e9;
        seconds.map(|seconds| gigabytes / seconds)
    };

    let mut copy = None;
    if let Some(local) = &mut bench.local {
        local.load(bytemuck::cast_slice(&y), bytemuck::cast_slice(&y))?;
        if local.copy_memory(1)? {
            copy = Some(rate(2, median_seconds(runs, || local.copy_memory(CALLS).map(drop))?));
        }
        local.load(bytemuck::cast_slice(&x), bytemuck::cast_slice(&y))?;
    }
    for (family, name) in routines {
        let before = remote.sample()?;
        let seconds = median_seconds(runs, || remote.call(family))?;
        if family.is_reduction() {
            reference::check_reduction(&name, family, &x, &y, remote.result(family)?)?;
        }
        for (start, found) in before.into_iter().zip(remote.sample()?) {
            let expected =
                (0..CALLS * (runs + 1)).fold(start, |pair, _| reference::step::<T>(family, pair));
            let scale = start.0.norm() + start.1.norm();
            reference::check_close::<T>(&name, found.0, expected.0, scale)?;
            reference::check_close::<T>(&name, found.1, expected.1, scale)?;
        }

        let call = Call { family, name: &name, n, coefficients: family.coefficients::<T>() };
        let local = bench.local.as_mut().filter(|local| local.has(&name));
        let local =
            local.map(|local| median_seconds(runs, || local.repeat(&call, CALLS))).transpose()?;
        let baselines =
            [("local", local.map(|seconds| rate(family.passes(), seconds))), ("copy", copy)];
        bench.record(&format!("level1/{name}"), "GB/s", rate(family.passes(), seconds), &baselines);
    }
    Ok(())
}

struct Remote<T: Float> {
    gpu: Context,
    x: Buffer<T>,
    y: Buffer<T>,
    product: Buffer<T>,
    size: Buffer<T::Real>,
    index: Buffer<u64>,
    rotm: Option<Rotm<T>>,
}

impl<T: Float> Remote<T> {
    fn new(gpu: &Context, x: &[T], y: &[T], rotm: Option<Rotm<T>>) -> Result<Self> {
        Ok(Self {
            gpu: gpu.clone(),
            x: gpu.upload(x).wait()?,
            y: gpu.upload(y).wait()?,
            product: gpu.zeros(1).wait()?,
            size: gpu.zeros(1).wait()?,
            index: gpu.zeros(1).wait()?,
            rotm,
        })
    }

    fn call(&mut self, family: Family) -> Result<()> {
        let Self { gpu, x, y, product, size, index, rotm } = self;
        for _ in 0..CALLS {
            match family {
                Family::Dot => gpu.dot_into(&*x, &*y, product.at(0)).wait(),
                Family::Dotc => gpu.dotc_into(&*x, &*y, product.at(0)).wait(),
                Family::Nrm2 => gpu.nrm2_into(&*x, size.at(0)).wait(),
                Family::Asum => gpu.asum_into(&*x, size.at(0)).wait(),
                Family::Iamax => gpu.iamax_into(&*x, index.at(0)).wait(),
                Family::Iamin => gpu.iamin_into(&*x, index.at(0)).wait(),
                Family::Axpy => gpu.axpy(alpha::<T>(), &*x, &mut *y).wait(),
                Family::Scal => gpu.scal(alpha::<T>(), &mut *x).wait(),
                Family::ScalReal => gpu.scal_real(real::<T>(REAL_ALPHA), &mut *x).wait(),
                Family::Swap => gpu.swap(&mut *x, &mut *y).wait(),
                Family::Rot => gpu.rot(&mut *x, &mut *y, real::<T>(COSINE), sine::<T>()).wait(),
                Family::RotReal => {
                    gpu.rot_real(&mut *x, &mut *y, real::<T>(COSINE), real::<T>(REAL_SINE)).wait()
                }
                Family::Rotm => rotm.map_or(Ok(()), |rotm| rotm(gpu, x, y)),
                Family::Copy => gpu.copy(&*x, &mut *y).wait(),
            }?;
        }
        Ok(gpu.synchronize().wait()?)
    }

    fn result(&self, family: Family) -> Result<Complex64> {
        Ok(match family {
            Family::Dot | Family::Dotc => widen(self.gpu.download(&self.product).wait()?[0]),
            Family::Nrm2 | Family::Asum => widen(self.gpu.download(&self.size).wait()?[0]),
            _ => (self.gpu.download(&self.index).wait()?[0] as f64).into(),
        })
    }

    /// Runs of x and y from the start, the end and places between.
    fn sample(&self) -> Result<Vec<(Complex64, Complex64)>> {
        let (mut pairs, run) = (Vec::new(), self.x.len().min(1024));
        for start in (0..=7).map(|part| (self.x.len() - run) * part / 7) {
            let [x, y] = [&self.x, &self.y]
                .map(|all| self.gpu.download(all.slice(start..start + run)).wait());
            pairs.extend(x?.into_iter().map(widen).zip(y?.into_iter().map(widen)));
        }
        Ok(pairs)
    }
}
