//! rotg and rotmg, from literals and in device memory.

use remgpu_client::{Complex64, Context, ErrorReason, Float, Real};

use super::{Checks, all, epsilon, for_types, is_single, largest, of, tiniest, widen};
use crate::support::{ok, rejection};

for_types!(real real_rotg, rotmg_cases, rotmg_zeroes_the_second_row);
for_types!(complex complex_rotg);

/// r, z, c and s in each pointer mode. Complex types have no z, and give 0.
fn rotg<T: Float>(gpu: &Context, a: T, b: T) -> [[T; 4]; 2] {
    let found = ok(gpu.rotg(a, b));
    let (values, c) = (ok(gpu.upload(&[a, b, of(7.0)])), ok(gpu.zeros::<T::Real>(1)));
    ok(gpu.rotg_in_place(values.at(0), values.at(1), c.at(0), values.at(2)));
    let (values, c, z) =
        (ok(gpu.download(&values)), ok(gpu.download(&c))[0], found.z.map(Into::into));
    [
        [found.r, of(z.unwrap_or(0.0)), of(found.c.into()), found.s],
        [values[0], z.map_or(of(0.0), |_| values[1]), of(c.into()), values[2]],
    ]
}

fn scales<T: Float>() -> [(&'static str, f64); 5] {
    let far = 2f64.powi(if is_single::<T>() { 90 } else { 700 });
    let (top, bottom) = (widen(of::<T>(largest::<T>() / 16.0)).re, tiniest::<T>() * 4.0);
    [
        ("rotg", 1.0),
        ("rotg range", far),
        ("rotg range", 1.0 / far),
        ("rotg range", top),
        ("rotg range", bottom),
    ]
}

fn real_rotg<T: Real>(gpu: &Context, checks: &Checks) {
    let cases = [
        ([3.0, 4.0], [5.0, 5.0 / 3.0, 0.6, 0.8]),
        ([3.0, -4.0], [-5.0, -5.0 / 3.0, -0.6, 0.8]),
        ([-4.0, 3.0], [-5.0, -0.6, 0.8, -0.6]),
        ([12.0, 5.0], [13.0, 5.0 / 13.0, 12.0 / 13.0, 5.0 / 13.0]),
        ([0.0, -2.0], [-2.0, 1.0, 0.0, 1.0]),
        ([-2.0, 0.0], [-2.0, 0.0, 1.0, 0.0]),
        ([0.0, 0.0], [0.0, 0.0, 1.0, 0.0]),
    ];
    for ([a, b], [r, z, c, s]) in cases {
        for (label, scale) in scales::<T>() {
            for found in rotg::<T>(gpu, of(a * scale), of(b * scale)) {
                checks.close(label, &found, &[r * scale, z, c, s].map(Complex64::from));
            }
        }
    }
}

fn complex_rotg<T: Float>(gpu: &Context, checks: &Checks) {
    let z = Complex64::new;
    let cases = [
        (
            [z(0.0, 0.0), z(3.0, 4.0)],
            (z(5.0, 0.0), 0.0, z(0.6, -0.8)),
            Some("rotg with complex a = 0"),
        ),
        ([z(1.0, -2.0), z(0.0, 0.0)], (z(1.0, -2.0), 1.0, z(0.0, 0.0)), None),
        ([z(0.0, 3.0), z(4.0, 0.0)], (z(0.0, 5.0), 0.6, z(0.0, 0.8)), None),
        ([z(3.0, 4.0), z(0.0, -12.0)], (z(7.8, 10.4), 5.0 / 13.0, z(-9.6, 7.2) / 13.0), None),
    ];
    for ([a, b], (r, c, s), own_label) in cases {
        for (label, scale) in scales::<T>() {
            let [a, b] = [a, b].map(|value| T::from_parts(value.re * scale, value.im * scale));
            for found in rotg(gpu, a, b) {
                checks.close(
                    own_label.unwrap_or(label),
                    &found,
                    &[r * scale, 0.0.into(), c.into(), s],
                );
            }
        }
    }
}

/// d1, d2, x1 and `param`.
fn rotmg_in_place<T: Real>(gpu: &Context, inputs: [f64; 4]) -> Vec<T> {
    let on = ok(gpu.upload(&all::<T>(&[&inputs[..], &[0.0; 5]].concat())));
    ok(gpu.rotmg_in_place(on.at(0), on.at(1), on.at(2), on.at(3), on.at(4)));
    let mut found = ok(gpu.download(&on));
    found.remove(3);
    found
}

fn rotmg<T: Real>(gpu: &Context, inputs: [f64; 4]) -> [Vec<T>; 2] {
    let [d1, d2, x1, y1] = inputs.map(of::<T>);
    let found = ok(gpu.rotmg(d1, d2, x1, y1));
    [[&[found.d1, found.d2, found.x1][..], &found.param].concat(), rotmg_in_place(gpu, inputs)]
}

fn rotmg_cases<T: Real>(gpu: &Context, checks: &Checks) {
    let shrink = 1.382_812_5 * 4096.0 * 4096.0;
    // -25/729, rounded so that neither row clearly leads and no rotation exists.
    let cancelling = if is_single::<T>() { -0.034_293_555 } else { -0.034_293_552_812_071_325 };
    let gave_up = [0.0, 0.0, 0.0, -1.0, 0.0, 0.0, 0.0, 0.0];
    let cases = [
        (
            "rotmg rescales",
            [1.6e9, 8e8, 8.0, 7.0],
            [1.6e9 / shrink, 8e8 / shrink, 45_312.0, -1.0, 4096.0, -3584.0, 1792.0, 4096.0],
        ),
        ("rotmg", [4.0, 1.0, 1.0, 1.0], [3.2, 0.8, 1.25, 0.0, 0.0, -1.0, 0.25, 0.0]),
        ("rotmg", [1.0, 4.0, 1.0, 1.0], [3.2, 0.8, 1.25, 1.0, 0.25, 0.0, 0.0, 1.0]),
        ("rotmg", [2.0, 3.0, 5.0, 0.0], [2.0, 3.0, 5.0, -2.0, 0.0, 0.0, 0.0, 0.0]),
        ("rotmg", [-1.0, 3.0, 5.0, 1.0], gave_up),
        ("rotmg", [1.0, -4.0, 1.0, 1.0], gave_up),
        ("rotmg gives up at the edge", [1.0, cancelling, 5.0, 27.0], gave_up),
    ];
    for (label, inputs, expected) in cases {
        rotmg::<T>(gpu, inputs)
            .iter()
            .for_each(|found| checks.close(label, found, &expected.map(Complex64::from)));
    }

    for (position, bad) in
        (0..4).flat_map(|position| [(position, f64::INFINITY), (position, f64::NAN)])
    {
        let mut inputs = [1.0; 4];
        inputs[position] = bad;
        let [d1, d2, x1, y1] = inputs.map(of::<T>);
        checks.same(
            "rotmg refuses",
            rejection(gpu.rotmg(d1, d2, x1, y1)),
            ErrorReason::InvalidValue,
        );
        let mut expected = [f64::NAN; 8];
        expected[3] = -1.0;
        checks.same(
            "rotmg of non-finite elements",
            rotmg_in_place::<T>(gpu, inputs),
            all(&expected),
        );
    }
    // Finite inputs, but a weight that overflows before it is rescaled.
    let half = largest::<T>() / 2.0;
    for found in rotmg::<T>(gpu, [half, -half * 0.99, 1.0, 1.0]) {
        checks.same("rotmg ends", found[0], of(f64::INFINITY));
    }
}

fn rotmg_zeroes_the_second_row<T: Real>(gpu: &Context, checks: &Checks) {
    let mut rng = fastrand::Rng::with_seed(4);
    for _ in 0..100 {
        let mut random =
            |decades: f64| widen(of::<T>(10f64.powf(decades * (2.0 * rng.f64() - 1.0)))).re;
        let inputs @ [d1, d2, x1, y1] = [random(17.0), random(17.0), random(1.0), -random(1.0)];
        for found in rotmg::<T>(gpu, inputs) {
            let (mut x, mut y) =
                (ok(gpu.upload(&all::<T>(&[x1, x1]))), ok(gpu.upload(&all::<T>(&[y1, 0.0]))));
            ok(gpu.rotm(&mut x, &mut y, found[3..].try_into().unwrap()));
            let [x, y, found] = [ok(gpu.download(&x)), ok(gpu.download(&y)), found]
                .map(|v| v.into_iter().map(Into::into).collect::<Vec<f64>>());

            let is_near =
                |a: f64, b: f64, scale: f64| (a - b).abs() <= 16.0 * epsilon::<T>() * scale.abs();
            let energy = d1 * x1 * x1 + d2 * y1 * y1;
            let holds = is_near(x[0], found[2], x[0])
                && is_near(y[0], 0.0, y[1])
                && is_near(found[0] * x[0] * x[0], energy, energy)
                && found[..2].iter().all(|weight| weight.log2().abs() <= 24.0);
            let label = if found[3] == -1.0 { "rotmg rescales" } else { "rotmg" };
            checks.that(label, holds, || format!("{inputs:?} gave {found:?}"));
        }
    }
}
