//! Reductions of one contiguous block. Each keeps many partial results, which vectorises them.

use bytemuck::cast_slice;
use multiversion::multiversion;
use num_traits::{Float, Zero};

use super::element::{Element, Real};

const LANES: usize = 32;
/// A complex dot product keeps two sets of sums, which must still fit in registers.
const COMPLEX_LANES: usize = 16;

fn total<R: Real>(lanes: impl Iterator<Item = R>) -> R {
    lanes.fold(R::zero(), |sum, lane| sum + lane)
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn sum_of<R: Real, F: Fn(R) -> R>(x: &[R], term: F) -> R {
    let (groups, rest) = x.as_chunks::<LANES>();
    let mut sums = [R::zero(); LANES];
    for group in groups {
        for lane in 0..LANES {
            sums[lane] = sums[lane] + term(group[lane]);
        }
    }
    total(sums.into_iter().chain(rest.iter().map(|&x| term(x))))
}

/// Lane by lane, the sums of `x[i] * y[i]` and, if `CROSS`, of `x[i] * y[i ^ 1]`.
#[multiversion(targets("x86_64+avx2+fma"))]
fn products<R: Real, const N: usize, const CROSS: bool>(x: &[R], y: &[R]) -> [[R; N]; 2] {
    let (x_groups, x_rest) = x.as_chunks::<N>();
    let (y_groups, y_rest) = y.as_chunks::<N>();
    let [mut straight, mut crossed] = [[R::zero(); N]; 2];
    let padded = |rest: &[R]| std::array::from_fn(|i| rest.get(i).copied().unwrap_or(R::zero()));
    let last: [[R; N]; 2] = [padded(x_rest), padded(y_rest)];
    for (x_groups, y_groups) in [(x_groups, y_groups), (&last[..1], &last[1..])] {
        for (x, y) in x_groups.iter().zip(y_groups) {
            for lane in 0..N {
                straight[lane] = straight[lane] + x[lane] * y[lane];
                if CROSS {
                    crossed[lane] = crossed[lane] + x[lane] * y[lane ^ 1];
                }
            }
        }
    }
    [straight, crossed]
}

pub(super) fn dot<T: Element>(x: &[T], y: &[T], conjugate: bool) -> T {
    let x = cast_slice::<T, T::Real>(x);
    let y = cast_slice(y);
    if !T::IS_COMPLEX {
        let [straight, _] = products::<_, LANES, false>(x, y);
        return T::from_parts(total(straight.into_iter()), Zero::zero());
    }
    let [[re_re, im_im], [re_im, im_re]] = products::<_, COMPLEX_LANES, true>(x, y)
        .map(|lanes| [0, 1].map(|part| total(lanes.into_iter().skip(part).step_by(2))));
    if conjugate {
        T::from_parts(re_re + im_im, re_im - im_re)
    } else {
        T::from_parts(re_re - im_im, re_im + im_re)
    }
}

pub(super) fn asum<T: Element>(x: &[T]) -> T::Real {
    sum_of(cast_slice(x), Float::abs)
}

/// Sums of squares on three scales, after Blue (1978), so that none overflows or underflows.
#[derive(Clone, Copy)]
pub(super) struct Squares<R> {
    small: R,
    medium: R,
    big: R,
}

impl<R: Real> Squares<R> {
    fn scales() -> [R; 4] {
        R::NORM_EXPONENTS.map(|exponent| (R::one() + R::one()).powi(exponent))
    }

    /// Picks one scale for the whole block, so the usual case is a single plain pass.
    pub fn of(x: &[R]) -> Self {
        let [small_below, small_scale, big_above, big_scale] = Self::scales();
        let scaled = |scale: R| sum_of(x, move |x| (x * scale) * (x * scale));
        let medium = sum_of(x, |x| x * x);
        let zero = R::zero();
        if medium > big_above * big_above {
            Self { small: zero, medium: zero, big: scaled(big_scale) }
        } else if medium < small_below * small_below {
            Self { small: scaled(small_scale), medium: zero, big: zero }
        } else {
            Self { small: zero, medium, big: zero }
        }
    }

    pub fn merge(self, other: Self) -> Self {
        Self {
            small: self.small + other.small,
            medium: self.medium + other.medium,
            big: self.big + other.big,
        }
    }

    pub fn norm(self) -> R {
        let [_, small_scale, _, big_scale] = Self::scales();
        if self.big > R::zero() {
            (self.big + self.medium * big_scale * big_scale).sqrt() / big_scale
        } else if self.medium == R::zero() {
            self.small.sqrt() / small_scale
        } else {
            (self.medium + self.small / small_scale / small_scale).sqrt()
        }
    }
}

/// The largest `sign * size` in the block. NaN is skipped; a block of nothing else gives `None`.
#[multiversion(targets("x86_64+avx2+fma"))]
pub(super) fn largest_key<T: Element>(x: &[T], sign: T::Real) -> Option<T::Real> {
    let larger = |best: T::Real, key: T::Real| if key > best { key } else { best };
    let lowest = T::Real::neg_infinity();
    let (groups, rest) = x.as_chunks::<LANES>();
    let mut best = [lowest; LANES];
    for group in groups {
        for lane in 0..LANES {
            best[lane] = larger(best[lane], sign * group[lane].size());
        }
    }
    let best = best.into_iter().chain(rest.iter().map(|x| sign * x.size())).fold(lowest, larger);
    (best > lowest || x.iter().any(|x| !x.size().is_nan())).then_some(best)
}
