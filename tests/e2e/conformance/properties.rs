//! Seeded random calls, against plain loops in double-double precision.

use fastrand::Rng;
use num_complex::Complex;
use remgpu_client::{Buffer, Context, Float, Real, Scalar, View, ViewMut};
use twofloat::TwoFloat;

use super::{Checks, epsilon, for_types, is_complex, of, widen};
use crate::support::ok;

type Wide = Complex<TwoFloat>;

/// Around the sizes of packs, lanes, warps, tiles and blocks on every backend.
const BOUNDARIES: [usize; 12] = [2, 4, 16, 32, 64, 256, 512, 1024, 2048, 4096, 8192, 16_384];
/// Past the size from which the CPU uses several threads.
const LARGE: usize = 140_001;

for_types!(all updates, reductions);
for_types!(real modified_rotations);

fn wide<T: Float>(value: T) -> Wide {
    let value = widen(value);
    Wide::new(value.re.into(), value.im.into())
}

fn size(value: Wide) -> f64 {
    value.re.hi().abs() + value.im.hi().abs()
}

fn random<T: Float>(rng: &mut Rng) -> T {
    T::from_parts(rng.f64() * 2.0 - 1.0, rng.f64() * 2.0 - 1.0)
}

/// A vector inside a larger buffer, whose other elements must not change.
struct Operand<T> {
    host: Vec<T>,
    buffer: Buffer<T>,
    offset: usize,
    n: usize,
    stride: isize,
}

impl<T: Float> Operand<T> {
    fn new(gpu: &Context, rng: &mut Rng, n: usize, stride: isize, offset: usize) -> Self {
        let len = offset + (n - 1) * stride.unsigned_abs() + 1 + rng.usize(0..5);
        let host: Vec<T> = (0..len).map(|_| random(rng)).collect();
        Self { buffer: ok(gpu.upload(&host)), host, offset, n, stride }
    }

    fn view(&self) -> View<'_, T> {
        self.buffer.strided(self.offset, self.n, self.stride)
    }

    fn position(&self, step: usize) -> usize {
        self.offset
            + if self.stride < 0 { self.n - 1 - step } else { step } * self.stride.unsigned_abs()
    }

    fn values(&self) -> impl Iterator<Item = Wide> {
        (0..self.n).map(|step| wide(self.host[self.position(step)]))
    }
}

/// Each size once aligned and contiguous, and once with random offsets and strides.
fn each_layout<T: Float>(
    gpu: &Context,
    seed: u64,
    mut test: impl FnMut(&mut Rng, &mut Operand<T>, &mut Operand<T>),
) {
    let mut rng = Rng::with_seed(seed);
    let sizes = BOUNDARIES.into_iter().flat_map(|boundary| [boundary - 1, boundary, boundary + 1]);
    let mut layouts = vec![(LARGE, [1, 1], [0, 0]), (LARGE, [1, -1], [1, 0])];
    for n in sizes {
        layouts.push((n, [1, 1], [0, 4]));
        layouts.push((
            n,
            [(); 2].map(|()| [1, 1, 2, 3, -1, -2][rng.usize(..6)]),
            [rng.usize(0..4), rng.usize(0..4)],
        ));
    }
    layouts.extend(
        [-2, -1, 0, 1, 3].into_iter().flat_map(|x| [-2, -1, 0, 1, 3].map(|y| (7, [x, y], [1, 2]))),
    );
    for (n, strides, offsets) in layouts {
        let [mut x, mut y] =
            [0, 1].map(|index| Operand::new(gpu, &mut rng, n, strides[index], offsets[index]));
        test(&mut rng, &mut x, &mut y);
    }
}

