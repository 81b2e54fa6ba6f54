//! Vector routines on the values and strides where BLAS libraries disagree.

use remgpu_client::{Complex64, Context, Float};

use super::{Checks, all, for_types, largest, of, tiniest, widen};
use crate::support::{gpu, ok};

const NAN: f64 = f64::NAN;
const INF: f64 = f64::INFINITY;
/// Each case also runs spread this far apart, so that its elements meet only when blocks merge.
const SPACINGS: [usize; 2] = [1, 20_011];

for_types!(all nothing_to_do, extremes, norms, zero_coefficients, stride_zero, shared_buffers, repeatable_sums);
for_types!(complex complex_values);

fn spread<T: Float>(values: &[f64], spacing: usize, filler: f64) -> Vec<T> {
    let mut spread = vec![of(filler); (values.len() - 1) * spacing + 1];
    spread.iter_mut().step_by(spacing).zip(values).for_each(|(slot, &value)| *slot = of(value));
    spread
}

fn nothing_to_do<T: Float>(gpu: &Context, checks: &Checks) {
    let host = all::<T>(&[1.0, -5.0, 3.0]);
    let (x, y) = (ok(gpu.upload(&host)), ok(gpu.upload(&host)));
    let (none_x, none_y) = (x.slice(3..), y.slice(..0));
    ok(gpu.axpy(of::<T>(2.0), none_x, none_y.writable()));
    ok(gpu.swap(none_x.writable(), none_y.writable()));
    checks.same("dot of nothing", ok(gpu.dot(none_x, none_y)), of(0.0));
    checks.same("nrm2 of nothing", ok(gpu.nrm2(none_x)), of(0.0));

    let (size, index) = (ok(gpu.upload(&[of::<T::Real>(9.0)])), ok(gpu.upload(&[9u64])));
    for view in [none_x, x.view().rev(), x.strided(1, 3, 0), x.strided(1, 1, -1)] {
        ok(gpu.scal(of::<T>(2.0), view.writable()));
        checks.same("asum without a positive stride", ok(gpu.asum(view)), of(0.0));
        checks.same("no index", [ok(gpu.iamax(view)), ok(gpu.iamin(view))], [None; 2]);
        ok(gpu.asum_into(view, size.at(0)));
        ok(gpu.iamax_into(view, index.at(0)));
        checks.same(
            "zero is stored",
            (ok(gpu.download(&size)), ok(gpu.download(&index))),
            (all(&[0.0]), vec![0]),
        );
    }
    checks.same("untouched", [ok(gpu.download(&x)), ok(gpu.download(&y))], [host.clone(), host]);
    checks.same("one element, any stride", ok(gpu.nrm2(x.strided(1, 1, isize::MIN))), of(5.0));
}

fn extremes<T: Float>(gpu: &Context, checks: &Checks) {
    let cases: [(&str, &[f64], usize, usize); 8] = [
        ("iamax ties", &[1.0, -3.0, 3.0, -1.0], 1, 0),
        ("iamax ties", &[0.0, 0.0, 0.0], 0, 0),
        ("iamax ties", &[INF, -INF, INF], 0, 0),
        ("iamax skips NaN", &[5.0, NAN, INF, 8.0, 9.0], 2, 0),
        ("iamax skips NaN", &[NAN, 2.0, 1.0, NAN], 1, 2),
        ("iamax skips NaN beside zero or infinity", &[NAN, INF], 1, 1),
        ("iamax skips NaN beside zero or infinity", &[NAN, 0.0, NAN], 1, 1),
        ("iamax of only NaN", &[NAN, NAN, NAN], 0, 0),
    ];
    for (label, values, max, min) in cases {
        for spacing in SPACINGS {
            let found = |filler| ok(gpu.upload(&spread::<T>(values, spacing, filler)));
            let finite = |index: usize| if values[0].is_nan() { NAN } else { values[index] };
            // Fill with the opposite extreme: it can win only on a tie, where it is not the first.
            let (for_max, for_min) = (found(finite(min)), found(finite(max)));
            let found = (ok(gpu.iamax(&for_max)), ok(gpu.iamin(&for_min)));
            checks.same(
                label,
                (values, found),
                (values, (Some(max * spacing), Some(min * spacing))),
            );
        }
    }
    let x = ok(gpu.upload(&all::<T>(&[1.0, 0.0, 2.0, 0.0, 9.0])));
    checks.same("iamax counts steps", ok(gpu.iamax(x.view().step_by(2))), Some(2));
}

