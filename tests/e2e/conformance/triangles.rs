//! Triangles that are singular or ill-conditioned, or that meet an infinity.

use remgpu_client::{Buffer, Complex64, Context, Diagonal, FillMode, Float, Layout, Side};

use super::matrix_cases::{Values, holds};
use super::{Checks, all, epsilon, for_types, of, widen};
use crate::support::ok;

for_types!(all singular, ill_conditioned);
for_types!(real infinite_operand);

const FILLS: [FillMode; 2] = [FillMode::Lower, FillMode::Upper];

/// Zero outside the triangle.
fn triangle(n: usize, fill: FillMode, diagonal: f64, beside: f64) -> Values {
    Values::new([n, n], |row, column| match holds(fill, row, column) {
        true if row == column => diagonal.into(),
        true => beside.into(),
        false => Complex64::ZERO,
    })
}

fn upload<T: Float>(gpu: &Context, values: &Values) -> Buffer<T> {
    let [rows, columns] = values.shape;
    let cells = (0..rows * columns).map(|index| of(values.at(index / columns, index % columns).re));
    ok(gpu.upload_shaped(&cells.collect::<Vec<T>>(), &[rows, columns]))
}

/// x for A x = b, from trsv and from trsm on each side.
fn solutions<T: Float>(gpu: &Context, a: &Values, fill: FillMode, b: &Values) -> [Values; 3] {
    let n = b.shape[0];
    let a = upload::<T>(gpu, a);
    let [by_vector, on_left, on_right] = [(); 3].map(|()| upload::<T>(gpu, b));
    let one = of::<T>(1.0);
    let diagonal = Diagonal::NonUnit;
    let row = on_right.matrix_of(Layout::RowMajor, 1, n).writable();
    ok(gpu.trsv(fill, diagonal, a.matrix(), by_vector.slice(..).writable()));
    ok(gpu.trsm(Side::Left, fill, diagonal, one, a.matrix(), on_left.matrix().writable()));
    ok(gpu.trsm(Side::Right, fill, diagonal, one, a.matrix().t(), row));
    [by_vector, on_left, on_right].map(|x| {
        let found = ok(gpu.download(&x));
        Values::new([n, 1], |row, _| widen(found[row]))
    })
}

fn largest_element(values: &Values) -> f64 {
    (0..values.shape[0]).map(|row| values.at(row, 0).norm()).fold(0.0, f64::max)
}

fn singular<T: Float>(gpu: &Context, checks: &Checks) {
    for fill in FILLS {
        for (n, zero_at) in [(2, 0), (2, 1), (70, 0), (70, 40), (70, 69)] {
            let a = triangle(n, fill, 2.0, 1.0 / 128.0)
                .map(|i, j, value| if [i, j] == [zero_at; 2] { Complex64::ZERO } else { value });
            for x in solutions::<T>(gpu, &a, fill, &Values::new([n, 1], |_, _| 1.0.into())) {
                let found = x.at(zero_at, 0);
                checks.that("a zero pivot shows", !found.is_finite(), || {
                    format!("{fill:?} of {n}: element {zero_at} is {found}")
                });
            }
        }
    }
}

/// The inverse of these triangles grows fourfold with each row. Substitution still leaves a small
/// residual, but multiplying by an inverted block does not.
fn ill_conditioned<T: Float>(gpu: &Context, checks: &Checks) {
    for fill in FILLS {
        for n in [16, 40] {
            let a = triangle(n, fill, 1.0, -3.3).map(|_, _, value| widen(of::<T>(value.re)));
            let ones = Values::new([n, 1], |_, _| 1.0.into());
            let b = a.times(&ones).map(|_, _, value| widen(of::<T>(value.re)));
            for x in solutions::<T>(gpu, &a, fill, &b) {
                let residual = a.times(&x).map(|row, _, value| value - b.at(row, 0));
                let error = largest_element(&residual) / (3.3 * n as f64 * largest_element(&x));
                let is_stable = x.at(0, 0).is_finite() && error <= n as f64 * epsilon::<T>();
                checks.that("a solve is backward stable", is_stable, || {
                    format!("{fill:?} of {n}: the backward error is {error:e}")
                });
            }
        }
    }
}

/// An infinity reaches only the results whose sums it is a term of.
fn infinite_operand<T: Float>(gpu: &Context, checks: &Checks) {
    let label = "an infinity stays in its rows";
    let one = of::<T>(1.0);
    for fill in FILLS {
        for (n, at) in [(3, 0), (3, 2), (70, 0), (70, 37)] {
            let a = upload::<T>(gpu, &triangle(n, fill, 1.0, 1.0));
            let element = |row| if row == at { f64::INFINITY } else { 1.0 };
            let operand = |columns| {
                upload::<T>(gpu, &Values::new([n, columns], |row, _| element(row).into()))
            };
            let sum = |row| (0..n).filter(|&k| holds(fill, row, k)).map(element).sum::<f64>();
            let expected = |columns: usize| {
                all::<T>(&(0..n * columns).map(|index| sum(index / columns)).collect::<Vec<_>>())
            };
            for diagonal in [Diagonal::NonUnit, Diagonal::Unit] {
                let x = operand(1);
                ok(gpu.trmv(fill, diagonal, a.matrix(), x.slice(..).writable()));
                checks.same(label, ok(gpu.download(&x)), expected(1));

                let b = operand(5);
                ok(gpu.trmm(Side::Left, fill, diagonal, one, a.matrix(), b.matrix().writable()));
                checks.same(label, ok(gpu.download(&b)), expected(5));
            }

            // As a symmetric matrix it is all ones, so every result is infinite and none is NaN.
            let x = operand(1);
            let y = ok(gpu.zeros::<T>(n));
            ok(gpu.symv(fill, one, a.matrix(), x.slice(..), of::<T>(0.0), y.slice(..).writable()));
            checks.same(label, ok(gpu.download(&y)), vec![of::<T>(f64::INFINITY); n]);
        }
    }
}

/// A lower triangle of ones makes running sums, and its solves undo them exactly.
#[test]
#[ignore = "needs an NVIDIA GPU"]
fn nvidia_multiplies_and_solves_at_a_real_size() {
    const N: usize = 4096;
    let gpu = crate::support::gpu();
    let [a, b] = [(); 2].map(|()| ok(gpu.zeros_shaped::<f64>(&[N, N])));
    for matrix in [&a, &b] {
        ok(gpu.fill(matrix.slice(..).writable(), 1.0));
    }
    let fill = FillMode::Lower;
    let diagonal = Diagonal::NonUnit;
    let column_sum = (N * (N + 1) / 2) as f64;
    for side in [Side::Left, Side::Right] {
        ok(gpu.trmm(side, fill, diagonal, 1.0, a.matrix(), b.matrix().writable()));
        assert_eq!(ok(gpu.asum(&b)), N as f64 * column_sum, "{side:?}");
        ok(gpu.trsm(side, fill, diagonal, 1.0, a.matrix(), b.matrix().writable()));
        assert_eq!(ok(gpu.asum(&b)), (N * N) as f64, "{side:?}");
    }
    let x = b.slice(..N);
    ok(gpu.trmv(fill, diagonal, a.matrix(), x.writable()));
    assert_eq!(ok(gpu.asum(x)), column_sum);
    ok(gpu.trsv(fill, diagonal, a.matrix(), x.writable()));
    assert_eq!(ok(gpu.download(x)), [1.0; N]);
}