/// Runs `call`, and compares both buffers with a loop that multiplies each pair by `matrix`.
fn check_update<T: Float>(
    (gpu, checks, name): (&Context, &Checks, &str),
    (x, y): (&mut Operand<T>, &mut Operand<T>),
    [h11, h12, h21, h22]: [T; 4],
    call: impl FnOnce(ViewMut<'_, T>, ViewMut<'_, T>),
) {
    call(x.view().writable(), y.view().writable());
    // A value, and how far from it a result may be.
    let start = |operand: &Operand<T>| {
        operand.host.iter().map(|&value| (wide(value), 0.0)).collect::<Vec<_>>()
    };
    let (mut xs, mut ys) = (start(x), start(y));
    let combine = |a: T, (x, x_slack): (Wide, f64), b: T, (y, y_slack): (Wide, f64)| {
        let (a, b) = (wide(a), wide(b));
        let is_exact = size(a) + size(b) == 1.0 && size(a) * size(b) == 0.0;
        let rounding = if is_exact { 0.0 } else { 2.0 * epsilon::<T>() };
        (
            a * x + b * y,
            size(a) * (x_slack + rounding * size(x)) + size(b) * (y_slack + rounding * size(y)),
        )
    };
    for step in 0..x.n {
        let (i, j) = (x.position(step), y.position(step));
        (xs[i], ys[j]) = (combine(h11, xs[i], h12, ys[j]), combine(h21, xs[i], h22, ys[j]));
    }

    let writes_x = !matches!(name, "axpy" | "copy" | "scal");
    let label = if y.stride == 0 || writes_x && x.stride == 0 {
        format!("{name} writes stride 0")
    } else {
        name.into()
    };
    let layout =
        format!("n {}, strides {} {}, offsets {} {}", x.n, x.stride, y.stride, x.offset, y.offset);
    for (operand, expected) in [(x, xs), (y, ys)] {
        operand.host = ok(gpu.download(&operand.buffer));
        let is_right =
            |(&found, &(value, slack)): (&T, &(Wide, f64))| size(wide(found) - value) <= slack;
        let wrong = operand.host.iter().zip(&expected).position(|pair| !is_right(pair));
        checks.that(&label, wrong.is_none(), || format!("element {wrong:?} with {layout}"));
    }
}

/// A coefficient in one pointer mode or the other.
fn scalar<T: Float>(on_device: bool, buffer: &Buffer<T>, value: T) -> Scalar<'_, T> {
    if on_device { buffer.at(1).into() } else { value.into() }
}

fn updates<T: Float>(gpu: &Context, checks: &Checks) {
    each_layout::<T>(gpu, 1, |rng, x, y| {
        let (a, c, r, on_device) =
            (random::<T>(rng), random::<T::Real>(rng), random::<T::Real>(rng), rng.bool());
        let held = (
            ok(gpu.upload(&[of(9.0), a])),
            ok(gpu.upload(&[of(9.0), c])),
            ok(gpu.upload(&[of(9.0), r])),
        );
        let (alpha, cos, real) = (
            scalar(on_device, &held.0, a),
            scalar(on_device, &held.1, c),
            scalar(on_device, &held.2, r),
        );
        let (zero, one, c, r) = (of::<T>(0.0), of::<T>(1.0), of::<T>(c.into()), of::<T>(r.into()));
        let minus_conjugate = |s: T| T::from_parts(-widen(s).re, widen(s).im);
        let named = |name| (gpu, checks, name);

        check_update(named("axpy"), (x, y), [one, zero, a, one], |x, y| ok(gpu.axpy(alpha, x, y)));
        check_update(named("swap"), (x, y), [zero, one, one, zero], |x, y| ok(gpu.swap(x, y)));
        check_update(named("rot"), (x, y), [c, a, minus_conjugate(a), c], |x, y| {
            ok(gpu.rot(x, y, cos, alpha))
        });
        let if_forwards = |factor| if y.stride > 0 { factor } else { one };
        let (by_a, by_r) = (if_forwards(a), if_forwards(r));
        check_update(named("scal"), (x, y), [one, zero, zero, by_a], |_, y| ok(gpu.scal(alpha, y)));
        if is_complex::<T>() {
            check_update(named("scal"), (x, y), [one, zero, zero, by_r], |_, y| {
                ok(gpu.scal_real(real, y))
            });
            check_update(named("rot"), (x, y), [c, r, minus_conjugate(r), c], |x, y| {
                ok(gpu.rot_real(x, y, cos, real))
            });
        }
        check_update(named("copy"), (x, y), [one, zero, one, zero], |x, y| ok(gpu.copy(x, y)));
    });
}

