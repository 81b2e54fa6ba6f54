//! A measured number with its spread, and the loops that measure one.

use std::time::Instant;

use anyhow::Result;

/// The median of some runs, and their range without the lowest and the highest twentieth.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Figure {
    pub median: f64,
    /// Absent for a single run.
    pub spread: Option<[f64; 2]>,
}

impl Figure {
    /// `None` if there are no runs.
    pub fn of(mut runs: Vec<f64>) -> Option<Self> {
        runs.sort_by(f64::total_cmp);
        let median = *runs.get(runs.len() / 2)?;
        let left_out = runs.len() / 20;
        let spread = [runs[left_out], runs[runs.len() - 1 - left_out]];
        Some(Self { median, spread: (runs.len() > 1).then_some(spread) })
    }

    /// The same runs in another unit. `convert` may reverse their order, as a rate does a time's.
    pub fn map(self, convert: impl Fn(f64) -> f64) -> Self {
        let in_order = |[a, b]: [f64; 2]| [a.min(b), a.max(b)];
        let spread = self.spread.map(|ends| in_order(ends.map(&convert)));
        Self { median: convert(self.median), spread }
    }

    pub fn times(self, factor: f64) -> Self {
        self.map(|value| value * factor)
    }
}

impl From<f64> for Figure {
    fn from(only: f64) -> Self {
        Self { median: only, spread: None }
    }
}

/// What `measure` gives in `runs` runs.
pub(crate) fn repeated(runs: usize, mut measure: impl FnMut() -> Result<f64>) -> Result<Figure> {
    let values = (0..runs).map(|_| measure()).collect::<Result<_>>()?;
    Ok(Figure::of(values).expect("there is at least one run"))
}

/// As `repeated`, after one run that warms up.
pub(crate) fn median(runs: usize, mut measure: impl FnMut() -> Result<f64>) -> Result<Figure> {
    measure()?;
    repeated(runs, measure)
}

/// The time of `runs` runs, after one that warms up.
pub(crate) fn median_seconds(runs: usize, mut work: impl FnMut() -> Result<()>) -> Result<Figure> {
    median(runs, || {
        let started = Instant::now();
        work().map(|()| started.elapsed().as_secs_f64())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spread_leaves_out_outliers_only_among_many_runs() {
        let few = Figure::of(vec![3.0, 1.0, 2.0]).unwrap();
        assert_eq!(few, Figure { median: 2.0, spread: Some([1.0, 3.0]) });
        let many = Figure::of((0..=100).map(f64::from).collect()).unwrap();
        assert_eq!(many, Figure { median: 50.0, spread: Some([5.0, 95.0]) });
        assert_eq!(Figure::of(vec![7.0]), Some(7.0.into()));
        assert_eq!(few.map(|seconds| 6.0 / seconds).spread, Some([2.0, 6.0]));
    }
}
