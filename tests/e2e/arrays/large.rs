//! Sizes at which work is cut into chunks and lanes, against plain loops.

use remgpu_client::array::{
    CsrMatrix, DataType, Function, Generator, Order, Reduction, SolverOptions,
};
use remgpu_client::{Array, Complex64, Context, Result, StopReason};

use super::{numbers, upload, values};
use crate::support::{gpu, ok};

#[test]
fn reductions_along_any_axes() -> Result<()> {
    let gpu = gpu();
    for shape in [[1, 1, 70_001], [3, 9_001, 2], [40, 33, 130], [5_000, 1, 3]] {
        let data = numbers(shape.iter().product(), 1);
        let array = upload(&gpu, &data, &shape).convert(DataType::Float32)?;
        for axes in [&[0][..], &[1], &[2], &[0, 2], &[0, 1, 2]] {
            let kept = |axis: usize| if axes.contains(&axis) { 1 } else { shape[axis] };
            let mut lines = vec![Vec::new(); kept(0) * kept(1) * kept(2)];
            for (at, &value) in data.iter().enumerate() {
                let [i, j, k] = [at / shape[2] / shape[1], at / shape[2] % shape[1], at % shape[2]];
                lines[(i % kept(0) * kept(1) + j % kept(1)) * kept(2) + k % kept(2)].push(value);
            }
            let least = |line: &[f64]| line.iter().copied().fold(f64::INFINITY, f64::min);
            let place =
                |line: &[f64]| line.iter().enumerate().min_by(|a, b| a.1.total_cmp(b.1)).unwrap().0;
            let each =
                |of: &dyn Fn(&[f64]) -> f64| lines.iter().map(|line| of(line)).collect::<Vec<_>>();
            assert!(
                values(&array.sum(axes)?) == each(&|line| line.iter().sum()),
                "{shape:?} {axes:?}"
            );
            assert!(values(&array.min(axes)?) == each(&least), "{shape:?} {axes:?}");
            let found = values(&array.reduce(Reduction::ArgMin, axes)?);
            assert!(found == each(&|line| place(line) as f64), "{shape:?} {axes:?}");
        }
    }
    Ok(())
}

#[test]
fn scans_carry_from_chunk_to_chunk() -> Result<()> {
    let gpu = gpu();
    let data = numbers(60_003, 2);
    let mut expected = data.clone();
    (3..data.len()).for_each(|at| expected[at] += expected[at - 3]);
    assert!(values(&upload(&gpu, &data, &[20_001, 3]).scan(Reduction::Sum, 0)?) == expected);

    let turns = gpu.full(&[1_001], Complex64::I, DataType::Complex128)?;
    let powers = ok(turns.scan(Reduction::Product, 0)?.to_vec::<Complex64>());
    assert!(powers.iter().zip(1..).all(|(power, exponent)| *power == Complex64::I.powi(exponent)));
    assert_eq!(ok(turns.reduce_all(Reduction::Product)?.item::<Complex64>()), Complex64::I);
    Ok(())
}

#[test]
fn a_transposed_copy_and_a_stencil() -> Result<()> {
    let gpu = gpu();
    let (rows, columns) = (301, 517);
    let data = numbers(rows * columns, 3);
    let array = upload(&gpu, &data, &[rows, columns]);
    let transposed: Vec<_> =
        (0..data.len()).map(|at| data[at % rows * columns + at / rows]).collect();
    assert!(values(&array.t()?) == transposed);
    let differences = (array.slice(1, 1..)? - array.slice(1, ..columns - 1)?)?;
    let pairs = data.chunks(columns).flat_map(|row| row.windows(2));
    assert!(values(&differences) == pairs.map(|pair| pair[1] - pair[0]).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn sorts_are_stable_and_top_k_is_their_start() -> Result<()> {
    let gpu = gpu();
    let length = 9_037;
    let mut data = numbers(2 * length, 4);
    data[length - 2] = 99.0;
    let array = upload(&gpu, &data, &[2, length]);
    for (direction, sign) in [(Order::Ascending, 1.0), (Order::Descending, -1.0)] {
        let order = |row: &[f64]| {
            let mut order: Vec<_> = (0..length).collect();
            order.sort_by(|&a, &b| (sign * row[a]).partial_cmp(&(sign * row[b])).unwrap());
            order.into_iter().map(|at| at as f64).collect::<Vec<_>>()
        };
        let expected: Vec<_> = data.chunks(length).map(order).collect();
        let (sorted, indices) = array.sort(1, direction)?;
        assert!(values(&indices) == expected.concat());
        let (best, places) = array.top_k(7, 1, direction)?;
        assert_eq!(values(&places), [&expected[0][..7], &expected[1][..7]].concat());
        assert_eq!(values(&best), values(&sorted.slice(1, ..7)?));
    }
    Ok(())
}

#[test]
fn random_numbers_are_philox_on_every_device() -> Result<()> {
    let gpu = gpu();
    // The generator's authors publish 6627e8d5 e169c58d as the first words for a counter and key of 0.
    let first = gpu.full(&[], 0, DataType::Uint64)?.binary(Function::RandomBits, 0)?;
    assert_eq!(ok(first.item::<u64>()), 0xe169_c58d_6627_e8d5);
    let uniform = Generator::new(0).uniform(&gpu, &[2, 3], DataType::Float32)?;
    assert_eq!(values(&uniform)[0], f64::from(0x00e1_69c5) / f64::from(1 << 24));

    let normal = Generator::new(7).normal(&gpu, &[40_000], DataType::Float64)?;
    assert!(values(&normal.mean(&[0])?)[0].abs() < 0.02);
    assert!((values(&normal.variance(&[0], 0.0)?)[0] - 1.0).abs() < 0.03);
    Ok(())
}

/// Minus the second difference, with a first row and column that touch all the others.
fn arrow(gpu: &Context, size: usize) -> CsrMatrix {
    let mut starts = vec![0];
    let mut entries = Vec::new();
    for row in 0..size {
        entries.extend([(row, 4.0), (0, 1e-3)]);
        entries.extend((row > 0).then(|| (row - 1, -1.0)));
        entries.extend((row + 1 < size).then_some((row + 1, -1.0)));
        entries.extend((0..size).filter(|_| row == 0).map(|column| (column, 1e-3)));
        starts.push(entries.len());
    }
    let (columns, data): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
    ok(CsrMatrix::new([size; 2], &starts, &columns, upload(gpu, &data, &[data.len()])))
}

#[test]
fn conjugate_gradients_solve_a_matrix_with_one_long_row() -> Result<()> {
    let gpu = gpu();
    let size = 3_000;
    let matrix = arrow(&gpu, size);
    let ones = gpu.full(&[size], 1, DataType::Float64)?;
    let sums = values(&matrix.matmul(&ones)?);
    assert!((sums[0] - 6.001).abs() < 1e-9 && (sums[1] - 2.001).abs() < 1e-9, "{:?}", &sums[..2]);
    assert_eq!(values(&matrix.diagonal()?)[1..3], [4.0; 2]);

    let solution: Array = upload(&gpu, &numbers(size, 5), &[size]);
    let mut options = SolverOptions::default();
    options.relative_tolerance = 1e-12;
    let (x, report) = ok(matrix.conjugate_gradient(&matrix.matmul(&solution)?, options));
    assert_eq!(report.stop_reason, StopReason::Converged);
    assert!((10..40).contains(&report.iterations), "{report:?}");
    assert!(values(&(x - solution)?.abs()?.max(&[0])?)[0] < 1e-8);
    Ok(())
}