fn norms<T: Float>(gpu: &Context, checks: &Checks) {
    let norm =
        |values: &[f64], spacing| ok(gpu.nrm2(&ok(gpu.upload(&spread::<T>(values, spacing, 0.0)))));
    // Through the whole range, so that 3 and 4 fall on both sides of every threshold.
    let mut scale = tiniest::<T>();
    while 5.0 * scale < largest::<T>() {
        let label = if scale * super::epsilon::<T>() < tiniest::<T>() {
            "nrm2 of subnormals"
        } else {
            "nrm2 range"
        };
        checks.close(label, &[norm(&[3.0 * scale, -4.0 * scale], 1)], &[(5.0 * scale).into()]);
        scale *= if super::is_single::<T>() { 2.0 } else { 4.0 };
    }
    for spacing in SPACINGS {
        let (huge, tiny) = (largest::<T>() / 8.0, tiniest::<T>() * 2f64.powi(60));
        checks.close(
            "nrm2 range",
            &[norm(&[3.0 * huge, tiny, 1.0, 4.0 * huge], spacing)],
            &[(5.0 * huge).into()],
        );
        checks.close(
            "nrm2 range",
            &[norm(&[3.0 * tiny, 4.0 * tiny], spacing)],
            &[(5.0 * tiny).into()],
        );
        checks.close("nrm2 range", &[norm(&[3.0, tiny, 4.0], spacing)], &[5.0.into()]);
        for values in [[INF, NAN], [NAN, INF], [tiny, NAN], [NAN, huge]] {
            checks.same("nrm2 of NaN", norm(&values, spacing), of(NAN));
        }
        for values in [[-INF, 1.0], [INF, INF], [huge, -INF]] {
            checks.same("nrm2 of infinity", norm(&values, spacing), of(INF));
        }
    }
    // Each square fits with room to spare, but their sum does not.
    let each = 2f64.powi(if super::is_single::<T>() { 56 } else { 504 });
    let x = ok(gpu.upload(&[of::<T>(each)].repeat(1 << 18)));
    checks.close("nrm2 range", &[ok(gpu.nrm2(&x))], &[(512.0 * each).into()]);
}

fn zero_coefficients<T: Float>(gpu: &Context, checks: &Checks) {
    let (odd, zero) = (all::<T>(&[NAN, INF, 1.0, -1.0]), ok(gpu.zeros::<T>(1)));
    for alpha in [of::<T>(0.0).into(), remgpu_client::Scalar::from(zero.at(0))] {
        let (mut x, mut y) =
            (ok(gpu.upload(&odd)), ok(gpu.upload(&all::<T>(&[1.0, -0.0, 3.0, 4.0]))));
        ok(gpu.axpy(alpha, &x, &mut y));
        checks.same("axpy by 0", ok(gpu.download(&y)), all(&[1.0, -0.0, 3.0, 4.0]));
        ok(gpu.scal(alpha, &mut x));
        let real_parts: Vec<_> = ok(gpu.download(&x)).into_iter().map(|x| widen(x).re).collect();
        checks.same("scal by 0", real_parts, vec![NAN, NAN, 0.0, -0.0]);
    }
}

fn complex_values<T: Float>(gpu: &Context, checks: &Checks) {
    let x = ok(gpu.upload(&[T::from_parts(1.0, 9.0), of(5.0), T::from_parts(3.0, -3.0), of(9.5)]));
    checks.same("complex size", (ok(gpu.iamax(&x)), ok(gpu.iamin(&x))), (Some(0), Some(1)));

    let mut x = ok(gpu.upload(&[of::<T>(NAN)]));
    ok(gpu.scal(T::from_parts(0.0, 1.0), &mut x));
    checks.same("scal by i", widen(ok(gpu.download(&x))[0]), Complex64::new(NAN, NAN));

    let mut x = ok(gpu.upload(&[T::from_parts(INF, 1.0)]));
    ok(gpu.scal_real(of::<T::Real>(2.0), &mut x));
    checks.same("scal by a real", widen(ok(gpu.download(&x))[0]), Complex64::new(INF, 2.0));
}

