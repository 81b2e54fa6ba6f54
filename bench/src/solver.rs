//! The rows `cg-large` and `cg-small`: the vector work of conjugate gradients, as one graph.

use anyhow::{Result, ensure};
use remgpu_client::{Blocking, Calculation, Context, DeviceType, Run};

use crate::{Bench, Figure, median_seconds, random};

pub(crate) const RUNS: usize = 5;
/// With no matrix product, q stays as it is, and full steps would divide by zero at the second.
pub(crate) const DAMPING: f32 = 0.02;
/// Longer vectors repeat, so that the host can follow every step of them.
const PERIOD: usize = 4096;
const TOLERANCE: f64 = 1e-3;

/// Some runs of `steps` steps, and where they lead.
pub(crate) struct Problem {
    pub n: usize,
    pub steps: u64,
    /// One period of x, r, p and q.
    start: [Vec<f32>; 4],
    end: [Vec<f64>; 4],
}

fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

fn widened(vectors: &[Vec<f32>; 4]) -> [Vec<f64>; 4] {
    vectors.each_ref().map(|values| values.iter().copied().map(f64::from).collect())
}

impl Problem {
    /// `n` is cut to whole periods.
    pub fn new(n: usize, steps: u64) -> Self {
        let period = n.min(PERIOD);
        let r = random::<f32>(period, 10);
        let q = r.iter().zip(random::<f32>(period, 11)).map(|(r, noise)| r + noise / 4.0).collect();
        let start = [vec![0.0; period], r.clone(), r, q];
        let [mut x, mut r, mut p, q] = widened(&start);
        // There is one run more than is timed.
        for _ in 0..steps * (RUNS as u64 + 1) {
            let rho = dot(&r, &r);
            let alpha = rho / dot(&p, &q) * f64::from(DAMPING);
            x.iter_mut().zip(&p).for_each(|(x, p)| *x += alpha * p);
            r.iter_mut().zip(&q).for_each(|(r, q)| *r -= alpha * q);
            let beta = dot(&r, &r) / rho;
            p.iter_mut().zip(&r).for_each(|(p, r)| *p = beta * *p + r);
        }
        Self { n: n - n % period, steps, start, end: [x, r, p, q] }
    }

    pub fn vectors(&self) -> impl Iterator<Item = Vec<f32>> {
        self.start.iter().map(|period| period.repeat(self.n / period.len()))
    }

    fn rho(&self, r: &[f64]) -> f64 {
        dot(r, r) * (self.n / r.len()) as f64
    }

    #[expect(clippy::cast_possible_truncation, reason = "the solver is in single precision")]
    pub fn first_rho(&self) -> f32 {
        self.rho(&widened(&self.start)[1]) as f32
    }

    pub fn check_rho(&self, found: impl Into<f64>) -> Result<()> {
        let (found, expected) = (found.into(), self.rho(&self.end[1]));
        ensure!(
            (found / expected - 1.0).abs() <= TOLERANCE,
            "the solver's r.r is {found}, not {expected}"
        );
        Ok(())
    }

    /// Seconds for a run, with a test of convergence after each step.
    pub fn seconds(&self, gpu: &Context) -> Result<Figure> {
        let vectors = self
            .vectors()
            .map(|values| gpu.upload(&values).wait())
            .collect::<Result<Vec<_>, _>>()?;
        let [x, r, p, q] = [0, 1, 2, 3].map(|index| vectors[index].view().writable());
        let scalars = gpu.upload(&[self.first_rho(), 0.0, 0.0, 0.0, 0.0, 0.0]).wait()?;
        let [rho, curvature, alpha, minus_alpha, next, beta] =
            std::array::from_fn(|index| scalars.at(index));
        let mut graph = gpu.new_graph();
        let step = graph.steps();
        step.dot_into(p, q, curvature).wait()?;
        step.calculate(Calculation::divide(rho, curvature), alpha).wait()?;
        step.calculate(Calculation::multiply(alpha, DAMPING), alpha).wait()?;
        step.calculate(Calculation::negate(alpha), minus_alpha).wait()?;
        step.axpy(alpha, p, x).wait()?;
        step.axpy(minus_alpha, q, r).wait()?;
        step.dot_into(r, r, next).wait()?;
        step.calculate(Calculation::divide(next, rho), beta).wait()?;
        step.calculate(Calculation::copy(next), rho).wait()?;
        step.scal(beta, p).wait()?;
        step.axpy(1.0, r, p).wait()?;
        let (graph, mut last) = (graph.watch(rho).build().wait()?, None);
        let seconds = median_seconds(RUNS, || {
            let report = gpu.run_graph(&graph, Run::times(self.steps).until_at_most(0.0)).wait()?;
            ensure!(report.iterations == self.steps, "the solver stopped early: {report:?}");
            last = report.value;
            Ok(())
        })?;
        self.check_rho(last.unwrap_or(f64::NAN))?;
        for (vector, expected) in vectors.iter().zip(&self.end) {
            let found = gpu.download(vector.slice(self.n - expected.len()..)).wait()?;
            let error: Vec<_> = found
                .into_iter()
                .zip(expected)
                .map(|(found, expected)| f64::from(found) - expected)
                .collect();
            ensure!(
                dot(&error, &error).sqrt() <= TOLERANCE * dot(expected, expected).sqrt(),
                "a vector of the solver is wrong"
            );
        }
        Ok(seconds)
    }
}

pub(crate) fn run(bench: &mut Bench<'_>) -> Result<()> {
    let steps = if bench.gpu.device().r#type() == DeviceType::Cpu { 2 } else { 30 };
    row(bench, "cg-large", ("ms", 1e3), bench.vector_bytes / 4, steps)?;
    row(bench, "cg-small", ("us", 1e6), 4096, 1000)
}

/// The time of one step, in a unit of which a second has `per_second`.
pub(crate) fn row(
    bench: &mut Bench<'_>,
    name: &str,
    (unit, per_second): (&'static str, f64),
    n: usize,
    steps: u64,
) -> Result<()> {
    if !bench.wants(name) || !bench.can("blas.scalars") {
        return Ok(());
    }
    let problem = Problem::new(n, steps);
    let each = |seconds: Figure| seconds.times(per_second / steps as f64);
    let value = each(problem.seconds(&bench.gpu)?);
    let mut baselines = Vec::new();
    bench.gpu.free_cache().wait()?;
    if let Some(local) = bench.local.as_mut().and_then(|local| local.cuda()) {
        baselines.push(("local", Some(each(local.solver_seconds(&problem)?))));
        baselines.push(("local-graph", Some(each(local.graph_solver_seconds(&problem)?))));
    }
    bench.record(name, unit, value, &baselines);
    Ok(())
}