fn modified_rotations<T: Real>(gpu: &Context, checks: &Checks) {
    each_layout::<T>(gpu, 2, |rng, x, y| {
        let ([h11, h21, h12, h22], one) = ([(); 4].map(|()| random::<T>(rng)), of::<T>(1.0));
        let flags = [
            (-2.0, [one, of(0.0), of(0.0), one]),
            (-1.0, [h11, h12, h21, h22]),
            (0.0, [one, h12, h21, one]),
            (1.0, [h11, one, of(-1.0), h22]),
        ];
        for (flag, matrix) in flags {
            let param = [of(flag), h11, h21, h12, h22];
            let held = ok(gpu.upload(&[&[one], &param[..]].concat()));
            check_update((gpu, checks, "rotm"), (x, y), matrix, |x, y| match rng.bool() {
                true => ok(gpu.rotm(x, y, param)),
                false => ok(gpu.rotm_from(x, y, held.at(1))),
            });
        }
    });
}

fn reductions<T: Float>(gpu: &Context, checks: &Checks) {
    let (products, sizes, indices) =
        (ok(gpu.zeros::<T>(2)), ok(gpu.zeros::<T::Real>(2)), ok(gpu.zeros::<u64>(2)));
    each_layout::<T>(gpu, 3, |_, x, y| {
        let (vx, vy) = (x.view(), y.view());
        ok(gpu.dot_into(vx, vy, products.at(0)));
        ok(gpu.dotc_into(vx, vy, products.at(1)));
        ok(gpu.nrm2_into(vx, sizes.at(0)));
        ok(gpu.asum_into(vx, sizes.at(1)));
        ok(gpu.iamax_into(vx, indices.at(0)));
        ok(gpu.iamin_into(vx, indices.at(1)));
        let (products, sizes, indices) =
            (ok(gpu.download(&products)), ok(gpu.download(&sizes)), ok(gpu.download(&indices)));

        let layout = || {
            format!(
                "n {}, strides {} {}, offsets {} {}",
                x.n, x.stride, y.stride, x.offset, y.offset
            )
        };
        let near = |label: &str, found: [Wide; 2], expected: Wide, scale: f64| {
            let holds =
                found.iter().all(|&found| size(found - expected) <= 8.0 * epsilon::<T>() * scale);
            checks.that(label, holds, || format!("{found:?} for {expected:?} with {}", layout()));
        };
        let pairs = || x.values().zip(y.values());
        let scale = pairs().map(|(x, y)| size(x) * size(y)).sum();
        near(
            "dot",
            [wide(ok(gpu.dot(vx, vy))), wide(products[0])],
            pairs().map(|(x, y)| x * y).sum(),
            scale,
        );
        near(
            "dot",
            [wide(ok(gpu.dotc(vx, vy))), wide(products[1])],
            pairs().map(|(x, y)| x.conj() * y).sum(),
            scale,
        );

        let norm = x.values().map(|x| x * x.conj()).sum::<Wide>().re.sqrt();
        let label =
            if x.stride > 0 || x.n == 1 { "nrm2" } else { "nrm2 without a positive stride" };
        near(label, [wide(ok(gpu.nrm2(vx))), wide(sizes[0])], norm.into(), norm.hi());
        if x.stride <= 0 {
            return;
        }
        let sum: Wide = x.values().map(|x| Wide::from(x.re.abs() + x.im.abs())).sum();
        near("asum", [wide(ok(gpu.asum(vx))), wide(sizes[1])], sum, size(sum));
        let keys: Vec<f64> = x.values().map(|x| of::<T::Real>(size(x)).into()).collect();
        let first = |extreme: Option<f64>| keys.iter().position(|&key| Some(key) == extreme);
        let expected = [
            first(keys.iter().copied().reduce(f64::max)),
            first(keys.iter().copied().reduce(f64::min)),
        ];
        checks.same("iamax", [ok(gpu.iamax(vx)), ok(gpu.iamin(vx))], expected);
        checks.same("iamax", indices, expected.map(|index| index.unwrap() as u64 + 1).into());
    });
}
