//! Conjugate gradients, as one graph.

use super::request::{self, Output};
use super::types::{inexact, real};
use super::{
    Array, CsrMatrix, DataType, Function, Reduction, context_of, invalid, misshapen, promote,
};
use crate::{Context, Result, Run, RunReport, Slot, StopReason};

/// How [`CsrMatrix::conjugate_gradient`] starts and stops.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SolverOptions {
    /// Default: zeros.
    pub start: Option<Array>,
    /// It stops once the residual's norm is at most this part of the right side's. Default 1e-5.
    pub relative_tolerance: f64,
    /// Or once it is at most this. Default 0.
    pub absolute_tolerance: f64,
    /// Default: ten for each row.
    pub max_iterations: Option<u64>,
    /// The diagonal of a matrix that is near the inverse. Default: Jacobi's, the inverse of the
    /// matrix's own diagonal. A single 1 gives plain conjugate gradients.
    pub preconditioner: Option<Array>,
}

impl Default for SolverOptions {
    fn default() -> Self {
        Self {
            start: None,
            relative_tolerance: 1e-5,
            absolute_tolerance: 0.0,
            max_iterations: None,
            preconditioner: None,
        }
    }
}

/// The terms of the real part of a dot product.
fn dot_terms(x: &Array, y: &Array) -> Result<Array> {
    (x.conj()? * y)?.unary(Function::Real)
}

/// In one pass, stores each of the first values in its array, and the sum of each of the others.
/// A value reads what is stored only at its own position.
fn update(steps: &Context, stores: Vec<(&Array, Array)>, sums: Vec<(&Array, Array)>) -> Result<()> {
    let shape = stores[0].0.shape().to_vec();
    let kinds = [(Reduction::Unspecified, stores), (Reduction::Sum, sums)];
    let mut all = Vec::new();
    for (reduction, pairs) in kinds {
        for (to, value) in pairs {
            all.push((reduction, to.elements()?, value.node(&steps.raw)?));
        }
    }
    let outputs: Vec<_> = all
        .iter()
        .map(|(reduction, to, value)| Output { reduction: *reduction, ..Output::plain(to, value) })
        .collect();
    request::evaluate(&steps.raw, &shape, &[], &outputs);
    Ok(())
}

/// The vectors and the numbers that one iteration hands to the next.
struct Iteration {
    x: Array,
    residual: Array,
    direction: Array,
    preconditioner: Array,
    /// The residual times the preconditioned one.
    rho: Array,
    squared_residual: Array,
}

impl Iteration {
    fn record(&self, matrix: &CsrMatrix, steps: &Context) -> Result<()> {
        let [x, r, p, rho] =
            [&self.x, &self.residual, &self.direction, &self.rho].map(|array| array.on(steps));
        let q = x.fresh(x.data_type(), x.shape())?;
        let curvature = rho.fresh(rho.data_type(), &[])?;
        let next_rho = rho.fresh(rho.data_type(), &[])?;

        let product = matrix.matmul(&p)?;
        let terms = dot_terms(&p, &product)?;
        update(steps, vec![(&q, product)], vec![(&curvature, terms)])?;

        let next_x = (&x + &rho / &curvature * &p)?;
        let next_r = (&r - &rho / &curvature * &q)?;
        let sums = vec![
            (&next_rho, (next_r.squared_magnitude()? * &self.preconditioner)?),
            (&self.squared_residual, next_r.squared_magnitude()?),
        ];
        update(steps, vec![(&x, next_x), (&r, next_r)], sums)?;

        let next_p = ((&r * &self.preconditioner)? + &next_rho / &rho * &p)?;
        p.assign(next_p)?;
        rho.assign(next_rho)
    }
}

impl CsrMatrix {
    /// Solves `self @ x == b` for a Hermitian positive definite matrix, by preconditioned conjugate
    /// gradients. All iterations run on the server as one graph. The report's value is the norm of
    /// the residual that the iteration kept, and its reason says whether that became small enough.
    pub async fn conjugate_gradient(
        &self,
        b: &Array,
        options: SolverOptions,
    ) -> Result<(Array, RunReport)> {
        let [rows, columns] = self.shape();
        if rows != columns || b.shape() != [rows] {
            return Err(misshapen(format!(
                "cannot solve shape {:?} for shape {:?}",
                self.shape(),
                b.shape()
            )));
        }
        if !(options.relative_tolerance >= 0.0 && options.absolute_tolerance >= 0.0) {
            return Err(invalid("a tolerance cannot be negative or NaN".into()));
        }
        let queue: Context = context_of([b, self.values()])?.clone().into();
        let own =
            promote(inexact(promote(self.values().data_type(), b.data_type())), DataType::Float32);
        let preconditioner = options.preconditioner.map_or_else(|| 1.0 / self.diagonal()?, Ok)?;
        let preconditioner = preconditioner.convert(real(own))?.broadcast_to(&[rows])?;
        let x = b.fresh(own, &[rows])?;
        options.start.map(|start| x.assign(start)).transpose()?;
        let residual = (b - self.matmul(&x)?)?.convert(own)?;
        residual.elements()?;
        let direction = (&residual * &preconditioner)?;
        direction.elements()?;
        let rho = dot_terms(&residual, &direction)?.sum(&[0])?;
        let squared_residual = residual.squared_magnitude()?.sum(&[0])?;

        let squared_b = b.convert(own)?.squared_magnitude()?.sum(&[0])?;
        let both = Array::concatenate(&[squared_b.flatten()?, squared_residual.flatten()?], 0)?;
        let squares = both.convert(DataType::Float64)?.to_vec::<f64>().await?;
        let threshold = (options.relative_tolerance * squares[0].sqrt())
            .max(options.absolute_tolerance)
            .powi(2);
        let mut report =
            RunReport { iterations: 0, value: None, stop_reason: StopReason::Converged };
        if !squares[1].is_finite() {
            report.stop_reason = StopReason::NonFinite;
        } else if squares[1] > threshold {
            let mut graph = queue.new_graph();
            graph.watch(Slot::<f64>::new(squared_residual.elements()?.buffer.handle(), 0));
            Iteration { x: x.clone(), residual, direction, preconditioner, rho, squared_residual }
                .record(self, graph.steps())?;
            let run = Run::times(options.max_iterations.unwrap_or(10 * rows as u64))
                .until_at_most(threshold);
            report = queue.run_graph(&graph.build().await?, run).await?;
        }
        report.value = Some(report.value.unwrap_or(squares[1]).sqrt());
        Ok((x, report))
    }
}
