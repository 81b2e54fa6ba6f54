//! Factorisations and transforms at sizes that a card's own libraries take.

use remgpu_client::array::{DataType, Factors, FourierDirection, Function, Generator, Reduction};
use remgpu_client::{Array, Complex64, Context, ErrorReason, Result};

use super::values;
use crate::support::{gpu, rejection};

const TYPES: [DataType; 2] = [DataType::Float32, DataType::Complex128];

fn random(gpu: &Context, shape: &[usize], data_type: DataType) -> Result<Array> {
    let mut generator = Generator::new(1);
    let mut part = || generator.uniform(gpu, shape, DataType::Float64)? - 0.5;
    (part()? + (part()? * Complex64::I)?)?.convert(data_type)
}

#[track_caller]
fn assert_near(found: Result<Array>, expected: &Array) {
    let error = (found - expected).and_then(|gaps| gaps.abs()?.reduce_all(Reduction::Max)).unwrap();
    let allowed = if expected.data_type() == DataType::Float32 { 1e-3 } else { 1e-10 };
    assert!(values(&error)[0] < allowed, "{:?} for {expected:?}", values(&error));
}

#[test]
fn factors_of_tall_and_wide_matrices() -> Result<()> {
    let gpu = gpu();
    for (data_type, [m, n], factors) in
        [(TYPES[0], [140, 129], Factors::Full), (TYPES[1], [129, 140], Factors::Reduced)]
    {
        let a = random(&gpu, &[m, n], data_type)?;
        let k = m.min(n);
        let [q, r] = a.qr(factors)?;
        assert_near(q.matmul(&r), &a);
        let [u, sizes, adjoint] = a.svd(factors)?;
        assert_near((u.slice(1, ..k)? * &sizes)?.matmul(&adjoint.slice(0, ..k)?), &a);
        assert_near(a.singular_values(), &sizes);
        let [both, order] = a.lu()?;
        let above = (gpu.positions(&[m, n], 1)? - gpu.positions(&[m, n], 0)?)?;
        let lower = above.less(0)?.select(&both, above.equal(0)?)?.slice(1, ..k)?;
        let upper = above.less(0)?.select(0, &both)?.slice(0, ..k)?;
        assert_near(lower.matmul(&upper), &a.take(&order, 0)?);
    }
    Ok(())
}

#[test]
fn factors_of_a_batch_of_positive_definite_matrices() -> Result<()> {
    let gpu = gpu();
    let n = 130;
    let adjoint = |array: &Array| array.move_axis(1, 2)?.conj();
    for data_type in TYPES {
        let b = random(&gpu, &[2, n, n], data_type)?;
        let identity = gpu.positions(&[n, n], 0)?.equal(gpu.arange(n)?)?.convert(data_type)?;
        let a = (&b + adjoint(&b)? + (identity * 20)?)?;
        let lower = a.cholesky()?;
        assert_near(lower.matmul(&adjoint(&lower)?), &a);
        let right = b.slice(2, ..3)?;
        assert_near(a.matmul(&a.solve(&right)?), &right);
        let [sizes, vectors] = a.eigh()?;
        assert_near(&vectors * sizes.insert_axis(1)?, &a.matmul(&vectors)?);
        assert_near(a.eigvalsh(), &sizes);

        (-&a)?.cholesky()?;
        assert_eq!(rejection(gpu.synchronize()), ErrorReason::BadMatrix);
        (&a * f64::NAN)?.eigh()?;
        assert_eq!(rejection(gpu.synchronize()), ErrorReason::BadMatrix);
    }
    Ok(())
}

#[test]
fn a_wave_has_one_frequency() -> Result<()> {
    let gpu = gpu();
    for (length, data_type) in [(256, DataType::Complex64), (257, DataType::Complex128)] {
        let rows = gpu.positions(&[length; 2], 0)?;
        let turn = Complex64::I * std::f64::consts::TAU / length as f64;
        let waves = ((&rows * gpu.arange(length)?)? * turn)?.exp()?.convert(data_type)?;
        let spectrum = (waves.fourier_transform(1, FourierDirection::Forward)? / length)?;
        assert_near(spectrum.abs(), &rows.equal(gpu.arange(length)?)?.convert(DataType::Float32)?);
        let imaginary = |array: &Array| array.unary(Function::Imag)?.convert(DataType::Float32);
        assert_near(
            imaginary(&spectrum.fourier_transform(1, FourierDirection::Inverse)?),
            &imaginary(&waves)?,
        );
    }
    Ok(())
}