fn stride_zero<T: Float>(gpu: &Context, checks: &Checks) {
    let (x, y) = (ok(gpu.upload(&[of::<T>(1.0)])), ok(gpu.upload(&[of::<T>(2.0)])));
    let (x4, y4) = (x.strided(0, 4, 0).writable(), y.strided(0, 4, 0).writable());
    ok(gpu.rot(x4, y4, of::<T::Real>(0.25), of::<T>(0.5)));
    let found = [ok(gpu.download(&x))[0], ok(gpu.download(&y))[0]];
    checks.close("rot writes stride 0", &found, &[(-0.214_843_75).into(), 0.039_062_5.into()]);

    let (ones, total) = (ok(gpu.upload(&[of::<T>(1.0)].repeat(10_000))), ok(gpu.zeros::<T>(1)));
    ok(gpu.axpy(of::<T>(1.0), &ones, total.strided(0, 10_000, 0).writable()));
    checks.same("axpy writes stride 0", ok(gpu.download(&total)), all(&[10_000.0]));
    ok(gpu.axpy(of::<T>(1.0), ones.strided(0, 5, 0), ones.strided(0, 5, 0).writable()));
    checks.same("axpy writes stride 0", ok(gpu.download(ones.slice(..2))), all(&[32.0, 1.0]));
}

fn shared_buffers<T: Float>(gpu: &Context, checks: &Checks) {
    let matrix = ok(gpu.upload(&all::<T>(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])));
    let [first, second] = [0, 1].map(|row| matrix.strided(row, 3, 2).writable());
    ok(gpu.swap(first, second));
    ok(gpu.swap(first, first));
    ok(gpu.copy(second, second));
    ok(gpu.axpy(of::<T>(2.0), first, first));
    checks.same(
        "rows of one matrix",
        ok(gpu.download(&matrix)),
        all(&[6.0, 1.0, 12.0, 3.0, 18.0, 5.0]),
    );
    checks.same("dot with itself", ok(gpu.dot(second, second)), of(35.0));
}

fn repeatable_sums<T: Float>(gpu: &Context, checks: &Checks) {
    let mut rng = fastrand::Rng::with_seed(3);
    let host: Vec<T> =
        (0..300_001).map(|_| T::from_parts(rng.f64() - 0.5, rng.f64() - 0.5)).collect();
    let (x, elsewhere) = (ok(gpu.upload(&host)), ok(gpu.zeros::<T>(2 * host.len() + 1)));
    let sums = |x| (ok(gpu.dot(x, x)), ok(gpu.nrm2(x)), ok(gpu.asum(x)));
    let first = sums(x.view());
    (0..5).for_each(|_| checks.same("sums repeat", sums(x.view()), first));
    for stride in [1, 2] {
        let moved = elsewhere.strided(1, host.len(), stride);
        ok(gpu.copy(&x, moved.writable()));
        checks.same("sums ignore layout", sums(moved), first);
    }

    // A running float32 sum would stop growing at 2^24 times the term.
    let mut tenths = ok(gpu.zeros::<T>(1 << 22));
    ok(gpu.fill(&mut tenths, of::<T>(0.1)));
    let error =
        widen(ok(gpu.asum(&tenths))).re / (widen(of::<T>(0.1)).re * f64::from(1 << 22)) - 1.0;
    checks.that("sums are blocked", error.abs() < 128.0 * super::epsilon::<T>(), || {
        format!("error {error:e}")
    });
}

#[test]
#[ignore = "needs 8 GiB on the device"]
fn indices_past_32_bits() {
    const N: usize = (1 << 31) + 1;
    let gpu = gpu();
    let mut x = ok(gpu.zeros::<f32>(N));
    ok(gpu.write(x.slice_mut(N - 1..), &[2.0]));
    assert_eq!(ok(gpu.nrm2(&x)), 2.0);
    ok(gpu.scal(-3.0, &mut x));
    assert_eq!(
        (ok(gpu.iamax(&x)), ok(gpu.asum(&x)), ok(gpu.dot(&x, &x))),
        (Some(N - 1), 6.0, 36.0)
    );
    assert_eq!(ok(gpu.iamax(x.view().step_by(1 << 30))), Some(2));
}
